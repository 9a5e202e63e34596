"""The rows of a table that has a row for each point of the axis."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd

from ssae_jax.data.limits import check_size
from ssae_jax.data.options import FaultError, Notes, second_table
from ssae_jax.data.tables import cells, containers, delimited, positions, shape
from ssae_jax.data.tables.cells import Row
from ssae_jax.data.text import text_lines

SHORTEST = 8  # points of a spectrum

Columns = dict[int, np.ndarray]  # by their places in the table


class Reader:
    """Gathers the points. A fault costs its spectrum, or its point if most of the row is faulty."""

    def __init__(self, head: shape.Head, owners: dict[int, int], notes: Notes) -> None:
        """`owners` gives the axis of each column of numbers, an axis being its own."""
        self.head, self.notes, self.places = head, notes, list(owners)
        self.pick = itemgetter(*owners)
        self.axes = sorted(set(owners.values()))
        self.own = np.array([self.places.index(axis) for axis in owners.values()])
        self.is_value = self.own != np.arange(len(owners))
        self.sound = np.ones(len(owners), dtype=bool)
        self.points: list[np.ndarray] = []
        self.texts: dict[int, list[str]] = {
            column: [] for column in range(head.width) if head.filled[column] and column not in owners
        }
        self.faults: list[str] = []
        self.lost: list[int] = []  # for each row that is left out, how many points came before it

    def read(self, rows: Iterator[Row]) -> tuple[Columns, Columns]:
        """The sound columns of numbers, with NaN where a spectrum has no point, and the columns of text."""
        head, axis = self.head, self.axes[0]
        footer: list[Row] = []  # rows without a position, which are faults only if more data follows
        ends: deque[str] = deque(maxlen=20)
        for row in rows:
            if not self.has_position(row):
                footer.append(row)
                continue
            if footer:
                self.pass_over(footer, row)
                footer = []
            if self.add(row):
                ends.append(row.cells[-1])
        if footer and shape.is_lost_point(head, footer[0], axis):
            self.lose(footer[0], f"column {axis + 1}: no position on the axis")
        if not footer and cells.ends_mid_number(head.path, list(ends)):
            self.points.pop()
            self.lose(row, f"column {head.width}: the file is cut inside a number")
        # A band that overflows costs points that lie together, and the line drawn over them would hide it.
        inside = [count for count in self.lost if 0 < count < len(self.points)]
        self.notes.faults(
            self.faults, len(set(inside)) == len(inside) and 5 * len(self.lost) < len(self.points)
        )
        if len(self.points) < 2:
            raise FaultError(f"{head.path}: has too few sound rows for a spectrum")
        table = np.array(self.points).T
        zero = table == 0
        table[zero & zero[self.own] & self.is_value[:, None]] = np.nan  # 0,0 pads a short pair
        numbers = zip(self.places, table, self.sound & self.sound[self.own], strict=True)
        texts = {
            place: np.array(column[: len(self.points)], dtype=object) for place, column in self.texts.items()
        }
        return {place: column for place, column, sound in numbers if sound}, texts

    def has_position(self, row: Row) -> bool:
        for axis in self.axes:
            cell = row.cells[axis] if axis < len(row.cells) else ""
            if not math.isnan(cells.number(cell, self.head.decimal)):
                return True
            if len(row.cells) == self.head.width and cells.THOUSANDS.fullmatch(cells.text(cell)):
                raise FaultError(f"{self.head.path}: row {row.line}, {cells.fault(axis + 1, cell)}")
        return False

    def pass_over(self, between: list[Row], following: Row) -> None:
        """Rows with no position amid the data: comments, the header again, faults or another header."""
        axis, at = self.axes[0], self.places.index(self.axes[0])
        x = [point[at] for point in self.points[-2:]]
        x += map(cells.any_number, following.cells[axis : axis + 1])
        turns = len(x) == 3 and (x[1] - x[0]) * (x[2] - x[1]) < 0
        above = [list(row.cells) for row in self.head.rows[: self.head.first]]
        for row in between:
            if cells.is_comment(row) or (self.points and list(row.cells) in above):
                continue
            if turns or any(positions.names_axis(cells.text(cell)) for cell in row.cells):
                raise second_table(self.head.path, row.line)
            self.lose(row, f"column {axis + 1}: no position on the axis")

    def lose(self, row: Row, cause: str) -> None:
        self.faults.append(f"{self.head.path}: row {row.line}, {cause}")
        self.lost.append(len(self.points))

    def add(self, row: Row) -> bool:
        """Whether the row gave a point."""
        head = self.head
        if ragged := cells.ragged(row.cells, head.width, self.least):
            self.lose(row, ragged)
            return False
        padded = list(cells.padded(row.cells, head.width))
        wanted = self.pick(padded)
        point = cells.to_numbers(wanted, head.decimal)
        if not np.isfinite(point).all() and len(bad := self.faulty(wanted, point)):
            causes = [cells.fault(self.places[at] + 1, wanted[at]) for at in bad]
            if 2 * len(bad) >= self.sound.sum():
                self.lose(row, causes[0])
                return False
            self.faults += [f"{head.path}: row {row.line}, {cause}" for cause in causes]
            self.sound[bad] = False
        self.points.append(point)
        for column, texts in self.texts.items():
            texts.append(cells.text(padded[column]))
        check_size(head.path, len(self.points) * len(point), "values in memory")
        check_size(head.path, len(self.points), "points in a spectrum")
        return True

    @cached_property
    def least(self) -> int:
        """The cells that a row needs. One of several axes may end early, but spaces do not show which."""
        if len(self.axes) == 1 or not is_marked(self.head):
            return max(self.places) + 1
        return 0

    def faulty(self, wanted: Sequence[str], point: np.ndarray) -> np.ndarray:
        """The places in a row that lack a number, unless they are blanked or their axis has ended."""
        texts = list(map(cells.text, wanted))
        ended = ~np.isin(self.own, self.own[[not cells.MISSING.fullmatch(text) for text in texts]])
        blanked = np.array([bool(cells.BLANKED.fullmatch(text)) for text in texts])
        blanked &= self.is_value
        if (blanked & ~ended).any():
            self.notes.once("blanked", f"{self.head.path}: points that are blanked (NaN) are left out")
        return np.flatnonzero(self.sound & ~np.isfinite(point) & ~ended & ~blanked)


def is_marked(head: shape.Head) -> bool:
    """Whether an empty cell shows in the table, as it does not between spaces."""
    if containers.kind(head.path):
        return True
    return delimited.separator(list(islice(text_lines(head.path), head.rows[-1].line))) != " "


def runs(x: np.ndarray) -> list[np.ndarray]:
    """The rows, parted where the axis starts again."""
    steps = np.diff(x) * np.sign(np.median(np.diff(x)))
    found = np.split(np.arange(len(x)), np.flatnonzero(steps < -0.1 * np.ptp(x)) + 1)
    return found if min(map(len, found)) >= SHORTEST else [np.arange(len(x))]


def blocks(path: Path, x: np.ndarray, texts: Columns, numbered: Columns) -> list[np.ndarray]:
    """The rows of each spectrum in a long table, and all the rows in any other.

    Where the spectra's points are mingled, the `texts` and the `numbered` columns tell them apart.
    """
    if not (np.abs(x) > 0).all():  # one of several axes, which ends early
        return [np.arange(len(x))]
    found = runs(x)
    repeats = len(np.unique(x)) <= len(x) / 2
    keys = [
        key for key in (texts | numbered if repeats else texts).values() if len(set(key)) <= len(x) / SHORTEST
    ]
    if keys and len(found) == 1:
        codes = pd.MultiIndex.from_arrays(keys).factorize()[0]
        if np.bincount(codes).min() >= SHORTEST and (repeats or np.mean(np.diff(codes) != 0) > 0.4):
            found = [np.flatnonzero(codes == code) for code in range(codes.max() + 1)]
    if any(len(np.unique(x[rows])) <= len(rows) / 2 for rows in found):
        raise FaultError(f"{path}: has a row for each point; pivot it, so that each spectrum has a row")
    return found
