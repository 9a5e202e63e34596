import numpy as np
import pytest

from ssae_jax.data.samples import Samples, concatenate
from ssae_jax.drift.calibrate import calibrate
from ssae_jax.drift.monitor import drifted


def test_drift_is_reported_until_the_model_is_calibrated(model, batches):
    assert "calibration is due" in drifted(model, batches[2].values)
    assert not drifted(calibrate(model, batches[2].values[:150])[0], batches[2].values[150:])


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
