"""The monitor as two pure functions: `init`, and `update` for each row."""

from collections.abc import Mapping
from copy import deepcopy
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

FAULTS = {
    "unreadable": 3,
    "unusable": 3,
    "noisy": 8,
    "stuck": 1,
    "gap": 1,
    "clock": 1,
    "drifted": 1,
}  # rows in a run
FALSE_ALARMS = 0.2  # an hour
REVIEW = 64  # rows, after which the model judges the background again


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
        gases, members = gases_of(model.classes)
        flukes, lag = model.config.answers.false_alarms, float(model.layout.lag)
        naming = names.Names(members, levels_of(model, gases, levels or {}), float(scale), flukes, lag)
        well = health.Health.of(
            model.layout, air, model.params.saturation, follower.channels, float(interval)
        )
        # JAX remembers the precision in which it traced an array, so the model's own are not handed to it.
        return deepcopy(cls(model.params, follower, well, naming, float(false_alarms), gases))


def gases_of(classes: tuple[str, ...]) -> tuple[tuple[str, ...], np.ndarray]:
    """The gases in `classes` such as a, b and a+b; and which class holds which, (classes, gases)."""
    held = [{canonical(gas): gas for gas in gases_in(name)} for name in classes]
    gases = {key: gas for own in held for key, gas in own.items()}
    return tuple(gases.values()), np.array([[key in own for key in gases] for own in held])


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


class Review(NamedTuple):
    """What comes slowly, or was there from the start, ends up in the background. So that is judged too."""

    rows: Array  # that the follower has seen
    drifted: Array  # the background is neither clean air nor a known gas
    proven: Array  # it has passed for clean air at some time

    @property
    def due(self) -> Array:
        """After 2, 4, 8 … rows, and then regularly."""
        doubled = (self.rows > 1) & (self.rows & (self.rows - 1) == 0)
        return jnp.where(self.rows < REVIEW, doubled, self.rows % REVIEW == 0)

    def after(self, answer: names.Answer) -> Self:
        drifted = ~answer.known & (~answer.clean | self.drifted & (answer.presence > 0.7))
        return self._replace(
            drifted=drifted, proven=self.proven | answer.clean & ~drifted & (self.rows >= REVIEW)
        )


class State(NamedTuple):
    row: Array  # how many have come
    follower: Any
    health: health.State
    names: names.State
    review: Review
    runs: Array  # (faults,): for how many rows each has shown its signs
    clean: Array  # the last row that was judged held nothing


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
    proven: Array  # as in `Review`
    strength: Array  # above 1, something stands out from the background


def init(monitor: Monitor) -> State:
    zero = jnp.zeros((), int)
    parts = monitor.follower.init(), monitor.health.init(monitor.params.columns), monitor.names.init()
    return State(zero, *parts, Review(zero, zero > 0, zero > 0), jnp.zeros(len(FAULTS), int), zero > 0)


def update(monitor: Monitor, state: State, row: Array, seconds: Array = np.nan) -> tuple[State, Verdict]:
    """Take in one `row` in the model's layout, which came so many `seconds` after the last.

    A row with a NaN is a bad one. While rows are bad, all that stands is left as it is.
    """
    monitor, row = jax.tree.map(jnp.asarray, monitor), jnp.asarray(row, float)
    if row.shape != (monitor.params.columns,):
        raise InputError(
            f"the model takes rows of {monitor.params.columns} values, and got the shape {row.shape}"
        )
    follower, number, clean = monitor.follower, state.row + 1, state.clean & ~state.names.naming
    well, signs = monitor.health.update(state.health, row, seconds)
    risk = jnp.clip(monitor.false_alarms * well.step / 3600, 1e-12, 0.01)  # of a false alarm at this row
    with jax.default_matmul_precision("highest"):
        before = follower.skipped(state.follower, signs.missed + ~signs.sound)
        after, sighting = follower.update(before, row, risk, clean, state.review.drifted)
        sighting = jax.tree.map(jnp.asarray, sighting)

    review = state.review._replace(rows=state.review.rows + signs.sound)
    reviews = signs.sound & review.due & (sighting.absent | clean & ~sighting.present)
    judges = signs.sound & sighting.due & ~reviews
    answer = judged(
        monitor, jnp.where(reviews, follower.background(after), sighting.probe), sighting, reviews | judges
    )
    review = where_all(reviews, review.after(answer), review)
    after = where_all(reviews & answer.known, follower.released(after), after)

    # What only a sound row can show stands until the next one.
    was = dict(zip(FAULTS, state.runs > 0, strict=True))
    mute = jnp.where(judges, answer.reason == Reason.UNUSABLE, was["unusable"] & (signs.stuck > 0))
    noisy, unusable = jnp.where(signs.sound, sighting.noisy, was["noisy"]), signs.unusable | mute
    named = monitor.names.update(state.names, sighting._replace(due=judges), answer, risk, number)
    named, after = where_all(signs.sound & ~mute, (named, after), (state.names, before))

    stuck = signs.stuck * (was["stuck"] | ~unusable)
    shown = [signs.unreadable, unusable, noisy, stuck, signs.missed > 0, signs.backwards, review.drifted]
    runs = jnp.maximum((jnp.array(shown) > 0) * (state.runs + 1), jnp.array(shown))
    strength = jnp.where(jnp.isnan(sighting.strength) & judges, answer.presence, sighting.strength)
    verdict = Verdict(
        on=jnp.append(named.shown, runs >= np.array(list(FAULTS.values()))),
        since=jnp.append(named.since, number + 1 - runs.clip(1)),
        until=jnp.append(named.until, number - (runs == 0)),
        tentative=named.tentative,
        reason=named.reason,
        candidates=named.possible,
        amounts=named.amounts,
        channel=signs.channel,
        proven=review.proven,
        strength=jnp.where(signs.sound, strength, jnp.nan),
    )
    clean = jnp.where(judges, answer.clean, state.clean)
    return State(number, after, well, named, review, runs, clean), verdict


def judged(monitor: Monitor, probe: Array, sighting: Sighting, due: Array) -> names.Answer:
    """The model's answer for `probe`. That is most of the work, so it is done only when `due`."""

    @jax.jit  # so that it is traced once
    def answer() -> names.Answer:
        return monitor.names.answer(apply(monitor.params, probe), sighting.gain)

    return jax.lax.cond(due, answer, lambda: jax.tree.map(jnp.zeros_like, answer.eval_shape()))
