import numpy as np
import pytest

from ssae_jax.data.read import Options, read
from ssae_jax.data.samples import Samples, concatenate
from ssae_jax.drift.calibrate import calibrate
from ssae_jax.drift.monitor import drifted
from ssae_jax.pipeline.predict import predict


def test_drift_is_reported_until_the_model_is_calibrated(model, batches):
    assert "calibration is due" in drifted(model, batches[2].values)
    assert not drifted(calibrate(model, batches[2].values[:150])[0], batches[2].values[150:])


def test_drift_of_some_gases_alone_is_reported(model, batches):
    assert drifted(model, np.vstack([batches[0].values[:60], batches[2].values[:40]]))


@pytest.mark.parametrize("name", ["enose", "enose_paper"])
def test_one_gas_a_faint_dose_and_clean_air_are_no_drift(train, batches, name):
    air = Samples.of(np.random.default_rng(0).normal(0, 0.01, (100, 24)), batches[0].layout, "air", "none")
    model, fresh = train(concatenate([batches[0][:150], air[:50]]), name, sensors__use=()), batches[0][150:]
    for values in (
        fresh.values,
        fresh.values[fresh.labels == "ethanol"],
        0.3 * fresh.values,
        air.values[50:],
    ):
        assert not drifted(model, values)
    assert drifted(model, batches[4].values)


def test_each_unknown_answer_has_its_reason(train, batches):
    model, fresh = train(batches[0][batches[0].labels != "ammonia"][:120]), batches[0][200:]
    stranger, known = fresh.values[fresh.labels == "ammonia"], fresh.values[fresh.labels != "ammonia"]
    nudged = known * np.exp(0.25 * (-1) ** np.arange(24) * (np.arange(24) < 6))
    cases = {"": known, "unexplained": stranger, "drifted": nudged, "unusable": 0 * known}
    for reason, values in cases.items():
        assert np.mean(predict(model, values).reason == reason) > 0.5


def test_recordings_from_a_later_day_are_noticed(data_folder, train):
    known = read(data_folder / "recordings" / "train", Options(recordings=True))
    same, later = (read(data_folder / "recordings" / part, layout=known.layout) for part in ("test", "later"))
    model = train(known, train__members=4, train__epochs=40)
    assert drifted(model, later.values) and not drifted(model, same.values)
    assert np.mean(predict(model, later.values).label == "unknown") >= 0.6
