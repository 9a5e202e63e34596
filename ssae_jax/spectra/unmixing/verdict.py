"""The tests that turn one row's fit into names."""

from typing import NamedTuple

import jax.numpy as jnp

from ssae_jax.maths import Array


class Thresholds(NamedTuple):
    named: float = 6.0  # standard errors from zero, for a gas to be named,
    beside_unknown: float = 8.0  # or so many where something is left over,
    faint: float | None = 2.5  # or so many where the detector and the network find it; None trusts those
    interferent: float = 1.5  # the same, for water or CO₂ to be fitted
    floor: float = 0.03  # of a row's own size: no decoder is so exact that the noise could count as less
    residual: float = 7.0  # times its expected variance, in any window: something is left over
    rival: float = 0.2  # of the χ² that a name needs: by so much a gas must beat any other in its place
    band: float = 0.55  # the row must reach this share of each band of a gas,
    minor: float = 0.1  # down to bands with this share of its strongest
    trace: float = 0.03  # of the row: no smaller gas is named beside an unknown
    sketched: float = 0.6  # times the outline's residual, for a gas to be in the outline
    major: float = 0.15  # of the row, for a gas to be named by its outline alone
    alike: float = 0.8  # the cosine from which two gases may be one thing that lies between them

    def needed(self, residual: Array) -> Array:
        return jnp.where(residual > self.residual, self.beside_unknown, self.named)


class Statistics(NamedTuple):
    """What the tests of one row rest on. Each field but the last two has an entry for each gas."""

    fitted: Array  # it is in the fit
    doses: Array  # as the components have them; for a gas that is not in the fit, as it would be
    errors: Array  # their standard errors
    shares: Array  # of the row's outline
    bands: Array  # as in `Outline.weakest_band`
    major: Array  # it is a large part of the outline, and no other gas could stand in for it
    outlined: Array  # and the outline fits as well as its reference can be expected to
    swaps: Array  # (gases, gases): the χ² that is lost if the second takes the first one's place
    overlaps: Array  # (gases, gases): the cosines of the signatures
    first: Array  # the largest ratio of the residual's variance to that expected, in the first fit
    last: Array  # and in the last


class Verdict(NamedTuple):
    """But for `detailed`, as in `Mixture`."""

    named: Array
    torn: Array
    detailed: Array  # it passes the tests of the full fit, and needs no outline
    several: Array
    shown: Array
    leftover: Array


def margins(row: Statistics, limit: Thresholds) -> Array:
    """The χ² by which each gas must beat its rivals. No reference is exact enough to tell a near twin."""
    return limit.rival * limit.needed(row.first) ** 2 + jnp.square(limit.floor * row.doses / row.errors)


def verdict(row: Statistics, limit: Thresholds, proposal: Array) -> Verdict:
    strange, needed = row.first > limit.residual, limit.needed(row.first)
    significant = row.fitted & (row.doses > needed * row.errors)
    has_its_bands = (row.bands > limit.band) | ~(strange | row.major)  # a faint gas's are lost in the others'
    detailed = significant & has_its_bands & ((row.shares > limit.trace) | ~strange)
    rivals = detailed[:, None] & (row.swaps < margins(row, limit)[:, None])
    torn = rivals.any(axis=0) | rivals.any(axis=1)
    named = (detailed | row.outlined) & ~torn

    refused = (row.major | significant) & ~named & ~torn
    leftover = jnp.where(strange, row.first, row.last) / limit.residual + refused.any()
    faint = limit.faint is None or (row.doses.clip(0) >= limit.faint * row.errors)[proposal] & (leftover <= 1)
    several = (jnp.outer(named, named) & (row.overlaps < limit.alike)).any()
    return Verdict(named, torn, detailed, several, (row.major | row.fitted).any() | faint, leftover)
