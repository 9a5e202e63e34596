"""Where each class of a sensor array lies, and how far from it a row may stray before it is unknown."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ssae_jax.model.rows import Rows, threshold_folds

FOLDS = 5
SHRINK = 0.005  # of the mean variance, added to every direction
DOSE = 3  # a dose may lie this many times further out than the training doses do


class Regions(NamedTuple):
    centres: np.ndarray  # (classes, width), whitened
    whitener: np.ndarray  # (features, width); its first `classes - 1` columns tell the classes apart
    limits: np.ndarray  # (2,): one for each of the `distances`

    def distances(self, logs: np.ndarray) -> np.ndarray:
        """(rows, classes, 2): Mahalanobis distance in the directions that part the classes, and in all.

        The first finds most strange gases, which the noise of many other directions would hide.
        """
        points, few = logs @ self.whitener, len(self.centres) - 1 or None
        offsets = (points - centre for centre in self.centres)
        return np.array(
            [[np.linalg.norm(part, axis=1) for part in (x[:, :few], x)] for x in offsets]
        ).transpose(2, 0, 1)

    def novelty(self, logs: np.ndarray) -> np.ndarray:
        """(rows, classes): above 1, the row lies outside that class."""
        return (self.distances(logs) / self.limits).max(axis=2)


def class_moments(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """The weighted mean of each class from 0 to the highest, and the pooled covariance around them."""
    members = np.eye(rows.labels.max() + 1)[rows.labels] * rows.weights[:, None]
    means = members.T @ rows.values / np.maximum(members.sum(axis=0), 1e-300)[:, None]
    residuals = rows.values - means[rows.labels]
    return means, (residuals.T * rows.weights) @ residuals / rows.weights.sum()


def whitening(covariance: np.ndarray, shrink: float) -> np.ndarray:
    """W with Wᵀ Σ W = I, for Σ the `covariance` with `shrink` times its mean variance added."""
    ridge = shrink * np.trace(covariance) / len(covariance) + 1e-12
    return np.linalg.inv(np.linalg.cholesky(covariance + ridge * np.eye(len(covariance)))).T


def class_regions(rows: Rows) -> Regions:
    """One covariance for all classes, widened along the dose: its own main axis, and all features at once."""
    means, covariance = class_moments(rows)
    variances, axes = np.linalg.eigh(covariance)
    dose = np.stack([DOSE * np.sqrt(abs(variances[-1])) * axes[:, -1], np.tanh(rows.values).mean(axis=0)])
    whitener = whitening(covariance + SHRINK * variances.mean() * np.eye(len(axes)) + dose.T @ dose, 1e-9)
    whitener = whitener @ np.linalg.svd((means - means.mean(axis=0)) @ whitener)[2].T
    return Regions(means @ whitener, whitener, np.ones(2))


def air_region(rows: Rows) -> Regions:
    """Clean air has no dose. It often has few rows, so its covariance is shrunk harder."""
    mean, covariance = class_moments(rows)
    whitener = whitening(
        covariance + 1e-6 * np.eye(len(covariance)), 0.1 + len(covariance) / len(rows.labels)
    )
    return Regions(mean @ whitener, whitener, np.ones(2))


def fit_limits(fit: Callable[[Rows], Regions], rows: Rows, rate: float, seed: int) -> Regions:
    """`fit(rows)`, with limits that a share `rate` of the rows exceed when their group is held out."""
    regions, fold = fit(rows), threshold_folds(rows, FOLDS, seed)
    held, own = np.zeros((len(fold), 2)), np.arange(len(fold))
    for number in np.unique(fold):
        out = fold == number
        rest = fit(rows.take(~out)) if number >= 0 else regions
        held[out] = rest.distances(rows.values[out])[own[: out.sum()], rows.labels[out]]
    counted = (fold >= 0) | (fold < 0).all()
    held, weights = held[counted], rows.weights[counted]

    def quantile(values: np.ndarray, share: float) -> np.ndarray:
        return np.quantile(values, share, axis=0, weights=weights, method="inverted_cdf")

    scales = np.maximum(quantile(held, 1 - min(4 * rate, 0.5)), 1e-6)
    limit = max(float(quantile((held / scales).max(axis=1), min(1, (1 - rate) * (1 + 1 / len(held))))), 1)
    unseen = max(1, 1 / (rate * len(held))) ** 0.15  # too few rows to see so rare a distance
    return regions._replace(limits=scales * limit * unseen)
