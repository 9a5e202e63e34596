"""What calibration cannot settle stays unknown. Simulated arrays, built so that the answer is known."""

import numpy as np
import pytest

from ssae_jax.data.samples import Layout, Samples
from ssae_jax.drift.calibrate import calibrate
from ssae_jax.drift.suggest import suggest
from ssae_jax.drift.summary import sentences
from ssae_jax.pipeline.folder.store import load, write_model
from ssae_jax.pipeline.predict import predict
from ssae_jax.report.pages import calibration_page

GASES = np.array(["a", "b", "c", "d", "e"])
PATTERNS = np.random.default_rng(0).normal(0, 0.3, (5, 24))
GAINS = np.random.default_rng(1).normal(0, 0.3, 24)


def measure(patterns, seed, rows=300):
    rng, gas = np.random.default_rng(seed), np.arange(rows) % len(patterns)
    logs = 2 + patterns[gas] + rng.normal(0, 0.05, (rows, 24)) + rng.normal(0, 0.2, (rows, 1))
    return Samples.of(np.exp(logs), Layout(tuple(f"s{i}" for i in range(24))), "simulated", GASES[gas])


def turned(seed):
    """The difference between a and b has turned by a right angle, so nothing tells which is which."""
    middle, across = PATTERNS[:2].mean(axis=0), np.random.default_rng(2).normal(0, 0.2, 24)
    plane = np.linalg.qr(np.vstack([PATTERNS, np.ones(24)]).T)[0]
    across -= plane @ (across @ plane)
    return measure(np.vstack([middle + across, middle - across, PATTERNS[2:]]) + GAINS, seed)


@pytest.fixture(scope="module")
def first(train):
    return train(measure(PATTERNS, 0), drift__starts=96, train__epochs=40)


@pytest.fixture(scope="module")
def doubtful(first):
    return calibrate(first, turned(1).values)


def assert_only_the_pair_is_unknown(model, batch):
    answers, pair = predict(model, batch.values), np.isin(batch.labels, ["a", "b"])
    assert (answers.label[pair] == "unknown").all()
    assert np.mean(answers.label[~pair] == batch.labels[~pair]) > 0.9
    assert answers.probabilities[pair].max(axis=1).mean() < 0.7
    assert np.mean([{"a", "b"} <= set(text.split("|")) for text in answers.candidates[pair]]) > 0.7
    return answers.reason[pair]


def test_the_doubt_is_in_the_saved_model_and_in_its_report(doubtful, tmp_path):
    model, summary = doubtful
    write_model(model, tmp_path)
    later = turned(2)
    reasons = assert_only_the_pair_is_unknown(load(tmp_path), later)
    assert set(reasons) >= {"unverified"} and set(summary.unverified) <= {"a", "b"}
    row = np.flatnonzero(predict(model, later.values).reason == "unverified")[:1]
    assert predict(load(tmp_path), later.values[row]).reason == ["unverified"]
    for text in (sentences(summary, {}), calibration_page(model, later).cautions):
        assert "a may be b" in " ".join(text) or "b may be a" in " ".join(text)


@pytest.mark.slow
def test_it_does_not_fade_along_a_chain(doubtful):
    model = doubtful[0]
    for seed in (2, 3, 4):
        model = calibrate(model, turned(seed).values)[0]
    assert_only_the_pair_is_unknown(model, turned(5))


def test_suggest_asks_for_it_first_and_the_labels_settle_it(doubtful):
    batch, given = turned(2), np.full(300, "", object)
    rows = suggest(doubtful[0], batch.values, 2)
    assert set(batch.labels[rows]) == {"a", "b"}
    given[rows] = batch.labels[rows]
    model, summary = calibrate(doubtful[0], batch.values, given)
    assert not summary.unverified
    assert np.mean(predict(model, turned(3).values).label == turned(3).labels) > 0.9


def test_evidence_settles_it_too(doubtful):
    """The array returns to a state that the true labels explain."""
    model, summary = calibrate(doubtful[0], measure(PATTERNS - GAINS, 2).values)
    later = measure(PATTERNS - GAINS, 3)
    assert not summary.unverified
    assert np.mean(predict(model, later.values).label == later.labels) > 0.9


def test_swapped_columns_do_not_become_swapped_gases(train):
    """Each gas raises one sensor of its own, so only the sensors' levels give the swap away."""
    selective, order = np.eye(5, 24) + np.linspace(0, 3, 24)[np.arange(24) * 7 % 24], [1, 0, *range(2, 24)]
    batch = measure(selective + GAINS / 3, 1)
    model, summary = calibrate(train(measure(selective, 0)), batch.values[:, order])
    assert summary.swapped == ["s0 and s1"]
    assert np.mean(predict(model, batch.values[:, order]).label == batch.labels) > 0.9
