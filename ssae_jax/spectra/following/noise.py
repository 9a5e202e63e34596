"""How much moving averages of a stream vary in clean air, and the tests that rest on that.

It is learnt from the stream itself, so correlated frames and a restless background raise the thresholds.
"""

from typing import NamedTuple, Self

import jax.numpy as jnp
from jax.scipy.special import ndtri

from ssae_jax.maths import Array, single

WINDOWS = single([1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64])  # the rows that each average reaches back
SHARES = 1 / (2 * WINDOWS - 1)  # of a row's variance that is left in each, if rows are independent
WARM = 8  # rows that only teach
SCATTER = 2 / 20  # as for a χ² with 20 degrees of freedom
CUT = 0.92  # the mean of min(z², 4), for a standard normal z
TINY = 1e-12


class Noise(NamedTuple):
    """Variances are in units of the model's noise."""

    rows: Array  # that it was learnt from
    variances: Array  # (windows,): in the usual direction
    along: Array  # (windows, gases): how many times larger they are along each signature
    scatter: Array  # (windows,): the variance of the log energy
    surprise: Array  # the recent rows' log energy, less that expected

    @classmethod
    def unlearnt(cls, gases: int) -> Self:
        ones, zero = jnp.ones(len(WINDOWS)), jnp.zeros(())
        return cls(zero, ones, jnp.outer(ones, jnp.full(gases, 1.5)), SCATTER * ones, zero)

    @property
    def trusted(self) -> Array:
        """The variances, with a row's own on top until a window has been seen several times over."""
        return self.variances + self.variances[0].clip(1) * jnp.exp(-self.rows / (2 * WINDOWS + WARM)) + TINY

    @property
    def long_run(self) -> Array:
        """n times the variance of a mean of n rows."""
        return jnp.max((self.variances / SHARES)[WINDOWS <= 16]) + jnp.exp(-self.rows / WARM) + TINY

    @property
    def wander(self) -> Array:
        """How far backgrounds differ: by what the frames' own noise leaves of the model's, or by half."""
        return jnp.maximum(1 - self.variances[0], 0.5)

    def learnt(self, scores: Array, energies: Array) -> Self:
        """From each average. Early rows count for less than later ones, since those start from nothing."""
        rates = jnp.maximum(4 / (self.rows + 4), 1 / (16 * WINDOWS + 256))
        variances = self.variances + rates * (jnp.minimum(energies, 4 * self.trusted) - self.variances)
        rates = 1 / jnp.minimum(self.rows + 16 * (WINDOWS + 1), 1024 + 32 * WINDOWS)
        # Cut off at two or three standard deviations, so that a gas which raised no alarm is not learnt.
        ratios = (scores**2 / (variances[:, None] + TINY)).clip(max=4 * self.along) / CUT
        strays = jnp.square(jnp.log((energies + TINY) / (variances + TINY))).clip(max=9 * self.scatter)
        along = self.along + rates[:, None] * (ratios - self.along)
        scatter = self.scatter + rates * (strays - self.scatter)
        return type(self)(self.rows + 1, variances, along, scatter, self.surprise)

    def surprised(self, energy: Array, doubt: Array) -> Self:
        """By a row of this `energy`, against a background with this `doubt`."""
        expected = jnp.clip(energy, self.variances[0], self.trusted[0] + doubt)
        surprise = jnp.log((energy + TINY) / (expected + TINY)).clip(-1.5, 1.5)
        return self._replace(surprise=self.surprise + (surprise - self.surprise) / WARM)

    def tests(
        self, scores: Array, energies: Array, variances: Array, risk: Array, windows: Array
    ) -> tuple[Array, Array]:
        """For a known gas and for any gas: statistics that clean air takes above 1 with this `risk` in all.

        A long window has been seen less often, and is never taken to be quieter along a gas than one row is.
        The energy is taken to be log-normal: a few directions wander most, so its tail is longer than a χ²'s.
        """
        each, ratios = risk / (1 / WINDOWS).sum() / 2, jnp.maximum(self.along, self.along[0])[windows]
        known = jnp.max(scores**2 / ratios, axis=-1) / variances / ndtri(each / (2 * scores.shape[-1])) ** 2
        most = jnp.exp(-ndtri(each) * jnp.sqrt(self.scatter[windows]))
        return known, (energies / variances - 1) / (most - 1)
