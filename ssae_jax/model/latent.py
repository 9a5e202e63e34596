"""Class statistics of the latent space, and the Mahalanobis distance to them."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

RIDGE = 1e-3  # of the latent's mean variance, added to every direction


class ClassStatistics(NamedTuple):
    means: np.ndarray  # (classes, width)
    whiteners: np.ndarray  # (classes, width, width): W with W Σ Wᵀ = I
    counts: np.ndarray  # (classes,)


def class_statistics(latent: np.ndarray, labels: np.ndarray, classes: int) -> ClassStatistics:
    """Each class's mean and covariance. Rows with a label below zero are left out.

    A covariance is blended with the pooled one as if `width` more rows had that, so a class of one row
    still has a usable spread.
    """
    latent, labels = np.asarray(latent, float)[labels >= 0], labels[labels >= 0]
    width, counts = latent.shape[1], np.bincount(labels, minlength=classes)
    means = np.eye(classes)[labels].T @ latent / np.maximum(counts, 1)[:, None]
    centred = latent - means[labels]
    scatters = np.stack([centred[labels == k].T @ centred[labels == k] for k in range(classes)])
    pooled = scatters.sum(axis=0) / max(len(labels) - np.count_nonzero(counts), 1)
    covariances = (scatters + width * pooled) / (np.maximum(counts - 1, 0) + width)[:, None, None]
    covariances += (RIDGE * latent.var(axis=0).mean() + 1e-12) * np.eye(width)
    whiteners = np.linalg.inv(np.linalg.cholesky(covariances))
    return ClassStatistics(means.astype(np.float32), whiteners.astype(np.float32), counts)


def distance(point: jax.Array, mean: Any, whitener: Any) -> jax.Array:
    """‖W (z − μ)‖, at full precision: accelerators round matrix products unless asked not to."""
    return jnp.linalg.norm(jnp.matmul(whitener, point - mean, precision="highest"))


@jax.jit
def mahalanobis(statistics: ClassStatistics, latent: jax.Array) -> jax.Array:
    """Every row's distance to every class, infinite to an absent one: (rows, width) → (rows, classes)."""
    to_classes = jax.vmap(distance, in_axes=(None, 0, 0))
    distances = jax.vmap(to_classes, in_axes=(0, None, None))(latent, statistics.means, statistics.whiteners)
    return jnp.where(statistics.counts > 0, distances, jnp.inf)
