"""An ordinary slip is understood or refused, and costs no file."""

import io
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from ssae_jax.commands.flags import parse
from ssae_jax.config import load as load_config
from ssae_jax.pipeline.folder.store import load
from ssae_jax.pipeline.folder.workdir import PREVIOUS, RESULT

PREDICT = ("predict", "--model=jan", "--data=faint.csv")
TRAIN = ("train", "--config=ftir", "--config.train.epochs=20", "--config.train.members=2")


@pytest.mark.parametrize(
    "line", ["predict --model=jan", "suggest --model=jan", "convert"], ids=lambda line: line.split()[0]
)
def test_a_table_replaces_an_earlier_one_until_somebody_types_in_it(ssae, line):
    words = [*line.split(), "--out=table.csv"]
    assert not ssae(*words, "--data=lab.csv").error
    first = Path("table.csv").read_text()
    assert not ssae(*words, "--data=faint.csv").error and Path("table.csv").read_text() != first
    pd.read_csv("table.csv").assign(label="typed").to_csv("table.csv", index=False)
    assert "would be lost" in ssae(*words, "--data=lab.csv").error
    assert set(pd.read_csv("table.csv").label) == {"typed"}
    assert not ssae(*words, "--data=lab.csv", "--overwrite").error
    assert Path("table.csv").read_text() == first


def test_answers_replace_answers_from_anywhere_but_no_other_commands_table(ssae):
    Path("old.csv").write_text(ssae("predict", "--model=jan", "--data=lab.csv").out)
    assert not ssae(*PREDICT, "--out=old.csv").error and len(pd.read_csv("old.csv")) == 320
    answers = pd.read_csv("old.csv")
    answers.assign(checked="acetone").to_csv("old.csv", index=False)
    answers.assign(label="typed").to_csv("copy.csv", index=False)
    assert all("would be lost" in ssae(*PREDICT, f"--out={name}.csv").error for name in ("old", "copy"))
    ssae("convert", "--data=lab.csv", "--out=table.csv")
    assert "would be lost" in ssae(*PREDICT, "--out=table.csv").error


def test_a_tilde_after_an_equals_sign_is_the_home_folder(ssae, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert not ssae("predict", "--model=~/jan", "--data=~/faint.csv", "--out=~/out.csv").error
    assert (tmp_path / "out.csv").exists() and not Path("~").exists()


def test_every_data_flag_is_read_and_each_file_once(ssae):
    out = ssae("convert", "--data=lab.csv", "--data", "air.csv", "--data=./l*.csv").out
    assert pd.read_csv(io.StringIO(out)).source.value_counts().to_dict() == {"lab.csv": 192, "air.csv": 128}
    air = pd.read_csv("air.csv")
    air[:28].to_csv("air.csv", index=False)
    air[28:].to_csv("air2.csv", index=False)
    files = ["--data=lab.csv", "--data=faint.csv", "--background=air.csv", "--background=air2.csv"]
    assert not ssae(*TRAIN, *files, "--workdir=both").error
    step = load("both").ancestry[0]
    assert step["rows"] + step["background"] == 192 + 320 + 128
    assert "lab.csv" not in Path("both/config.json").read_text()


def test_each_folder_of_several_gives_its_own_classes(ssae):
    spectra = pd.read_csv("lab.csv").drop(columns="gas")
    for place, name in enumerate(("monday/acetone", "more/tuesday/ethanol")):
        Path(name).mkdir(parents=True)
        spectra[place : place + 1].to_csv(f"{name}/a.csv", index=False)
    out = ssae("convert", "--data=monday", "--data=more/tuesday").out
    assert pd.read_csv(io.StringIO(out)).label.tolist() == ["acetone", "ethanol"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--label=gas --label run", "--label takes one value, and is given 2 times"),
        ("--config.seed=1 --config.seed 2", "--config.seed takes one value"),
        ("--config.spectra.snv --noconfig.spectra.snv", "--config.spectra.snv takes one value"),
        ("--config.spectra.snv --overwrite false", "give a switch no value"),
    ],
)
def test_a_value_that_would_be_dropped_is_refused(capsys, words, cause):
    with pytest.raises(SystemExit, match="2"):
        parse(["ssae", "train", "--config=ftir", *words.split()])
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(("words", "expected"), [("false", False), ("True", True), ("--keep=a", True)])
def test_a_switch_takes_the_value_after_it(words, expected):
    args = parse(["ssae", "train", "--config=ftir", "--config.loss.binary", words, "--config.seed", "3"])
    config = load_config(args.config, args.overrides)
    assert (config.loss.binary, config.seed) == (expected, 3)


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("config.json", lambda config: config["network"].update(latent_activation="tanh")),
        ("config.json", lambda config: config["network"].update(hidden=5)),
        ("model.json", lambda model: model["classes"].reverse()),
        ("model.json", lambda model: model.update(temperature=20)),
    ],
)
def test_an_edited_model_is_refused_and_a_reformatted_one_is_not(ssae, name, edit):
    before, content = ssae(*PREDICT).out, json.loads(Path("jan", name).read_text())
    Path("jan", name).write_text(json.dumps(content, indent=4, sort_keys=True), "utf-8-sig", newline="\r\n")
    assert ssae(*PREDICT).out == before
    edit(content)
    Path("jan", name).write_text(json.dumps(content))
    assert f"its {name} was edited" in ssae(*PREDICT).error


def test_mixtures_that_were_only_called_unknown_are_not_counted_as_named(ssae):
    spectra = pd.read_csv("lab.csv").filter(regex=r"^\d")[:4]
    pd.DataFrame(303.0, spectra.index, spectra.columns).assign(gas="acetone+ammonia").to_csv(
        "pairs.csv", index=False
    )
    out = ssae("evaluate", "--model=jan", "--data=pairs.csv").out
    assert "Mixtures named rightly: 0.0%\nMixtures called unknown: 100.0%" in out


@pytest.mark.slow
def test_output_in_a_narrow_encoding_loses_no_name(ssae, start):
    pd.read_csv("faint.csv").assign(run="H₂O 水").to_csv("faint.csv", index=False)
    scores = start("evaluate", "--model=jan", "--data=faint.csv", PYTHONIOENCODING="cp1252")
    table = start(*PREDICT, PYTHONIOENCODING="cp1252")
    for process in (scores, table):
        process.stderr.reconfigure(encoding="cp1252")
    assert b"Weighted F1" in scores.stdout.buffer.read() and scores.wait() == 0
    assert set(pd.read_csv(table.stdout.buffer).run) == {"H₂O 水"}


@pytest.mark.slow
def test_a_damaged_compiled_program_is_replaced_in_silence(start, tmp_path):
    def predict():
        return start(*PREDICT, JAX_COMPILATION_CACHE_DIR=str(tmp_path / "cache")).communicate()

    first = predict()
    entries = list((tmp_path / "cache").glob("*-cache"))
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:100])
    assert entries and predict() == first
    assert all(entry.stat().st_size > 100 for entry in entries)


@pytest.mark.parametrize("command", [TRAIN, ("search", *TRAIN[1:])], ids=["train", "search"])
def test_a_full_disk_gets_one_line_and_leaves_the_old_model(ssae, files, command):
    before, small_files = files(), ["sh", "-c", 'ulimit -f 40; exec "$@"', "sh"]
    words = [
        sys.executable,
        "-m",
        "ssae_jax.main",
        *command,
        "--data=lab.csv",
        "--workdir=jan",
        "--overwrite",
    ]
    done = subprocess.run([*small_files, *words], capture_output=True, text=True)
    *progress, last = done.stderr.splitlines()
    assert done.returncode == 1 and last.startswith("error: ") and len(last) < 250, done.stderr
    assert all(line.startswith(("Read", "Training", "Searching")) for line in progress), done.stderr
    assert before.items() <= files().items()


def test_a_model_may_be_named_with_a_tilde(ssae):
    Path("jan").rename("~draft")
    assert not ssae("predict", "--model=~draft", "--data=faint.csv").error


def test_a_file_in_a_folder_that_awaits_restoring_is_not_written_over(ssae):
    Path("jan/notes.csv").write_text("mine")
    Path("jan.partial", RESULT).mkdir(parents=True)
    Path("jan").rename(Path("jan.partial", PREVIOUS))
    assert "would be lost" in ssae(*PREDICT, "--out=jan/notes.csv").error
    assert Path("jan/notes.csv").read_text() == "mine"
