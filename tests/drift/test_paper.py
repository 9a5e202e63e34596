import inspect

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from ssae_jax.drift.calibrate import calibrate
from ssae_jax.drift.paper import self_train
from ssae_jax.drift.transfer import statistic_error
from ssae_jax.model.latent import class_statistics, mahalanobis
from ssae_jax.pipeline.predict import predict

PAPER = {"train__members": 1, "sensors__use": (), "train__epochs": 40}


@pytest.fixture(scope="module")
def published(train, batches):
    return train(batches[0], "enose_paper", **PAPER)


def test_distances_agree_with_scipy():
    rng = np.random.default_rng(0)
    latent, labels = (
        rng.normal(size=(6000, 3)) @ rng.normal(size=(3, 3)) + 2 * rng.normal(size=(6000, 3)),
        np.arange(6000) % 2,
    )
    latent[labels == 1] = 1.5 * latent[labels == 1] + 3
    found = mahalanobis(class_statistics(latent, labels, 2), latent[:50])
    for label in range(2):
        own = latent[labels == label]
        expected = cdist(latent[:50], [own.mean(axis=0)], "mahalanobis", VI=np.linalg.inv(np.cov(own.T)))
        assert np.asarray(found[:, label]) == pytest.approx(expected[:, 0], rel=0.01)


def test_statistics_survive_a_tiny_and_an_absent_class():
    latent = np.random.default_rng(0).normal(size=(41, 4))
    distances = np.asarray(mahalanobis(class_statistics(latent, np.array([0] * 40 + [1]), 3), latent))
    assert np.isinf(distances[:, 2]).all()
    assert 1 < np.median(distances[:, 1]) < 5


def test_a_statistic_error_of_one_holds_95_percent_of_the_training_rows(published):
    buffer = published.buffer
    errors = statistic_error(published, buffer, predict(published, buffer.values).latent)
    assert np.mean(errors[np.arange(300), buffer.labels] <= 1) == pytest.approx(0.95, abs=0.005)


def test_the_rounds_accept_more_rows_and_the_model_learns_them(published, batches, accuracy):
    adapted, summary = calibrate(published, batches[1].values)
    totals = [sum(counts.values()) for counts in summary.accepted]
    assert len(totals) == 5
    assert totals[0] < totals[-1] <= 300
    before, after = (np.median(predict(m, batches[1].values).distance) for m in (published, adapted))
    assert after < 0.8 * before
    assert accuracy(adapted, batches[1]) > 0.8  # it has not collapsed
    assert accuracy(adapted, batches[0]) > 0.9


def test_its_own_labels_push_no_true_ones_out_of_the_buffer(train, batches):
    model = train(batches[0], "enose_paper", drift__memory=800, **PAPER)
    for batch in batches[1:]:
        model = calibrate(model, batch.values)[0]
    true = model.buffer.weights == 1
    np.testing.assert_array_equal(model.buffer.values[true], batches[0].values)
    assert np.sum(~true) > 200


def test_with_no_reliable_row_the_model_stays(published, batches):
    adapted, summary = calibrate(published, 1e4 * batches[1].values)
    assert summary.declined
    assert adapted.params.weights is published.params.weights


def test_no_answers_can_reach_the_method():
    assert list(inspect.signature(self_train).parameters) == ["model", "values"]


def test_rows_that_the_filter_rejects_are_in_doubt(published, batches):
    summary = calibrate(published, batches[4].values)[1]
    rejected = 1 - sum(summary.accepted[-1].values()) / 300
    assert 0.1 < rejected <= summary.overall_doubt + 0.001
