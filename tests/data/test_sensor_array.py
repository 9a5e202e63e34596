import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ssae_jax.data.sensor_array import simulate_batches


def test_the_gases_can_be_told_apart_until_the_array_drifts():
    first, *_, last = simulate_batches()
    classifier = make_pipeline(StandardScaler(), LogisticRegression()).fit(
        np.log(abs(first.values[:150])), first.labels[:150]
    )
    assert classifier.score(np.log(abs(first.values[150:])), first.labels[150:]) > 0.95
    assert classifier.score(np.log(abs(last.values)), last.labels) < 0.8


def test_the_seed_decides_the_data():
    assert np.array_equal(simulate_batches(3)[2].values, simulate_batches(3)[2].values)
    assert not np.array_equal(simulate_batches(3)[2].values, simulate_batches(4)[2].values)
