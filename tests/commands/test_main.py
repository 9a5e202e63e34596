import json
import os
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from ssae_jax import config as configs
from ssae_jax.commands.flags import COMMANDS
from ssae_jax.pipeline.folder.store import load, write_model
from ssae_jax.pipeline.predict import predict

ROOT = Path(__file__).parents[2]
GASES = ["acetone", "ammonia", "ethanol"]
QUICK = ["--config.train.epochs=20", "--config.train.members=2", "--config.train.learning_rate=0.005"]


def test_train_then_predict_from_a_moved_folder(ssae, faint):
    files = ["--data=lab.csv", "--label=gas", "--group=run", "--background=air.csv", "--unlabelled=faint.csv"]
    trained = ssae("train", "--config=ftir", *files, "--config.spectra.low=800", *QUICK)
    assert "Training: step 200 of 200" in trained.log and "\r" not in trained.log
    (folder,) = Path("runs").iterdir()
    model = load(folder.rename("moved"))
    assert {key: model.ancestry[0][key] for key in ("rows", "background", "unlabelled")} == {
        "rows": 192,
        "background": 128,
        "unlabelled": 320,
    }
    assert model.layout.axis[0] >= 800 and "lab.csv" not in Path("moved/config.json").read_text()

    assert (
        "not that the air is safe"
        in ssae("predict", "--model=moved", "--data=faint.csv", "--out=out.csv").log
    )
    table = pd.read_csv("out.csv")
    own = ["source", "row", "label", "nearest", "confidence", "distance", *(f"p_{gas}" for gas in GASES)]
    assert list(table)[:14] == [*own, "reason", "candidates", "gas", "amount", "run"]
    assert table["row"].tolist() == list(range(1, 321))
    assert (table["label"] == table["gas"])[table["amount"] != 0.003].mean() > 0.9


def test_a_reloaded_model_scores_as_it_did_before_saving(ssae, model, faint):
    scores = json.loads(ssae("evaluate", "--model=jan", "--data=faint.csv", "--json", "--by=Amount").out)
    before, gas = predict(model, faint.values), faint.labels != "none"
    nearest = np.array(model.classes)[before.nearest]
    assert scores["f1"] == pytest.approx(f1_score(faint.labels[gas], nearest[gas], average="weighted"))
    assert scores["false_alarm_rate"] == np.mean(before.label[~gas] != "none")
    assert list(scores["by"]["Amount"]) == ["0.003", "0.01"]
    np.testing.assert_array_equal(predict(load("jan"), faint.values).probabilities, before.probabilities)
    assert f"Weighted F1 {scores['f1']:.4f}" in ssae("evaluate", "--model=jan", "--data=faint.csv").out


def test_the_class_column_of_training_is_read_as_if_it_were_named(ssae, model):
    Path("feb").mkdir()
    write_model(replace(model, config=configs.changed(model.config, {"data.label": "analyte"})), Path("feb"))
    table = pd.read_csv("faint.csv").rename(columns={"gas": "analyte"})
    table.loc[table.index[table["analyte"] == "acetone"][:5], "analyte"] = "N/A"
    table.to_csv("gaps.csv", index=False)
    line = ["evaluate", "--model=feb", "--data=gaps.csv", "--json"]
    unnamed, named = ssae(*line), ssae(*line, "--label=analyte")
    assert json.loads(unnamed.out) == json.loads(named.out)
    assert json.loads(unnamed.out)["rows"] == table["analyte"].isin(GASES).sum()
    assert "classes from 'analyte'" in unnamed.log


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (
            "train --config=ftir --data=air.csv --label=run --config.spectra.low=2000",
            "air.csv: config.spectra.low",
        ),
        ("train --config=ftir --data=air.csv --label=amount", "air.csv: only one class"),
        ("train --config=ftir --data=absent.csv", "absent.csv: no such file"),
        ("train --config=ftri --data=lab.csv", "ftri: no such config"),
        ("train --config=ftir", "--data must name"),
        ("train --config=ftir --data=lab.csv --workdir=jan", "jan: exists"),
        ("evaluate --model=jan --data=faint.csv --by=dose", "faint.csv: no column 'dose'"),
        ("predict --model=. --data=faint.csv --out=out.csv", "not a model folder"),
        ("predict --model=jan --data=*.csv --out=lab.csv", "lab.csv: is an input"),
        ("predict --model=jan --data=faint.csv --out=jan/model.json --overwrite", "part of its model"),
        ("predict --model=jan --data=faint.csv --data=air.csv --out=air.csv --overwrite", "is an input"),
        ("evaluate --model=jan --data=faint.csv --report=jan/config.json", "part of its model"),
        ("convert --data=faint.csv --out=jan/config.json", "written as CSV"),
        ("convert --data=faint.csv --out=a.XLSX", "use --out=a.csv"),
        ("predict --model=jan --data=faint.csv --out=lab.csv", "would be lost"),
        ("suggest --model=jan --data=faint.csv --out=lab.csv", "would be lost"),
        ("convert --data=faint.csv --out=lab.csv", "would be lost"),
        ("simulate --out=lab.csv", "would be lost"),
        ("train --config=ftir --data=lab.csv --workdir=gs://bucket/run", "cannot be written to a URL"),
        ("search --config=ftir --data=lab.csv --config.workdir=s3://bucket/run", "to a URL"),
        ("calibrate --model=jan --data=faint.csv --workdir=gs://bucket/run", "to a URL"),
        ("predict --model=jan --data=faint.csv --out=gs://bucket/a.csv", "to a URL"),
        ("evaluate --model=jan --data=faint.csv --report=https://localhost/a.html", "to a URL"),
        ("train --config=ftir --data=lab.csv --background=faint.csv", "row 1 is given as clean air"),
        ("evaluate --model=jan --data=faint.csv --background=lab.csv", "is labelled 'acetone'"),
        ("train --config=ftir --data=lab.csv --noconfig.spectra.snv false", "false"),
        ("simulate --references=jan --out=out.csv", "jan: holds no reference"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(ssae, files, line, cause):
    before, error = files(), ssae(*line.split()).error
    assert cause in error and "\n" not in error
    assert files() == before and not list(Path().rglob("*.partial*"))


@pytest.mark.parametrize("damage", ["arrays cut", "arrays gone", "description cut", "config gone", "newer"])
def test_a_damaged_model_folder_is_refused(ssae, damage):
    arrays = max(Path("jan/arrays").rglob("*"), key=lambda path: path.stat().st_size)
    description = Path("jan/model.json")
    {
        "arrays cut": lambda: os.truncate(arrays, 1000),
        "arrays gone": lambda: shutil.rmtree("jan/arrays"),
        "description cut": lambda: os.truncate(description, 50),
        "config gone": Path("jan/config.json").unlink,
        "newer": lambda: description.write_text(json.dumps({"format": 99})),
    }[damage]()
    assert ssae("predict", "--model=jan", "--data=faint.csv", "--out=out.csv").error.startswith("error: jan")
    assert not Path("out.csv").exists()


def test_a_failure_has_a_status_and_no_traceback(start):
    process = start("predict", "--model=jan", "--data=absent.csv")
    assert process.communicate() == ("", "error: absent.csv: no such file or folder\n")
    assert process.returncode == 1


@pytest.mark.parametrize("command", COMMANDS)
def test_each_commands_example_is_a_valid_line_of_its_help(ssae, capsys, command):
    with pytest.raises(SystemExit, match="0"):
        ssae(command, "--help")
    usage, example = capsys.readouterr().out.split("Example:")
    assert all(word.partition("=")[0] in usage for word in example.splitlines()[1].split()[2:])


def test_a_stray_flag_is_refused_without_its_value(ssae, capsys):
    with pytest.raises(SystemExit, match="2"):
        ssae("search", "--config=ftir", "--storge=postgresql://me:secret@db")
    assert capsys.readouterr().err == "error: search does not take --storge (see `ssae search --help`)\n"


def test_help_imports_nothing_heavy():
    script = "import sys, ssae_jax.main; print({'jax', 'numpy', 'pandas', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.slow
def test_the_bare_sensor_run_calibrates_batch_after_batch(ssae):
    assert not ssae("--config=enose", "--workdir=out", *QUICK).error
    batches = pd.DataFrame(json.loads(Path("out/scores.json").read_text())["batches"]).T
    assert batches["calibrated"].iloc[-1] > batches["uncalibrated"].iloc[-1] + 0.05
    assert len(load("out").ancestry) == len(batches) + 1


@pytest.mark.slow
def test_the_wheel_runs_outside_the_checkout(tmp_path, start):
    shutil.copytree(
        ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "runs", "build", "*.egg-info")
    )
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "-o", tmp_path, tmp_path / "source"], check=True
    )
    (wheel,) = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    shipped = {path.relative_to(tmp_path / "site") for path in (tmp_path / "site").rglob("*.py")}
    assert {path.relative_to(ROOT) for path in (ROOT / "ssae_jax").rglob("*.py")} < shipped
    small = ["--config.simulate.runs=2", "--config.simulate.step=4"]
    process = start("--config=ftir", "--workdir=out", *QUICK, *small, PYTHONPATH=str(tmp_path / "site"))
    out, log = process.communicate()
    assert "Weighted F1" in out and "simulated" in log, log
    assert (tmp_path / "out" / "report.html").exists()
