"""The front end for sensor arrays: features on a logarithmic scale, where a sensor's gain is a shift."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from ml_collections import ConfigDict

from ssae_jax.data.samples import Layout
from ssae_jax.model.front import Evidence, plain_examples
from ssae_jax.model.losses import Examples
from ssae_jax.model.rows import Rows

KNEE = 0.05  # of a feature's median size: below it the scale is linear


@dataclass(frozen=True)
class Sensors:
    knee: np.ndarray
    mean: np.ndarray
    spread: np.ndarray

    @classmethod
    def fit(cls, config: ConfigDict, layout: Layout, rows: Rows) -> Self:
        size = np.median(np.abs(rows.values), axis=0)
        knee = KNEE * np.where(size > 0, size, 1)
        logs = np.arcsinh(rows.values / knee)
        return cls(knee, logs.mean(axis=0), np.where(np.ptp(logs, axis=0) > 0, logs.std(axis=0), 1))

    def inspect(self, values: np.ndarray) -> Evidence:
        return Evidence(((np.arcsinh(values / self.knee) - self.mean) / self.spread).astype(np.float32))

    def examples(self, config: ConfigDict, rows: Rows) -> tuple[Examples, np.ndarray]:
        return plain_examples(self, rows)

    def restore(self, outputs: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.sinh(outputs * self.spread + self.mean) * self.knee
