"""Files that we write: whole or not at all, and with users' text kept as text."""

import os
import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ssae_jax.data.samples import Samples
from ssae_jax.errors import InputError

UNIT_COLUMN = "spectrum_unit"
# A spreadsheet runs a cell that starts like this, unless it is a plain number. Text that already has
# apostrophes in front gets one more, so that reading can always take exactly one away.
FORMULA = r"(?![+-](?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?\Z)(?='*(?:\s*[=+@-]|[\t\r]))"


def guard(cell: object) -> object:
    return "'" + cell if isinstance(cell, str) and re.match(FORMULA, cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and re.match(FORMULA, cell[1:]) else cell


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


def write_csv(tables: pd.DataFrame | Iterable[pd.DataFrame], path: str | Path) -> None:
    """One table, or its parts one after another, which must all have the first one's columns."""
    with atomic(path) as draft, draft.open("w", encoding="utf-8", errors="replace", newline="") as file:
        columns = None
        for table in [tables] if isinstance(tables, pd.DataFrame) else tables:
            first, columns = columns is None, table.columns if columns is None else columns
            if not table.columns.equals(columns):
                raise ValueError(f"{path}: the parts of a table differ in their columns")
            safe = table.copy(deep=False)
            for place in np.flatnonzero([kind.kind not in "biuf" for kind in table.dtypes]):
                safe.isetitem(place, table.iloc[:, place].map(guard))
            # With this line end, the writer quotes a cell that holds either of its characters.
            safe.to_csv(file, index=False, header=first and list(map(guard, columns)), lineterminator="\r\n")


def to_table(samples: Samples) -> pd.DataFrame:
    """The metadata, the unit where it is known, and then the values."""
    metadata = samples.metadata
    if samples.layout.unit:
        metadata = metadata.assign(**{UNIT_COLUMN: samples.layout.unit})
    return pd.concat([metadata, pd.DataFrame(samples.values, columns=samples.layout.columns)], axis=1)


def moving_average(samples: Samples, frames: int) -> Samples:
    """The mean of every `frames` rows in a row of one group, described by the last of them."""
    if frames < 1:
        raise InputError(f"--average={frames}: the number of frames must be at least 1")
    values, kept = samples.values.copy(), np.zeros(len(samples), dtype=bool)
    keys = pd.DataFrame({"group": samples.groups, "label": samples.labels})
    for (group, _), rows in keys.groupby(["group", "label"]).indices.items():
        if len(rows) < frames:
            where = f"{samples.source[rows[0]]}: " + (f"group {group!r} has" if group else "there are")
            raise InputError(f"{where} only {len(rows)} frames, too few for --average={frames}")
        windows = np.lib.stride_tricks.sliding_window_view(samples.values[rows], frames, axis=0)
        values[rows[frames - 1 :]], kept[rows[frames - 1 :]] = windows.mean(axis=-1), True
    return replace(samples, values=values)[kept]
