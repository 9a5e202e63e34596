"""Samples from spectra that come one by one: instruments' files, and tables with a column for each."""

import math
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, groupby
from pathlib import Path

import numpy as np
import pandas as pd

from ssae_jax.data import cells, shape, units
from ssae_jax.data.cells import THOUSANDS, Row
from ssae_jax.data.columns import unique
from ssae_jax.data.formats import Spectrum
from ssae_jax.data.limits import check_size
from ssae_jax.data.options import FaultError, Notes
from ssae_jax.data.samples import Layout, Samples
from ssae_jax.errors import InputError


@lru_cache(maxsize=8)
def shared_layout(axis: bytes, unit: str) -> Layout:
    """One layout for a thousand files with the same axis."""
    return Layout(axis=tuple(np.frombuffer(axis).tolist()), unit=unit)


def as_samples(path: Path, spectra: Sequence[Spectrum], rows: Sequence[int] = ()) -> Iterator[Samples]:
    """One part for each run of spectra on the same axis and in the same unit."""
    numbered = zip(rows or range(1, len(spectra) + 1), spectra, strict=True)
    for (axis, unit), run in groupby(numbered, lambda pair: (pair[1].axis.tobytes(), pair[1].unit)):
        places, alike = zip(*run, strict=True)
        samples = Samples.of([spectrum.values for spectrum in alike], shared_layout(axis, unit), str(path))
        metadata = pd.DataFrame([spectrum.header for spectrum in alike], index=range(len(alike)))
        yield replace(samples, row=np.array(places), metadata=metadata)


def from_instrument(path: Path, spectra: list[Spectrum]) -> Iterator[Samples]:
    return as_samples(path, [replace(one, header={"title": one.header.get("TITLE", "")}) for one in spectra])


def from_columns(head: shape.Head, rest: Iterator[Row], axis: int, notes: Notes) -> Iterator[Samples]:
    """A table whose column `axis` is the axis. Its header rows are metadata, named by their cell there."""
    start = shape.data_start(head, axis)
    start -= start > 0 and shape.is_lost_point(head, head.rows[start - 1], axis)
    above = [head.texts(place) for place in range(start)]
    if (
        head.width in (3, 4)
        and not any(row[2] for row in above)
        and not (head.numbers[head.body] % 1 > 0).any()
    ):
        raise InputError(f"{head.path}: commas seem to be both separator and decimal mark; use semicolons")
    last = head.texts(head.body[-1])
    blank = [bool(above and above[-1][c] and cells.MISSING.fullmatch(last[c])) for c in range(head.width)]
    table = read_columns(
        head, chain(head.rows[start:], rest), np.flatnonzero(head.numeric | blank), axis, notes
    )
    titles = {column: [row[column] for row in above] for column in table}
    axes = [c for c in table if c == axis or is_axis(table[c], table[axis], titles[c])]
    kept = [c for c in table if c not in axes and not is_index(table[c])]
    if not kept:
        raise InputError(f"{head.path}: has an axis but no spectrum")

    headers = [row for row in above if sum(bool(row[c]) for c in kept) >= min(2, len(kept))]
    varying = [row for row in headers if len({row[c] for c in kept}) > 1]
    # Where the columns differ, a lone A or T is a sample's name, and a unit is not the whole file's.
    common = [text for row in above if row not in varying for text in row]
    described = [row for row in headers if not all(is_unit(row[c]) for c in kept)]
    names = unique([row[axis] or "name" for row in described])
    x_units = {column: shape.stated([*common, *titles[column]], units.AXIS_UNITS) for column in axes}
    y_unit = shape.stated(common, units.VALUE_UNITS)
    spectra = []
    for column in kept:
        own = max((other for other in axes if other < column), default=axes[0])
        unit = shape.stated([row[column] for row in varying if len(row[column]) > 1], units.VALUE_UNITS)
        header = {name: row[column] for name, row in zip(names, described, strict=True)}
        try:
            spectra.append(Spectrum.of(table[own], table[column], x_units[own], unit or y_unit, header))
        except ValueError as error:
            raise FaultError(f"{head.path}: {error}") from error
    lost = np.setdiff1d(np.flatnonzero(head.numeric | blank), list(table))
    return as_samples(head.path, spectra, (np.arange(len(kept)) + np.searchsorted(lost, kept) + 1).tolist())


def is_unit(text: str) -> bool:
    return len(text) < 20 and bool(units.named(text, units.VALUE_UNITS)) and not re.search(r"\d", text)


def is_axis(values: np.ndarray, axis: np.ndarray, titles: list[str]) -> bool:
    """Some programs give each spectrum its own axis, or the axis in two units."""
    return np.array_equal(values, axis) or (
        shape.is_ordered(values) and any(map(shape.names_axis, titles[-2:]))
    )


def is_index(values: np.ndarray) -> bool:
    return abs(values[-1] - values[0]) == len(values) - 1 and units.is_counter(values)


def read_columns(
    head: shape.Head, rows: Iterator[Row], wanted: np.ndarray, axis: int, notes: Notes
) -> dict[int, np.ndarray]:
    """The `wanted` columns. A fault costs its spectrum, or its point if most of the row is faulty."""
    points: list[np.ndarray] = []
    footer: list[Row] = []  # rows without a position, which are faults only if more data follows
    ends: deque[str] = deque(maxlen=20)
    places, sound = wanted.tolist(), np.ones(len(wanted), dtype=bool)
    for row in rows:
        if len(row.cells) <= axis or math.isnan(cells.number(row.cells[axis], head.decimal)):
            if len(row.cells) == head.width and THOUSANDS.fullmatch(cells.text(row.cells[axis])):
                raise FaultError(f"{head.path}: row {row.line}, {cells.fault(axis + 1, row.cells[axis])}")
            footer.append(row)
            continue
        while footer:
            notes.fault(f"{head.path}: row {footer.pop(0).line}, column {axis + 1}: no position on the axis")
        if ragged := cells.ragged(row.cells, head.width, max(places) + 1):
            notes.fault(f"{head.path}: row {row.line}, {ragged}")
            continue
        point = cells.to_numbers([row.cells[place] for place in places], head.decimal)
        bad = np.flatnonzero(sound & ~np.isfinite(point))
        whole = 2 * len(bad) > sound.sum() - 1
        for place in wanted[bad[:1] if whole else bad]:
            notes.fault(f"{head.path}: row {row.line}, {cells.fault(place + 1, row.cells[place])}")
        if not whole:
            sound[bad] = False
            points.append(point)
            ends.append(row.cells[-1])
            check_size(head.path, len(points) * len(places), "values in memory")
            check_size(head.path, len(points), "points in a spectrum")
    if footer and shape.is_lost_point(head, footer[0], axis):
        notes.fault(f"{head.path}: row {footer[0].line}, column {axis + 1}: no position on the axis")
    if cells.ends_mid_number(head.path, list(ends)) and not footer:
        notes.fault(f"{head.path}: row {row.line}, column {head.width}: the file is cut inside a number")
        points.pop()
    if len(points) < 2:
        raise FaultError(f"{head.path}: has too few sound rows for a spectrum")
    return dict(zip(wanted[sound].tolist(), np.array(points).T[sound], strict=True))
