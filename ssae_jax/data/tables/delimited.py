"""Rows of cells from text files."""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice, repeat
from pathlib import Path
from typing import NamedTuple, Self

from ssae_jax.data.tables import serial_log
from ssae_jax.data.tables.cells import COMMENT, Row
from ssae_jax.data.tables.lines import Line
from ssae_jax.data.text import text_lines
from ssae_jax.errors import InputError

MARKS = [",", ";", "\t", "|"]
WIDE = 8  # cells, from which a table is quicker to read as `Line`s
SPACED = re.compile(r"\s*(\w+ +)?([+-]?\d[\d.,eE+-]*(?<!,) +)+[+-]?\d[\d.,eE+-]*\s*")


def separator(head: list[str]) -> str:
    """The separator of the rows in the middle of `head`, clear of any titles; " " for runs of spaces."""
    filled = [line[:100_000] for line in head if line.strip(" ,;\t\n")]
    filled = [line for line in filled if not COMMENT.match(line)] or filled
    count = min(30, 2 + 8000 // max(map(len, filled), default=1))
    sample = filled if len(filled) <= count else filled[len(filled) // 2 :][:count]
    if 2 * sum(
        bool(SPACED.fullmatch(line[:200].rstrip(",") + ("0" if len(line) > 200 else ""))) for line in sample
    ) > len(sample):
        return " "
    usual, text = next((mark for mark in "\t;," if mark in sample[-1]), " "), "".join(sample)
    if not any(mark in text for mark in MARKS if mark != usual):
        return usual
    from clevercsv import Sniffer  # slow to import

    dialect = Sniffer().sniff(text, delimiters=MARKS)
    return (dialect and dialect.delimiter) or usual


def dialect(head: list[str]) -> tuple[str, Callable[[str], str]]:
    """The separator, and what a line needs before it is split there."""
    stamped = serial_log.is_stamped(head)
    mark = separator(list(map(serial_log.unstamped, head)) if stamped else head)
    if mark == " ":  # which makes columns of a clock and its arrow
        return mark, lambda line: line.replace("\t", " ").strip() + "\n"
    return mark, serial_log.unstamped if stamped else str


class Splitter(NamedTuple):
    """From one line to its cells."""

    cells: Callable[[str], list[str]]
    names: list[str]  # if each line carries its own
    mark: str  # if a line without quotes needs only to be split there

    @classmethod
    def of(cls, head: list[str]) -> Self:
        """For a stream that began with these lines."""
        if all(map(serial_log.is_named, head[-2:])):
            names = max([list(serial_log.fields(line)) for line in head[-3:]], key=len)
            return cls(lambda line: list(map(serial_log.fields(line).get, names, repeat(""))), names, "")
        mark, tidy = dialect([f"{line}\n" for line in head])

        def split(line: str) -> list[str]:
            with suppress(csv.Error):
                return next(csv.reader([tidy(line).rstrip("\n")], delimiter=mark, skipinitialspace=True)) or [
                    ""
                ]
            return [line]

        return cls(split, [], mark if tidy is str else "")


def text_rows(path: Path) -> Iterator[Row]:
    stream = text_lines(path)
    head = list(islice(stream, 8))
    while len(head) < 400 and sum(map(len, head)) < 64_000 and (more := list(islice(stream, 8))):
        head += more
    if not any(line.strip(" ,;\t\n") for line in head):
        return
    stream = chain(head, stream)
    if serial_log.has_pairs(head):
        yield from serial_log.pair_rows(path, stream)
        return
    mark, tidy = dialect(head)
    rows = lazy_rows if head[-1].count(mark) >= WIDE else split_rows
    yield from rows(path, map(tidy, stream), mark)


def split_rows(path: Path, lines: Iterator[str], mark: str, first: int = 1) -> Iterator[Row]:
    reader, line = csv.reader(lines, delimiter=mark, skipinitialspace=True), 1
    try:
        for cells in reader:
            if reader.line_num - line > 1 and any(
                cell.count(mark) > 20 + len(cell) / 5 * (mark == " ") for cell in cells
            ):
                raise csv.Error("a quotation mark is never closed")
            yield Row(first + line - 1, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}: line {first + line - 1}: not a table ({error})") from error


def lazy_rows(path: Path, lines: Iterator[str], mark: str) -> Iterator[Row]:
    """The same rows. Only those with a separator, a quote or a new line inside quotes are split at once."""
    own, numbered = re.escape(mark), enumerate(lines, 1)
    quoted = re.compile(rf'"(?<![^{own}]")([^"{own}]+)"(?![^{own}])')
    for number, line in numbered:
        bare = line.rstrip("\n").lstrip(" ")
        if " " in bare:
            bare = re.sub(f"{own} +", mark, bare)
        if '"' in bare:
            bare = quoted.sub(r"\1", bare)
        if '"' in bare:
            yield next(split_rows(path, chain([line], (later for _, later in numbered)), mark, number))
        else:
            yield Row(number, Line(bare, mark))
