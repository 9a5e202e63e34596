"""Which gases a spectrum holds, how much of each, and whether anything is left over."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from ssae_jax.maths import Array, single
from ssae_jax.side.front import Mixture
from ssae_jax.spectra.unmixing.decoder import Component, Decoder
from ssae_jax.spectra.unmixing.outline import Outline, Sketch
from ssae_jax.spectra.unmixing.scales import Scales
from ssae_jax.spectra.unmixing.stepwise import chosen, standard_errors, swap_costs, t_values
from ssae_jax.spectra.unmixing.verdict import Statistics, Thresholds, verdict

WAYS = 8  # in which a gas may vary by chance
WIDEST = 24  # variations in one row's fit
LOUD = 10  # times the usual noise
TOLERANCE = 0.3  # the usual `Component.tolerance`


class Unmixed(NamedTuple):
    mixture: Mixture
    statistics: Statistics
    misfits: Array  # as in `Sketch`, for a gas that is named by its outline alone; otherwise NaN
    parts: Array  # the row's part in each of the decoder's directions


class Fit(NamedTuple):
    """One pass of the decoder over one row. Sizes are in units of the training data's noise."""

    products: Array  # as `stepwise` leaves them
    parts: Array
    doses: Array
    noise: Array  # the row's own, but no less than 1
    local: Array  # for each component, the residual about its bands, but no less than the noise
    overall: Array  # the same for the whole row
    residual: Array  # the largest ratio of the residual's variance to that expected, over the windows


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
            Outline.of(quietener(matrix), np.array([own.signature for own in components]), step),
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
        sketch = self.outline(spectrum, proposal, self.free, limit.sketched)
        floor = jnp.hypot(1, limit.floor * jnp.sqrt(jnp.mean(white**2)))
        sketched = sketch.doses * lengths
        first = self.fit(white, sketched, floor, limit.named * floor)
        major, outlined = self.in_outline(sketch, first)

        strange = first.residual > limit.residual
        level = jnp.where(strange, first.overall, first.noise).clip(floor)
        least = limit.needed(first.residual) * first.local.clip(floor)
        start = jnp.where(strange, sketched, first.doses)
        last = self.fit(white, start, level, jnp.where(outlined, level, least))

        gas, errors = slice(self.gases), standard_errors(last.products) / lengths
        doses = level * t_values(last.products) * errors
        statistics = Statistics(
            fitted=chosen(last.products)[gas],
            doses=doses[gas],
            errors=(errors * last.local.clip(floor))[gas],
            shares=(doses * self.outline.lengths / sketch.length)[gas],
            bands=self.outline.weakest_band(sketch, jnp.where(major, sketch.doses, doses), limit.minor)[gas],
            major=major[gas],
            outlined=outlined[gas],
            swaps=(swap_costs(last.products) * jnp.square(level / last.local)[:, None])[gas, gas],
            overlaps=self.decoder.gram[gas, gas],
            first=first.residual,
            last=last.residual,
        )
        found = verdict(statistics, limit, proposal)
        rough, misfits = statistics.outlined & ~found.detailed, sketch.misfits[gas]
        doses = jnp.where(rough, sketch.doses[gas], statistics.doses)
        errors = jnp.where(rough, doses * misfits, statistics.errors)
        mixture = Mixture(found.named, found.torn, doses, errors, found.several, found.shown, found.leftover)
        return Unmixed(mixture, statistics, jnp.where(rough, misfits, jnp.nan), last.parts)

    def in_outline(self, sketch: Sketch, fit: Fit) -> tuple[Array, Array]:
        """`Statistics.major` and `outlined`. One missing band casts doubt on the whole outline."""
        limit, noise = self.thresholds, fit.noise * standard_errors(fit.products) / self.decoder.lengths
        major = ~self.free & (sketch.shares > limit.major) & (sketch.doses > limit.named * noise)
        whole = self.outline.weakest_band(sketch, sketch.doses, limit.minor) > limit.band
        return major, major & (whole | ~major).all() & (sketch.misfits < self.tolerances)

    def fit(self, white: Array, doses: Array, level: Array, least: Array) -> Fit:
        """From earlier `doses`, at a noise of this `level`. A gas stays if t × `level` is over `least`."""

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
        return each[gases], rest @ quietener(self.matrix.astype(float))


def quietener(matrix: np.ndarray) -> np.ndarray:
    """(points, points): damps the directions in which clean air varies over `LOUD` times as much as usual."""
    powers, axes = np.linalg.eigh(matrix @ matrix.T)
    powers = powers.clip(0)
    return axes * np.sqrt(powers / (powers + np.median(powers) / LOUD**2)) @ axes.T
