import numpy as np
import pytest
from sklearn.metrics import precision_recall_curve

from ssae_jax import config as configs
from ssae_jax.data.samples import Layout, Samples
from ssae_jax.pipeline.apply import candidates
from ssae_jax.pipeline.fit import fit_samples
from ssae_jax.pipeline.predict import answer_table, predict
from ssae_jax.pipeline.risk import least_confidence


@pytest.mark.parametrize(("rate", "expected"), [(0.5, 0), (0.3, 0.7), (0.2, 0.9)])
def test_the_least_confidence_by_hand(rate, expected):
    """From the top, 0 of 1, 1 of 2, 1 of 4 and 2 of 5 are wrong: the third row weighs two."""
    top, labels, weights = np.array([0.9, 0.8, 0.7, 0.6]), np.array([0, 1, 0, 1]), np.array([1.0, 1, 2, 1])
    probabilities = np.column_stack([top, 1 - top])
    assert least_confidence(probabilities, np.eye(2)[labels] * weights[:, None], rate) == expected
    assert least_confidence(probabilities, np.eye(2)[1 - labels] * weights[:, None], 0.2) == np.inf


def test_the_least_confidence_agrees_with_scikit_learn_where_there_are_ties():
    rng = np.random.default_rng(0)
    top, weights = rng.uniform(0.51, 1, 500).round(2), rng.random(500)
    labels = 1 * (rng.random(500) > top)
    precisions, _, thresholds = precision_recall_curve(labels == 0, top, sample_weight=weights)
    expected = thresholds[precisions[:-1] >= 0.9].min()
    targets = np.eye(2)[labels] * weights[:, None]
    assert least_confidence(np.column_stack([top, 1 - top]), targets, 0.1) == expected


def test_candidates_are_two_or_as_many_as_hold_the_coverage():
    probabilities = np.array([[0.95, 0.01, 0.04, 0], [0.05, 0.4, 0.3, 0.25]])
    assert candidates(probabilities, 0.9).tolist() == [[True, False, True, False], [False, True, True, True]]


def overlapping(seed, rows):
    """Simulated: a and b overlap, and c stands apart. Each run has an offset of its own."""
    rng, gas, run = np.random.default_rng(seed), np.arange(rows) // 10 % 3, np.arange(rows) // 10
    logs = np.array([[0, 0, 0], [0.1, -0.1, 0], [0, 0, 1]])[gas] + rng.normal(0, 0.1, (rows, 3))
    values = np.exp(3 + logs + rng.normal(0, 0.05, (rows, 3))[run])
    samples = Samples.of(
        values, Layout(("x", "y", "z")), "simulated", np.array(["a", "b", "c"])[gas], day=run
    )
    samples.groups[:] = run.astype(str)
    return samples


@pytest.mark.parametrize("rate", [0.03, 0.1])
def test_wrong_names_are_held_to_the_setting_on_new_groups(rate):
    config, new = configs.changed(configs.load("enose"), {"answers.wrong_names": rate}), overlapping(1, 6000)
    model = fit_samples(config, overlapping(0, 1500))
    table = answer_table(model, new, predict(model, new.values))
    named = table.label != "unknown"
    assert np.mean(table.nearest != new.labels) > 0.15
    assert np.mean((table.label != new.labels)[named]) == pytest.approx(rate, rel=0.5)
    assert table.candidates[table.reason == "ambiguous"].isin(["a|b", "b|a"]).mean() > 0.95
    assert ((table.reason == "") == named).all() and (table.candidates[named] == "").all()
    assert list(table)[-4:] == ["p_c", "reason", "candidates", "day"]
