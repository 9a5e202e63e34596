import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from ssae_jax.data.read import read
from ssae_jax.data.samples import Layout, Samples, concatenate
from ssae_jax.drift.calibrate import calibrate, extended
from ssae_jax.drift.monitor import drifted
from ssae_jax.drift.summary import Summary, sentences
from ssae_jax.pipeline.predict import predict


def test_calibration_restores_accuracy_on_rows_that_it_never_saw(model, batches, accuracy):
    seen, unseen = batches[4][:150], batches[4][150:]
    adapted, summary = calibrate(model, seen.values)
    assert accuracy(model, unseen) < 0.85
    assert accuracy(adapted, unseen) > 0.97
    assert np.mean(predict(adapted, unseen.values).label == unseen.labels) > 0.9
    assert not summary.declined
    assert sum(summary.accepted[-1].values()) > 140
    assert json.loads(json.dumps(adapted.ancestry[-1]))["accepted"] == summary.accepted


def test_the_reported_shift_is_each_sensors_gain_whatever_the_mix(train, batches):
    model, gains = train(batches[0][:150], sensors__features_each=3), np.linspace(-0.5, 0.4, 8)
    batch = batches[0][150:]
    batch = batch[batch.labels != "acetone"]
    summary = calibrate(model, batch.values * np.exp(gains).repeat(3))[1]
    shifts = np.array([summary.shift[f"sensor {number}"] for number in range(1, 9)])
    assert shifts - shifts.mean() == pytest.approx(gains - gains.mean(), abs=0.04)
    assert shifts.mean() == pytest.approx(gains.mean(), abs=0.2)  # this much is confounded with the dose


@pytest.mark.parametrize("case", ["one gas", "mostly one gas", "15 rows", "one row", "copies"])
def test_a_lopsided_batch_is_declined_and_the_model_kept(model, batches, case):
    batch = batches[2]
    own, others = np.flatnonzero(batch.labels == "ethanol"), np.flatnonzero(batch.labels != "ethanol")
    rows = {
        "one gas": own,
        "mostly one gas": np.append(own, others[: len(own) // 9]),
        "15 rows": np.arange(15),
        "one row": np.arange(1),
        "copies": np.zeros(50, int),
    }[case]
    adapted, summary = calibrate(model, batch.values[rows])
    assert summary.declined
    assert adapted.params.weights is model.params.weights
    assert adapted.ancestry[-1]["declined"] == summary.declined
    assert "ssae suggest" in sentences(summary, {})[-1]


@pytest.mark.parametrize("case", ["two gases", "25 rows", "an overflow"])
def test_an_awkward_batch_is_learnt_without_wrong_names(model, batches, case):
    batch = batches[3]
    rows = {"two gases": np.isin(batch.labels, ["ammonia", "toluene"]), "25 rows": np.arange(25)}
    batch = batch[rows.get(case, np.arange(300))]
    if case == "an overflow":
        batch.values[0, 3] = 2**32 - 1
    answers = predict(calibrate(model, batch.values)[0], batch.values).label
    assert np.mean(answers == batch.labels) > (0.4 if case == "two gases" else 0.9)
    assert np.isin(answers[answers != batch.labels], ["unknown"]).all()


def test_a_balanced_batch_of_many_classes_is_learnt(train):
    rng, gas = np.random.default_rng(0), np.arange(480) % 60
    before, now = np.exp(2 + rng.normal(0, 0.4, (60, 12))[gas] + rng.normal(0, 0.04, (2, 480, 12)))
    samples = Samples.of(before, Layout(tuple("abcdefghijkl")), "simulated", gas)
    model, now = train(samples, train__epochs=100, drift__starts=4), now * np.exp(rng.normal(0, 0.3, 12))
    assert np.mean(predict(model, now).label == "unknown") > 0.9
    assert np.mean(predict(calibrate(model, now)[0], now).label == samples.labels) > 0.9


def test_a_batch_without_drift_is_declined(train, batches):
    assert "not drifted" in calibrate(train(batches[0][:150]), batches[0].values[150:])[1].declined


def test_a_missing_class_moves_with_the_others(model, batches, accuracy):
    batch = batches[3]
    adapted, summary = calibrate(model, batch.values[batch.labels != "toluene"])
    assert summary.accepted[-1]["toluene"] == 0
    assert accuracy(adapted, batch[batch.labels == "toluene"]) > 0.9
    assert accuracy(adapted, batch) > max(accuracy(model, batch), 0.95)


@pytest.mark.parametrize("fault", ["zero", "stuck", "noise"])
def test_a_dead_sensor_is_named_and_done_without(train, batches, accuracy, fault):
    model, values = train(batches[0], sensors__features_each=3), batches[1].values.copy()
    values[:, 6:9] = {
        "zero": 0,
        "stuck": 4294967295,
        "noise": np.random.default_rng(0).normal(size=(300, 3)),
    }[fault]
    adapted, summary = calibrate(model, values)
    assert summary.dead == ["sensor 3"]
    assert accuracy(adapted, replace(batches[1], values=values)) > 0.97
    recovered, summary = calibrate(adapted, batches[2].values)
    assert summary.dead == []
    assert accuracy(recovered, batches[2]) > 0.97


def test_gases_that_the_model_never_saw_stay_unknown(train, batches, model):
    batch = batches[1]
    for gas in model.classes:
        adapted = calibrate(train(batches[0][batches[0].labels != gas]), batch.values)[0]
        answers, new = predict(adapted, batch.values).label, batch.labels == gas
        assert np.mean(answers[~new] == batch.labels[~new]) > 0.9
        assert np.mean(answers[new] == "unknown") > 0.9


def test_clean_air_is_not_learnt_as_a_gas(train, batches):
    rng = np.random.default_rng(0)
    air = Samples.of(rng.normal(0, 0.01, (1100, 24)), batches[0].layout, "air", "none")
    model, batch = train(concatenate([batches[0], air[:100]])), concatenate([batches[3], air[100:]])
    answers = predict(calibrate(model, batch.values)[0], batch.values).label
    assert np.mean(answers[:300] == batch.labels[:300]) > 0.9
    assert np.mean(answers[300:] == "none") > 0.95
    assert "clean air" in calibrate(model, np.zeros((40, 24)))[1].declined


def test_memory_and_ancestry_stay_bounded(train, batches):
    model = first = train(batches[0], drift__memory=400)
    for batch in batches[1:]:
        model = calibrate(model, batch.values)[0]
    assert len(model.buffer.labels) == 400
    assert np.sum(model.buffer.weights == 1) >= 200
    assert [entry["step"] for entry in model.ancestry] == ["train"] + 4 * ["calibrate"]
    ancestry = first.ancestry
    for _ in range(100):
        ancestry = extended(ancestry, Summary(shift={"sensor 1": 0.5}))
    assert (len(ancestry), ancestry[0], ancestry[-1]["number"]) == (21, first.ancestry[0], 100)
    assert ["shift" in entry for entry in ancestry] == [False] * 20 + [True]


@pytest.mark.slow
def test_spectra_move_to_a_second_instrument(train, accuracy):
    rng, axis = np.random.default_rng(0), np.linspace(800, 1200, 100)

    def measure(offset, blur):
        gas = rng.integers(4, size=240)
        bands = np.array([[870, 1100], [885, 1000], [960, 1115], [1015, 1150]])[gas] + offset
        spectra = np.exp(-(((axis - bands[:, :, None]) / 7) ** 2)).sum(axis=1) * rng.uniform(0.3, 1, (240, 1))
        spectra = gaussian_filter1d(spectra, blur) + rng.normal(0, 0.01, spectra.shape)
        return Samples.of(spectra, Layout(axis=tuple(axis)), "simulated", gas)

    model, batch, later = train(measure(0, 0.1), "ftir", train__epochs=100), measure(7, 1.5), measure(7, 1.5)
    adapted, summary = calibrate(model, batch.values)
    assert summary.offset == pytest.approx(7, abs=1)
    assert calibrate(model, measure(0, 1.5).values)[1].offset == pytest.approx(0, abs=0.2)
    assert np.mean(predict(model, later.values).label == later.labels) < 0.5
    assert np.mean(predict(adapted, later.values).label == later.labels) > 0.9
    assert drifted(model, later.values)
    assert not drifted(adapted, later.values)
    assert not drifted(model, 0.2 * measure(0, 0.1).values)

    # On the first instrument, new gases are no drift, and true labels cost nothing.
    same, strangers = measure(0, 0.1), measure(40, 0.1)[:120]
    adapted, summary = calibrate(model, np.vstack([same.values, strangers.values]))
    assert np.mean(predict(adapted, strangers.values).label == "unknown") > 0.9 and summary.outliers > 100
    adapted, summary = calibrate(model, same.values, np.where(np.arange(240) < 10, same.labels, ""))
    assert accuracy(adapted, same) >= accuracy(model, same) and not summary.declined
    assert len(adapted.buffer.labels) >= 250


def test_the_uci_array_is_followed_through_its_first_year(data_folder, train, accuracy):
    first, *later = (read(data_folder / "uci-drift" / f"batch{number}.dat") for number in (1, 2, 3))
    model = uncalibrated = train(first, "enose_uci", drift__starts=48, drift__sample=600)
    for batch in later:
        model = calibrate(model, batch.values)[0]
    assert accuracy(model, later[-1]) > max(0.9, accuracy(uncalibrated, later[-1]) + 0.05)
