"""Whether an instrument is still measuring: its rows can be read, hold a signal, move, and come in time."""

from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from flax import struct

from ssae_jax.data.layouts.quality import Saturation
from ssae_jax.data.samples import Layout
from ssae_jax.maths import Array

GAP = 10  # usual steps, which make a gap in time
STILL = 5  # repeats of a whole row that make it stuck, if no row has been repeated before
STILL_ALONE = 60  # and those of one channel, which is likelier to rest
DARK = 0.1  # of the light in clean air
LARGEST = 1e30  # no reading is larger


class State(NamedTuple):
    previous: Array  # (columns,): the last row that could be read
    runs: Array  # (channels + 1,): how often each has been repeated, and then the whole row
    usual: Array  # (channels + 1,): the mean of the runs that have ended
    ended: Array  # (channels + 1,): how many have
    step: Array  # the usual seconds from one row to the next
    steps: Array  # that it rests on


class Signs(NamedTuple):
    unreadable: Array
    unusable: Array  # flat, saturated or dark
    sound: Array  # the row is news of the air
    stuck: Array  # the rows for which the whole row, or some channel, has been stuck; 0 if none is
    channel: Array  # the first that is stuck alone, or −1
    missed: Array  # the rows that a gap in time would have held; 0 without one
    backwards: Array  # the clock has been put back


class Health(struct.PyTreeNode):
    saturation: Saturation | None
    dimmest: float  # the least mean of a spectrum that is a measure of light
    channels: np.ndarray  # the columns that can fail alone
    repeats: np.ndarray  # (channels + 1,): the runs that the model's clean air leads one to expect
    interval: float  # seconds between rows, until their times tell

    @classmethod
    def of(
        cls,
        layout: Layout,
        air: np.ndarray,
        saturation: Saturation | None,
        channels: np.ndarray,
        interval: float,
    ) -> Self:
        """A coarse converter gives the same reading again and again, without being stuck."""
        kinds = [len(np.unique(column)) for column in air.T[channels]] + [len(np.unique(air, axis=0))]
        is_light = layout.axis and (layout.unit or layout.looks) != "absorbance" and air.min() > 0
        dimmest = DARK * air.mean() if is_light else -np.inf
        return cls(saturation, float(dimmest), channels, np.square(len(air) / np.array(kinds)) - 1, interval)

    def init(self, columns: int) -> State:
        zeros, unseen = jnp.zeros(len(self.repeats)), jnp.full(columns, jnp.nan, float)
        return State(unseen, zeros, zeros + self.repeats, zeros, zeros[0] + self.interval, zeros[0])

    def update(self, state: State, row: Array, seconds: Array) -> tuple[State, Signs]:
        """`seconds` have passed since the last row, or NaN."""
        readable = (abs(row) < LARGEST).all()
        saturated = self.saturation is not None and self.saturation(row[None])[0]
        unusable = readable & (saturated | (row.mean() < self.dimmest))

        equal = row == state.previous
        same, seen = jnp.append(equal[self.channels], equal.all()), readable & ~unusable
        longest = jnp.append(STILL_ALONE * (1 + state.usual[:-1]), STILL * (1 + 2 * state.usual[-1]))
        ends = seen & ~same & jnp.isfinite(state.previous[0])
        usual = state.usual + ends * (state.runs.clip(max=longest) - state.usual) / (state.ended + 2).clip(
            max=100
        )
        runs = jnp.where(seen, same * (state.runs + 1), state.runs)
        stuck = runs >= longest
        sound = (
            seen & ~stuck[-1] & (len(self.channels) > 0 or ~same[-1])
        )  # a spectrum twice is no more evidence

        # A clock that ticks more slowly than rows come gives steps of zero, which count towards the mean.
        timed = (seconds > 0) | (seconds == 0) & (state.steps > 0)
        gap = (state.steps > 0) & (seconds > GAP * state.step) & (seconds > 1)
        change = (jnp.where(gap, GAP * state.step, seconds) - state.step) / (state.steps + 1).clip(max=100)
        step = jnp.where(timed, state.step + change, state.step)

        channel = jnp.where(stuck[-1] | ~stuck.any(), -1, jnp.append(self.channels, -1)[stuck.argmax()])
        still = jnp.where(stuck[-1], runs[-1], (stuck * runs).max()).astype(int)
        signs = Signs(
            ~readable, unusable, sound, still, channel, jnp.where(gap, seconds / step, 0), seconds < 0
        )
        previous = jnp.where(seen, row, state.previous)
        return State(previous, runs, usual, state.ended + ends, step, state.steps + timed), signs
