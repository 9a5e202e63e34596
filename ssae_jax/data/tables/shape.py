"""Where a table's header and data are, and which way its spectra run. Judged on its first rows."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, takewhile
from pathlib import Path
from typing import Self

import numpy as np

from ssae_jax.data import units
from ssae_jax.data.options import FaultError, NoDataError, Options
from ssae_jax.data.samples import Layout
from ssae_jax.data.tables import cells, columns
from ssae_jax.data.tables.cells import Row
from ssae_jax.data.tables.positions import (
    is_another_axis,
    is_infrared,
    is_one_way,
    is_ordered,
    is_repeated_axis,
    is_serial,
    is_wavenumbers,
    names_axis,
    position,
)


@dataclass(frozen=True)
class Head:
    """The first rows of a table."""

    path: Path
    rows: list[Row]
    aside: tuple[str, ...] | None = (
        None  # where the first row declares the columns: those that are no features
    )

    @cached_property
    def parsed(self) -> list[np.ndarray]:
        return [np.fromiter(map(cells.any_number, row.cells), float) for row in self.rows]

    @cached_property
    def counts(self) -> np.ndarray:
        """How many numbers each row has."""
        return np.array([np.count_nonzero(np.isfinite(row)) for row in self.parsed], dtype=int)

    @cached_property
    def body(self) -> list[int]:
        """Later rows of the usual width, which are surely data."""
        later = range(len(self.rows) // 2, len(self.rows))
        counts = {place: self.counts[place] for place in later}
        widths: Counter[int] = Counter()
        for place, count in counts.items():
            widths[len(self.rows[place].cells)] += count
        if not any(counts.values()):
            cause = "has no rows of numbers" if self.rows else "is empty"
            raise NoDataError(f"{self.path}: {cause}")
        return [p for p in later if counts[p] and len(self.rows[p].cells) == widths.most_common(1)[0][0]]

    @cached_property
    def width(self) -> int:
        return len(self.rows[self.body[0]].cells)

    @cached_property
    def numbers(self) -> np.ndarray:
        """(rows, width), NaN where a cell is no number."""
        numbers = np.full((len(self.rows), self.width), np.nan)
        for into, row in zip(numbers, self.parsed, strict=True):
            into[: len(row)] = row[: self.width]
        return numbers

    @cached_property
    def numeric(self) -> np.ndarray:
        numeric = np.isfinite(self.numbers[self.body]).mean(axis=0) >= 0.5
        for column in np.flatnonzero(~numeric).tolist():
            numeric[column] = self.is_blanked(column, self.body[len(self.body) // 2 :][:1])
        return numeric

    def is_blanked(self, column: int, places: Iterable[int]) -> bool:
        """Whether an instrument's own mark, such as `#NaN`, fills a column in these rows."""
        texts = (cells.text(cell) for place in places for cell in self.rows[place].cells[column:][:1] or [""])
        return all("#" in text and cells.BLANKED.fullmatch(text) for text in texts)

    @cached_property
    def filled(self) -> np.ndarray:
        """For each column of the widest row, whether the body has anything in it."""
        filled = np.zeros(max(len(row.cells) for row in self.rows) + 1, dtype=bool)
        filled[: self.width] = self.numeric
        for column in np.flatnonzero(~self.numeric).tolist():
            filled[column] = any(cells.text(self.rows[place].cells[column]) for place in self.body)
        return filled

    @cached_property
    def first(self) -> int:
        """The first row that is mostly numbers: data, or a header of numbers."""
        return int(np.argmax(np.isfinite(self.numbers[:, self.numeric]).sum(axis=1) > self.numeric.sum() / 2))

    @cached_property
    def decimal(self) -> str:
        some = self.body[:: len(self.body) * self.width // 5000 + 1]
        return cells.decimal_mark([cell for p in some for cell in compress(self.rows[p].cells, self.numeric)])

    def unmarked(self) -> Self:
        """Without the `#` that NumPy and gnuplot put before a header. Other comments become titles."""
        marked = [cells.is_comment(row) for row in self.rows]
        if not any(marked[:-1]) or all(marked):
            return self
        plain = [place for place, mark in enumerate(marked) if not mark]
        above = list(takewhile(lambda place: not np.isfinite(self.numbers[place, self.numeric]).all(), plain))
        if any(self.is_names(place) and not is_unit_row(self, place) for place in above):
            titles = [
                Row(row.line, [" ".join(map(cells.text, row.cells))]) if mark else row
                for row, mark in zip(self.rows[: above[-1]], marked, strict=False)
            ]
            return replace(self, rows=[*titles, *self.rows[above[-1] :]])
        rows = list(self.rows)
        for place, (line, (mark, *rest)) in enumerate(rows[: self.first + 1]):
            if mark == "#" and len(rest) == self.width:
                rows[place] = Row(line, rest)
            elif str(mark).startswith("# "):
                rows[place] = Row(line, [mark[2:], *rest])
        return replace(self, rows=rows)

    def is_names(self, place: int) -> bool:
        """Whether a row has a word over each column of numbers."""
        texts = np.array(self.texts(place)[: self.width], dtype=object)[self.numeric]
        return all(texts) and not np.isfinite(self.numbers[place, self.numeric]).any()

    def while_whole(self) -> Self:
        """Down to where the shortest ends, if these are spectra of unequal length with an axis each."""
        counts = self.counts
        whole = np.flatnonzero(counts == counts.max(initial=0))
        if len(whole) < 8 or not 2 <= counts[whole[-1] + 1 :][:1].sum() <= counts.max() - 2:
            return self
        upper = replace(self, rows=self.rows[: whole[-1] + 1])
        rising = [x for x in upper.numbers[upper.body].T if is_one_way(x)]
        return upper if any(is_another_axis(x, rising[0]) for x in rising[1:]) else self

    def is_prose(self) -> bool:
        """Whether the few numbers are scattered among words, as in notes."""
        return self.counts.sum() < max(16, 0.25 * sum(map(len, self.parsed))) and not any(
            np.isfinite(row).mean() > 0.7 for row in self.parsed
        )

    def texts(self, place: int) -> list[str]:
        """A row's cells, at least `width` of them."""
        row = self.rows[place].cells
        return [*map(cells.text, row), *[""] * (self.width - len(row))]


def header_row(head: Head, options: Options) -> int | None:
    """The row that names the columns, if there is one."""

    def numbers(place: int) -> np.ndarray:
        return head.numbers[place][np.isfinite(head.numbers[place])]

    if head.aside is not None:
        return 0
    x, texts = numbers(head.first), head.texts(head.first)
    if units.is_counter(x) and head.first + 1 < len(head.rows) and is_wavenumbers(numbers(head.first + 1)):
        return head.first + 1
    if is_wavenumbers(x):
        return head.first
    if (named := row_of_names(head)) is not None:
        return named
    if (
        options.recordings
        and head.first
        and head.is_names(above := head.first - 1)
        and len(set(head.texts(above))) > 3
    ):
        return above  # the names repeat, as where a unit and an error follow each sensor
    is_grid = units.is_even(x if len(x) < 16 else np.sort(x)) and x.min() >= 0
    is_named = any(
        columns.find(name, texts) for name in (*columns.CLASS_NAMES, options.label, options.group) if name
    )
    is_numbered = list(filter(None, texts)) == list(map(str, range(len(x))))  # as pandas does
    return head.first if is_grid or is_named or is_numbered else None


def row_of_names(head: Head) -> int | None:
    """Of the rows above the numbers, the one with the most different names."""
    scores = {}
    for place in reversed(range(head.first)):
        count = len(set(filter(None, head.texts(place))))
        wide = len(head.rows[place].cells) >= head.width - 1 or place == head.first - 1
        wordy = np.isfinite(head.numbers[place, head.numeric]).mean() < 0.5
        if wide and wordy and count > max(1, head.numeric.sum() / 2):
            scores[place] = count - is_unit_row(head, place) - cells.is_comment(head.rows[place])
    return max(scores, key=scores.__getitem__, default=None)


def header_and_start(head: Head, options: Options) -> tuple[list[str], int]:
    """The header of a table with a row for each sample, empty if it has none, and its first row of data."""
    place = header_row(head, options)
    if place is None:
        start = head.first
        while start and len(head.rows[start - 1].cells) > 1 and np.isfinite(head.numbers[start - 1]).any():
            start -= 1  # a faulty first row is not a title
        return [], start
    header = list(map(cells.text, head.rows[place].cells))
    if len(header) == head.width - 1 and has_row_names(head):
        header = ["", *header]
    return header, place + 1 + (place + 1 < len(head.rows) and is_unit_row(head, place + 1))


def is_unit_row(head: Head, place: int) -> bool:
    """Whether a row has units or dashes over the numbers, and no sample's name beside them."""
    texts = np.array(head.texts(place)[: head.width], dtype=object)
    numbers = head.numbers[place][np.isfinite(head.numbers[place])]
    if units.is_counter(-numbers) and all(text.startswith("(") for text in texts):
        return True  # (1), (2) … number the columns
    if len(numbers) or max(map(len, texts)) > 16:
        return False
    filled = np.array([bool(text.strip("-")) for text in texts])
    bracketed = all(re.fullmatch(r"[(\[].*[)\]]", text) for text in texts[filled])
    real = [text for text in texts[head.numeric] if not cells.MISSING.fullmatch(text)]
    repeated = len(set(real)) < len(real) or not filled[head.numeric].all()
    return bracketed or (repeated and (bool(real) or not filled[~head.numeric].any()))


def has_row_names(head: Head) -> bool:
    """Whether the first column could be row names, over which R's `write.table` puts no header cell."""
    names = [head.texts(place)[0] for place in head.body]
    counted = (np.diff(head.numbers[head.body, 0]) == 1).all()
    return bool(
        len(set(names)) == len(names) > 1 and head.filled[head.width - 1] and (counted or not head.numeric[0])
    )


def axis_column(head: Head, options: Options, layout: Layout | None) -> int | None:
    """The column that holds the axis, in a table where each other column is a spectrum."""
    if options.recordings or (layout and layout.names) or head.aside is not None or head.numeric.sum() < 2:
        return None
    header = header_row(head, options)
    across = np.array([position(name) for name in head.texts(header)] if header is not None else [])
    across = across[np.isfinite(across)]
    numeric = np.flatnonzero(head.numeric)
    for column in dict.fromkeys([*numeric[:2], *numeric[-2:]]):
        x = head.numbers[head.body, column]
        x = np.trim_zeros(x[np.isfinite(x)], "b")
        above = [head.texts(place) for place in range(data_start(head, column))]
        headers = [row for row in above if row[numeric[numeric != column][0]]]
        titles = [row[column] for row in above[-2:]]
        if is_named_axis(head, x, across, titles):
            return column
        if is_bare_axis(head, column, x, across) and heads_spectra(headers, column, x, options, layout):
            return column
    return None


def is_named_axis(head: Head, x: np.ndarray, across: np.ndarray, titles: list[str]) -> bool:
    """A corner cell such as `Wavenumber` may name the column `x` below it, or the row `across`."""
    if not any(map(names_axis, titles)) or len(set(x)) < 2:
        return False
    if is_infrared(across) and not is_infrared(x):
        return len(across) <= len(x) and is_ordered(x) and not is_serial(x)
    if is_infrared(across) and is_serial(x) and not is_serial(across):
        raise FaultError(
            f"{head.path}: either the header or the first column could be the axis; "
            "put letters in the samples' names"
        )
    return is_ordered(x) or is_repeated_axis(x) or any("wave" in title.lower() for title in titles)


def is_bare_axis(head: Head, column: int, x: np.ndarray, across: np.ndarray) -> bool:
    """Whether the numbers `x` of `column` make a better axis than those `across` the header."""
    if head.numeric.sum() == 2 and len(set(x)) >= 32 and is_repeated_axis(x):
        return True
    regular = units.is_even(x) or (
        column == 0 and head.numeric.sum() == 2 and is_ordered(x) and is_infrared(x)
    )
    if len(x) < 8 or not regular or not units.axis_unit(np.sort(x)) or is_count(head, column):
        return False
    if is_serial(x) and (
        not is_infrared(x) or (head.filled[: head.width] & ~head.numeric).sum() > 0 and head.numeric.sum() > 2
    ):
        return False  # row numbers, perhaps beside the samples' names
    if len(across) < 8 or units.is_counter(across):
        return True
    return is_infrared(x) and (not is_infrared(across) or (is_serial(across) and (x % 1 > 0).any()))


def heads_spectra(
    headers: list[list[str]], column: int, x: np.ndarray, options: Options, layout: Layout | None
) -> bool:
    """Whether these header rows name spectra, and not features beside an index or a clock."""
    others = [cell for row in headers[-1:] for place, cell in enumerate(row) if cell and place != column]
    if any(columns.find(name, others) for name in (*columns.CLASS_NAMES, options.label) if name):
        return False
    if not headers or not headers[-1][column]:
        return True
    if layout or len(headers) > 1 or len(set(others)) < len(others):
        return True
    return not columns.is_bookkeeping(headers[-1][column]) or (is_infrared(x) and (x % 1 > 0).any())


def is_count(head: Head, column: int) -> bool:
    """Whether a column numbers the rows, or runs from about zero as a clock does."""
    x = head.numbers[data_start(head, column) :, column]
    x = x[np.isfinite(x)]
    return units.is_even(x) and bool(0 <= x[0] <= 1.01 * (x[1] - x[0]))


def data_start(head: Head, column: int) -> int:
    """The first row of data, if `column` is the axis. Numbers above it that are out of step are headers."""
    x = head.numbers[:, column]
    full = [len(row.cells) == head.width for row in head.rows] | (np.isfinite(head.numbers).sum(axis=1) > 1)
    places = np.flatnonzero(np.isfinite(x) & full)
    steps = np.diff(x[places])
    usual = np.median(steps) if len(steps) else 0
    fitting = (steps * usual > 0) & (np.abs(steps) < 20 * abs(usual))
    return int(places[np.argmax(fitting[:5])] if len(steps) else head.first)


def is_lost_point(head: Head, row: Row, axis: int) -> bool:
    """Whether a row with no position is damaged data, and not a header or a footer."""
    if len(row.cells) != head.width:
        return False
    others = head.numeric & (np.arange(head.width) != axis)
    values, known = (
        np.array(list(map(cells.any_number, row.cells)))[others],
        head.numbers[head.body][:, others],
    )
    name = cells.text(row.cells[axis])
    damaged = cells.MISSING.fullmatch(name) or re.search(r"(?i)\d{3}|^-?inf", name)
    return bool(
        damaged
        and np.mean((values % 1 > 0) & (np.abs(values) < 3 * np.fmax.reduce(np.abs(known), None))) > 0.9
    )
