"""Tables with one row a sample, and plain tables of text."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from ssae_jax.data import cells, columns, containers, shape, units
from ssae_jax.data.cells import Row
from ssae_jax.data.features import Choice, choose
from ssae_jax.data.options import FaultError, NoDataError, Notes, Options
from ssae_jax.data.samples import Layout, Samples
from ssae_jax.errors import InputError

CHUNK = 400_000  # cells at a time
SUMMARY = re.compile(r"(?i)((grand )?totals?|sum|summe|mean|average):?")


def read_table(path: str | Path) -> pd.DataFrame:
    """A small table with a header, all as text. Titles and comments around it are passed over."""
    rows = [Row(row.line, list(map(cells.text, row.cells))) for row in containers.rows(Path(path), Notes())]
    rows = [row for row in rows if not is_comment(row)]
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
    body = [(row.cells + [""] * len(header))[: len(header)] for row in rows[start + 1 :]]
    table = pd.DataFrame(body, columns=columns.unique(header), dtype=str)
    return table.loc[:, np.array(list(map(bool, header))) | (table != "").any().to_numpy()]


def is_comment(row: Row) -> bool:
    return bool(re.match(r"#\s|##|```|sep=", str(row.cells[0]))) and not any(row.cells[2:])


def open_table(path: Path, notes: Notes) -> tuple[shape.Head, Iterator[Row]]:
    """A table's first rows, and the rest."""
    rows = containers.rows(path, notes)
    head = list(islice(rows, 40))
    head += islice(rows, min(400, 30_000 // len(head[-1].cells)) if head else 0)
    return shape.Head(path, head).unmarked(), rows


@dataclass(frozen=True)
class Table:
    head: shape.Head
    header: list[str]  # as the file has it; empty where it has none
    names: list[str]
    choice: Choice

    def samples(self, rows: list[tuple[int, Row]], notes: Notes) -> Samples:
        """The sound ones among these numbered rows."""
        places, width, decimal = self.choice.places, len(self.names), self.head.decimal
        least = max([*places, *(place for place, name in enumerate(self.header) if name)]) + 1
        faults = {number: cells.ragged(row.cells, width, least) for number, row in rows}
        whole = [
            (number, row.cells + [""] * (width - len(row.cells)))
            for number, row in rows
            if not faults[number]
        ]
        values = np.empty((len(whole), len(places)))
        for into, (number, row) in zip(values, whole, strict=True):
            into[:] = cells.to_numbers([row[place] for place in places], decimal)
            for at in np.flatnonzero(~np.isfinite(into)):
                if not (self.choice.recording and cells.OVERFLOW.fullmatch(cells.text(row[places[at]]))):
                    faults[number] = cells.fault(repr(self.names[places[at]]), row[places[at]])
                    break
        for number, (line, _) in rows:
            if faults[number]:
                notes.fault(f"{self.head.path}: row {number} (line {line}), {faults[number]}")
        others = sorted(set(range(width)) - set(places))
        others = [
            place for place in others if not self.header or self.header[place] or self.head.filled[place]
        ]
        metadata = {self.names[place]: [cells.text(row[place]) for _, row in whole] for place in others}
        table = pd.DataFrame(metadata, index=range(len(whole)), dtype=str)
        if decimal == ",":
            table = table.replace(r"^([+-]?\d+),(\d+)$", r"\1.\2", regex=True)
        samples = Samples.of(values, self.choice.layout, str(self.head.path))
        samples = replace(samples, row=np.array([number for number, _ in whole], dtype=int), metadata=table)
        return samples[np.array([not faults[number] for number, _ in whole], dtype=bool)]

    def data_rows(self, rows: Iterator[Row], notes: Notes) -> Iterator[tuple[int, Row]]:
        """The rows numbered from 1, less comments, repeats of the header and a last row that is no sample."""
        last: deque[Row] = deque(maxlen=20)
        number, firsts = 0, set()
        for row in rows:
            repeats = self.header and cells.text(row.cells[0]) == self.header[0]
            if (len(row.cells) < len(self.names) and is_comment(row)) or (
                repeats and list(map(cells.text, row.cells)) == self.header[: len(row.cells)]
            ):
                continue
            if last:
                yield number, last[-1]
                firsts |= {last[-1].cells[0]} if SUMMARY.fullmatch(str(last[-1].cells[0])) else set()
            last.append(row)
            number += 1
        if not last:
            raise NoDataError(f"{self.head.path}: has a header but no rows")
        where, first = f"{self.head.path}: row {number} (line {last[-1].line})", last[-1].cells[0]
        ends = [row.cells[-1] for row in last]
        if number > 1 and SUMMARY.fullmatch(str(first)) and first not in firsts:
            notes.fault(f"{where}, column {self.names[0]!r}: {first!r} marks a summary and not a sample")
        elif len(last[-1].cells) == len(self.names) and cells.ends_mid_number(self.head.path, ends):
            notes.fault(f"{where}, column {self.names[-1]!r}: the file is cut inside a number")
        else:
            yield number, last[-1]


def from_rows(
    head: shape.Head, rest: Iterator[Row], options: Options, layout: Layout | None, notes: Notes
) -> Iterator[Samples]:
    """A table with one row a sample, a chunk at a time."""
    header, start = shape.header_and_start(head, options)
    names = [name or f"unnamed {at + 1}" for at, name in enumerate(header)]
    names = names or [f"f{at + 1}" for at in range(head.width)]
    choice = choose(head, start, names, bool(header), options, layout, notes)
    table = Table(head, header, columns.unique(names), choice)
    body = chain(head.rows[start:], rest)
    rows = table.data_rows(whole_lines(head, list(body), notes) if choice.recording else body, notes)
    while chunk := list(islice(rows, CHUNK // len(names) + 1)):
        samples = table.samples(chunk, notes)
        if len(samples):
            yield from by_unit(samples) if samples.layout.axis else [samples]


def whole_lines(head: shape.Head, rows: list[Row], notes: Notes) -> Iterator[Row]:
    """A logger that joins or leaves a stream in mid-line shifts that line's values to other columns."""
    needed = np.flatnonzero(head.numeric)[-1]
    for place, row in enumerate(rows):
        if place in (0, len(rows) - 1) and not (row.cells[needed:] and cells.text(row.cells[needed])):
            notes.once(
                "torn", f"{head.path}: line {row.line} is torn; such first and last lines are left out"
            )
        else:
            yield row


def by_unit(samples: Samples) -> Iterator[Samples]:
    """The runs of spectra for which the unit column, or else the title, states one unit."""
    name = next(filter(None, (columns.find(n, samples.metadata) for n in units.VALUE_COLUMNS)), None)
    stated = samples.metadata[name].to_numpy() if name else np.full(len(samples), "")
    if name and not any(units.named(text, units.VALUE_UNITS) for text in set(stated) if len(text) > 1):
        name, stated = None, np.full(len(samples), "")
    own = [column for column in (name, columns.find(units.AXIS_COLUMN, samples.metadata)) if column]
    samples = replace(samples, metadata=samples.metadata.drop(columns=own))
    for rows in np.split(np.arange(len(samples)), np.flatnonzero(stated[1:] != stated[:-1]) + 1):
        run = samples[slice(rows[0], rows[-1] + 1)]
        unit = units.value_unit(stated[rows[0]] or run.layout.unit, run.values)
        if unit == "interferogram":
            raise FaultError(f"{run.source[0]}: holds interferograms and not spectra")
        yield replace(run, layout=replace(run.layout, unit=unit))
