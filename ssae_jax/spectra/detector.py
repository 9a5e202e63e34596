"""Says whether a spectrum is clean air, or is like one class of the labelled rows and nothing more.

Every threshold is set on groups that were held out of the signatures and the noise that they are judged by.
"""

from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np
from flax import struct
from ml_collections import ConfigDict

from ssae_jax.data.rows import BACKGROUND, NEVER, UNLABELLED, Rows, likely_groups, threshold_folds
from ssae_jax.errors import InputError
from ssae_jax.maths import Array, namespace
from ssae_jax.spectra.augmentation import Augmentation
from ssae_jax.spectra.matching import Match, Matcher
from ssae_jax.spectra.whitening import Whitening
from ssae_jax.steps import counted

FOLDS = 4
CLUSTERS = 4  # stand in for each class's groups, where none are named
ENOUGH_AIR = 8  # groups of clean air that can set its threshold alone
PROBES = 1000  # dilutions of each fold's rows, at least
PRIOR_GROUPS = 3  # a class's slope is blended with the usual one as if so many more groups had that
FAINTEST = 0.8  # a class must score above this quantile of the noise's best scores,
PLAIN = 4.0  # or above so many noise units
FENCE = 1.5  # interquartile ranges above the third quartile, beyond which a log residual is an outlier
ROOM = 4  # the residual's floor is at most this many times the noise of the quietest class's noisier rows
SLOPES = (1e-5, 1.0)  # above float32's rounding; and no row of a class has more residual than signal


class Probes(NamedTuple):
    match: Match
    labels: np.ndarray


class Threshold(struct.PyTreeNode):
    """How large a residual may be: floor + slopeₖ · signal, for the noise and for how class k varies."""

    floor: float
    slopes: np.ndarray

    @classmethod
    def fit(
        cls,
        residual: np.ndarray,
        floor: float,
        probes: Probes,
        groups: np.ndarray,
        rate: float,
        ceiling: float = np.inf,
    ) -> Self:
        """One that a share `rate` of the `probes` exceeds with this `residual`, its floor under `ceiling`.

        Gross outliers, such as mislabelled rows, do not count: they would open the threshold to anything.
        """
        signal, floor = np.square(probes.match.scores.max(axis=1)), min(floor, ceiling)
        excess, probed = (residual - floor) / (signal + floor), np.unique(probes.labels)
        own, evidence = np.zeros((2, len(groups)))
        own[probed] = [max(np.quantile(excess[probes.labels == label], 0.75), 0) for label in probed]
        evidence[probed] = groups[probed]
        slopes = (evidence * own + PRIOR_GROUPS * np.median(own[probed])) / (evidence + PRIOR_GROUPS)
        ratios = residual / (floor + slopes[probes.labels] * signal)
        low, high, rare = np.quantile(ratios, [0.25, 0.75, 1 - rate])
        scale = max(min(rare, high * (high / max(low, 1e-9)) ** FENCE), 1)
        return cls(float(min(scale * floor, ceiling)), np.clip(scale * slopes, *SLOPES))


class Detector(struct.PyTreeNode):
    matcher: Matcher
    residual: Threshold  # of one class
    gain: Threshold  # of a second class
    faintest: np.ndarray  # (classes,): the squared score below which a row does not show a class
    air: np.ndarray | None  # the `test_statistics` below which a row is clean air, for a model that knows it

    @classmethod
    def fit(cls, config: ConfigDict, rows: Rows, whitening: Whitening) -> Self:
        """`rows` are prepared spectra, and `whitening` is that of all of them."""
        rows, classes = rows.take(rows.labels != UNLABELLED), range(len(whitening.signatures))
        rows, white = likely_groups(rows, CLUSTERS, config.seed), whitening.upright(rows)
        gas, noise = held_out_probes(config, rows, whitening.two_sided)
        air, *counts = (len(np.unique(rows.groups[rows.labels == label])) for label in (BACKGROUND, *classes))
        groups = np.array(counts)
        statistics, rate = test_statistics(noise.match), config.answers.false_unknowns / 2
        score, energy = np.median(statistics, axis=0).clip(1)
        clean = noise.labels == BACKGROUND

        # A strong class's residual passes for noise. Under so high a floor, any weak new gas would fit.
        quietest = min(
            np.quantile(statistics[noise.labels == label, 1], 0.9) for label in np.unique(gas.labels)
        )
        own = gas.match.residual[np.arange(len(gas.labels)), gas.labels]

        # A class that was faint in training may be as faint again.
        scores = white @ whitening.signatures.T
        least = [np.quantile(scores[rows.labels == label, label].clip(0), 0.05) / 3 for label in classes]
        return cls(
            Matcher.fit(whitening, white, rows.labels),
            Threshold.fit(own, energy, gas, groups, rate, ROOM * max(quietest, 1)),
            Threshold.fit(gas.match.gain, score, gas, groups, rate),
            np.minimum(np.square(least), min(np.quantile(statistics[:, 0], FAINTEST), PLAIN**2)),
            air_thresholds(statistics, clean, air, config.answers.false_alarms) if clean.any() else None,
        )

    def __call__(self, white: Array) -> tuple[Array, Array]:
        """The novelty and presence of `Evidence`, for upright whitened rows.

        Each test is a statistic over its threshold, so it fails above 1. A class's squared novelty is the
        worst of three: its residual, what a second class would add, and how far its own score falls short.
        """
        xp, match = namespace(white), self.matcher(white)
        signal, best = xp.square(match.scores.clip(0)), match.scores.argmax(axis=1)
        strongest = signal.max(axis=1)
        unexplained = match.residual / (self.residual.floor + self.residual.slopes * signal)
        second = match.gain / (self.gain.floor + self.gain.slopes[best] * strongest)
        too_faint = self.faintest / (signal + 1e-9)
        novelty = xp.sqrt(xp.maximum(xp.maximum(unexplained, second[:, None]), too_faint))
        presence = None if self.air is None else (test_statistics(match) / self.air).max(axis=1)
        return novelty, presence


def test_statistics(match: Match) -> Array:
    """(rows, 2): for a known gas of either sign, the largest squared score; for any gas, the energy."""
    xp = namespace(match.scores)
    return xp.stack([xp.square(match.scores).max(axis=1), match.energy], axis=1)


def air_thresholds(statistics: np.ndarray, clean: np.ndarray, groups: int, rate: float) -> np.ndarray:
    """Thresholds on the two `statistics`, such that a share `rate` of the `clean` rows exceeds either.

    A far quantile of a few runs hangs on the worst of them, so the tail is extended from the bulk, as
    (m + s Φ⁻¹(1 − rate / 2))³ for cube roots of median m and spread s: those of a χ² are nearly normal.
    With few `groups` of clean air, the gases' noise counts too.
    Source: the manual of R's fastmatrix, `WH.normal` (Wilson and Hilferty's transformation).
    """
    thresholds = [np.quantile(statistics[clean], 1 - rate, axis=0)]
    for part in [statistics[clean]] if groups >= ENOUGH_AIR else [statistics[clean], statistics]:
        middle, high = np.quantile(np.cbrt(part), [0.5, NormalDist().cdf(1)], axis=0)
        thresholds.append((middle + (high - middle) * NormalDist().inv_cdf(1 - rate / 2)) ** 3)
    return np.max(thresholds, axis=0)


def held_out_probes(config: ConfigDict, rows: Rows, two_sided: bool) -> tuple[Probes, Probes]:
    """Each fold as the other folds see it: dilutions of its gases, then its noise and clean air."""
    rng, settings, gas, noise = np.random.default_rng(config.seed), config.spectra, [], []
    fold = threshold_folds(rows, FOLDS, config.seed)
    if (fold[rows.labels >= 0] == NEVER).all():
        raise InputError(
            "every class has one spectrum, and none can be held out; train from them with --references"
        )
    alone = (rows.labels == BACKGROUND) & (fold == NEVER)  # clean air in one group is cut into stretches
    fold[alone] = np.arange(alone.sum()) * FOLDS // max(alone.sum(), 1)
    for number in counted(np.unique(fold[fold != NEVER]), "Setting thresholds: fold"):
        inside, held = rows.take(fold != number), rows.take(fold == number)
        whitening = Whitening.fit(inside, settings.baseline, settings.whiten, two_sided)
        matcher = Matcher.fit(whitening, whitening.upright(inside), inside.labels)
        augmentation = Augmentation.of(
            whitening.upright(held), held.labels, whitening.signatures, settings.dilution
        )
        drawn = np.flatnonzero(held.labels >= 0)
        drawn = drawn.repeat(-(-PROBES // max(len(drawn), 1)))
        gas.append(Probes(matcher(augmentation.draw(drawn, rng)), held.labels[drawn]))
        noise.append(Probes(matcher(augmentation.noise), held.labels))
    return joined(gas), joined(noise)


def joined(parts: list[Probes]) -> Probes:
    matches, labels = zip(*parts, strict=True)
    return Probes(Match(*map(np.concatenate, zip(*matches, strict=True))), np.concatenate(labels))
