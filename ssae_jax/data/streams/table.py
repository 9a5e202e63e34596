"""A table with a row for each moment, from its lines. It is understood as soon as one row has come."""

import logging
import zlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from operator import itemgetter
from pathlib import Path

import numpy as np

from ssae_jax.data.layouts import padding
from ssae_jax.data.layouts.conform import conform
from ssae_jax.data.options import NoDataError, Notes, Options, second_table
from ssae_jax.data.samples import Samples
from ssae_jax.data.streams import clock
from ssae_jax.data.streams.chunk import Chunk, Place, Wanted
from ssae_jax.data.tables import cells, delimited, shape
from ssae_jax.data.tables.by_row import Table, by_unit
from ssae_jax.data.tables.cells import Row
from ssae_jax.errors import InputError

log = logging.getLogger(__name__)
HEAD = 400  # lines that a table is judged on, at most
PUZZLING, HOPELESS = 5, 40  # lines that cannot be understood, for a warning and for a refusal


class Lines:
    """How to read the lines that follow `head`. The checks of unit and range are made on that alone."""

    def __init__(self, path: Path, head: list[str], wanted: Wanted) -> None:
        self.path, self.wanted, self.notes = path, wanted, Notes()
        self.split, names = delimited.splitter(head)
        rows = [Row(0, names)] if names else []
        rows += [
            Row(number, self.split(line)) for number, line in enumerate(head, 1) if line.strip(" ,;\t\0")
        ]
        top = shape.Head(path, rows).unmarked()
        self.table, start = Table.of(top, Options(), wanted.layout, self.notes)
        self.title = top.rows[start - 1].line if start else 0  # lines above the data
        names, places = self.table.names, self.table.choice.places
        self.pick, self.least = itemgetter(*places), max(places) + 1

        parsed = [(row, self.parsed(row.cells)) for row in top.rows[start:]]
        if not (sound := [(row, values) for row, values in parsed if not isinstance(values, str)]):
            raise NoDataError(f"{path}: has no sound rows" + "".join(f" ({why})" for _, why in parsed[:1]))
        first = dict(zip(names, map(cells.text, sound[0][0].cells), strict=False))
        others = [name for place, name in enumerate(names) if place not in places]
        samples = Samples.of([values for _, values in sound], self.table.choice.layout, str(path))
        samples = replace(
            samples, metadata=samples.metadata.assign(**{name: first.get(name, "") for name in others})
        )
        self.scale = 1.0
        if axis := samples.layout.axis:
            stated = next(by_unit(samples))
            self.scale = np.abs(stated.values).sum() / (np.abs(samples.values).sum() or 1) or 1  # from base e
            samples = max(padding.trimmed(stated, self.notes), key=len)
            self.pick = itemgetter(*np.array(places)[np.isin(axis, samples.layout.axis)].tolist())
        self.conform = wanted.blank.conform if wanted.blank else conform
        self.conform(samples, wanted.layout, self.notes)
        self.like, self.notes.vetted = samples[:1], True

        name = clock.time_column(path, others, wanted.time)
        self.clock: int | None = names.index(name) if name else None
        self.unit = clock.unit_of(name or "")
        if name and all(np.isnan(clock.seconds(self.time(row.cells), 1)) for row, _ in sound):
            if wanted.time:
                raise InputError(f"{path}: column {name!r} holds no times, but {first.get(name, '')[:30]!r}")
            self.clock = None

    def time(self, row: list[str]) -> str:
        return cells.text(row[self.clock]) if self.clock is not None and self.clock < len(row) else ""

    def parsed(self, row: list[str]) -> np.ndarray | str:
        """A row's values, or what is wrong with it."""
        if ragged := cells.ragged(row, len(self.table.names), self.least):
            return ragged
        values = cells.to_numbers(self.pick(row), self.table.head.decimal)
        if np.isfinite(values).all():
            return values
        place = np.isfinite(values).argmin()
        return cells.fault(repr(self.pick(self.table.names)[place]), self.pick(row)[place])

    def rows(self, lines: list[str], first: int) -> list[Row]:
        """Without blank lines, comments and repeats of the header. The `first` line has this number."""
        rows = (
            Row(number, self.split(line)) for number, line in enumerate(lines, first) if number > self.title
        )
        return [row for row in rows if any(map(cells.text, row.cells)) and not self.table.is_aside(row)]

    def chunk(self, rows: list[Row], place: Place) -> Chunk:
        """`place` is the one after these `rows`."""
        times = [self.time(row.cells) for row in rows] if self.clock is not None else []
        seconds = np.array([clock.seconds(time, self.unit) for time in times] or [np.nan] * len(rows))
        values = np.full((len(rows), len(self.like.layout.names or self.like.layout.axis)), np.nan)
        for at, row in enumerate(rows):
            parsed = self.parsed(row.cells)
            if (isinstance(parsed, str) or times and np.isnan(seconds[at])) and self.table.is_header(row):
                raise second_table(self.path, row.line)
            if isinstance(parsed, str):
                self.wanted.skip(
                    f"{self.path}: row {place.rows - len(rows) + at + 1} (line {row.line}), {parsed}"
                )
                seconds[at] = np.nan  # a torn line's time may be torn too
            else:
                values[at] = parsed
        with np.errstate(all="ignore"):
            samples = self.conform(
                replace(self.like, values=values * self.scale), self.wanted.layout, self.notes
            )
        return Chunk(samples.values, seconds, times, str(self.path), place)


def understood(path: Path, batches: Iterator[list[str]], wanted: Wanted) -> tuple[Lines, list[str]]:
    """Waits for as many lines as it takes. Gives them too."""
    lines: list[str] = []
    notes, puzzle = Notes(), InputError(f"{path}: is empty")
    for batch in batches:
        if lines and len(lines) >= PUZZLING:
            notes.once("puzzle", f"Not understood so far: {puzzle}")
        lines += [line.lstrip("\ufeff") for line in batch]
        if not any(line.strip(" ,;\t\0") for line in lines):
            continue
        try:
            return Lines(path, lines[:HEAD], wanted), lines
        except InputError as error:
            puzzle = error
            if len(lines) >= (HEAD if isinstance(error, NoDataError) else HOPELESS):
                break
    raise puzzle


def chunks(path: Path, batches: Iterator[list[str]], wanted: Wanted, lasting: bool) -> Iterator[Chunk]:
    """Less the rows that are `wanted.done`, if these lines are the same again.

    The first row tells that, if it has a time or if the source is a `lasting` one, as a pipe is not.
    """
    table, head = understood(path, batches, wanted)
    line, place, seen = 1, Place(), 0
    for lines in chain([head], batches):
        rows, line = table.rows(lines, line), line + len(lines)
        if rows and not place.rows:
            place, done = (
                Place(0, str(zlib.crc32("\0".join(rows[0].cells).encode()))),
                wanted.done.pop(str(path), Place()),
            )
            seen = done.rows if done.mark == place.mark and (lasting or table.clock is not None) else 0
        new, place = rows[max(seen - place.rows, 0) :], place._replace(rows=place.rows + len(rows))
        if new:
            yield table.chunk(new, place)
        elif rows:  # there is no silence, though nothing is new
            yield Chunk(np.empty((0, len(wanted.layout.columns))), np.empty(0), [], str(path), done)
