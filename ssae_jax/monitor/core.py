"""The monitor as two pure functions: `init`, and `update` for each row."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from ssae_jax.data.amounts import gases_in
from ssae_jax.data.options import listed
from ssae_jax.data.rows import BACKGROUND
from ssae_jax.data.samples import canonical
from ssae_jax.errors import InputError
from ssae_jax.maths import Array
from ssae_jax.monitor import health, names
from ssae_jax.pipeline.apply import Params, apply
from ssae_jax.pipeline.model import Model
from ssae_jax.side.follower import Follower, Sighting, where_all
from ssae_jax.side.front import Reason

FAULTS = ("unreadable", "unusable", "stuck", "gap", "clock", "drifted")
FALSE_ALARMS = 0.2  # an hour
REVIEW = 64  # rows, after which the model judges the background again
LARGEST = 1e30  # no reading is larger


class Monitor(struct.PyTreeNode):
    """A model, and all else that stays the same along a stream."""

    params: Params
    follower: Follower
    health: health.Health
    names: names.Names
    false_alarms: float
    gases: tuple[str, ...] = struct.field(pytree_node=False)

    @classmethod
    def of(
        cls,
        model: Model,
        false_alarms: float = FALSE_ALARMS,
        levels: Mapping[str, float] | None = None,
        interval: float = 1.0,
        scale: float = 1.0,
    ) -> Self:
        """`false_alarms` is for an hour. Rows without times are `interval` seconds apart.

        A gas in `levels` is reported from that amount, after the model's amounts are multiplied by `scale`.
        """
        if not (0 < false_alarms < np.inf and 0 < interval < np.inf):
            raise InputError("the false alarms an hour, and the seconds between rows, must be above zero")
        if model.layout.channels:
            raise InputError(
                "this model judges whole recordings, and not moments; to monitor, train on a log with a "
                "label column, without --recordings"
            )
        air = model.buffer.values[model.buffer.labels == BACKGROUND]
        if not len(air) or (follower := model.instrument.follower(air)) is None:
            raise InputError(
                "this model has no test for clean air, so it cannot tell when a gas comes; train one with "
                "--config=ftir or enose, and with --background or rows labelled none"
            )
        spelt = {canonical(gas): gas for name in model.classes[::-1] for gas in gases_in(name)}
        gases = tuple(
            dict.fromkeys(spelt[canonical(gas)] for name in model.classes for gas in gases_in(name))
        )
        members = np.array(
            [[canonical(gas) in map(canonical, gases_in(name)) for gas in gases] for name in model.classes]
        )
        own = names.Names(
            members,
            levels_of(model, gases, levels or {}),
            scale,
            model.config.answers.false_alarms,
            model.layout.lag,
        )
        return cls(
            model.params,
            follower,
            health.Health.of(air, follower.channels, interval),
            own,
            false_alarms,
            gases,
        )


def levels_of(model: Model, gases: tuple[str, ...], levels: Mapping[str, float]) -> np.ndarray:
    if levels and model.params.gauge is None:
        raise InputError(
            "a level needs a model that knows amounts: from a gas cell's references, or with --amount"
        )
    places, own = {canonical(gas): place for place, gas in enumerate(gases)}, np.zeros(len(gases))
    for name, level in levels.items():
        if canonical(name) not in places:
            raise InputError(f"a level is set for {name!r}, and the model's gases are {listed(gases)}")
        own[places[canonical(name)]] = level
    return own


class State(NamedTuple):
    row: Array  # how many have come
    follower: Any
    health: health.State
    names: names.State
    runs: Array  # (faults,): for how many rows each has shown its signs
    faults: Array  # (faults,)
    reviewed: Array  # rows that the follower has seen
    clean: Array  # the last row that was judged held nothing
    proven: Array  # the background has passed for clean air at some time


class Verdict(NamedTuple):
    """How things stand after a row. The first three are for each gas, then `unknown`, then the `FAULTS`."""

    on: Array
    since: Array  # the row, from 1, on which it first showed
    until: Array  # and the last one so far
    tentative: Array  # a change of names now is a correction, and no new release
    reason: Array  # a `Reason`, for `unknown`
    candidates: Array  # (gases,): what that may be
    amounts: Array  # (gases,)
    channel: Array  # the first column that is stuck alone, or −1
    proven: Array  # as in `State`
    strength: Array  # above 1, something stands out from the background


def init(monitor: Monitor) -> State:
    zero, runs = jnp.zeros((), int), jnp.zeros(len(FAULTS), int)
    parts = monitor.follower.init(), monitor.health.init(), monitor.names.init()
    return State(zero, *parts, runs, runs > 0, zero, zero > 0, zero > 0)


def update(monitor: Monitor, state: State, row: Array, seconds: Array = np.nan) -> tuple[State, Verdict]:
    """Take in one `row` in the model's layout, which came so many `seconds` after the last.

    A row with a NaN is a bad one. While rows are bad, all that stands is left as it is.
    """
    monitor, row = jax.tree.map(jnp.asarray, monitor), jnp.asarray(row, float)
    params, follower, number = monitor.params, monitor.follower, state.row + 1
    if row.shape != (params.columns,):
        raise InputError(f"the model takes rows of {params.columns} values, and got the shape {row.shape}")
    readable = (abs(row) < LARGEST).all()
    well, signs = monitor.health.update(state.health, jnp.where(readable, row, jnp.nan), seconds)
    saturated = readable & (params.saturation is not None and params.saturation(row[None])[0])
    sound = readable & ~saturated & ~signs.stuck[-1] & (follower.channels.any() | ~signs.repeated)
    risk, drifted = monitor.health.risk(well, monitor.false_alarms), state.faults[-1]

    with jax.default_matmul_precision("highest"):
        before = follower.skipped(state.follower, signs.missed + ~sound)
        clean = state.clean & ~state.names.held.any()
        after, sighting = follower.update(before, row, risk, clean, drifted)
    sighting, reviewed = jax.tree.map(jnp.asarray, sighting), state.reviewed + sound

    # What comes slowly, or was there from the start, ends up in the background. So that is judged too.
    in_turn = jnp.where(
        reviewed < REVIEW, (reviewed & (reviewed - 1) == 0) & (reviewed > 1), reviewed % REVIEW == 0
    )
    review = sound & in_turn & (sighting.absent | clean & sighting.due)
    probe = jnp.where(review, follower.background(after), sighting.probe)
    answer = judged(monitor, probe, sighting, review | sound & sighting.due)
    gas = review & (answer.named | answer.possible).any()
    drifted = jnp.where(review, ~gas & (~answer.clean | drifted & (answer.presence > 0.7)), drifted)
    after = where_all(gas, follower.released(after), after)

    judges = sound & sighting.due & ~review
    silent = jnp.where(judges, answer.reason == Reason.UNUSABLE, (state.runs[1] > 0) & review)
    named = monitor.names.update(state.names, sighting._replace(due=judges), answer, risk, number)
    named = where_all(sound & ~silent, named, state.names)

    unusable = saturated | silent
    signals = jnp.array([~readable, unusable, signs.stuck.any(), signs.missed > 0, signs.backwards, drifted])
    runs = signals * (state.runs + 1)
    faults = (runs >= jnp.array([health.FEW, health.FEW, 1, 1, 1, 1])).at[2].min(~unusable | state.faults[2])
    state = State(
        number,
        where_all(sound, after, before),
        well,
        named,
        runs,
        faults,
        reviewed,
        jnp.where(judges, answer.clean, state.clean),
        state.proven | review & ~gas & ~drifted & (reviewed >= REVIEW),
    )
    repeats = jnp.where(signs.stuck, well.runs, 0).max().astype(int)
    return state, Verdict(
        on=jnp.append(named.shown, faults),
        since=jnp.append(named.since, number + 1 - runs.at[2].max(repeats).clip(1)),
        until=jnp.append(named.until, number - (runs == 0)),
        tentative=named.tentative,
        reason=named.reason,
        candidates=named.possible,
        amounts=named.amounts,
        channel=jnp.where(signs.stuck[-1] | ~signs.stuck.any(), -1, signs.stuck.argmax()),
        proven=state.proven,
        strength=jnp.where(
            sound & ~(review & sighting.due),
            jnp.where(jnp.isnan(sighting.strength), answer.presence, sighting.strength),
            jnp.nan,
        ),
    )


def judged(monitor: Monitor, probe: Array, sighting: Sighting, due: Array) -> names.Answer:
    """The model's answer for `probe`. That is most of the work, so it is done only when `due`."""

    @jax.jit  # so that it is traced once
    def answer() -> names.Answer:
        return monitor.names.answer(apply(monitor.params, probe), sighting.gain)

    return jax.lax.cond(due, answer, lambda: jax.tree.map(jnp.zeros_like, answer.eval_shape()))
