"""A second spectrometer differs in its axis, its line shape, its response and its baseline."""

from functools import cached_property, partial

import numpy as np

from ssae_jax.data.layouts.levels import apparent_unit
from ssae_jax.data.layouts.quality import Saturation
from ssae_jax.data.rows import BACKGROUND, Rows, threshold_folds
from ssae_jax.data.samples import Layout
from ssae_jax.maths import class_means, unexplained
from ssae_jax.side.instrument import DUE, FEWEST, UNKNOWNS, Instrument, Response, Transfer
from ssae_jax.spectra.alignment import derivatives, response, whitened
from ssae_jax.spectra.following.follower import Spectral
from ssae_jax.spectra.front import Spectra
from ssae_jax.spectra.pairs import paired
from ssae_jax.spectra.preparation import Preparation

ALIKE = 0.7  # the least cosine between the classes' derivatives, where they share a spectrum


class Spectrometer(Instrument):
    undrifted = 0.4  # another instrument changes every gas

    @staticmethod
    def saturation(layout: Layout, values: np.ndarray) -> Saturation:
        """An array of spectra may have come without its wavenumbers, and so without a unit."""
        return Instrument.saturation(layout, values) or Saturation.of(apparent_unit(values))

    def follower(self, air: np.ndarray) -> Spectral | None:
        return Spectral.of(self.front, air) if isinstance(self.front, Spectra) else None

    def has_drifted(self, values: np.ndarray, unknown: np.ndarray) -> bool:
        return bool(unknown.mean() > UNKNOWNS or self.residual_ratio(values) > DUE)

    def residual_ratio(self, values: np.ndarray) -> float:
        """What the buffer's main components leave of `values`, over what they leave of its held-out rows.

        They explain a faint dose and clean air as well as a strong dose, but not another line shape.
        """
        held = threshold_folds(self.buffer, 3, self.config.seed) == 0
        if held.sum() < FEWEST:
            return 0
        known, others = self.buffer.values[~held], (self.buffer.values[held], values)
        usual, now = (np.median(unexplained(known, x).std(axis=1)) for x in others)
        usual_size, size = (np.median(x.std(axis=1)) + 1e-300 for x in others)
        return float(now / (usual * max(size / usual_size, 1) + 1e-300))

    @property
    def step(self) -> float:
        """The cm⁻¹ between columns, or 1 without an axis."""
        return float(np.median(np.diff(self.layout.axis))) if self.layout.axis else 1.0

    @cached_property
    def means(self) -> np.ndarray:
        """The mean spectrum of each class, and of clean air."""
        values, labels, _, weights = self.buffer
        kinds, places = np.unique(labels, return_inverse=True)
        return class_means(values, places, weights, len(kinds))

    @property
    def shares_a_spectrum(self) -> bool:
        """Beside clean air, a class is what it adds to that."""
        shapes = derivatives(Preparation.of(self.config, self.layout), self.means)
        return BACKGROUND not in self.buffer.labels and (shapes @ shapes.T).min() > ALIKE

    def response(self, values: np.ndarray) -> Response | None:
        """On a common spectrum, whitening would magnify the instrument's own part beyond all else."""
        shapes = partial(derivatives, Preparation.of(self.config, self.layout))
        if isinstance(self.front, Spectra) and not self.shares_a_spectrum:
            shapes = partial(whitened, self.front)
        bands_alone = not self.shares_a_spectrum and BACKGROUND not in self.buffer.labels
        return response(shapes, self.step, self.means, values, with_background=bands_alone)

    def paired(self, first: np.ndarray, second: np.ndarray) -> Transfer:
        return paired(first, second, self.step)

    def dead(self, values: np.ndarray) -> np.ndarray:
        return np.zeros(values.shape[1], bool)

    def coordinates(self, values: np.ndarray, dead: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        known, batch = (self.front.inspect(x).inputs.astype(float) for x in (self.buffer.values, values))
        return known, batch

    def scaled(self, values: np.ndarray) -> np.ndarray:
        return values

    def moved_buffer(self, shift: np.ndarray) -> Rows:
        return self.buffer

    def reported(self, shift: np.ndarray) -> tuple[np.ndarray, str]:
        return shift, self.layout.unit or "the data's unit"
