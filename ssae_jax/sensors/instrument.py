"""A sensor array drifts by a gain on each sensor, which is a shift on the logarithmic scale."""

from functools import cached_property

import numpy as np

from ssae_jax.data.rows import BACKGROUND, Rows
from ssae_jax.sensors.follower import Baseline
from ssae_jax.sensors.front import Sensors, knees
from ssae_jax.sensors.health import dead_features, wiring
from ssae_jax.side.instrument import DUE, FEWEST, UNKNOWNS, Instrument


class SensorArray(Instrument):
    undrifted = 0.75  # ageing may move one gas far and the others little

    @cached_property
    def knee(self) -> np.ndarray:
        return knees(self.buffer)

    def follower(self, air: np.ndarray) -> Baseline | None:
        return (
            Baseline.of(self.front, air, float(self.layout.lag)) if isinstance(self.front, Sensors) else None
        )

    def has_drifted(self, values: np.ndarray, unknown: np.ndarray) -> bool:
        """Clean air does not count."""
        front = self.front
        if not isinstance(front, Sensors):
            front = Sensors.fit(self.config, self.layout, self.buffer)
        logs = front.logs(values)
        if front.air:
            logs = logs[front.presence(logs) > 1]
        if len(logs) < max(FEWEST, len(values) / 10):
            return False
        ratios = np.sqrt(np.prod(front.classes.distances(logs) / front.classes.usual, axis=2))
        outside = front.classes.novelty(logs).min(axis=1) > 1
        return bool(np.median(ratios.min(axis=1)) > DUE or outside.mean() > UNKNOWNS)

    def wiring(self, values: np.ndarray) -> np.ndarray:
        return wiring(self.buffer.values[self.buffer.labels >= 0], values, self.knee)

    def dead(self, values: np.ndarray) -> np.ndarray:
        return dead_features(self.scaled_gases.values, self.scaled(values))

    def coordinates(self, values: np.ndarray, dead: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        known = self.scaled(self.buffer.values)
        live = ~dead & (np.ptp(known, axis=0) > 0)
        live |= not live.any()
        return known[:, live], self.scaled(values)[:, live]

    def scaled(self, values: np.ndarray) -> np.ndarray:
        return np.arcsinh(values / self.knee)

    def moved(self, values: np.ndarray, shift: np.ndarray) -> np.ndarray:
        return np.sinh(self.scaled(values) + shift) * self.knee if np.any(shift) else values

    def moved_buffer(self, shift: np.ndarray) -> Rows:
        """No gain moves the zero response of clean air."""
        values, labels, *_ = self.buffer
        share = np.where(labels[:, None] == BACKGROUND, np.abs(np.tanh(self.scaled(values))), 1)
        return self.buffer._replace(values=self.moved(values, shift * share))

    def reported(self, shift: np.ndarray) -> tuple[np.ndarray, str]:
        """A feature that is negative grows by falling."""
        usual = self.scaled_gases.values.mean(axis=0)
        return np.where(usual < 0, -shift, shift), "log gain"
