import logging

import pandas as pd
import pytest

from ssae_jax.commands import calibrate, suggest
from ssae_jax.commands.flags import parse
from ssae_jax.data.write import to_table
from ssae_jax.errors import InputError
from ssae_jax.model.store import load, write_model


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
    with pytest.raises(InputError, match="holds labels"):
        run(suggest, "--out=picks.csv")
    with caplog.at_level(logging.INFO, "ssae_jax"):
        run(calibrate, "--labels=picks.csv", "--workdir=jun")
    assert "Round 2 accepted" in caplog.text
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
