"""A table's cells, and the numbers in them."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ssae_jax.data.write import unguard

MISSING = re.compile(r"(?i)|nan|n/a|(?-i:NA|na)|null|\?|-+|#[A-Z/0]+[!?]?(?<=[!?A])")
OVERFLOW = re.compile(r"(?i)[+-]?(nan|inf|ovf)")  # what a logger writes when a sensor gives no reading
BLANKED = re.compile(r"(?i)#?-?nan|-?1[.,]#(qnan|ind)0*")  # a point that was taken out of a spectrum
COMMENT = re.compile(r"#|//|%\s|;\s+[^\W\d]|```|sep=")
NEGATIVE = re.compile(r"\s*(?:\(\s*([\d.,][^()]*)\)|[−–]\s?([\d.,].*)|([\d.,]+)-)\s*")  # (8.5), –8.5, 8.5-
THOUSANDS = re.compile(r"[(+−–-]?[1-9]\d{0,2}[.,]\d{3}[)-]?")  # or three decimals
GROUPED = re.compile(r"[+-]?\d{1,3}(?:([., '\xa0\u202f])\d{3})+(?!\1)[.,]\d+")  # 1,234.5 or 1.234,5


class Row(NamedTuple):
    line: int
    cells: Sequence[Any]  # text, or numbers where the file has them as such


def text(cell: Any) -> str:
    if isinstance(cell, str) and cell.isalnum():
        return cell
    if isinstance(cell, float):
        return "" if math.isnan(cell) else f"{cell:.15g}"
    return unguard(
        (cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)).strip(" \t\r\n\0\xa0")
    )


def is_comment(row: Row) -> bool:
    """Whether a row starts as a comment does, which a sample called `#1` does too."""
    first = str(row.cells[0]).strip()
    if not COMMENT.match(first) or MISSING.fullmatch(first) or BLANKED.fullmatch(first):
        return False
    return not (re.fullmatch("###+", first) and any(row.cells[1:]))  # a number too wide for its cell


def any_number(cell: Any) -> float:
    """The cell's number, with a decimal point or comma, or NaN."""
    try:
        value = float(
            cell.replace(",", ".").replace("_", "!").replace("−", "-") if isinstance(cell, str) else cell
        )
    except ValueError, TypeError:
        if not isinstance(cell, str):
            return math.nan
        if negative := NEGATIVE.fullmatch(cell):
            return -any_number("".join(negative.groups("")))
        grouped = GROUPED.fullmatch(cell.strip())
        return any_number(cell.replace(grouped[1], "")) if grouped else math.nan
    return value if math.isfinite(value) else math.nan


def number(cell: Any, decimal: str) -> float:
    """The cell's number in a file whose decimal mark is `decimal`; NaN if it has none or is ambiguous."""
    cell = text(cell)
    return math.nan if THOUSANDS.fullmatch(cell) and decimal not in cell else any_number(cell)


def decimal_mark(cells: list[Any]) -> str:
    """The mark that these numbers use. One like 1,234 shows nothing, unless nearly all are like that."""
    cells = [cell.strip() for cell in cells if isinstance(cell, str)]
    sure = [cell for cell in cells if not THOUSANDS.fullmatch(cell)]
    lead = sum(np.sign(cell.rfind(",") - cell.rfind(".")) for cell in sure)
    return (
        "," if lead > 0 or sum("," in cell and "." not in cell for cell in cells) > 0.8 * len(cells) else "."
    )


def plain_numbers(cells: Sequence[Any], decimal: str) -> np.ndarray:
    """Raises unless each cell is a number as programs write them."""
    if decimal == ",":
        cells = "\0".join(cells).replace(".", "!").replace(",", ".").split("\0")
    return np.fromiter(map(float, cells), float, len(cells))


def to_numbers(cells: Sequence[Any], decimal: str) -> np.ndarray:
    """`number` of each cell, quickly where all are plain."""
    try:
        return plain_numbers(cells, decimal)
    except ValueError, TypeError:
        return np.array([number(cell, decimal) for cell in cells])


def fault(column: object, cell: Any) -> str:
    """Why `cell` is not a number."""
    shown = text(cell)[:30]
    cause = "could have decimals or thousands" if THOUSANDS.fullmatch(shown) else "is not a number"
    return f"column {column}: " + (f"{shown!r} {cause}" if shown else "a gap among the numbers")


def ragged(row: Sequence[Any], width: int, least: int) -> str:
    """What is wrong with the length of a row, which may lack cells after `least` and add empty ones."""
    if len(row) >= least and (len(row) <= width or not any(map(text, row[width:]))):
        return ""
    cause = "it is cut or ragged" if len(row) < least else "is there a separator inside a value?"
    return f"column {min(len(row), width) + 1}: has {len(row)} cells and not {width} ({cause})"


def padded(row: Sequence[Any], width: int) -> Sequence[Any]:
    return row if len(row) >= width else [*row, *[""] * (width - len(row))]


def ends_mid_number(path: Path, last: Sequence[Any]) -> bool:
    """Whether a file with a fixed count of decimals stops short of it. `last` ends each of the last rows."""
    if ends_with_newline(path):
        return False
    decimals = [
        len(m[1]) if (m := re.fullmatch(r"\s*-?\d*[.,](\d.*)", str(cell))) else 0 for cell in last[-20:]
    ]
    zeros = any(re.fullmatch(r".*[.,]\d+0(e.*)?", str(cell), re.IGNORECASE) for cell in last[-20:-1])
    return zeros and len(decimals) >= 4 and len(set(decimals[:-1])) == 1 and decimals[-1] < decimals[0]


def ends_with_newline(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 2, 0))
        return file.read().rstrip(b"\0")[-1:].isspace()
