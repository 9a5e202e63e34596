"""What the figures of a model show: where rows lie in its latent, and which columns its classes rest on."""

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from ssae_jax.data.rows import Rows
from ssae_jax.pipeline.model import Model
from ssae_jax.pipeline.predict import scores_of
from ssae_jax.spectra.whitening import polynomials

BANDS = 48  # into which a spectrum is divided
RUNS = 128  # into which an array is divided, at most
PROBED = 36  # spectra in all, though at least one a class


def taught(model: Model) -> Rows:
    """The rows of the replay buffer that somebody labelled with a class."""
    return model.buffer.take((model.buffer.labels >= 0) & (model.buffer.weights >= 1))


def principal_plane(points: np.ndarray, basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`points` on the first two principal axes of the rows `basis`, and each axis's share of the variance."""
    points = np.pad(points - points[basis].mean(axis=0), ((0, 0), (0, 1)))  # a latent may be one wide
    variances, axes = np.linalg.eigh(points[basis].T @ points[basis].astype(float))
    return points @ axes[:, :-3:-1], variances[:-3:-1] / max(variances.sum(), 1e-300)


def falls(model: Model, label: int, rows: np.ndarray, removals: np.ndarray) -> np.ndarray:
    """How far each of `removals`, (rows, parts, columns), lowers a class's log odds, from 0 to 1."""
    probes = np.concatenate([rows[:, None], rows[:, None] - removals], axis=1)
    logits = scores_of(model, probes.reshape(-1, rows.shape[1])).logits
    odds = (logits[:, label] - logsumexp(np.delete(logits, label, axis=1), axis=1)).reshape(len(rows), -1)
    fall = np.mean(odds[:, :1] - odds[:, 1:], axis=0).clip(0)
    return fall / max(fall.max(), 1e-9)


def typical_rows(model: Model, count: int) -> dict[int, np.ndarray]:
    """For each class in the replay buffer, the `count` rows nearest to its median."""
    buffer, typical = taught(model), {}
    for label in np.unique(buffer.labels).tolist():
        own = buffer.values[buffer.labels == label]
        logs = np.arcsinh(own / (np.abs(own).mean(axis=0) + 1e-300))  # so that no large feature decides alone
        typical[label] = own[np.argsort(np.abs(logs - np.median(logs, axis=0)).sum(axis=1))[:count]]
    return typical


def without_baseline(row: np.ndarray) -> np.ndarray:
    """Less the parabola of least absolute error. Least squares would bend to a band, and feign others."""
    baselines, weights = polynomials(len(row), min(2, len(row) - 1)), np.ones(len(row))
    for _ in range(20):
        rest = row - baselines @ np.linalg.lstsq(baselines * weights[:, None], row * weights)[0]
        weights = (np.abs(rest) + 1e-3 * np.abs(rest).mean() + 1e-100) ** -0.5
    return rest


def band_drivers(model: Model) -> tuple[np.ndarray, dict[int, np.ndarray], np.ndarray]:
    """The edges of the bands, each class's `falls` in them, and a typical spectrum of each class.

    A band is removed by giving it the shape that is usual among the classes, on the row's own baseline.
    """
    axis, typical = np.array(model.layout.axis), typical_rows(model, max(PROBED // len(model.classes), 1))
    edges = np.linspace(axis[0], axis[-1], min(BANDS, len(axis)) + 1)
    away = np.abs(axis - (edges[:-1, None] + edges[1:, None]) / 2) / (edges[1] - edges[0])
    windows = (1.5 - away).clip(0, 1)  # a sharp edge would itself look like a band
    shapes = {label: np.array([without_baseline(row) for row in rows]) for label, rows in typical.items()}
    usual = np.median([own[0] for own in shapes.values()], axis=0)
    found = {
        label: falls(model, label, rows, (shapes[label] - usual)[:, None] * windows)
        for label, rows in typical.items()
    }
    return edges, found, np.array([rows[0] for rows in typical.values()])


def sensor_drivers(model: Model, sensors: np.ndarray) -> tuple[list[str], dict[int, np.ndarray]]:
    """The sensors, given one for each column, and each class's `falls` when one reads as is usual.

    Those of a wide array go in runs of neighbours.
    """
    (places, names), typical = pd.factorize(sensors), typical_rows(model, 1)
    size, usual = -(-len(names) // RUNS), np.median(np.concatenate(list(typical.values())), axis=0)
    runs = [names[first : first + size] for first in range(0, len(names), size)]
    windows = np.arange(len(runs))[:, None] == places // size
    return [" to ".join(dict.fromkeys(run[[0, -1]].tolist())) for run in runs], {
        label: falls(model, label, rows, (rows - usual)[:, None] * windows) for label, rows in typical.items()
    }
