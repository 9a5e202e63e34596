"""Which gases a spectrum holds, how much of each, and whether anything is left over."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from ssae_jax.maths import Array, single
from ssae_jax.spectra.unmixing.decoder import Component, Decoder
from ssae_jax.spectra.unmixing.outline import LOUD, Outline
from ssae_jax.spectra.unmixing.scales import Scales
from ssae_jax.spectra.unmixing.stepwise import chosen, standard_errors, swap_costs, t_values

WAYS = 8  # in which a gas may vary by chance
WIDEST = 24  # variations in one row's fit
TOLERANCE = 0.3  # the usual `Component.tolerance`


class Thresholds(NamedTuple):
    named: float = 5.0  # standard errors from zero, for a gas to be named,
    beside_unknown: float = 8.0  # or so many where something is left over,
    interferent: float = 1.5  # and for water or CO₂ to be fitted
    faint: float = 3.0  # and for a gas that a detector and the network both find, if nothing is left over
    residual: float = 7.0  # times its expected variance, in any window: something is left over
    rival: float = 0.2  # of the χ² that a name needs: by so much a gas must beat any other in its place
    band: float = 0.55  # the row must reach this share of each band of a gas,
    minor: float = 0.1  # down to bands with this share of its strongest
    trace: float = 0.03  # of the row: no smaller gas is named beside an unknown
    sketched: float = 0.6  # times the outline's residual, for a gas to be in the outline
    major: float = 0.15  # of the row, for a gas to be named by its outline alone


class Unmixed(NamedTuple):
    """One row. The fields up to `misfits` have an entry for each gas."""

    named: Array
    torn: Array  # gases that fit in each other's place, and are not named
    major: Array  # those that are a large part of the row's outline
    doses: Array  # as the components have them; for a gas that is not in the fit, as they would be
    errors: Array  # their standard errors
    bands: Array  # as in `Outline.weakest_band`
    misfits: Array  # as in `Sketch`, for a gas that is named by its outline alone; otherwise NaN
    shown: Array  # as in `Mixture`
    needed: Array  # the standard errors from zero that a name needs in this row
    residual: Array  # the largest ratio of the residual's variance to that expected
    leftover: Array  # above 1, the named gases do not explain the row
    parts: Array  # the row's part in each of the decoder's directions


class Fit(NamedTuple):
    """One pass of the decoder over one row. Sizes are in units of the training data's noise."""

    products: Array  # as `stepwise` leaves them
    parts: Array
    doses: Array
    noise: Array  # the row's own, but no less than 1
    local: Array  # for each component, the residual about its bands, but no less than the noise
    overall: Array  # the same for the whole row
    residual: Array  # as in `Unmixed`


class Unmixer(struct.PyTreeNode):
    matrix: np.ndarray  # (points, wavelets): whitens
    decoder: Decoder  # of the gases, and then the interferents
    outline: Outline
    tolerances: np.ndarray  # as in `Component`
    homes: np.ndarray  # (components, wavelets): the weights of a mean over the bands of each
    windows: np.ndarray  # (wavelets, windows)
    finest: np.ndarray  # (2, stretches, wavelets): the weights of means over the two finest scales
    gases: int = struct.field(pytree_node=False)
    thresholds: Thresholds

    @classmethod
    def of(
        cls, matrix: np.ndarray, components: list[Component], gases: int, step: float, thresholds: Thresholds
    ) -> Self:
        """`matrix` takes prepared spectra, whose points are `step` cm⁻¹ apart, to whitened wavelets."""
        scales = Scales.of(len(matrix))
        remainders = scales.smoothed(np.array([own.remainder for own in components])).clip(0)
        components = [own._replace(remainder=rest) for own, rest in zip(components, remainders, strict=True)]
        decoder = Decoder.of(components, matrix, WIDEST)
        homes = scales.smoothed(np.square(decoder.directions[: len(components)])) + 1e-30
        return cls(
            single(matrix),
            decoder,
            Outline.of(damping(matrix, LOUD), np.array([own.signature for own in components]), step),
            single([own.tolerance for own in components]),
            single(homes / homes.sum(axis=1, keepdims=True)),
            single(scales.windows()),
            single(scales.finest()),
            gases,
            thresholds,
        )

    @property
    def free(self) -> Array:
        """The interferents, which take either sign and are never named."""
        return np.arange(len(self.tolerances)) >= self.gases

    def __call__(self, spectra: Array, proposals: Array) -> Unmixed:
        """For prepared `spectra` less their clean air, and the gas that the encoder proposes for each."""
        own = jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.float32), self)
        return jax.vmap(own.row)(jax.lax.stop_gradient(spectra).astype(jnp.float32), proposals)

    def row(self, spectrum: Array, proposal: Array) -> Unmixed:
        """The outline gives the first doses, and the first fit tells whether something is left over.

        In the second fit, a gas must stand out from the first one's residual about its own bands.
        """
        limit, lengths, white = self.thresholds, self.decoder.lengths, spectrum @ self.matrix
        sketch, one = self.outline(spectrum, proposal, self.free, limit.sketched), jnp.float32(1)
        sketched = sketch.doses * lengths
        first = self.fit(white, sketched, one, limit.named * self.spill(sketched, one))
        strange = first.residual > limit.residual
        needed = jnp.where(strange, limit.beside_unknown, limit.named)

        above_noise = sketched > limit.named * first.noise * standard_errors(first.products)
        major = ~self.free & (sketch.shares > limit.major) & above_noise
        whole = self.outline.weakest_band(sketch, sketch.doses, limit.minor) > limit.band
        outlined = major & (whole | ~major).all() & (sketch.misfits < self.tolerances)

        level = jnp.where(strange, first.overall, first.noise)
        least = needed * jnp.maximum(first.local, self.spill(first.doses, first.noise))
        last = self.fit(
            white, jnp.where(strange, sketched, first.doses), level, jnp.where(outlined, level, least)
        )
        doses = level * t_values(last.products) * standard_errors(last.products) / lengths
        errors = standard_errors(last.products) * last.local / lengths

        bands = self.outline.weakest_band(sketch, jnp.where(major, sketch.doses, doses), limit.minor)
        trace = strange & (doses * self.outline.lengths < limit.trace * sketch.length)
        significant = ~self.free & chosen(last.products) & (doses > needed * errors)
        found = significant & ((bands > limit.band) | ~(strange | major)) & ~trace
        costs = swap_costs(last.products) * jnp.square(level / last.local)[:, None]
        rivals = found[:, None] & ~self.free & (costs < limit.rival * needed**2)
        torn = rivals.any(axis=1) | rivals.any(axis=0)
        named, rough = (found | outlined) & ~torn, outlined & ~found

        residual = jnp.where(strange, first.residual, last.residual)
        leftover = residual / limit.residual + ((major | significant) & ~named & ~torn).any()
        faint = (doses.clip(0) >= limit.faint * errors)[proposal] & (leftover <= 1)
        shown = (major | (chosen(last.products) & ~self.free)).any() | faint
        doses, errors = (
            jnp.where(rough, sketch.doses, doses),
            jnp.where(rough, sketch.doses * sketch.misfits, errors),
        )
        each = named, torn, major, doses, errors, bands, jnp.where(rough, sketch.misfits, jnp.nan)
        return Unmixed._make(
            [*(own[: self.gases] for own in each), shown, needed, residual, leftover, last.parts]
        )

    def fit(self, white: Array, doses: Array, level: Array, least: Array) -> Fit:
        """From earlier `doses`, with noise of this `level`. A gas stays if its t is over `least` / `level`."""

        def merit(t: Array, _: Array) -> Array:
            return jnp.where(self.free, abs(t) / self.thresholds.interferent, t * level / least)

        products, parts = self.decoder.fit(self.decoder.directions @ white, doses, level, merit)
        doses, squares = parts[: len(doses)], jnp.square(white - parts @ self.decoder.directions)
        remainder = doses**2 @ self.decoder.remainders
        # The noise is that of the quieter stretches of the finest scales, where no band leaves a residual.
        stretches = self.finest @ (squares / (1 + remainder)) + 1e-9
        noise = jnp.clip(jnp.mean(stretches**-2, axis=1).min() ** -0.25, 1)
        local, overall = (jnp.sqrt(own).clip(noise) for own in (self.homes @ squares, squares.mean()))
        residual = jnp.max((squares @ self.windows) / ((noise**2 + remainder) @ self.windows))
        return Fit(products, parts, doses, noise, local, overall, residual)

    def pieces(
        self, spectrum: np.ndarray, parts: np.ndarray, gases: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Some `gases` of a fitted row as prepared spectra, and what they and the background leave of it."""
        count, patterns = len(self.tolerances), parts[:, None] * self.decoder.patterns
        each = patterns[:count] + patterns[count:].reshape(count, -1, len(spectrum)).sum(axis=1)
        rest = spectrum - each[gases].sum(axis=0) - each[self.gases :].sum(axis=0)
        return each[gases], rest @ damping(self.matrix.astype(float), LOUD)

    def spill(self, doses: Array, noise: Array) -> Array:
        """The residual that is expected about each component's bands."""
        return jnp.sqrt(noise**2 + doses**2 @ (self.decoder.remainders @ self.homes.T))


def damping(matrix: np.ndarray, loud: float) -> np.ndarray:
    """(points, points): damps the directions in which clean air varies over `loud` times as much as usual."""
    powers, axes = np.linalg.eigh(matrix @ matrix.T)
    powers = powers.clip(0)
    return axes * np.sqrt(powers / (powers + np.median(powers) / loud**2)) @ axes.T
