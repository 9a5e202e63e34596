"""Formulas that several layers share.

An `Array` is NumPy's or JAX's, and a function that takes one answers in kind. So one text serves in `apply`,
where it is traced, and in fitting, where every fold has a new shape and to compile would take longer than to
compute.
"""

from statistics import NormalDist
from typing import Any

import numpy as np

type Array = Any
SAMPLE = 600  # rows, from which main axes are found


def namespace(array: Array) -> Any:
    """`numpy` or `jax.numpy`, whichever `array` is of."""
    return array.__array_namespace__()


def single(values: Any) -> np.ndarray:
    return np.asarray(values, np.float32)


def unit_length(vectors: Array) -> Array:
    """x / ‖x‖ along the last axis. Zero stays zero, with a finite gradient."""
    xp = namespace(vectors)
    squares = xp.sum(vectors * vectors, axis=-1, keepdims=True)
    return vectors / xp.sqrt(xp.where(squares > 0, squares, 1))


def diagonal(square: Array) -> Array:
    """As `square.diagonal()`, which in JAX asks for the platform, so that it cannot be exported."""
    return square.ravel()[:: len(square) + 1]


def class_means(values: np.ndarray, labels: np.ndarray, weights: np.ndarray, classes: int) -> np.ndarray:
    """μₖ = Σ wᵢ xᵢ / Σ wᵢ over the rows of class k, and zero for a class without any: (classes, columns)."""
    members = np.eye(classes)[labels] * weights[:, None]
    return members.T @ values / np.maximum(members.sum(axis=0), 1e-300)[:, None]


def whitener(covariance: np.ndarray, shrink: float = 0) -> np.ndarray:
    """W = L⁻ᵀ, where L Lᵀ = Σ + shrink · tr(Σ) / n · I, so that x W has unit covariance: (n, n) → (n, n)."""
    ridge = shrink * np.trace(covariance) / len(covariance) + 1e-12
    return np.linalg.inv(np.linalg.cholesky(covariance + ridge * np.eye(len(covariance)))).T


def squared_distance(points: Array, means: Array, whitener: Array) -> Array:
    """Mahalanobis's (x − μ)ᵀ Σ⁻¹ (x − μ) = ‖x W − μ W‖²: (…, n), (…, n), (n, m) → (…), with broadcasting.

    Source: scikit-learn's user guide, "Linear and Quadratic Discriminant Analysis".
    """
    return ((points @ whitener - means @ whitener) ** 2).sum(axis=-1)


def main_axes(rows: np.ndarray, count: int) -> np.ndarray:
    """The first `count` right singular vectors of `rows`, or as many as there are: (columns, count).

    A table that is large both ways has those of a sample of its rows.
    """
    if rows.shape[1] <= min(len(rows), SAMPLE):
        return np.linalg.eigh(rows.T @ rows)[1][:, : -count - 1 : -1]
    rows = rows[np.random.default_rng(0).permutation(len(rows))[:SAMPLE]]
    return np.linalg.qr(rows.T @ np.linalg.eigh(rows @ rows.T)[1][:, : -count - 1 : -1])[0]


def unexplained(known: np.ndarray, rows: np.ndarray, components: int = 30) -> np.ndarray:
    """What an offset and the main components of `known`, at most half of them all, leave of `rows`."""
    known, rows = (x - x.mean(axis=1, keepdims=True) for x in (known, rows))
    axes = main_axes(known, min(components, min(known.shape) // 2))
    return rows - rows @ axes @ axes.T


def noise_level(scores: np.ndarray) -> np.ndarray:
    """Each column's standard deviation, as median |x| / Φ⁻¹(¾) on its quieter side of zero.

    A gas lies on the other side.
    """
    sides = [np.ma.median(np.ma.masked_less(sign * scores, 0), axis=0).filled(0) for sign in (1, -1)]
    return np.minimum(*sides) / NormalDist().inv_cdf(0.75)
