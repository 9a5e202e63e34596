"""The unmixer of a model that was trained on labelled spectra."""

from collections.abc import Sequence

import numpy as np

from ssae_jax.data.rows import UNLABELLED, Rows
from ssae_jax.spectra.preparation import Preparation
from ssae_jax.spectra.unmixing.decoder import Component
from ssae_jax.spectra.unmixing.scales import Scales
from ssae_jax.spectra.unmixing.unmixer import WAYS, Unmixer
from ssae_jax.spectra.unmixing.verdict import Thresholds
from ssae_jax.spectra.whitening import Whitening, doses

ROWS = 200  # of a class, from which its variations are learnt


def step_of(axis: Sequence[float], preparation: Preparation) -> float:
    """The cm⁻¹ between prepared points. Without an axis, the usual step at a resolution of 4."""
    return float(np.median(np.diff(axis))) * preparation.binned if len(axis) else 2.0


def from_rows(
    rows: Rows, whitening: Whitening, step: float, thresholds: Thresholds, tolerance: float
) -> Unmixer:
    """`rows` are prepared spectra whose points are `step` cm⁻¹ apart, and `whitening` is theirs."""
    rows = rows.take(rows.labels != UNLABELLED)
    spectra = rows.values - whitening.origin
    spectra -= spectra.mean(axis=1, keepdims=True)
    sizes = doses(whitening(rows.values), whitening.signatures, rows.labels)

    # The symmetric whitener keeps each band in its place.
    powers, axes = np.linalg.eigh(whitening.matrix.astype(float) @ whitening.matrix.T.astype(float))
    matrix = axes * np.sqrt(powers.clip(0)) @ axes.T @ Scales.of(len(axes)).matrix

    components = []
    for label in range(len(whitening.signatures)):
        own = np.flatnonzero(rows.labels == label)
        own = own[:: -(-len(own) // ROWS)]
        heights = np.abs(sizes[own])
        weights = 1 / heights.clip(np.median(heights) + 1e-30)
        weights /= np.linalg.norm(weights * sizes[own]) + 1e-30
        signature = (weights**2 * sizes[own]) @ spectra[own]
        strays = (spectra[own] - np.outer(sizes[own], signature)) * weights[:, None]
        components.append(Component.of(signature, strays, matrix, WAYS, tolerance, np.mean(weights**2)))
    return Unmixer.of(matrix, components, len(components), step, thresholds)
