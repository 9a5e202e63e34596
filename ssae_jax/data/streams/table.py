"""A table with a row for each moment, from its lines. It is understood as soon as one row has come."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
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
from ssae_jax.data.tables.lines import Line, numbers
from ssae_jax.errors import InputError

BLANK = " ,;\t"
HEAD = 400  # lines that a table is judged on, at most
PUZZLING, HOPELESS = 5, 40  # lines that cannot be understood, for a warning and for a refusal


class Lines:
    """How to read the lines that follow `head`. The checks of unit and range are made on that alone."""

    def __init__(self, path: Path, head: list[str], wanted: Wanted) -> None:
        self.path, self.wanted, self.notes = path, wanted, Notes()
        self.split, names, self.mark = delimited.Splitter.of(head)
        rows = [Row(number, self.split(line)) for number, line in enumerate(head, 1) if line.strip(BLANK)]
        top = shape.Head(path, [Row(0, names), *rows] if names else rows).unmarked()
        self.table, start = Table.of(top, Options(), wanted.layout, self.notes)
        self.title = top.rows[start - 1].line if start else 0  # lines above the data
        self.places, self.scale = self.table.choice.places, 1.0
        samples = self.first_samples(top.rows[start:])

        name = clock.time_column(path, list(samples.metadata), wanted.time)
        self.clock: int | None = self.table.names.index(name) if name else None
        self.unit = clock.unit_of(name, samples.metadata[name]) if name else 1
        if name and all(np.isnan(clock.seconds(text, 1)) for text in samples.metadata[name]):
            if wanted.time:
                raise InputError(
                    f"{path}: column {name!r} holds no times, but {samples.metadata[name][0][:30]!r}"
                )
            self.clock = None

        if axis := samples.layout.axis:
            stated = next(by_unit(samples))
            self.scale = (
                np.abs(stated.values[0]).sum() / (np.abs(samples.values[0]).sum() or 1) or 1
            )  # of base e
            samples = max(padding.trimmed(stated, self.notes), key=len)
            self.places = np.array(self.places)[np.isin(axis, samples.layout.axis)].tolist()
        self.conform = wanted.blank.conform if wanted.blank else conform
        self.conform(samples, wanted.layout, self.notes)
        self.like, self.notes.vetted = samples[:1], True

    def first_samples(self, rows: list[Row]) -> Samples:
        parsed = [self.parsed(row.cells) for row in rows]
        sound = [(row.cells, own) for row, own in zip(rows, parsed, strict=True) if not isinstance(own, str)]
        if not sound:
            raise NoDataError(f"{self.path}: has no sound rows" + (f" ({parsed[0]})" if parsed else ""))
        others = set(range(len(self.table.names))) - set(self.places)
        metadata = {
            self.table.names[place]: [cell(row, place) for row, _ in sound] for place in sorted(others)
        }
        samples = Samples.of([values for _, values in sound], self.table.choice.layout, str(self.path))
        return replace(samples, metadata=samples.metadata.assign(**metadata))

    def rows(self, lines: list[str], first: int) -> list[tuple[int, str]]:
        """Numbered from `first`, and without blank lines, comments and repeats of the header."""
        header = tuple(name or self.mark for name in self.table.header[:1])  # how a repeat of it starts

        def is_row(line: str) -> bool:
            start = line[:80].lstrip(' "\ufeff')
            doubtful = start.startswith(header) or cells.COMMENT.match(start)
            return bool(line.strip(BLANK)) and not (
                doubtful and self.table.is_aside(Row(0, self.split(line)))
            )

        return [
            (number, line) for number, line in enumerate(lines, first) if number > self.title and is_row(line)
        ]

    def parsed(self, row: Sequence[str]) -> np.ndarray | str:
        """A row's values, or what is wrong with it."""
        if ragged := cells.ragged(row, len(self.table.names), max(self.places) + 1):
            return ragged
        values = cells.to_numbers([row[place] for place in self.places], self.table.head.decimal)
        if np.isfinite(values).all():
            return values
        place = self.places[np.isfinite(values).argmin()]
        return cells.fault(repr(self.table.names[place]), row[place])

    def plain(self, lines: list[str]) -> tuple[np.ndarray, list[str]] | None:
        """The values and the times, quickly, if nothing is wrong with any line."""
        rows = [Line(line, self.mark) for line in lines if self.mark and '"' not in line]
        if len(rows) < len(lines) or any(len(row) != len(self.table.names) for row in rows):
            return None
        values = numbers(rows, self.places, self.table.head.decimal)
        times = [] if self.clock is None else [cell(row, self.clock) for row in rows]
        return (values, times) if np.isfinite(values).all() else None

    def each(self, rows: list[tuple[int, str]], first: int) -> tuple[np.ndarray, list[str]]:
        """The same, a line at a time. The bad ones are reported, with numbers from `first`."""
        values, times = np.full((len(rows), len(self.places)), np.nan), []
        for at, row in enumerate(Row(number, self.split(line)) for number, line in rows):
            if isinstance(parsed := self.parsed(row.cells), str):
                self.wanted.skip(f"{self.path}: row {first + at} (line {row.line}), {parsed}")
            else:
                values[at] = parsed
            times += [] if self.clock is None else [cell(row.cells, self.clock)]
        return values, times

    def chunk(self, rows: list[tuple[int, str]], place: Place) -> Chunk:
        """`place` is the one after these `rows`."""
        values, times = self.plain([line for _, line in rows]) or self.each(rows, place.rows - len(rows) + 1)
        seconds = np.array([clock.seconds(time, self.unit) for time in times] or [np.nan] * len(rows))
        bad = np.isnan(values[:, 0])
        for number, line in (rows[at] for at in np.flatnonzero(bad | np.isnan(seconds) & bool(times))):
            if self.table.is_header(Row(number, self.split(line))):
                raise second_table(self.path, number)
        seconds[bad] = np.nan  # a torn line's time may be torn too
        with np.errstate(all="ignore"):
            samples = self.conform(
                replace(self.like, values=values * self.scale), self.wanted.layout, self.notes
            )
        return Chunk(samples.values, seconds, times, str(self.path), place)


def cell(row: Sequence[str], place: int) -> str:
    return cells.text(row[place]) if place < len(row) else ""


def understood(path: Path, batches: Iterator[list[str]], wanted: Wanted) -> tuple[Lines, list[str]]:
    """Waits for as many lines as it takes. Gives them too."""
    lines: list[str] = []
    notes, puzzle = Notes(), InputError(f"{path}: is empty")
    for batch in batches:
        if len(lines) >= PUZZLING:
            notes.once("puzzle", f"Not understood so far: {puzzle}")
        lines += [line.lstrip("\ufeff") for line in batch]
        if not any(line.strip(BLANK) for line in lines):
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
                Place(0, str(zlib.crc32(rows[0][1].encode()))),
                wanted.done.pop(str(path), Place()),
            )
            seen = done.rows if done.mark == place.mark and (lasting or table.clock is not None) else 0
        new, place = rows[max(seen - place.rows, 0) :], place._replace(rows=place.rows + len(rows))
        if new:
            yield table.chunk(new, place)
        elif rows:  # there is no silence, though nothing is new
            yield Chunk(np.empty((0, len(wanted.layout.columns))), np.empty(0), [], str(path), done)
