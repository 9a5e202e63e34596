"""Rows of cells from text, spreadsheet and NumPy files, and the numbers in them."""

import csv
import math
import re
import zipfile
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ssae_jax.data.limits import LIMITS, check_size
from ssae_jax.data.options import Notes
from ssae_jax.data.write import unguard
from ssae_jax.errors import InputError

SHEETS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
ARRAYS = {".npy", ".npz"}
MISSING = re.compile(r"(?i)|nan|n/a|(?-i:NA|na)|null|\?|-+|#[A-Z/0]+[!?]?(?<=[!?A])")
OVERFLOW = re.compile(r"(?i)[+-]?(nan|inf|ovf)")  # what a logger writes when a sensor gives no reading
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # or three decimals
GROUPED = re.compile(r"[+-]?\d{1,3}(?:([., '\xa0\u202f])\d{3})+(?!\1)[.,]\d+")  # 1,234.5 or 1.234,5
SPACED = re.compile(r"\s*(\w+ +)?([+-]?\d[\d.,eE+-]*(?<!,) +)+[+-]?\d[\d.,eE+-]*\s*")


class Row(NamedTuple):
    line: int
    cells: list[Any]  # text, or numbers where the file has them as such


def text(cell: Any) -> str:
    if isinstance(cell, float):
        return "" if math.isnan(cell) else f"{cell:.15g}"
    return unguard(
        (cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)).strip(" \t\r\n\0\xa0")
    )


def any_number(cell: Any) -> float:
    """The cell's number, with a decimal point or comma, or NaN."""
    try:
        value = float(
            cell.replace(",", ".").replace("_", "!").replace("−", "-") if isinstance(cell, str) else cell
        )
    except (ValueError, TypeError):
        grouped = isinstance(cell, str) and GROUPED.fullmatch(cell.strip())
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


def to_numbers(cells: list[Any], decimal: str) -> np.ndarray:
    """`number` of each cell, quickly where all are plain."""
    try:
        plain = cells
        if decimal == ",":
            plain = "\0".join(cells).replace(".", "!").replace(",", ".").split("\0")
        return np.fromiter(map(float, plain), float, len(cells))
    except (ValueError, TypeError):
        return np.array([number(cell, decimal) for cell in cells])


def fault(column: object, cell: Any) -> str:
    """Why `cell` is not a number."""
    shown = text(cell)[:30]
    cause = "could have decimals or thousands" if THOUSANDS.fullmatch(shown) else "is not a number"
    return f"column {column}: " + (f"{shown!r} {cause}" if shown else "a gap among the numbers")


def ragged(row: list[Any], width: int, least: int) -> str:
    """What is wrong with the length of a row, which may lack cells after `least` and add empty ones."""
    if len(row) >= least and not any(map(text, row[width:])):
        return ""
    cause = "it is cut or ragged" if len(row) < least else "is there a separator inside a value?"
    return f"column {min(len(row), width) + 1}: has {len(row)} cells and not {width} ({cause})"


def ends_mid_number(path: Path, last: list[Any]) -> bool:
    """Whether a file with a fixed count of decimals stops short of it. `last` ends each of the last rows."""
    decimals = [
        len(m[1]) if (m := re.fullmatch(r"\s*-?\d*[.,](\d.*)", str(cell))) else 0 for cell in last[-20:]
    ]
    padded = any(re.fullmatch(r".*[.,]\d+0(e.*)?", str(cell), re.IGNORECASE) for cell in last[-20:-1])
    if not padded or len(decimals) < 4 or len(set(decimals[:-1])) > 1 or decimals[-1] >= decimals[0]:
        return False
    return not ends_with_newline(path)


def ends_with_newline(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 2, 0))
        return file.read().rstrip(b"\0")[-1:].isspace()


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


def check_archive(path: Path) -> None:
    """A few kilobytes can unpack to billions of values, or claim a sheet with that many cells."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        check_size(path, sum(member.file_size for member in archive.filelist), "bytes to load at once")
        for name in filter(re.compile(r"xl/worksheets/[^/]*xml").fullmatch, archive.namelist()):
            with archive.open(name) as sheet:
                corner = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)', sheet.read(4096))
            if corner:
                width = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
                check_size(path, width * int(corner[2]), "values in memory")


def sheet_rows(path: Path, notes: Notes) -> Iterator[Row]:
    from python_calamine import CalamineWorkbook

    with CalamineWorkbook.from_path(path) as book:
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
    sheets = [sheet for sheet in sheets if sheet.height]
    if sheets:
        sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
        if len(sheets) > 1:
            notes.once(
                "sheets", f"{path}: of its {len(sheets)} sheets only the largest, {sheet.name!r}, is read"
            )
        yield from map(Row._make, enumerate(sheet.iter_rows(), 1))


def array_rows(path: Path) -> Iterator[Row]:
    """A matrix. An archive may add its axis or column names, and vectors of metadata."""
    loaded = np.load(path, mmap_mode="r", allow_pickle=False)
    arrays = {"": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    matrices = [array for array in arrays.values() if array.ndim == 2 or array.dtype.names]
    vectors = {name: array for name, array in arrays.items() if array.ndim == 1 and not array.dtype.names}
    if len(matrices) > 1 or any(array.ndim > 2 or array.dtype.kind == "c" for array in arrays.values()):
        raise InputError(f"{path}: must hold one real matrix, with a row for each sample")
    if not matrices and len(vectors) == 1:
        matrices = [vectors.popitem()[1][None]]
    count = len(matrices[0]) if matrices else max(map(len, vectors.values()), default=0)
    matrix = matrices[0] if matrices else np.empty((count, 0))
    header = list(matrix.dtype.names or ())
    width = len(header) or matrix.shape[1]
    check_size(path, width, "points in a spectrum")
    across = [name for name, vector in vectors.items() if len(vector) == width and width != count]
    across += [
        name for name in vectors if width == count and re.search(r"(?i)wave|axis|^wn$|feature|column", name)
    ]
    if len(across) > 1 or {len(vector) for vector in vectors.values()} - {count, width}:
        raise InputError(f"{path}: cannot tell how {', '.join(arrays)} belong to a {count} by {width} matrix")
    header = vectors.pop(across[0]).tolist() if across else header
    if header or vectors:
        yield Row(0, [*vectors, *(header or (f"f{place + 1}" for place in range(width)))])
    for place, values in enumerate(matrix):
        yield Row(place + 1, [*(vector[place].item() for vector in vectors.values()), *values.tolist()])


def rows(path: Path, notes: Notes) -> Iterator[Row]:
    """The file's rows that are not blank."""
    suffix = path.suffix.lower()
    try:
        if suffix in SHEETS | ARRAYS:
            check_archive(path)
        source = (
            sheet_rows(path, notes)
            if suffix in SHEETS
            else array_rows(path)
            if suffix in ARRAYS
            else text_rows(path)
        )
        yield from (row for row in source if any(map(text, row.cells)))
    except InputError:
        raise
    except Exception as error:  # calamine, zipfile and NumPy raise many kinds
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0][:100]
        raise InputError(f"{path}: cannot be read ({cause})") from error
