"""Files that we write: whole or not at all, and with users' text kept as text."""

import csv
import hashlib
import os
import re
import shutil
import sys
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from ssae_jax.data import units
from ssae_jax.data.samples import Samples
from ssae_jax.errors import InputError

# A spreadsheet runs a cell that starts like this, unless it is a plain number. Text that already has
# apostrophes in front gets one more, so that reading can always take exactly one away.
FORMULA = r"(?![+-](?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?\Z)(?='*(?:\s*[=+@-]|\t))"
REPORT = "ssae_jax report"  # near the start of every file that a later report may replace


def guard(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    text = re.sub(r"\r\n?", "\n", cell)  # the writer would not quote a bare \r, which then starts a row
    return "'" + text if re.match(FORMULA, text) else text


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and re.match(FORMULA, cell[1:]) else cell


def local(path: str | Path) -> Path:
    """A place to write to. Taken for a path, a URL would become a local folder with a name like `gs:`."""
    if url := re.match(r"([A-Za-z][A-Za-z\d+.-]+):[/\\]", str(path)):
        raise InputError(
            f"{url[1]}://…: results cannot be written to a URL; name a local path and copy it afterwards, "
            "or mount the bucket as a folder"
        )
    return Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib's raises for a name like ~draft)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_report(path: Path) -> bool:
    """Whether a report wrote this file. A figure that somebody copied or renamed is theirs."""
    mark = f">{REPORT}: {path.stem}<" if path.suffix == ".svg" else f'content="{REPORT}"'
    with path.open("rb") as file:
        return mark.encode(errors="replace") in file.read(2000)


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """A path to write to, which becomes `path` if the block ends well."""
    target = Path(path).resolve()  # a link keeps pointing to the new file
    if target.is_dir():
        raise InputError(f"{path}: is a folder; name a file to write")
    if Path(path).exists() and not Path(path).is_file():  # a pipe or a device cannot be replaced
        yield Path(path)
        return
    draft = target.with_name(f".{uuid.uuid4().hex[:8]}.partial{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
        try:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: could not be written ({error.strerror or error})") from error


def write_csv(tables: pd.DataFrame | Iterable[pd.DataFrame], path: str | Path | None) -> None:
    """One table, or its parts one after another. With no `path` it goes to standard output once whole."""
    tables = [tables] if isinstance(tables, pd.DataFrame) else tables
    if path is None:
        return write_parts(tables, sys.stdout, None)
    with atomic(path) as draft, draft.open("w", encoding="utf-8", errors="replace", newline="") as file:
        return write_parts(tables, file, draft.parent if draft.is_file() else None)


def write_parts(tables: Iterable[pd.DataFrame], file: TextIO, scratch: Path | None) -> None:
    """A later part may bring new columns, so the rows wait in a file until the header is known."""
    columns: list[str] = []
    grown = False
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace", newline="", dir=scratch) as body:
        for table in tables:
            new = list(table.columns.difference(columns, sort=False))
            grown |= bool(columns and new)
            columns += new
            safe = table.reindex(columns=columns)
            for place in np.flatnonzero([kind.kind not in "biuf" for kind in safe.dtypes]):
                safe.isetitem(place, safe.iloc[:, place].map(guard))
            safe.to_csv(body, index=False, header=False, lineterminator="\n")
        body.seek(0)
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(guard, columns))
        if grown:
            writer.writerows(row + [""] * (len(columns) - len(row)) for row in csv.reader(body))
        else:
            shutil.copyfileobj(body, file)


def to_table(samples: Samples) -> pd.DataFrame:
    """The metadata, the units where they are known or could be mistaken, and then the values."""
    metadata, layout = samples.metadata, samples.layout
    if layout.unit:
        metadata = metadata.assign(**{units.VALUE_COLUMN: layout.unit})
    if layout.axis and units.axis_unit(np.array(layout.axis)) != "cm-1":
        metadata = metadata.assign(**{units.AXIS_COLUMN: "cm-1"})
    return pd.concat([metadata, pd.DataFrame(samples.values, columns=layout.columns, copy=False)], axis=1)
