"""The monitor on the host: rows in, in chunks of any size, and events out."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from ssae_jax.data.streams.clock import DAY
from ssae_jax.errors import InputError
from ssae_jax.model.devices import compiled, double_precision
from ssae_jax.monitor.core import Monitor, State, Verdict, init, update
from ssae_jax.monitor.events import Event, Ledger
from ssae_jax.pipeline.model import Model

BLOCK = 100_000  # values that go through `scan` at once


def scan(monitor: Monitor, state: State, rows: jax.Array, count: jax.Array) -> tuple[State, Verdict]:
    """`update` over the first `count` of `rows`, so that one compiled program serves one row or many.

    Each row ends with its seconds.
    """
    step = jax.jit(lambda state, row: update(monitor, state, row[:-1], row[-1]))
    blank = jax.tree.map(
        lambda own: jnp.zeros((len(rows), *own.shape), own.dtype), step.eval_shape(state, rows[0])[1]
    )

    def next_row(place: jax.Array, carried: tuple[State, Verdict]) -> tuple[State, Verdict]:
        state, verdict = step(carried[0], rows[place])
        return state, jax.tree.map(lambda every, own: every.at[place].set(own), carried[1], verdict)

    return jax.lax.fori_loop(0, count, next_row, (state, blank))


class Watch:
    """One stream. The `settings` are those of `Monitor.of`."""

    def __init__(self, model: Model, **settings: Any) -> None:
        monitor = Monitor.of(model, **settings)
        self.measured = monitor.gases if model.params.gauge else ()
        self.ledger = Ledger(monitor.gases, model.layout.columns)
        self.seconds = np.nan  # of the last row that had a time,
        self.timed = 0  # and its number
        self.strengths = np.empty(0)  # of the last rows that were fed
        self.block = max(min(BLOCK // model.params.columns, 512), 8)
        with double_precision():  # on the CPU, since each row waits for the one before
            self.monitor = jax.device_put(monitor, jax.devices("cpu")[0])
            self.state = jax.device_put(jax.device_get(compiled(init)(self.monitor)), jax.devices("cpu")[0])
            compiled(scan)(
                self.monitor, self.state, np.zeros((self.block, model.params.columns + 1)), 0
            )  # compiles

    def feed(
        self, values: Any, seconds: Any = np.nan, times: Sequence[str] = (), source: str = ""
    ) -> list[Event]:
        """The events that these rows raise, rename or end. `times` are their `seconds` in words."""
        values, columns = np.atleast_2d(np.asarray(values, float)), len(self.ledger.columns)
        if values.shape[1:] != (columns,):
            raise InputError(f"the model takes rows of {columns} values, and got the shape {values.shape}")
        if not len(values):
            return []
        seconds = np.broadcast_to(np.asarray(seconds, float), len(values))
        steps, parts = self.steps(seconds), []
        with double_precision():
            for start in range(0, len(values), self.block):
                rows, block = slice(start, start + self.block), np.empty((self.block, columns + 1))
                count = len(values[rows])
                block[:count, :-1], block[:count, -1] = values[rows], steps[rows]
                self.state, verdicts = compiled(scan)(self.monitor, self.state, block, count)
                parts.append(verdicts)
        fields = zip(*parts, strict=True)
        verdicts = Verdict(
            *(np.concatenate([np.asarray(part) for part in own])[: len(values)] for own in fields)
        )
        self.strengths = verdicts.strength
        times = times or ["" if np.isnan(own) else f"{own:.15g}" for own in seconds]
        return self.ledger.add(verdicts, times, source)

    def steps(self, seconds: np.ndarray) -> np.ndarray:
        """The seconds from each row to the one before. Rows without a time share the wait."""
        steps, known = np.full(len(seconds), np.nan), np.flatnonzero(np.isfinite(seconds))
        if len(known):
            rows = self.ledger.row + 1 + known
            steps[known] = np.diff(seconds[known], prepend=self.seconds) / np.diff(rows, prepend=self.timed)
            steps[(steps < -DAY / 2) & (steps > -DAY)] += DAY  # a time of day, at midnight
            self.seconds, self.timed = float(seconds[known[-1]]), int(rows[-1])
        return steps

    @property
    def step(self) -> float:
        """The usual seconds between rows."""
        return float(self.state.health.step)

    def table(self, events: Sequence[Event]) -> pd.DataFrame:
        """The table that `ssae monitor` writes, from all the `events` that `feed` has given."""
        lines = {event.number: event.line(self.measured) for event in [*events, *self.ledger.open]}
        table = pd.DataFrame(map(lines.get, sorted(lines)), columns=list(Event(0).line(self.measured)))
        return table.astype({"end_row": "Int64"})

    def saved(self) -> dict[str, Any]:
        """All that `restore` needs, as arrays, numbers and text."""
        ledger = self.ledger
        return {
            "state": jax.device_get(jax.tree.leaves(self.state)),
            "clock": [self.seconds, self.timed],
            "ledger": [
                ledger.row,
                ledger.count,
                list(map(asdict, ledger.open)),
                list(map(list, ledger.times.items())),
            ],
        }

    def restore(self, saved: dict[str, Any]) -> None:
        with double_precision():
            state = jax.tree.unflatten(jax.tree.structure(self.state), saved["state"])
            self.state = jax.device_put(state, jax.devices("cpu")[0])
        self.seconds, self.timed = saved["clock"]
        row, count, events, times = saved["ledger"]
        gases, columns = self.ledger.gases, self.ledger.columns
        self.ledger = Ledger(gases, columns, row, count, [Event(**own) for own in events], dict(times))
