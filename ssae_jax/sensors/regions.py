"""Where each class of a sensor array lies, and how far from it a row may stray before it is unknown."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from flax import struct

from ssae_jax.data.rows import Rows, threshold_folds
from ssae_jax.maths import Array, namespace, squared_distance, whitener

FOLDS = 5
SHRINK = 0.1  # of its own variance, added to each feature; so a change in a steady one still shows
GLITCH = 2.5  # a row this many times further out than the others is a faulty measurement
SCALE = 0.9  # the quantile by which the classes' distances are compared
DOSE = 3  # a dose may lie this many times further out than the training doses do


class Regions(struct.PyTreeNode):
    means: np.ndarray  # (classes, features)
    whitener: np.ndarray  # (features, features); the means differ only along its first `classes - 1` columns
    thresholds: np.ndarray  # (classes, 2): one for each of the `distances`
    usual: np.ndarray  # (2,): the median distances of held-out rows

    def distances_to(self, means: Array, logs: Array) -> Array:
        """(…, 2): Mahalanobis distance in the directions that part the classes, and in all.

        The first is linear discriminant analysis's. It finds most new gases, which the noise of many other
        directions would hide.
        Source: scikit-learn's user guide, "Linear and Quadratic Discriminant Analysis".
        """
        xp, parting = namespace(logs), len(self.means) - 1 or len(self.whitener)
        inside = squared_distance(logs, means, self.whitener[:, :parting])
        rest = self.whitener[:, parting:]  # alike for all classes; if it is empty, jax2onnx cannot convert it
        outside = squared_distance(logs, self.means[0], rest) if rest.size else 0
        return xp.sqrt(xp.stack([inside, inside + outside], axis=-1))

    def distances(self, logs: Array) -> Array:
        """From every row to every class: (rows, features) → (rows, classes, 2)."""
        return self.distances_to(self.means[:, None], logs).swapaxes(0, 1)

    def own_distances(self, rows: Rows) -> np.ndarray:
        """From every row to its own class: (rows, 2)."""
        return self.distances_to(self.means[rows.labels], rows.values)

    def novelty(self, logs: Array) -> Array:
        """(rows, classes): above 1, the row lies outside that class."""
        return (self.distances(logs) / self.thresholds).max(axis=2)


def class_regions(rows: Rows) -> Regions:
    """One covariance for all classes, widened along the dose: its own main axis, and all features at once."""
    means, covariance = rows.moments()
    variances, axes = np.linalg.eigh(covariance)
    dose = np.stack([DOSE * np.sqrt(abs(variances[-1])) * axes[:, -1], np.tanh(rows.values).mean(axis=0)])
    ridge = SHRINK * np.diag(covariance) + 1e-4 * variances.mean()
    matrix = whitener(covariance + np.diag(ridge) + dose.T @ dose, 1e-9)
    rotation = np.linalg.svd((means - means.mean(axis=0)) @ matrix)[2].T
    return Regions(means, matrix @ rotation, *np.ones((2, 2)))


def air_region(rows: Rows) -> Regions:
    """Clean air has no dose. It often has few rows, so its covariance is shrunk harder."""
    mean, covariance = rows.moments()
    shrink = 0.1 + len(covariance) / len(rows.labels)
    return Regions(mean, whitener(covariance + 1e-6 * np.eye(len(covariance)), shrink), *np.ones((2, 2)))


def tempered(fit: Callable[[Rows], Regions], rows: Rows) -> Rows:
    """`rows` with less weight on glitches, which would widen the regions in their own directions."""
    distances = fit(rows).own_distances(rows)[:, 1]
    return rows._replace(
        weights=rows.weights / np.maximum(distances / (GLITCH * np.median(distances) + 1e-9), 1) ** 4
    )


def fit_thresholds(fit: Callable[[Rows], Regions], rows: Rows, rate: float, seed: int) -> Regions:
    """`fit(rows)`, with thresholds that a share `rate` of the rows exceed when their group is held out.

    Glitches come on top of that share: a few of them would otherwise set thresholds that let any gas in.
    """
    calm, fold = tempered(fit, rows), threshold_folds(rows, FOLDS, seed)
    regions, held = fit(calm), np.zeros((len(fold), 2))
    for number in np.unique(fold):
        out = fold == number
        rest = fit(calm.take(~out)) if number >= 0 else regions
        held[out] = rest.own_distances(rows.take(out))
    counted = (fold >= 0) | (fold < 0).all()
    held, labels, weights = np.maximum(held[counted], 1e-6), rows.labels[counted], rows.weights[counted]

    def quantile(values: np.ndarray, share: float, among: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.quantile(values[among], share, axis=0, weights=weights[among], method="inverted_cdf")

    # Each class has its own scale, as far as its rows can show one. The far tail is shared.
    scales = np.tile(quantile(held, SCALE), (len(regions.means), 1))
    for label, count in zip(*np.unique(labels, return_counts=True), strict=True):
        scales[label] *= (quantile(held, SCALE, labels == label) / scales[label]) ** (count / (count + 20))
    ratios = (held / scales[labels]).max(axis=1)
    tail = quantile(ratios, min(1, (1 - rate) * (1 + 1 / len(held))), ratios <= GLITCH)
    unseen = max(1, 1 / (rate * len(held))) ** 0.15  # too few rows to have met so rare a distance
    return replace(regions, thresholds=scales * tail * unseen, usual=quantile(held, 0.5))
