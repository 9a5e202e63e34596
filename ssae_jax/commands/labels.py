"""The table in which `suggest` asks for labels, and from which `calibrate` reads them."""

import filecmp
import hashlib
import logging
import re
from collections import defaultdict
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd

from ssae_jax.data.amounts import numbers_in
from ssae_jax.data.samples import Samples, canonical
from ssae_jax.data.tables.by_row import read_table
from ssae_jax.data.tables.columns import find
from ssae_jax.drift.labels import label_codes
from ssae_jax.errors import InputError
from ssae_jax.pipeline.model import Model
from ssae_jax.pipeline.predict import with_metadata

log = logging.getLogger(__name__)
COLUMNS = ("source", "row", "label", "amount", "fingerprint")


def fingerprints(values: np.ndarray) -> list[str]:
    """A name for each row's content. Single precision and a first letter see it through a spreadsheet."""
    return ["x" + hashlib.sha256(row.tobytes()).hexdigest()[:12] for row in (values + 0.0).astype("<f4")]


def questions(picked: Samples, model: Model) -> pd.DataFrame:
    columns = picked.source, picked.row, "", "", fingerprints(picked.values)
    table = pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)))
    return with_metadata(table if model.standards else table.drop(columns="amount"), picked.metadata)


def read_labels(
    path: str, samples: Samples, model: Model, new_classes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """A label and an amount or NaN for each of `samples`, from a table with `row` and `label`."""
    table = read_table(path)
    own = {name: find(name, table) for name in COLUMNS}
    if not (own["row"] and own["label"]):
        raise InputError(f"{path}: needs the columns source, row and label, as `ssae suggest` writes them")
    table = pd.DataFrame({name: table[found].str.strip() if found else "" for name, found in own.items()})
    if not (table.label != "").any():
        log.warning("%s: its label column is empty, so calibration goes on without labels", path)
    given, amounts = np.full(len(samples), "", object), np.full(len(samples), np.nan)
    try:
        for place, line in located(table, samples):
            if given[place] and canonical(given[place]) != canonical(line.label):
                raise InputError(
                    f"row {samples.row[place]} of {samples.source[place]} is labelled both "
                    f"{given[place]!r} and {line.label!r}"
                )
            given[place] = line.label
            if model.standards:
                amounts[place] = amount_in(line)
        label_codes(model, given, new_classes)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return given, amounts


def amount_in(line: pd.Series) -> float:
    try:
        (amount,) = numbers_in(line.amount)
    except ValueError:
        raise InputError(
            f"row {line.row} has the amount {line.amount!r}; it must be a plain number"
        ) from None
    return amount


def located(table: pd.DataFrame, samples: Samples) -> list[tuple[int, pd.Series]]:
    """Each labelled line of `table`, after the place of its row: by fingerprint, or else by number."""
    numbered = {
        key: place for place, key in enumerate(zip(samples.source, samples.row.tolist(), strict=True))
    }
    alike = defaultdict(list)
    for at, fingerprint in enumerate(fingerprints(samples.values)):
        alike[fingerprint].append(at)
    sources = list(dict.fromkeys(samples.source))
    files = {name: same_file(name, sources) for name in table.source.unique()}

    def by_number(line: pd.Series) -> int | None:
        number = re.fullmatch(r"(\d+)(?:[.,]0+)?", line.row)
        return numbered.get((files[line.source], int(number[1]))) if number else None

    lines = [(by_number(line), line) for _, line in table.iterrows()]
    moved = any(line.fingerprint and place not in alike[line.fingerprint] for place, line in lines)
    found = []
    for place, line in lines:
        if not line.label:
            continue
        if line.fingerprint and not alike[line.fingerprint]:
            raise InputError(
                f"the suggested row {line.row} is no longer in --data, or its values have changed; "
                "if it was deleted, delete its line here too"
            )
        if line.fingerprint:
            place = place if place in alike[line.fingerprint] else alike[line.fingerprint][0]
        elif moved:
            raise InputError(
                f"rows have moved since `suggest`, and row {line.row} has no fingerprint to go by"
            )
        elif not files[line.source]:
            raise InputError(
                f"its source {line.source!r} is not one file of --data; these labels may be for another batch"
            )
        if place is None:
            raise InputError(f"{files[line.source]} has no row {line.row!r}")
        found.append((place, line))
    if moved:
        log.warning("Rows have moved since `suggest`; the labels go to the rows with the suggested values")
    return found


def same_file(name: str, sources: list[str]) -> str:
    """The one of `sources` that `name` means, though it was written from another folder or machine, or ""."""
    if name in sources:
        return name
    parts = PureWindowsPath(name).parts
    fitting = [source for source in sources if not name or PureWindowsPath(source).name == parts[-1]]
    if Path(name).is_file():  # then it is that very file, or a copy of it
        fitting = [s for s in sources if Path(s).is_file() and filecmp.cmp(s, name, shallow=False)]
    for depth in range(2, len(parts) + 1):
        if len(fitting) > 1:
            fitting = [
                source for source in fitting if PureWindowsPath(source).parts[-depth:] == parts[-depth:]
            ]
    return fitting[0] if len(fitting) == 1 else ""
