"""Amounts: a Bayesian ridge regression for each class, on the logarithm of the amount."""

from typing import NamedTuple, Self

import numpy as np
from flax import struct

from ssae_jax.data.rows import NEVER, Rows, threshold_folds
from ssae_jax.maths import Array, main_axes, namespace
from ssae_jax.side.front import Readings

WIDEST = 48  # principal components of the features
RIDGES = np.logspace(-4, 2, 13)  # over the features' mean variance
FOLDS = 5
FINEST = 0.01  # no standard is known better than this share
# What drift may do to log amounts: a shift, a change of slope, and scatter that no label can mend.
GAIN, SLOPE, SCATTER = 1.0, 0.25, 0.1


class Standards(NamedTuple):
    """Rows of one gas in a known amount."""

    values: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    amounts: np.ndarray


class Gauge(struct.PyTreeNode):
    """log aₖ = baseₖ + φ · βₖ, with φ = (1, features · axes − centreₖ).

    Its variance is the reading's own, plus scatterₖ² + φᵀ Σₖ φ, which grows away from the standards.
    """

    axes: np.ndarray  # (features, width)
    centres: np.ndarray  # (classes, width)
    weights: np.ndarray  # (classes, 1 + width): β
    covariances: np.ndarray  # (classes, 1 + width, 1 + width): Σ
    scatters: np.ndarray  # (classes,): infinite for a class that is never measured
    vaguest: float = 0.7  # where the calibration is less sure than this share, there is no amount

    @classmethod
    def proportional(cls, factors: np.ndarray, scatters: np.ndarray) -> Self:
        """For amounts that are `factors` times the doses."""
        zeros = np.zeros((len(factors), 1))
        return cls(
            np.zeros((1, 1)),
            zeros,
            np.column_stack([np.log(factors), zeros]),
            np.zeros((len(zeros), 2, 2)),
            scatters,
        )

    @classmethod
    def fit(cls, readings: Readings, standards: Standards, classes: int, seed: int) -> Self:
        """`readings` are those of the `standards`."""
        base, features, error = of_own_class(readings, standards.labels, classes)
        axes = main_axes(features - features.mean(axis=0), WIDEST)
        width, targets = axes.shape[1], np.log(standards.amounts) - base
        centres, weights = np.zeros((classes, width)), np.zeros((classes, 1 + width))
        covariances, scatters = np.zeros((classes, 1 + width, 1 + width)), np.full(classes, np.inf)
        for label in np.unique(standards.labels):
            own = standards.labels == label
            levels = np.unique(standards.amounts[own], return_inverse=True)[1]
            if own.sum() < 3 or (readings.base is None and levels.max() < 2):
                continue
            centres[label] = features[own].mean(axis=0) @ axes
            design = np.column_stack([np.ones(own.sum()), features[own] @ axes - centres[label]])
            weights[label], covariances[label], scatters[label] = regression(
                design, targets[own], error[own], [standards.groups[own], levels], seed
            )
        return cls(axes, centres, weights, covariances, scatters)

    @property
    def surest(self) -> np.ndarray:
        """(classes,): the least uncertainty of an amount, as a share. The least φᵀ Σ φ is 1 / (Σ⁻¹)₀₀."""
        precision = np.linalg.pinv(self.covariances)[:, 0, 0]
        return np.sqrt(self.scatters**2 + 1 / np.where(precision > 0, precision, np.inf))

    def design(self, features: Array) -> Array:
        """φ, (rows, classes, 1 + width)."""
        xp, centred = namespace(features), features @ self.axes - self.centres
        return xp.concatenate([xp.ones_like(centred[..., :1]), centred], axis=-1)

    def __call__(self, readings: Readings) -> tuple[Array, Array]:
        """Amounts and their standard uncertainties, each (rows, classes); NaN where there is none."""
        xp, design = namespace(readings.features), self.design(readings.features)
        variance = self.scatters**2 + xp.einsum("rki,kij,rkj->rk", design, self.covariances, design)
        logs = xp.sum(design * self.weights, axis=-1) + (0 if readings.base is None else readings.base)
        amounts = xp.where(variance < self.vaguest**2, xp.exp(logs), np.nan)
        return amounts, amounts * xp.sqrt(variance + (0 if readings.error is None else readings.error**2))

    def drifted(self, readings: Readings | None, known: Standards) -> Self:
        """This gauge after a drift of unknown gain, and then in the light of the `known` rows, if any."""
        slopes = SLOPE * self.weights * (np.arange(self.weights.shape[1]) > 0)
        weights, covariances = self.weights.copy(), self.covariances + slopes[:, :, None] * slopes[:, None]
        covariances[:, 0, 0] += GAIN**2
        scatters = np.hypot(self.scatters, SCATTER)
        if readings is not None:
            base, _, error = of_own_class(readings, known.labels, len(weights))
            for row, (label, design) in enumerate(
                zip(known.labels, self.design(readings.features), strict=True)
            ):
                along = covariances[label] @ design[label]  # Kalman's update
                gain = along / (design[label] @ along + scatters[label] ** 2 + error[row] ** 2)
                weights[label] += gain * (
                    np.log(known.amounts[row]) - base[row] - design[label] @ weights[label]
                )
                covariances[label] -= np.outer(gain, along)
        return self.replace(weights=weights, covariances=covariances, scatters=scatters)


def of_own_class(readings: Readings, labels: np.ndarray, classes: int) -> list[np.ndarray]:
    """Each row's base, features and error, as a reading of its own class."""
    rows, shape = np.arange(len(labels)), (len(labels), classes)
    base, error = (np.zeros(shape) if own is None else own for own in (readings.base, readings.error))
    features = np.broadcast_to(readings.features, (*shape, readings.features.shape[2]))
    return [part[rows, labels] for part in (base, features, error)]


def regression(
    design: np.ndarray, targets: np.ndarray, errors: np.ndarray, groupings: list[np.ndarray], seed: int
) -> tuple[np.ndarray, np.ndarray, float]:
    """Weights, their covariance and the scatter, at the ridge that best predicts rows that were held out.

    Whole groups are held out, and so are whole levels of the amount. The worse of the two counts.
    """
    precision = 1 / (1 + (errors / 0.1) ** 2)  # a faint row's dose is mostly noise
    penalty = np.diag(np.arange(design.shape[1]) > 0) * (np.mean(design[:, 1:] ** 2) + 1e-12)

    def solve(rows: np.ndarray, ridge: float) -> tuple[np.ndarray, np.ndarray]:
        weighted = design[rows].T * precision[rows]
        inverse = np.linalg.inv(weighted @ design[rows] + ridge * precision[rows].sum() * penalty)
        return inverse @ weighted @ targets[rows], inverse

    def held_out(fold: np.ndarray, ridge: float) -> tuple[float, float]:
        """The mean log loss of the predictions, at the scatter that suits them best; and that scatter."""
        misses, spreads = np.zeros(len(targets)), np.ones(len(targets))
        for number in np.unique(fold[fold != NEVER]):
            out, (weights, inverse) = fold == number, solve(fold != number, ridge)
            misses[out] = targets[out] - design[out] @ weights
            spreads[out] += np.sum(design[out] @ inverse * design[out], axis=1)
        scatter = max(np.sqrt(np.average(misses**2 / spreads, weights=precision)), FINEST)
        return np.log(scatter) + np.log(spreads).mean() / 2, scatter

    one = np.zeros(len(targets), int)
    folds = [threshold_folds(Rows(design, one, groups, precision), FOLDS, seed) for groups in groupings]
    (_, scatter), ridge = min((max(held_out(fold, ridge) for fold in folds), ridge) for ridge in RIDGES)
    weights, inverse = solve(one == 0, ridge)
    tried = max(min(len(np.unique(groups)) for groups in groupings), 3)
    scatter *= np.sqrt((tried + 1) / (tried - 1))  # a few groups flatter the ridge that they chose
    return weights, scatter**2 * inverse, scatter
