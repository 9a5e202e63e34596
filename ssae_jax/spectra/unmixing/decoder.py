"""A spectrum as doses of gases, and the fit of those doses by generalised least squares.

In whitened wavelets, with a dose aₖ of each signature sₖ,

    w = Σₖ aₖ (sₖ + Σⱼ (μₖⱼ(aₖ) + σₖⱼ(aₖ) zₖⱼ) vₖⱼ) + noise,   zₖⱼ ~ N(0, 1).

The variations vₖⱼ are how gas k may differ from its signature: by chance, as in its axis, its line width and
its bands' strengths, and by law, as a strong band saturates. The fit integrates the z out.
"""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from ssae_jax.maths import Array, single, unit_length
from ssae_jax.spectra.unmixing.stepwise import Merit, bordered, coefficients, solved, stepwise


class Component(NamedTuple):
    """One gas at a dose of one, as prepared spectra."""

    signature: np.ndarray  # (points,)
    variations: np.ndarray  # (ways, points)
    remainder: np.ndarray  # (wavelets,): the whitened variance that they leave out of a new spectrum
    levels: np.ndarray  # (levels,): the doses at which the next two are given
    means: np.ndarray  # (levels, ways): μ
    spreads: np.ndarray  # (levels, ways): σ
    tolerance: float  # how far the outline of its bands may be off, as a share of their height

    @classmethod
    def of(
        cls,
        signature: np.ndarray,
        strays: np.ndarray,
        matrix: np.ndarray,
        ways: int,
        tolerance: float,
        noise: float = 0,
    ) -> Self:
        """One that varies alike at any dose. The covariance of its shape is the sum of squares of `strays`.

        `matrix` whitens them. Measured ones then carry a variance of `noise` that is not the gas's own, and
        may be too few to show all its ways.
        """
        white = strays @ matrix
        powers, mixes = (part[..., ::-1][..., :ways] for part in np.linalg.eigh(white @ white.T))
        by_chance = noise * np.square(np.sqrt(white.shape).sum())  # the largest eigenvalue of noise alone
        variations = np.zeros((ways, len(signature)))
        variations[: len(powers)] = (
            mixes.T @ strays * np.sqrt(1 - by_chance / powers.clip(by_chance + 1e-30))[:, None]
        )
        left = held_out(white, ways) if noise else white - mixes @ mixes.T @ white
        remainder = np.square(left).sum(axis=0) - noise * len(white)
        return cls(
            signature,
            variations,
            remainder,
            np.array([0, 1]),
            np.zeros((2, ways)),
            np.ones((2, ways)),
            tolerance,
        )


def held_out(rows: np.ndarray, ways: int) -> np.ndarray:
    """What is left of each quarter of `rows` beside the main directions of the rest."""
    left = []
    for quarter in np.array_split(np.arange(len(rows)), 4):
        rest = np.delete(rows, quarter, axis=0)
        axes = unit_length(np.linalg.eigh(rest @ rest.T)[1][:, -ways:].T @ rest)
        left.append(rows[quarter] - rows[quarter] @ axes.T @ axes)
    return np.vstack(left)


class Decoder(struct.PyTreeNode):
    """Its doses are lengths, in units of the noise. Over `lengths`, they are those of the components."""

    directions: np.ndarray  # (gases × (1 + ways), wavelets): the signatures, then their variations
    patterns: np.ndarray  # (the same, points): each of them as a prepared spectrum
    gram: np.ndarray  # the directions' products; each is of length one
    lengths: np.ndarray  # (gases,)
    remainders: np.ndarray  # (gases, wavelets)
    levels: np.ndarray  # (gases, levels)
    means: np.ndarray  # (gases, levels, ways)
    spreads: np.ndarray  # (gases, levels, ways)
    widest: int = struct.field(pytree_node=False)  # a row's fit takes in so many variations, its largest

    @classmethod
    def of(cls, components: list[Component], matrix: np.ndarray, widest: int) -> Self:
        """`matrix` takes prepared spectra to whitened wavelets."""
        parts = Component._make(map(np.array, zip(*components, strict=True)))
        patterns = np.vstack([parts.signature, *parts.variations])
        white, gases = patterns @ matrix, len(components)
        sizes, directions = np.linalg.norm(white, axis=1) + 1e-30, unit_length(white)
        lengths = sizes[:gases, None]
        relative = (sizes[gases:].reshape(gases, -1) / lengths)[:, None]
        return cls(
            single(directions),
            single(patterns / sizes[:, None]),
            single(directions @ directions.T),
            single(lengths[:, 0]),
            single(parts.remainder / lengths**2),
            single(parts.levels * lengths),
            single(parts.means * relative),
            single(parts.spreads * relative),
            min(widest, relative.size),
        )

    def variation(self, doses: Array) -> tuple[Array, Array]:
        """The mean and the spread of every variation at these `doses`, each (gases × ways,)."""
        levels = jnp.arange(self.levels.shape[1], dtype=doses.dtype)
        place = ((doses[:, None] - self.levels[:, :-1]) / jnp.diff(self.levels)).clip(0, 1).sum(axis=1)
        shares = (1 - jnp.abs(place[:, None] - levels)).clip(0) * doses[:, None]
        mean, spread = (jnp.einsum("kl,klj->kj", shares, table) for table in (self.means, self.spreads))
        return mean.ravel(), jnp.abs(spread).ravel()

    def fit(self, along: Array, doses: Array, noise: Array, merit: Merit) -> tuple[Array, Array]:
        """One pass from earlier `doses`, for a row with these products `along` the directions.

        Gives the swept cross-products in units of the `noise`, and the row's part in each direction.
        """
        gases, (mean, spread) = len(doses), self.variation(doses)
        along = (along - mean @ self.gram[gases:]) / noise
        size, top = jax.lax.top_k(spread / noise, self.widest)
        ridge = 1 + jnp.sqrt(jnp.finfo(size.dtype).eps) * size**2  # the prior, and as much as rounding needs
        # A saturated band is nearly a sum of its variations, so their difference needs the widest floats.
        wide = size.astype(jax.dtypes.canonicalize_dtype(float))
        cross = jnp.column_stack([self.gram[gases:, :gases][top], along[gases + top]]) * wide[:, None]
        taken = solved(
            self.gram[gases + top[:, None], gases + top] * jnp.outer(wide, wide) + jnp.diag(ridge), cross
        )
        products = bordered(self.gram[:gases, :gases], along[:gases]) - cross.T @ taken
        products, taken = stepwise(products.astype(size.dtype), merit), taken.astype(size.dtype)
        doses = coefficients(products)
        strayed = size * (taken[:, -1] - taken[:, :-1] @ doses)
        return products, jnp.concatenate([doses * noise, mean.at[top].add(strayed * noise)])
