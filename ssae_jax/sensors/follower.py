"""Follows the baseline of a sensor array's log, and looks ahead to where its slow sensors are going."""

from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from flax import struct

from ssae_jax.maths import Array, main_axes
from ssae_jax.sensors.front import Sensors
from ssae_jax.sensors.regions import WIDEST
from ssae_jax.side.follower import Follower, Sighting

MEMORY = 150  # rows of clean air, over which the baseline is followed
GAINS = 0.1  # how far a sensor's log gain is expected to drift
AHEAD = 0.2  # of the lag: a row's slope is carried on for so many rows


class State(NamedTuple):
    baseline: Array  # (live,): less the model's clean air, on the logarithmic scale
    previous: Array  # (live,): the last row; NaN at the start
    change: Array  # (live,): from the row before to that one


class Baseline(Follower):
    front: Sensors
    lag: float  # rows that the sensors take to follow a change of gas
    air: np.ndarray  # (live,), on the logarithmic scale
    ways: np.ndarray  # (live, directions): of a change δ in the baseline, δ − δ ways waysᵀ is one of gains
    columns: int = struct.field(pytree_node=False)  # of a row

    @classmethod
    def of(cls, front: Sensors, air: np.ndarray, lag: float) -> Self:
        """`air` are the model's rows of clean air.

        They vary too, as while the sensors recover. With that covariance Σ, and gains that drift by σ,
        the drift in a change δ is σ² (Σ + σ² I)⁻¹ δ.
        """
        logs = front.logs(air)
        centred = logs - logs.mean(axis=0)
        axes = main_axes(centred, WIDEST)
        variances = np.var(centred @ axes, axis=0)
        ways = axes * np.sqrt(variances / (variances + GAINS**2))
        return cls(front.columns, front, lag, logs.mean(axis=0), ways, air.shape[1])

    def init(self) -> State:
        zeros = jnp.zeros(len(self.air))
        return State(zeros, zeros + jnp.nan, zeros)

    def row(self, logs: Array) -> Array:
        return jnp.zeros(self.columns).at[self.front.columns].set(jnp.sinh(logs) * self.front.knee)

    def update(
        self, state: State, row: Array, risk: Array, clean: Array, drifted: Array
    ) -> tuple[State, Sighting]:
        logs = self.front.logs(row[None])[0]
        change = jnp.nan_to_num(logs - state.previous)
        slope = jnp.clip(change, state.change.clip(max=0), state.change.clip(0))  # a spike has none

        # A row that is much nearer to the model's clean air shows that the baseline has held a gas.
        away = logs - self.air
        returned = ~clean & (jnp.linalg.norm(away) < jnp.linalg.norm(away - state.baseline) / 2)
        rate = jnp.where(returned, 1 / 2, clean / MEMORY)
        baseline = state.baseline + rate * (away - state.baseline).clip(-1, 1)
        probe = self.row(logs + AHEAD * self.lag * slope - baseline + baseline @ self.ways @ self.ways.T)
        return State(baseline, logs, change), Sighting(probe, due=True)

    def background(self, state: State) -> Array:
        return self.row(self.air + state.baseline)

    def released(self, state: State) -> State:
        return state._replace(baseline=0 * state.baseline)

    def skipped(self, state: State, rows: Array) -> State:
        return state._replace(previous=jnp.where(rows > 0, jnp.nan, state.previous))
