"""Where each class of a sensor array lies, and how far from it a row may stray before it is unknown."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from flax import struct

from ssae_jax.data.rows import Rows, threshold_folds
from ssae_jax.maths import Array, main_axes, namespace, squared_distance, whitener
from ssae_jax.steps import counted

FOLDS = 5
SHRINK = 0.1  # of its own variance, added to each feature; so a change in a steady one still shows
GLITCH = 2.5  # a row this many times further out than the others is a faulty measurement
SCALE = 0.9  # the quantile by which the classes' distances are compared
DOSE = 3  # a dose may lie this many times further out than the training doses do
WIDEST = 256  # an array with more features has its covariance modelled in so many directions


class Span(NamedTuple):
    """The directions in which a wide array's covariance is modelled. It varies alike in all the others."""

    scales: np.ndarray  # (features,): give it unit variance in those others
    axes: np.ndarray  # (features, directions): orthonormal, on that scale

    def outside(self, offsets: Array) -> Array:
        """The squared length of what the axes leave."""
        scaled = offsets * self.scales
        return ((scaled - scaled @ self.axes @ self.axes.T) ** 2).sum(axis=-1)


class Regions(struct.PyTreeNode):
    means: np.ndarray  # (classes, features)
    whitener: np.ndarray  # (features, directions); the means differ only along the first `classes - 1`
    thresholds: np.ndarray  # (classes, 2): one for each of the `distances`
    usual: np.ndarray  # (2,): the median distances of held-out rows
    span: Span | None  # where there are fewer directions than features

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
        if self.span is not None:
            outside += self.span.outside(logs - self.means[0])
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


def around(means: np.ndarray, ways: np.ndarray, ridge: np.ndarray, dose: np.ndarray) -> Regions:
    """Regions with the covariance waysᵀ ways + doseᵀ dose + diag(ridge), and thresholds of one."""
    centred, spread, span = means - means.mean(axis=0), np.vstack([ways, dose]), None
    if len(ridge) <= WIDEST:
        matrix = whitener(spread.T @ spread + np.diag(ridge), 1e-9)
    else:
        scales = (ridge + 1e-12) ** -0.5
        axes = np.hstack([(np.vstack([centred[1:], dose]) * scales).T, main_axes(ways * scales, WIDEST)])
        axes, spread = np.linalg.qr(axes)[0], spread * scales
        inside = spread @ axes
        others = 1 + (np.sum(spread**2) - np.sum(inside**2)) / max(len(axes) - axes.shape[1], 1)
        matrix = scales[:, None] * axes @ whitener(inside.T @ inside + others * np.eye(axes.shape[1]))
        span = Span(scales / np.sqrt(others), axes)
    return Regions(means, matrix @ np.linalg.svd(centred @ matrix)[2].T, np.ones(2), np.ones(2), span)


def class_regions(rows: Rows) -> Regions:
    """One covariance for all classes, widened along the dose: its own main axis, and all features at once."""
    means, ways = rows.deviations()
    axis, variances = main_axes(ways, 1)[:, 0], np.sum(ways**2, axis=0)
    dose = np.stack([DOSE * np.linalg.norm(ways @ axis) * axis, np.tanh(rows.values).mean(axis=0)])
    return around(means, ways, SHRINK * variances + 1e-4 * variances.mean(), dose)


def air_region(rows: Rows) -> Regions:
    """Clean air has no dose. It often has few rows, so its covariance is shrunk harder."""
    mean, ways = rows.deviations()
    count, features = ways.shape
    ridge = 1e-6 + (0.1 + features / count) * (np.sum(ways**2) / features + 1e-6)
    return around(mean, ways, np.full(features, ridge), ways[:0])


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
    for number in counted(np.unique(fold), "Setting thresholds: fold"):
        out = fold == number
        rest = fit(calm.take(~out)) if number >= 0 else regions
        held[out] = rest.own_distances(rows.take(out))
    judged = (fold >= 0) | (fold < 0).all()
    held, labels, weights = np.maximum(held[judged], 1e-6), rows.labels[judged], rows.weights[judged]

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
