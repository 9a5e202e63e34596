import logging

import pandas as pd
import pytest

from ssae_jax.commands import calibrate, suggest
from ssae_jax.commands.flags import parse
from ssae_jax.commands.labels import read_labels
from ssae_jax.data.read import read
from ssae_jax.data.write import to_table
from ssae_jax.errors import InputError
from ssae_jax.pipeline.folder.store import load, write_model


def run(command, *flags):
    name = command.__name__.rpartition(".")[2]
    command.main(parse(["ssae", name, "--model=jan", "--data=june.csv", *flags]))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, model, batches):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(logging.getLogger("ssae_jax"), "propagate", True)
    (tmp_path / "jan").mkdir()
    write_model(model, tmp_path / "jan")
    to_table(batches[4]).assign(gas="ethanol").to_csv("june.csv", index=False)  # labels that must not be read


def test_from_suggestions_to_a_calibrated_model(batches, accuracy, caplog):
    run(suggest, "--count=7", "--out=picks.csv")
    picks = pd.read_csv("picks.csv")
    assert list(picks)[:3] == ["source", "row", "label"]
    assert picks["amount"].tolist() == batches[4].metadata["amount"][picks["row"] - 1].astype(int).tolist()
    labels = [*batches[4].labels[picks["row"][:6] - 1], ""]
    picks.assign(source=r"C:\lab\june.csv", label=labels).to_csv("picks.csv", index=False, sep=";")
    with pytest.raises(InputError, match="would be lost"):
        run(suggest, "--out=picks.csv")
    with caplog.at_level(logging.INFO, "ssae_jax"):
        run(calibrate, "--labels=picks.csv", "--workdir=jun")
    assert "The model accepted" in caplog.text
    adapted = load("jun")
    assert adapted.ancestry[-1]["labelled"] == 6
    assert accuracy(adapted, batches[4]) > 0.97
    assert len(load("jan").ancestry) == 1


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("source,row,label\njune.csv,3,ethanl", "picks.csv: 'ethanl' is not a class"),
        ("source,row,label\njune.csv,301,ethanol", "picks.csv: june.csv has no row '301'"),
        ("source,row,label\nmay.csv,3,ethanol", "another batch"),
        ("row,label\n3,ethanol\n3,acetone", "labelled both"),
        ("source,label\njune.csv,ethanol", "needs the columns"),
    ],
)
def test_a_bad_table_of_labels_leaves_nothing_behind(tmp_path, table, message):
    (tmp_path / "picks.csv").write_text(table + "\n")
    with pytest.raises(InputError, match=message):
        run(calibrate, "--labels=picks.csv", "--workdir=jun")
    assert not list(tmp_path.glob("jun*/"))


@pytest.mark.parametrize(
    "flags", ["--workdir=jan --overwrite", "--workdir=jan/jun", "--config.network.latent=3"]
)
def test_the_model_itself_is_never_changed(flags):
    with pytest.raises(InputError, match="never changes|keeps a model's"):
        run(calibrate, *flags.split())


@pytest.fixture
def picks(batches):
    run(suggest, "--count=7", "--out=picks.csv")
    picks = pd.read_csv("picks.csv")
    picks = picks.assign(label=batches[4].labels[picks["row"] - 1])
    picks.to_csv("picks.csv", index=False)
    return picks


@pytest.mark.parametrize("change", ["sorted", "row deleted", "renamed and saved with 15 digits"])
def test_labels_follow_their_rows(model, batches, picks, change):
    table, name = (
        pd.read_csv("june.csv").assign(gas=batches[4].labels),
        "june.csv",
    )
    if change == "sorted":
        table.sort_values("s1_rise").to_csv(name, index=False)
    elif change == "row deleted":
        table.drop(index=min({*table.index} - {*picks["row"] - 1})).to_csv(name, index=False)
    else:
        table.to_csv(name := "summer.csv", index=False, float_format="%.15g")
    samples = read(name, layout=model.layout)
    given, _ = read_labels("picks.csv", samples, model, [])
    assert (given != "").sum() == 7 and (given == samples.labels)[given != ""].all()


def test_a_label_whose_row_cannot_be_found_is_refused(picks):
    table = pd.read_csv("june.csv", dtype=str)
    table.drop(index=picks["row"][0] - 1).to_csv("june.csv", index=False)
    with pytest.raises(InputError, match=f"row {picks['row'][0]} is no longer in --data"):
        run(calibrate, "--labels=picks.csv")
    table[::-1].to_csv("june.csv", index=False)
    picks.assign(fingerprint=["", *picks.fingerprint[1:]]).to_csv("picks.csv", index=False)
    with pytest.raises(InputError, match="rows have moved"):
        run(calibrate, "--labels=picks.csv")
