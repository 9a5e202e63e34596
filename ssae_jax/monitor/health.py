"""Whether an instrument is still measuring: its rows can be read, move, and come in time."""

from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from flax import struct

from ssae_jax.maths import Array

FEW = 3  # bad rows in a run, which make a fault
GAP = 10  # usual steps, which make a gap in time
STILL = 5  # repeats of a whole row that make it stuck, if no row has been repeated before
STILL_ALONE = 60  # and those of one channel, which is likelier to rest


class State(NamedTuple):
    previous: Array  # (columns,): the last row that could be read
    runs: Array  # (columns + 1,): how often each has been repeated, and then the whole row
    usual: Array  # (columns + 1,): the mean of the runs that have ended
    ended: Array  # (columns + 1,): how many have
    step: Array  # the usual seconds from one row to the next
    steps: Array  # that it rests on


class Signs(NamedTuple):
    repeated: Array  # the row is the last one again
    stuck: Array  # (columns + 1,), as in `State`
    missed: Array  # the rows that a gap in time would have held; 0 without one
    backwards: Array  # the clock has been put back


class Health(struct.PyTreeNode):
    channels: np.ndarray  # (columns,): those that can fail alone
    repeats: np.ndarray  # (columns + 1,): the runs that the model's clean air leads one to expect
    interval: float  # seconds between rows, until their times tell

    @classmethod
    def of(cls, air: np.ndarray, channels: np.ndarray, interval: float) -> Self:
        """A coarse converter gives the same reading again and again, without being stuck."""
        kinds = [*(len(np.unique(column)) for column in air.T), len(np.unique(air, axis=0))]
        return cls(channels, np.square(len(air) / np.array(kinds)) - 1, interval)

    def init(self) -> State:
        zeros, unseen = jnp.zeros(len(self.repeats)), jnp.full(len(self.channels), jnp.nan, float)
        return State(unseen, zeros, zeros + self.repeats, zeros, zeros[0] + self.interval, zeros[0])

    def risk(self, state: State, false_alarms: Array) -> Array:
        """The chance of a false alarm that one row is allowed, for so many an hour."""
        return jnp.clip(false_alarms * state.step / 3600, 1e-12, 0.01)

    def update(self, state: State, row: Array, seconds: Array) -> tuple[State, Signs]:
        """`seconds` have passed since the last row, or NaN."""
        same = jnp.append(row == state.previous, (row == state.previous).all())
        longest = jnp.append(STILL_ALONE * (1 + state.usual[:-1]), STILL * (1 + 2 * state.usual[-1]))
        ends, readable = ~same & jnp.isfinite(state.previous[0]), jnp.isfinite(row).all()
        seen = jnp.minimum(state.runs, longest)
        usual = state.usual + (ends & readable) * (seen - state.usual) / jnp.minimum(state.ended + 2, 100)
        runs = jnp.where(readable, same * (state.runs + 1), state.runs)
        stuck = (runs >= longest) & jnp.append(self.channels, True)

        # A clock that ticks more slowly than rows come gives steps of zero, which count towards the mean.
        timed = (seconds > 0) | (seconds == 0) & (state.steps > 0)
        gap = (state.steps > 0) & (seconds > GAP * state.step) & (seconds > 1)
        taken = jnp.where(gap, GAP * state.step, seconds)
        step = jnp.where(
            timed, state.step + (taken - state.step) / jnp.minimum(state.steps + 1, 100), state.step
        )
        state = State(
            jnp.where(readable, row, state.previous),
            runs,
            usual,
            state.ended + ends,
            step,
            state.steps + timed,
        )
        return state, Signs(same[-1], stuck, jnp.where(gap, seconds / step, 0), seconds < 0)
