"""The front end for sensor arrays: features on a logarithmic scale, where a sensor's gain is a shift."""

from typing import Self

import numpy as np
from ml_collections import ConfigDict
from scipy.linalg import hadamard

from ssae_jax.data.rows import BACKGROUND, Rows
from ssae_jax.data.samples import Layout
from ssae_jax.maths import Array, main_axes, namespace, noise_level, unit_length
from ssae_jax.model.linear import Linear, logistic, principal_components
from ssae_jax.sensors.regions import WIDEST, Regions, air_region, class_regions, fit_thresholds
from ssae_jax.side.front import Evidence, Front, Mixture, Readings, Reason

KNEE = 0.05  # of a feature's median size
SHRINK = 0.3  # of the mean variance within a class, added to each feature before whitening
PLAIN = 5.0  # standard deviations of the noise, from which a blank may hold a gas
ODDS = 5.0  # log odds that multiply the presence by e
LEAST = 0.1  # whitening never leaves a feature with less spread than this


def knees(rows: Rows) -> np.ndarray:
    """The size of each feature below which its scale is linear.

    Where most features take both signs, the table was centred, and zero means nothing: they stay linear.
    """
    values = rows.values[rows.labels >= 0]
    median, mean = np.median(np.abs(values), axis=0), np.abs(values).mean(axis=0)
    knee = KNEE * np.select([median > 1e-6 * mean, mean > 0], [median, mean], 1)
    either_way = np.minimum(*np.quantile([values, -values], 0.9, axis=1))
    return np.maximum(knee, 3 * either_way) if np.mean(either_way > 0) > 0.5 else knee


def level(logs: Array) -> Array:
    """How strongly the array responds to each row, on the logarithmic scale."""
    return abs(logs).mean(axis=1)


def input_scaling(logs: Rows) -> np.ndarray:
    """Damps the directions in which one class varies most, such as dose and humidity.

    Features are not z-scored, since that would magnify those that hardly respond, and their drift with them.
    """
    within = logs.moments()[1]
    ridge = np.minimum(SHRINK * np.diag(within).mean(), LEAST**-2 * logs.values.var(axis=0)) + 1e-12
    variances, axes = np.linalg.eigh(within + np.diag(ridge))
    scaling = axes / np.sqrt(np.abs(variances)) @ axes.T
    return scaling / (np.sqrt(np.var(logs.values @ scaling, axis=0).mean()) or 1)


def to_inputs(logs: Rows, live: np.ndarray) -> np.ndarray:
    """(live, inputs). The network sees each feature, or a wide array's main components, mixed."""
    if len(live) <= WIDEST:
        return input_scaling(logs) @ np.eye(len(live))[live]
    axes = main_axes(logs.values - logs.values.mean(axis=0), min(WIDEST, len(logs.values) - 1))
    mixing = hadamard(WIDEST)[: axes.shape[1]] / np.sqrt(WIDEST)  # or z-scores would make them all equals
    return axes @ input_scaling(logs._replace(values=logs.values @ axes)) @ mixing


def against_air(logs: Rows) -> Linear:
    """Sensors that are still recovering stretch the region of clean air over the gases. This parts them."""
    axes, kinds = principal_components(logs.values), np.unique(logs.labels)  # clean air comes first
    targets = (logs.labels[:, None] == kinds) * logs.weights[:, None]
    slopes, intercepts = logistic(axes(logs.values), targets, np.ones((len(targets), 1)))[0].after(axes)
    return Linear(slopes[:, 1:] - slopes[:, :1], intercepts[1:] - intercepts[0])


class Sensors(Front):
    columns: np.ndarray  # (live,): those that are read at all
    knee: np.ndarray  # (live,)
    mean: np.ndarray  # (live,)
    scaling: np.ndarray  # (live, inputs): to the network's inputs, in which a dead feature is a zero
    faintest: np.ndarray  # (classes,): the lowest `level` in training
    classes: Regions
    air: Regions | None  # where training had background rows
    boundary: Linear | None  # each class's log odds against clean air, in a model of a log
    silent: float = 0.25  # of `faintest`: below it, there is no response to name

    @classmethod
    def fit(cls, config: ConfigDict, layout: Layout, rows: Rows) -> Self:
        return cls.fit_without(config, layout, rows, np.zeros(rows.values.shape[1], bool))

    @classmethod
    def fit_without(cls, config: ConfigDict, layout: Layout, rows: Rows, dead: np.ndarray) -> Self:
        """Features that are constant in the training data, or `dead`, are left out."""
        knee, gas, blank = knees(rows), rows.labels >= 0, rows.labels == BACKGROUND
        live = (np.ptp(rows.values[gas], axis=0) > 0) & ~dead
        live |= not live.any()
        logs = rows._replace(values=np.arcsinh(rows.values / knee)[:, live])
        classes = fit_thresholds(class_regions, logs.take(gas), config.answers.false_unknowns, config.seed)
        air = boundary = None
        if blank.any():
            blanks = logs.take(blank)._replace(labels=np.zeros(blank.sum(), int))
            air = fit_thresholds(air_region, blanks, config.answers.false_alarms, config.seed)
            boundary = against_air(logs.take(gas | blank)) if layout.lag else None
        levels = level(logs.values)
        faintest = np.array(
            [np.quantile(levels[rows.labels == k], 0.02) for k in np.unique(rows.labels[gas])]
        )
        scaling, mean = to_inputs(logs.take(gas), live), logs.values[gas].mean(axis=0)
        return cls(np.flatnonzero(live), knee[live], mean, scaling, faintest, classes, air, boundary)

    @classmethod
    def gas_in_blanks(cls, config: ConfigDict, layout: Layout, gas: Rows, blanks: np.ndarray) -> np.ndarray:
        """A blank holds a gas if it lies within that class, and far towards it from the usual blank."""
        knee, live = knees(gas), np.ptp(gas.values, axis=0) > 0
        logs, known = (np.arcsinh(values / knee)[:, live] for values in (blanks, gas.values))
        air = np.median(logs, axis=0)
        ways = np.array([known[gas.labels == label].mean(axis=0) - air for label in np.unique(gas.labels)])
        along = (logs - air) @ unit_length(ways).T
        far = along > np.maximum(PLAIN * noise_level(along), np.linalg.norm(ways, axis=1) / 2)
        if not far.any():
            return np.full(len(blanks), BACKGROUND)
        novelty = np.where(far, cls.fit(config, layout, gas).inspect(blanks).novelty, np.inf)
        return np.where(novelty.min(axis=1) <= 1, novelty.argmin(axis=1), BACKGROUND)

    def logs(self, values: Array) -> Array:
        """asinh(x / knee): linear near zero, and log(2 x / knee) far from it. (rows, all) → (rows, live)."""
        return namespace(values).arcsinh(values[:, self.columns] / self.knee)

    def presence(self, logs: Array) -> Array:
        """Above 1, a row lies outside the region of clean air, or is likelier to hold some gas."""
        if self.air is None:
            return None
        xp, outside = namespace(logs), self.air.novelty(logs)[:, 0]
        if self.boundary is None:
            return outside
        return xp.maximum(outside, xp.exp(self.boundary(logs).max(axis=1).clip(max=ODDS) / ODDS))

    def inspect(self, values: Array) -> Evidence:
        xp, logs = namespace(values), self.logs(values)
        silence = self.silent * self.faintest / xp.maximum(level(logs), 1e-9)[:, None]
        parting, overall = xp.unstack(self.classes.distances(logs) / self.classes.thresholds, axis=2)
        return Evidence(
            ((logs - self.mean) @ self.scaling).astype(np.float32),
            xp.maximum(xp.maximum(parting, overall), silence),
            self.presence(logs),
            causes=xp.select(
                [silence > 1, parting > 1], [Reason.UNUSABLE, Reason.UNEXPLAINED], Reason.DRIFTED
            ),
        )

    def readings(self, values: Array, mixture: Mixture | None) -> Readings:
        return Readings(self.logs(values)[:, None])

    def restore(self, outputs: np.ndarray, values: np.ndarray) -> np.ndarray:
        logs = outputs @ np.linalg.pinv(self.scaling, 1e-10) + self.mean
        restored = np.full(values.shape, np.nan)
        restored[:, self.columns] = np.sinh(logs) * self.knee
        return restored
