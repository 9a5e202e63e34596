"""A plain fit of smoothed spectra. It sees the outline of a band alone, so it bears a poor reference."""

from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from flax import struct

from ssae_jax.maths import Array, single, unit_length
from ssae_jax.spectra.unmixing.scales import bell
from ssae_jax.spectra.unmixing.stepwise import Merit, bordered, coefficients, stepwise, sweep, t_values

BLUR, WINDOW, BAND, BASELINE = 2, 12, 20, 150  # standard deviations, in cm⁻¹


class Sketch(NamedTuple):
    """One row's outline. Shares are of its length."""

    doses: Array  # (gases,), as the components have them
    shares: Array  # (gases,): what each explains that no other does
    misfits: Array  # (gases,): the residual about its bands, over their height
    length: Array
    bands: Array  # (windows,): the energy of what is no wider than a band


class Outline(struct.PyTreeNode):
    matrix: np.ndarray  # (points, samples)
    shapes: np.ndarray  # (gases, samples), of length one
    lengths: np.ndarray  # (gases,)
    detail: np.ndarray  # (samples, samples): takes off what is wider than a band
    windows: np.ndarray  # (samples, windows)

    @classmethod
    def of(cls, quiet: np.ndarray, signatures: np.ndarray, step: float) -> Self:
        """`quiet` takes clean air out of spectra whose points are `step` cm⁻¹ apart."""
        points = np.arange(len(quiet)) * min(step, 2 * BLUR)  # a coarse spectrum has wider bands
        samples = points[:: max(int(BLUR / step), 1)]
        matrix = quiet @ (means(points, samples, BLUR) - means(points, samples, BASELINE))
        shapes = signatures @ matrix
        detail = np.eye(len(samples)) - means(samples, samples, BAND)
        windows = means(samples, np.arange(0, points[-1], WINDOW), WINDOW)
        arrays = matrix, unit_length(shapes), np.linalg.norm(shapes, axis=1) + 1e-30, detail, windows
        return cls(*map(single, arrays))

    def __call__(self, spectrum: Array, proposal: Array, either_sign: Array, least: float) -> Sketch:
        """From the `proposal`, the gases that each explain over `least` times what all of them leave."""

        def merit(threshold: float) -> Merit:
            return lambda t, rest: jnp.where(either_sign, abs(t), t) / (threshold * jnp.sqrt(rest.clip(1e-4)))

        row = spectrum @ self.matrix
        length = jnp.linalg.norm(row) + 1e-30
        products = sweep(bordered(self.shapes @ self.shapes.T, self.shapes @ row / length, 1), proposal)
        # Beside several others, no one gas would pass at first.
        products = stepwise(stepwise(products, merit(least / 3)), merit(least))
        doses, own = coefficients(products), jnp.square(self.shapes) @ self.windows
        rest = own @ (jnp.square(row / length - doses @ self.shapes) @ self.windows)
        return Sketch(
            doses * length / self.lengths,
            jnp.where(doses > 0, t_values(products), 0),
            jnp.sqrt(rest / jnp.square(own).sum(axis=1)) / doses.clip(0),
            length,
            jnp.square(row @ self.detail) @ self.windows,
        )

    def weakest_band(self, sketch: Sketch, doses: Array, minor: float) -> Array:
        """(gases,): the row's height over that of each gas's bands, where that is lowest.

        Another gas can only add to a band. Bands under a `minor` share of the gas's strongest hardly count.
        """
        details, sizes = self.shapes @ self.detail, doses * self.lengths
        own = jnp.square(details) @ self.windows * jnp.square(sizes)[:, None]
        together = jnp.square(sketch.doses * self.lengths @ details) @ self.windows  # in which some cancel
        expected = jnp.where(sketch.doses[:, None] > 0, jnp.minimum(own, together), own) + 1e-30
        return jnp.sqrt(((sketch.bands + minor**2 * own.max(axis=1, keepdims=True)) / expected).min(axis=1))


def means(points: np.ndarray, centres: np.ndarray, width: float) -> np.ndarray:
    """(points, centres): the weights of Gaussian means."""
    weights = bell((points[:, None] - centres) / width)
    return weights / weights.sum(axis=0)
