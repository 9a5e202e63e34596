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
from ssae_jax.data.text import text_lines
from ssae_jax.errors import InputError

SPACED = re.compile(r"\s*(\w+ +)?([+-]?\d[\d.,eE+-]*(?<!,) +)+[+-]?\d[\d.,eE+-]*\s*")


def separator(head: list[str]) -> str:
    """The separator of the rows in the middle of `head`, clear of any titles; " " for runs of spaces."""
    from clevercsv import Sniffer

    filled = [line[:100_000] for line in head if line.strip(" ,;\t\n")]
    filled = [line for line in filled if not COMMENT.match(line)] or filled
    count = min(30, 2 + 8000 // max(map(len, filled), default=1))
    sample = filled if len(filled) <= count else filled[len(filled) // 2 :][:count]
    if 2 * sum(
        bool(SPACED.fullmatch(line[:200].rstrip(",") + ("0" if len(line) > 200 else ""))) for line in sample
    ) > len(sample):
        return " "
    dialect = Sniffer().sniff("".join(sample), delimiters=[",", ";", "\t", "|"])
    return (dialect and dialect.delimiter) or next((mark for mark in "\t;," if mark in sample[-1]), " ")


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
    reader = csv.reader(map(tidy, stream), delimiter=mark, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if reader.line_num - line > 1 and any(
                cell.count(mark) > 20 + len(cell) / 5 * (mark == " ") for cell in cells
            ):
                raise csv.Error("a quotation mark is never closed")
            yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}: line {line}: not a table ({error})") from error
