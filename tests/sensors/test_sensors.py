import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from ssae_jax import config as configs
from ssae_jax.data.logs import settled
from ssae_jax.data.rows import BACKGROUND, Rows, numbered
from ssae_jax.data.samples import Layout, Samples
from ssae_jax.data.sensor_array import simulate_batches
from ssae_jax.sensors.front import Sensors
from ssae_jax.sensors.regions import WIDEST, around, class_regions

CONFIG = configs.load("enose")
ROWS = numbered(simulate_batches(batches=1, rows=2400)[0])[1]
TRAIN, TEST = ROWS.take(slice(600)), ROWS.take(slice(600, None))


def unknown(front, values):
    return np.mean(front.inspect(values).novelty.min(axis=1) > 1)


def test_moments_agree_with_scikit_learn():
    reference = LinearDiscriminantAnalysis(store_covariance=True).fit(TRAIN.values, TRAIN.labels)
    means, covariance = TRAIN.moments()
    assert means == pytest.approx(reference.means_)
    assert covariance == pytest.approx(reference.covariance_)


@pytest.mark.parametrize("rate", [0.02, 0.1])
def test_known_gases_are_unknown_at_the_stated_rate(rate):
    front = Sensors.fit(configs.changed(CONFIG, {"answers.false_unknowns": rate}), None, TRAIN)
    assert unknown(front, TEST.values) == pytest.approx(rate, rel=0.6)


def test_an_unseen_gas_and_silence_are_unknown_and_a_faint_dose_is_not():
    rows = TRAIN.take(TRAIN.labels < 4)
    rows.values[:20] *= np.exp(np.random.default_rng(0).normal(size=(20, 24)))  # glitches
    front = Sensors.fit(CONFIG, Layout(), rows)
    assert unknown(front, TEST.values[TEST.labels == 4]) > 0.95
    assert unknown(front, np.zeros((1, 24))) == 1
    assert unknown(front, 0.3 * TEST.values[TEST.labels < 4]) < 0.1


def test_thresholds_are_set_on_whole_groups():
    rng, days = np.random.default_rng(0), np.arange(2400) // 100
    values = ROWS.values * np.exp(rng.normal(0, 0.08, (24, 24)))[days]
    rows = ROWS._replace(values=values)
    by_row, by_day = (Sensors.fit(CONFIG, None, r.take(days < 6)) for r in (rows, rows._replace(groups=days)))
    assert unknown(by_day, values[days >= 6]) < 0.15
    assert unknown(by_row, values[days >= 6]) > 0.3


@pytest.mark.parametrize("rate", [0.02, 0.1])
def test_clean_air_raises_alarms_at_the_stated_rate_and_a_faint_gas_always(rate):
    air = np.random.default_rng(0).normal(0, 0.01, (6000, 24))
    blanks = Rows(air[:1000], np.full(1000, BACKGROUND), np.arange(1000) + 10**4, np.ones(1000))
    rows = Rows(*map(np.concatenate, zip(TRAIN, blanks, strict=True)))
    front = Sensors.fit(configs.changed(CONFIG, {"answers.false_alarms": rate}), Layout(), rows)
    assert np.mean(front.inspect(air[1000:]).presence > 1) == pytest.approx(rate, rel=0.5)
    assert (front.inspect(0.02 * TEST.values + air[:1800]).presence > 1).all()


def test_restoring_undoes_the_inputs_and_a_constant_feature_is_left_out():
    rows = TRAIN._replace(values=np.column_stack([TRAIN.values, np.ones(600)]))
    front = Sensors.fit(CONFIG, Layout(), rows)
    restored = front.restore(front.inspect(rows.values).inputs, rows.values)
    assert restored[:, :24] == pytest.approx(TRAIN.values, rel=1e-4)
    assert np.isnan(restored[:, 24]).all()


@pytest.mark.parametrize("features", [3, 24])
def test_distances_agree_with_scipy(features):
    logs = TRAIN._replace(values=np.log(np.abs(TRAIN.values[:, :features])))
    regions = class_regions(logs)
    parting = regions.whitener[:, :4]
    expected = [
        cdist(logs.values, regions.means, "mahalanobis", VI=w @ w.T) for w in (parting, regions.whitener)
    ]
    np.testing.assert_allclose(regions.distances(logs.values), np.stack(expected, axis=2))


def test_gas_in_a_measured_log_does_not_pass_for_recovering_air(data_folder):
    log = pd.read_csv(data_folder / "logs" / "co-ethylene.csv")[:2500]
    names = np.array(["none", "CO", "ethylene", "CO+ethylene"])[(log.CO_set > 0) + 2 * (log.ethylene_set > 0)]
    values = log.filter(regex=r"^s\d")
    samples = settled(Samples.of(values, Layout(tuple(values)), "log", names))
    rows = numbered(samples)[1]
    front = Sensors.fit(CONFIG, samples.layout, rows)
    with_it, without = (
        own.inspect(rows.values).presence <= 1 for own in (front, front.replace(boundary=None))
    )
    assert np.mean(with_it[rows.labels >= 0]) < 0.02 and np.mean(without[rows.labels >= 0]) > 0.1
    assert np.mean(with_it[rows.labels == BACKGROUND]) > 0.95


def test_a_wide_array_is_judged_in_every_direction_and_seen_in_a_few():
    rng, features = np.random.default_rng(0), 2 * WIDEST
    means, ways = rng.normal(size=(3, features)), rng.normal(size=(40, features))
    ridge, dose, rows = rng.uniform(1, 2, features), means[:1], rng.normal(size=(5, features))
    inverse = np.linalg.inv(ways.T @ ways + dose.T @ dose + np.diag(ridge))
    found = around(means, ways, ridge, dose).distances(rows)[..., 1]
    assert found == pytest.approx(cdist(rows, means, "mahalanobis", VI=inverse))

    def widened(values):
        return np.tile(values, 20) * np.exp(rng.normal(0, 0.05, (len(values), 480)))

    known, test = TRAIN.take(TRAIN.labels < 4).take(slice(150)), TEST.take(slice(400))
    front = Sensors.fit(CONFIG, Layout(), known._replace(values=widened(known.values)))
    assert front.inspect(widened(test.values)).inputs.shape == (400, WIDEST)
    assert unknown(front, widened(test.values[test.labels < 4])) < 0.1
    assert unknown(front, widened(test.values[test.labels == 4])) > 0.95
