"""Rows of cells from any file that holds a table: spreadsheets and arrays here, text through `delimited`."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ssae_jax.data.cells import Row, text
from ssae_jax.data.delimited import text_rows
from ssae_jax.data.limits import check_size
from ssae_jax.data.options import Notes
from ssae_jax.errors import InputError

SHEETS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
ARRAYS = {".npy", ".npz"}
SUFFIXES = SHEETS | ARRAYS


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
