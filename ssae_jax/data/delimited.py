"""Lines and rows of cells from text files."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from ssae_jax.data.cells import Row
from ssae_jax.data.limits import LIMITS, check_size
from ssae_jax.errors import InputError

SPACED = re.compile(r"\s*(\w+ +)?([+-]?\d[\d.,eE+-]*(?<!,) +)+[+-]?\d[\d.,eE+-]*\s*")


def encoding(path: Path) -> str:
    """Judged on the first stretch of the file that is not plain ASCII."""
    with path.open("rb") as file:
        while (block := file.read(1 << 20)) and block.isascii():
            pass
        if not block:
            return "utf_8"
        block += b"" if b"\0" in block else file.readline(1 << 20)
    from charset_normalizer import from_bytes

    match = from_bytes(block, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if match is None:
        raise InputError(f"{path}: not text in UTF-8, UTF-16 or Windows-1252, nor a format that is known")
    return match.encoding


def lines(path: Path) -> Iterator[str]:
    with path.open(encoding=encoding(path), errors="replace") as file:
        while line := file.readline(LIMITS["characters in a line"] + 1):
            check_size(path, len(line), "characters in a line")
            yield line.lstrip("\ufeff").replace("\x1a", "")  # DOS programs end a file with 0x1A


def separator(head: list[str]) -> str:
    """The separator of the rows in the middle of `head`, clear of any titles; " " for runs of spaces."""
    from clevercsv import Sniffer

    filled = [line[:100_000] for line in head if line.strip(" ,;\t\n")]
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
    mark, stream = separator(head), chain(head, stream)
    if mark == " ":
        stream = (line.replace("\t", " ").strip() + "\n" for line in stream)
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
