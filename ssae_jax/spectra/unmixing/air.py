"""How an instrument's clean air varies: its noise, its baselines, and whatever its blanks show."""

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.ndimage import gaussian_filter1d

from ssae_jax.spectra.unmixing.scales import Scales

FOLDS = 5
SWAY = 150.0  # cm⁻¹ over which a baseline bends
STEADY = 8  # times the noise: how far it then strays from a polynomial
BOLDER = 3  # tomorrow's air may stray so many times further than the blanks do


def air_whitener(
    axis: np.ndarray, blanks: np.ndarray, noise: np.ndarray, sway: np.ndarray, degree: int
) -> np.ndarray:
    """(points, wavelets): takes spectra to where clean air has a variance of one, at most.

    `noise` and `sway` are the standard deviations of each point and of the baseline there. Blanks, where
    there are enough, tell the noise instead. A polynomial of this `degree` is taken out.
    """
    scales, apart = Scales.of(len(axis)), np.sqrt(3) * np.abs(axis[:, None] - axis) / SWAY
    distinct = np.unique(blanks, axis=0, return_index=True)[1]  # copies tell nothing of the noise
    blanks = blanks[np.sort(distinct)]
    if len(blanks) >= FOLDS:  # a quiet instrument's baseline is steadier, up to a point
        sway = sway * np.clip(np.median(STEADY * noise_of(blanks) / sway), 0.25, 1)
    baselines = np.outer(sway, sway) * (1 + apart) * np.exp(-apart)  # Matérn's covariance

    def whitener(rows: np.ndarray) -> np.ndarray:
        variances, axes = np.linalg.eigh(
            baselines + (covariance(rows, noise) if len(rows) else np.diag(noise**2))
        )
        matrix = axes / np.sqrt(variances) @ axes.T
        seen = np.linalg.qr(matrix @ legvander(2 * (axis - axis[0]) / np.ptp(axis) - 1, degree))[0]
        return (matrix - matrix @ seen @ seen.T) @ scales.matrix

    if len(blanks) < FOLDS:
        return whitener(blanks)
    # Noise is seldom white, and blanks that were held out show how much is left of it at each scale.
    fold = np.arange(len(blanks)) % FOLDS
    held = np.vstack([blanks[fold == k] @ whitener(blanks[fold != k]) for k in range(FOLDS)])
    left, white = scales.smoothed(np.array([np.mean(held**2, axis=0), np.sum(scales.matrix**2, axis=0)]), 4)
    least = np.where(scales.sizes > 4, 1, 0.1)
    return whitener(blanks) / (left / white).clip(least) ** 0.5


def noise_of(blanks: np.ndarray) -> np.ndarray:
    """At each point, from the second differences. Their variance is 6 σ², and the median of a χ² is 0.455."""
    bends = np.pad(np.median(np.diff(blanks - blanks.mean(axis=0), 2) ** 2, axis=0), 1, "edge")
    return np.sqrt(gaussian_filter1d(bends, 15) / (6 * 0.455))


def covariance(blanks: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The components that stand out from the noise of `blanks`, and that noise, about zero.

    So a spectrum is whitened alike whether or not a blank was taken from it.
    """
    count, points = blanks.shape
    if count < FOLDS:
        return np.diag(noise**2) + BOLDER**2 * blanks.T @ blanks / count
    level = noise_of(blanks).clip(noise / 1000)
    _, sizes, shapes = np.linalg.svd(blanks / level, full_matrices=False)
    strong = min(np.sum(sizes > 1.2 * (count**0.5 + points**0.5)), count // 2)  # noise alone reaches that sum
    parts = shapes * sizes[:, None] * level
    rest = gaussian_filter1d(np.sum(parts[strong:] ** 2, axis=0), 8) / (count - strong) * (1 + strong / count)
    return np.diag(rest.clip((noise / 1000) ** 2)) + BOLDER**2 * parts[:strong].T @ parts[:strong] / count
