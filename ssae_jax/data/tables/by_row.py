"""Tables with one row a sample, and plain tables of text."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, filterfalse, islice
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from ssae_jax.data import units
from ssae_jax.data.layouts import padding
from ssae_jax.data.options import FaultError, NoDataError, Notes, Options, second_table
from ssae_jax.data.samples import Layout, Samples
from ssae_jax.data.tables import cells, columns, containers, lines, orange, positions, shape
from ssae_jax.data.tables.cells import Row
from ssae_jax.data.tables.features import Choice, choose
from ssae_jax.errors import InputError

CHUNK = 400_000  # cells at a time
READING = re.compile(rf"{cells.OVERFLOW.pattern}$|\W*\d")
SUMMARY = re.compile(r"(?i)((grand )?totals?|sum|summe|mean|average):?")


def read_table(path: str | Path) -> pd.DataFrame:
    """A small table with a header, all as text. Titles and comments around it are passed over."""
    rows = [Row(row.line, list(map(cells.text, row.cells))) for row in containers.rows(Path(path), Notes())]
    rows = [row for row in rows if not is_remark(row)]
    if not rows:
        raise InputError(f"{path}: is empty")
    counts = [len(set(filter(None, row.cells))) for row in rows[:50]]
    usual = np.median(counts[len(counts) // 2 :])
    start = next(place for place, count in enumerate(counts) if count >= usual)
    if start and not rows[start - 1].cells[0] and counts[start - 1] >= usual - 1:
        start -= 1  # a header with no name over the index
    header = rows[start].cells
    for row in rows[start + 1 :]:
        if ragged := cells.ragged(row.cells, len(header), 0):
            raise InputError(f"{path}: line {row.line}, {ragged}")
    body = [cells.padded(row.cells, len(header))[: len(header)] for row in rows[start + 1 :]]
    table = pd.DataFrame(body, columns=columns.unique(header), dtype=str)
    return table.loc[:, np.array(list(map(bool, header))) | (table != "").any().to_numpy()]


def is_remark(row: Row) -> bool:
    """A comment so plain that it can be told among rows of text."""
    return bool(re.match(r"#\s|##|```|sep=", str(row.cells[0]))) and not any(row.cells[2:])


def open_table(path: Path, notes: Notes) -> tuple[shape.Head, Iterator[Row]]:
    """A table's first rows, and the rest."""
    rows, aside = orange.plain(containers.rows(path, notes))
    first = list(islice(rows, 40))
    first += islice(rows, min(400, 30_000 // len(first[-1].cells)) if first else 0)
    head = shape.Head(path, first, aside).while_whole().unmarked()
    return head, chain(first[len(head.rows) :], rows)


@dataclass(frozen=True)
class Table:
    path: Path
    head: shape.Head
    header: list[str]  # as the file has it; empty where it has none
    names: list[str]
    choice: Choice
    others: list[int]  # the columns of metadata
    least: int  # the cells that a row needs

    @classmethod
    def of(cls, head: shape.Head, options: Options, layout: Layout | None, notes: Notes) -> tuple[Self, int]:
        """The table, and the place of its first row of data in `head`."""
        header, start = shape.header_and_start(head, options)
        names = [name or f"unnamed {at + 1}" for at, name in enumerate(header)]
        names = names or [f"f{at + 1}" for at in range(head.width)]
        choice = choose(head, start, names, bool(header), options, layout, notes)
        others = sorted(set(range(len(names))) - set(choice.places))
        others = [place for place in others if not header or header[place] or head.filled[place]]
        least = max([*choice.places, *(place for place, name in enumerate(header) if name)]) + 1
        return cls(head.path, head, header, columns.unique(names), choice, others, least), start

    def samples(self, rows: list[tuple[int, Row]], notes: Notes) -> Samples:
        """The sound ones among these numbered rows."""
        places, width, decimal = self.choice.places, len(self.names), self.head.decimal
        faults = {number: cells.ragged(row.cells, width, self.least) for number, row in rows}
        whole = [(number, cells.padded(row.cells, width)) for number, row in rows if not faults[number]]
        values = lines.numbers([row for _, row in whole], places, decimal)
        for at, column in np.argwhere(~np.isfinite(values)).tolist():
            number, cell = whole[at][0], whole[at][1][places[column]]
            if not (faults[number] or (self.choice.recording and cells.OVERFLOW.fullmatch(cells.text(cell)))):
                faults[number] = cells.fault(repr(self.names[places[column]]), cell)
        sparse = values[:, :: len(places) // 32 + 1]
        one_way = np.flatnonzero(positions.is_one_way(sparse)).tolist() if self.choice.layout.axis else []
        self.report(rows, faults, {whole[at][0] for at in one_way}, notes)
        metadata = {self.names[place]: [cells.text(row[place]) for _, row in whole] for place in self.others}
        table = pd.DataFrame(metadata, index=range(len(whole)), dtype=str)
        if decimal == ",":
            table = table.replace(r"^([+-]?\d+),(\d+)$", r"\1.\2", regex=True)
        samples = Samples.of(values, self.choice.layout, str(self.path))
        samples = replace(samples, row=np.array([number for number, _ in whole], dtype=int), metadata=table)
        sound = np.array([not faults[number] for number, _ in whole], dtype=bool)
        return samples if sound.all() else samples[sound]

    def report(
        self, rows: list[tuple[int, Row]], faults: dict[int, str], odd: set[int], notes: Notes
    ) -> None:
        """Say the `faults`, unless one of those rows, or of the `odd` ones, heads a second table."""
        for number, row in rows:
            if (faults[number] or number in odd) and self.is_header(row):
                raise second_table(self.path, row.line)
        said = [f"{self.path}: row {n} (line {row.line}), {faults[n]}" for n, row in rows if faults[n]]
        notes.faults(said, stray=len(said) < max(2, len(rows) / 4))

    def is_header(self, row: Row) -> bool:
        """Whether a row heads another table, with its own axis or with names where the numbers should be."""
        texts, own = list(map(cells.text, row.cells)), [self.names[place] for place in self.choice.places]
        if self.choice.layout.axis:
            x, axis = (np.array(list(map(positions.position, names))) for names in (texts, own))
            below = x[[place for place in self.choice.places if place < len(x)]]
            numbers_points = len(below) >= 16 and units.is_counter(below)
            return numbers_points or any(
                positions.is_another_axis(some[np.isfinite(some)], axis) for some in (x, below)
            )
        if np.isfinite(list(map(cells.any_number, texts))).any():
            return False
        words = {columns.key(text) for text in texts if not cells.MISSING.fullmatch(text)}
        is_full = len(words) >= len(self.names) > 2 and not self.choice.recording  # a logger's message may be
        return is_full or len(words & set(map(columns.key, own))) > 1

    def is_comment(self, row: Row) -> bool:
        """`#1` names a sample if its row has the numbers. Moments have no names."""
        if not cells.is_comment(row):
            return False
        if self.choice.recording and self.head.numeric[0]:
            return True
        is_short = len(row.cells) < len(self.names) and is_remark(row)
        return is_short or not np.isfinite(list(map(cells.any_number, row.cells))).any()

    def is_aside(self, row: Row) -> bool:
        """A comment, or the header again."""
        repeats = bool(self.header) and cells.text(row.cells[0]) == self.header[0]
        return self.is_comment(row) or (
            repeats and list(map(cells.text, row.cells)) == self.header[: len(row.cells)]
        )

    def moments(self, rows: Iterator[Row], notes: Notes) -> Iterator[Row]:
        """A recording's rows, less messages, rows with only a time, and torn ends.

        A logger that joins or leaves a stream in mid-line shifts that line's values to other columns.
        """
        needed = {*self.choice.places, int(np.flatnonzero(self.head.numeric)[-1])}
        kept = []
        for row in filterfalse(self.is_comment, rows):
            texts = [str(row.cells[place]).strip() for place in needed if place < len(row.cells)]
            if any(map(READING.match, texts)) or self.is_header(row):
                kept.append((row, sum(map(bool, texts))))
            else:
                notes.once("empty", f"{self.path}: line {row.line} has no readings, and is left out")
        while kept and kept[-1][1] == 1 and len(needed) > 2:
            kept.pop()
        for place, (row, count) in enumerate(kept):
            if count == len(needed) or 0 < place < len(kept) - 1:
                yield row
            else:
                where = f"{self.path}: line {row.line}"
                notes.once("torn", f"{where} is torn; such first and last lines are left out")

    def data_rows(self, rows: Iterator[Row], notes: Notes) -> Iterator[tuple[int, Row]]:
        """The rows numbered from 1, less comments, repeats of the header and a last row that is no sample."""
        last: deque[Row] = deque(maxlen=20)
        number, firsts = 0, set()
        for row in filterfalse(self.is_aside, rows):
            if last:
                yield number, last[-1]
                firsts |= {last[-1].cells[0]} if SUMMARY.fullmatch(str(last[-1].cells[0])) else set()
            last.append(row)
            number += 1
        if not last:
            raise NoDataError(f"{self.path}: has a header but no rows")
        where, first = f"{self.path}: row {number} (line {last[-1].line})", last[-1].cells[0]
        ends = [row.cells[-1] for row in last]
        if number > 1 and SUMMARY.fullmatch(str(first)) and first not in firsts:
            notes.fault(f"{where}, column {self.names[0]!r}: {first!r} marks a summary and not a sample")
        elif len(last[-1].cells) == len(self.names) and cells.ends_mid_number(self.path, ends):
            notes.fault(f"{where}, column {self.names[-1]!r}: the file is cut inside a number")
        else:
            yield number, last[-1]

    def parts(self, body: Iterator[Row], notes: Notes) -> Iterator[Samples]:
        """The samples in `body`, a chunk at a time."""
        rows = self.data_rows(self.moments(body, notes) if self.choice.recording else body, notes)
        chunks = iter(lambda: list(islice(rows, CHUNK // len(self.names) + 1)), [])
        parts = filter(len, (self.samples(chunk, notes) for chunk in chunks))
        if not self.choice.layout.axis:
            return parts
        return (piece for part in parts for run in by_unit(part) for piece in padding.trimmed(run, notes))


def by_unit(samples: Samples) -> Iterator[Samples]:
    """The runs of spectra for which the unit column, or else the title, states one unit."""
    name = next(filter(None, (columns.find(n, samples.metadata) for n in units.VALUE_COLUMNS)), None)
    stated = samples.metadata[name].to_numpy() if name else np.full(len(samples), "")
    if name and not any(units.named(text, units.VALUE_UNITS) for text in set(stated) if len(text) > 1):
        name, stated = None, np.full(len(samples), "")
    if own := [column for column in (name, columns.find(units.AXIS_COLUMN, samples.metadata)) if column]:
        samples = replace(samples, metadata=samples.metadata.drop(columns=own))
    for rows in np.split(np.arange(len(samples)), np.flatnonzero(stated[1:] != stated[:-1]) + 1):
        run = samples if len(rows) == len(samples) else samples[slice(rows[0], rows[-1] + 1)]
        said = stated[rows[0]] or run.layout.unit
        unit = units.value_unit(said, run.values)
        if unit == "interferogram":
            raise FaultError(f"{run.source[0]}: holds interferograms and not spectra")
        yield replace(run, values=units.decadic(run.values, said), layout=replace(run.layout, unit=unit))
