"""The front end for sensor arrays: features on a logarithmic scale, where a sensor's gain is a shift."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from ml_collections import ConfigDict

from ssae_jax.data.samples import Layout
from ssae_jax.model.front import Evidence, plain_examples
from ssae_jax.model.losses import Examples
from ssae_jax.model.regions import Regions, air_region, class_regions, fit_limits
from ssae_jax.model.rows import BACKGROUND, Rows

KNEE = 0.05  # of a feature's median size: below it the scale is linear


def knees(rows: Rows) -> np.ndarray:
    """The size of each feature below which it is as good as zero."""
    sizes = np.abs(rows.values[rows.labels >= 0])
    median, largest = np.median(sizes, axis=0), sizes.max(axis=0)
    return KNEE * np.select([median > 1e-6 * largest, largest > 0], [median, sizes.mean(axis=0)], 1)


@dataclass(frozen=True)
class Sensors:
    knee: np.ndarray
    live: np.ndarray  # the columns that are read at all
    mean: np.ndarray
    spread: np.ndarray
    centres: np.ndarray  # these three are the `Regions` of the classes
    whitener: np.ndarray
    limits: np.ndarray
    air_centre: np.ndarray  # and these that of clean air, empty without background rows
    air_whitener: np.ndarray
    air_limits: np.ndarray

    @classmethod
    def fit(cls, config: ConfigDict, layout: Layout, rows: Rows, dead: np.ndarray | bool = False) -> Self:
        """Features that are constant in the training data, or `dead`, are left out."""
        knee, gases = knees(rows), rows.labels >= 0
        live = (np.ptp(rows.values[gases], axis=0) > 0) & np.logical_not(dead)
        live |= not live.any()
        logs = rows._replace(values=np.arcsinh(rows.values / knee)[:, live])
        mean, spread = logs.values[gases].mean(axis=0), logs.values[gases].std(axis=0)
        classes = fit_limits(class_regions, logs.take(gases), config.answers.false_unknowns, config.seed)
        air = Regions(*np.zeros((3, 0)))
        if (blank := rows.labels == BACKGROUND).any():
            blanks = logs.take(blank)._replace(labels=np.zeros(blank.sum(), int))
            air = fit_limits(air_region, blanks, config.answers.false_alarms, config.seed)
        return cls(knee, live, mean, np.where(spread > 0, spread, 1), *classes, *air)

    def logs(self, values: np.ndarray) -> np.ndarray:
        return np.arcsinh(values / self.knee)[:, self.live]

    def inspect(self, values: np.ndarray) -> Evidence:
        logs, clean = self.logs(values), None
        if self.air_centre.size:
            clean = Regions(self.air_centre, self.air_whitener, self.air_limits).novelty(logs)[:, 0] <= 1
        inputs = np.zeros(
            values.shape, np.float32
        )  # a dead feature keeps its place, so shapes stay as they are
        inputs[:, self.live] = (logs - self.mean) / self.spread
        return Evidence(inputs, Regions(self.centres, self.whitener, self.limits).novelty(logs), clean)

    def examples(self, config: ConfigDict, rows: Rows) -> tuple[Examples, np.ndarray]:
        return plain_examples(self, rows)

    def restore(self, outputs: np.ndarray, values: np.ndarray) -> np.ndarray:
        restored = np.full(values.shape, np.nan)
        restored[:, self.live] = (
            np.sinh(outputs[:, self.live] * self.spread + self.mean) * self.knee[self.live]
        )
        return restored
