"""Rows of cells from text files."""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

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


def splitter(head: list[str]) -> tuple[Callable[[str], list[str]], list[str]]:
    """From one line to its cells, in a stream that began so; and the names, if its lines carry their own."""
    if serial_log.is_named(head[-1]) and (len(head) == 1 or serial_log.is_named(head[-2])):
        names = max([list(serial_log.fields(line)) for line in head[-3:]], key=len)
        return lambda line: [serial_log.fields(line).get(name, "") for name in names], names
    mark, tidy = dialect([f"{line}\n" for line in head])

    def split(line: str) -> list[str]:
        line = tidy(line).rstrip("\n")
        if mark != " " and '"' not in line:
            return line.split(mark)
        with suppress(csv.Error):
            return next(csv.reader([line], delimiter=mark, skipinitialspace=True))
        return [line]

    return split, []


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
