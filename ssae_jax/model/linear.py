"""Logistic regression on z-scored features, fitted to all rows and without each fold in one go."""

from typing import NamedTuple, Self

import numpy as np
from threadpoolctl import threadpool_limits

from ssae_jax.maths import SAMPLE, Array, main_axes

COST = 1000.0  # scikit-learn's C, for features whose variances sum to one
COMPONENTS = 120  # the principal components that are kept


class Linear(NamedTuple):
    slopes: Array  # (features, outputs)
    intercepts: Array  # (outputs,)

    def __call__(self, features: Array) -> Array:
        return features @ self.slopes + self.intercepts

    def after(self, first: Linear) -> Self:
        return type(self)(first.slopes @ self.slopes, self(first.intercepts))


def principal_components(features: np.ndarray) -> Linear:
    """From `features`, (rows, columns), to the main axes of their z-scores. No label goes into them."""
    sample = features[np.random.default_rng(0).permutation(len(features))[:SAMPLE]].astype(float)
    mean, spread = sample.mean(axis=0), sample.std(axis=0)
    spread = (spread + 1e-3 * spread.mean() + 1e-30) * np.sqrt(len(mean))
    axes = main_axes((sample - mean) / spread, COMPONENTS)
    slopes = (axes / spread[:, None]).astype(features.dtype)  # or the product would copy all rows to float64
    return Linear(slopes, -mean @ slopes)


def logistic(features: np.ndarray, targets: np.ndarray, included: np.ndarray) -> list[Linear]:
    """For each column j of `included`, (rows, fits), the W and b that minimise

        ‖W‖² / 2C − Σᵢ includedᵢⱼ targetsᵢ · log softmax(xᵢ W + b)

    A row of `targets`, (rows, classes), is the classes' probabilities times the row's weight.
    """
    from scipy.optimize import minimize  # slow to import, and prediction does without

    inputs = np.column_stack([features, np.ones(len(features))])
    penalty = np.append(np.full(features.shape[1], 1 / COST), 0)
    scales = (0.02 * targets.sum(axis=1) @ inputs**2 + penalty) ** -0.5  # about the same curvature every way
    inputs, penalty = inputs * scales, (penalty * scales**2)[:, None]
    targets = np.ascontiguousarray(targets.T[:, None] * included.T)  # (classes, fits, rows)
    weights = targets.sum(axis=0)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        slopes = flat.reshape(len(scales), -1)
        logits = (slopes.T @ inputs.T).reshape(targets.shape)
        logits -= logits.max(axis=0)
        value = np.sum(penalty * slopes**2) / 2 - np.vdot(targets, logits)
        errors = np.exp(logits, out=logits)  # in place: to fill new memory takes longer than the arithmetic
        sums = errors.sum(axis=0)
        errors *= weights / sums
        errors -= targets
        gradient = (errors.reshape(-1, len(inputs)) @ inputs).T + penalty * slopes
        return value + np.vdot(weights, np.log(sums)), gradient.ravel()

    start = np.zeros((len(scales), *targets.shape[:2]))
    with threadpool_limits(1):  # NumPy and SciPy each bring a BLAS, whose idle threads hold up the other's
        best = minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", options={"ftol": 1e-4}).x
    return [
        Linear(own[:-1], own[-1]) for own in best.reshape(start.shape).transpose(2, 0, 1) * scales[:, None]
    ]


def cross_fitted(features: np.ndarray, targets: np.ndarray, fold: np.ndarray) -> tuple[Linear, np.ndarray]:
    """The `logistic` fit to all rows, and each row's logits by the fit without its `fold`.

    A row whose fold is negative is in every fit.
    """
    numbers = np.unique(fold[fold >= 0])
    whole, *others = logistic(
        features, targets, np.column_stack([np.ones(len(fold)), fold[:, None] != numbers])
    )
    logits = whole(features)
    for number, model in zip(numbers, others, strict=True):
        logits[fold == number] = model(features[fold == number])
    return whole, logits
