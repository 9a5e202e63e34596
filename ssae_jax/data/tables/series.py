"""Files of one spectrum each, which an instrument exported one after another.

To work out a table's shape takes ten times as long as to read its numbers, so that is done once for them all.
A file that differs from the first in any way that could matter gives None, and is then read in full.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ssae_jax.data.formats.spectrum import Spectrum, as_samples
from ssae_jax.data.layouts import padding
from ssae_jax.data.options import Notes
from ssae_jax.data.samples import Samples
from ssae_jax.data.tables import by_row, cells, containers, delimited, positions, shape
from ssae_jax.data.tables.cells import Row
from ssae_jax.data.tables.lines import Line
from ssae_jax.data.tables.stated import Headings
from ssae_jax.data.text import encoding_of

LARGEST = 1_000_000  # bytes


@dataclass
class Series(ABC):
    head: shape.Head  # of the first file, which has been read in full
    notes: Notes

    def read(self, path: Path) -> Iterator[Samples] | None:
        first = self.head.path
        with suppress(ValueError, OSError):
            is_small = max(path.stat().st_size, first.stat().st_size) < LARGEST
            if is_small and path.suffix == first.suffix and not containers.kind(first):
                lines = self.lines_of(path)
                return self.samples(path, lines) if len(lines) == len(self.lines) else None
        return None

    @abstractmethod
    def samples(self, path: Path, lines: list[str]) -> Iterator[Samples] | None:
        """Those of a file that has as many `lines` as the first."""

    def lines_of(self, path: Path) -> list[str]:
        return path.read_text(self.encoding).rstrip("\n").split("\n")

    @cached_property
    def encoding(self) -> str | None:
        return encoding_of(self.head.path.read_bytes())

    @cached_property
    def lines(self) -> list[str]:
        return self.lines_of(self.head.path)

    @cached_property
    def dialect(self) -> tuple[str, Callable[[str], str]]:
        return delimited.dialect([f"{line}\n" for line in self.lines[: self.head.rows[-1].line]])


@dataclass
class InRows(Series):
    """The same header of wavenumbers, over one row of plain text."""

    table: by_row.Table

    def samples(self, path: Path, lines: list[str]) -> Iterator[Samples] | None:
        is_same = len(lines) == 2 and lines[0] == self.lines[0] and self.table.header
        if not (is_same and self.is_plain(lines[1]) and self.is_plain(self.lines[1])):
            return None
        return replace(self.table, path=path).parts(
            iter([Row(2, Line(lines[1], self.dialect[0]))]), self.notes
        )

    def is_plain(self, line: str) -> bool:
        mark, other_decimal = self.dialect[0], "." if self.head.decimal == "," else ","
        odd = any(sign in line for sign in {'"', "#", other_decimal, f"{mark} "} - {mark})
        return line.isascii() and not odd and line.count(mark) == len(self.table.names) - 1


@dataclass
class InColumns(Series):
    """The same first column, line for line, with a plain number beside each of its positions."""

    points: int  # that the first file gave

    def samples(self, path: Path, lines: list[str]) -> Iterator[Samples] | None:
        first, rest = self.halves(lines)
        if first != self.first_column or not len(self.x) or cells.ends_mid_number(path, rest[-20:]):
            return None
        start = self.start
        y = cells.plain_numbers(rest[start : start + len(self.x)], self.head.decimal)
        if not np.isfinite(y).all() or positions.is_ordered(y) or not np.ptp(y):  # it may be no spectrum
            return None
        if lines[:start] == self.lines[:start]:
            headings, x_unit = self.first_headings
        else:
            mark, tidy = self.dialect
            above = list(delimited.split_rows(path, map(tidy, filter(str.strip, lines[:start])), mark))
            if not "".join(lines[:start]).isascii() or any(map(cells.is_comment, above)):
                return None
            headings, x_unit = self.headings(above)
        spectrum = Spectrum.of(self.x, y, x_unit, headings.value_unit(1, y), headings.metadata(1))
        return padding.trimmed(next(as_samples(path, [spectrum])), self.notes)

    def halves(self, lines: list[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Each line's first cell, and the rest of it."""
        mark, tidy = self.dialect
        first, _, rest = zip(*[line.partition(mark) for line in map(tidy, lines)], strict=True)
        return first, rest

    @cached_property
    def first_column(self) -> tuple[str, ...]:
        return self.halves(self.lines)[0]

    @cached_property
    def start(self) -> int:
        """The lines above the data."""
        return self.head.rows[shape.data_start(self.head, 0)].line - 1

    @cached_property
    def x(self) -> np.ndarray:
        """The positions, or none unless they are all those of one spectrum and stand together."""
        x = cells.to_numbers(self.first_column[self.start :], self.head.decimal)
        x = x[: np.isfinite(x).sum()]
        return x if len(x) == self.points and (x > 0).all() and positions.is_one_way(x) else x[:0]

    def headings(self, above: list[Row]) -> tuple[Headings, str]:
        """Also the unit of the axis."""
        texts = [list(map(cells.text, cells.padded(row.cells, 2))) for row in above]
        headings = Headings(list(filter(any, texts)), 0, [1])
        return headings, headings.axis_unit(0, self.x)

    @cached_property
    def first_headings(self) -> tuple[Headings, str]:
        return self.headings([row for row in self.head.rows if row.line <= self.start])
