"""Lines and rows of cells from text files."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import chardet

from ssae_jax.data import serial_log
from ssae_jax.data.cells import COMMENT, Row
from ssae_jax.data.limits import LIMITS, check_size
from ssae_jax.errors import InputError

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
JUDGED = 1 << 24  # the bytes of a file that its encoding is judged on
SPACED = re.compile(r"\s*(\w+ +)?([+-]?\d[\d.,eE+-]*(?<!,) +)+[+-]?\d[\d.,eE+-]*\s*")


def lines(path: Path) -> Iterator[str]:
    with path.open("rb") as file:
        start = file.read(JUDGED).rstrip(b"\0\x1a")  # loggers and DOS programs pad the end of a file
    encoding = chardet.detect(start, max_bytes=JUDGED, include_encodings=ENCODINGS)["encoding"]
    del start
    if not encoding:
        raise InputError(f"{path}: not text in UTF-8, UTF-16 or Windows-1252, nor a format that is known")
    with path.open(encoding=encoding, errors="replace") as file:
        while line := file.readline(LIMITS["characters in a line"] + 1):
            check_size(path, len(line), "characters in a line")
            yield line.lstrip("\ufeff").replace("\x1a", "")


def separator(head: list[str]) -> str:
    """The separator of the rows in the middle of `head`, clear of any titles; " " for runs of spaces."""
    from clevercsv import Sniffer

    filled = [line[:100_000] for line in head if line.strip(" ,;\t\n")]
    filled = [line for line in filled if not COMMENT.match(line)] or filled
    count = min(30, 2 + 8000 // max(map(len, filled), default=1))
    sample = filled if len(filled) <= count else filled[len(filled) // 2 :][:count]
    if 2 * sum(
        bool(SPACED.fullmatch(line[:200].rstrip(",") + "0" * (len(line) > 200))) for line in sample
    ) > len(sample):
        return " "
    dialect = Sniffer().sniff("".join(sample), delimiters=[",", ";", "\t", "|"])
    return (dialect and dialect.delimiter) or next((mark for mark in "\t;," if mark in sample[-1]), " ")


def text_rows(path: Path) -> Iterator[Row]:
    stream = lines(path)
    head = list(islice(stream, 8))
    while len(head) < 400 and sum(map(len, head)) < 64_000 and (more := list(islice(stream, 8))):
        head += more
    if not any(line.strip(" ,;\t\n") for line in head):
        return
    stream = chain(head, stream)
    if serial_log.has_pairs(head):
        yield from serial_log.pair_rows(path, stream)
        return
    stamped = serial_log.is_stamped(head)
    mark = separator(list(map(serial_log.unstamped, head)) if stamped else head)
    if mark == " ":  # which makes columns of a clock and its arrow
        stream = (line.replace("\t", " ").strip() + "\n" for line in stream)
    elif stamped:
        stream = map(serial_log.unstamped, stream)
    reader = csv.reader(stream, delimiter=mark, skipinitialspace=True)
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
