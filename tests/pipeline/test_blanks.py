"""Gas among the rows that are given as clean air. All data is simulated."""

from dataclasses import replace

import numpy as np
import pytest

from ssae_jax import config as configs
from ssae_jax.data.background import as_background
from ssae_jax.data.samples import Layout, Samples, concatenate
from ssae_jax.data.sensor_array import simulate_batches
from ssae_jax.errors import InputError
from ssae_jax.pipeline.blanks import without_gas_in_blanks
from ssae_jax.pipeline.fit import fit_samples
from ssae_jax.pipeline.predict import predict

QUICK = ["--config.train.epochs=20", "--config.train.members=1"]
FTIR, ENOSE = configs.load("ftir", QUICK), configs.load("enose", QUICK)


def blanks(values, layout, source):
    return Samples.of(values, layout, source, "none")


@pytest.fixture(scope="module")
def lab(chamber):
    return chamber(["acetone", "ammonia", "ethanol"], (0.03, 0.1), 0)


@pytest.fixture(scope="module")
def leak(chamber):
    later = chamber(["ammonia"], (0.02, 0.05), 1, runs=12)
    return blanks(later.values[later.labels == "ammonia"], later.layout, "leak.csv")


def test_a_leak_among_the_blanks_is_listed_and_still_named(lab, leak, caplog):
    with caplog.at_level("WARNING", "ssae_jax"):
        model = fit_samples(FTIR, concatenate([lab, leak[:16], leak[20:21]]))
    assert "hold ammonia: leak.csv 1–16, 21" in caplog.text
    assert np.mean(predict(model, leak.values).label == "ammonia") > 0.95


@pytest.mark.parametrize(("rows", "common"), [(0, 0), (0, 5), (24, 0), (24, 5), (192, 0)])
def test_the_gas_goes_and_the_clean_air_stays(lab, leak, rows, common):
    samples = concatenate([lab, leak[:rows]])
    samples = replace(samples, values=samples.values + common * np.sin(np.array(lab.layout.axis) / 9))
    kept = samples[without_gas_in_blanks(FTIR, samples)]
    assert "leak.csv" not in kept.source and len(kept) >= len(lab) - (3 if rows else 0)


def test_a_background_of_nothing_but_gas_is_refused(lab, leak):
    with pytest.raises(InputError, match="leak.csv: is given as clean air, and every row holds ammonia"):
        fit_samples(FTIR, concatenate([lab[lab.labels != "none"], leak]))


def test_the_same_holds_for_an_array():
    batch = simulate_batches(rows=600)[0]
    air = blanks(np.random.default_rng(0).normal(0, 0.05, (200, 24)), batch.layout, "air.csv")
    leak = blanks(batch.values[300:][batch.labels[300:] == "ammonia"], batch.layout, "leak.csv")
    model = fit_samples(ENOSE, concatenate([batch[:300], air, leak]))
    assert np.mean(predict(model, leak.values).label == "ammonia") > 0.9
    assert np.mean(predict(model, air.values).label == "none") > 0.9
    with pytest.raises(InputError, match="training rows of '.*' are answered none"):
        fit_samples(ENOSE, concatenate([batch[:300], leak]))


@pytest.mark.parametrize(
    ("source", "label", "value", "cause"),
    [
        ("air.csv", "Ammonia", 5, "is labelled 'Ammonia'"),
        ("air.csv", "air+ammonia", 5, "is labelled"),
        ("air.csv", "toluene", 5, "is labelled 'toluene'"),
        ("air/ammonia/1.csv", "ammonia", 5, "is labelled"),
        ("air.csv", "", 2, "repeats row 2 of lab.csv, which is labelled 'ethanol'"),
        ("air.csv", "", 3, ""),
        ("air.csv", "Clean air 2", 5, ""),
        ("air/monday/1.csv", "monday", 5, ""),
    ],
)
def test_a_background_may_not_be_labelled_as_a_gas_or_repeat_one(source, label, value, cause):
    training = Samples.of([[1], [2], [3]], Layout(("s",)), "lab.csv", ["ammonia", "ethanol", "none"])
    air = Samples.of([[value]], training.layout, source, label)
    if cause:
        with pytest.raises(InputError, match=cause):
            as_background(air, training)
    else:
        assert as_background(air, training).labels.tolist() == ["none"]
