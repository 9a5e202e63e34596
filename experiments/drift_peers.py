"""Other label-free methods, for `drift.py`. Needs the `experiments` extra.

Each gets our logarithmic features, with each batch z-scored by itself, and ends in logistic regression.
Each goes straight from the training batch to the new one, and none is random.
"""

import numpy as np
from skada import CORAL, LinearOTMapping
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale
from sklearn.semi_supervised import SelfTrainingClassifier


def logistic():
    return LogisticRegression(max_iter=1000)


def aligned(known, labels, batch):
    return logistic().fit(known, labels).predict(batch)


def self_training(known, labels, batch):
    everyone = np.concatenate([labels, np.full(len(batch), -1)])
    return SelfTrainingClassifier(logistic()).fit(np.vstack([known, batch]), everyone).predict(batch)


def with_skada(method):
    def answers(known, labels, batch):
        domains = np.repeat([1, -1], [len(known), len(batch)])
        everyone = np.concatenate([labels, np.full(len(batch), -1)])
        return (
            method(logistic()).fit(np.vstack([known, batch]), everyone, sample_domain=domains).predict(batch)
        )

    return answers


def cc_pca(known, labels, batch):
    """Component correction: the main axis of a reference gas, here the first class, is taken out."""
    reference = known[labels == 0]
    axis = np.linalg.svd(reference - reference.mean(axis=0), full_matrices=False)[2][0]
    return aligned(known - np.outer(known @ axis, axis), labels, batch - np.outer(batch @ axis, axis))


def osc(known, labels, batch):
    """Orthogonal signal correction: the largest component that is uncorrelated with the classes goes."""
    covariances = known.T @ np.eye(labels.max() + 1)[labels]
    free = known - known @ covariances @ np.linalg.pinv(covariances, 1e-8)
    weights = np.linalg.svd(free, full_matrices=False)[2][0]
    scores = known @ weights
    loadings = known.T @ scores / (scores @ scores)
    return aligned(known - np.outer(scores, loadings), labels, batch - np.outer(batch @ weights, loadings))


PEERS = {
    "z-score, logistic": aligned,
    "+ skada CORAL": with_skada(CORAL),
    "+ skada linear OT": with_skada(LinearOTMapping),
    "+ self-training": self_training,
    "+ CC-PCA": cc_pca,
    "+ OSC": osc,
}


def peer_accuracies(name, first, batches, knee):
    classes, labels = np.unique(first.labels, return_inverse=True)
    known, *later = (scale(np.arcsinh(samples.values / knee)) for samples in (first, *batches))
    answers = (classes[PEERS[name](known, labels, values)] for values in later)
    return [100 * np.mean(got == batch.labels) for got, batch in zip(answers, batches, strict=True)]
