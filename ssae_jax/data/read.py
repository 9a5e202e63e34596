"""Every command's way to its data."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ssae_jax.data.conform import conform
from ssae_jax.data.samples import Layout, Samples


@dataclass(frozen=True)
class Options:
    label: str = ""
    group: str = ""
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    metadata: str = ""
    recordings: bool = False
    ambient: bool = False
    skip_bad_rows: bool = False


def read(data: str | Path, options: Options = Options(), layout: Layout | None = None) -> Samples:
    if Path(data).suffix == ".dat":
        rows = [line.split() for line in Path(data).read_text().splitlines()]
        values = np.array([[pair.split(":")[1] for pair in row[1:]] for row in rows], dtype=float)
        names = tuple(f"f{i + 1}" for i in range(values.shape[1]))
        labels = [row[0].split(";")[0] for row in rows]
        samples = Samples.of(values, Layout(names), str(data), labels)
        samples.metadata["label"] = labels
    else:
        table = pd.read_csv(data, dtype={options.label: str})
        axis = pd.to_numeric(table.columns, errors="coerce").dropna()
        if len(axis):
            columns, found = list(table.columns[-len(axis) :]), Layout(axis=tuple(map(float, axis)))
        else:
            columns = [c for c in table.select_dtypes("number") if c not in (*options.ignore, options.group)]
            found = Layout(tuple(columns))
        rest = table.drop(columns=columns).fillna("").astype(str)
        samples = Samples.of(table[columns], found, str(data), rest.get(options.label, ""), rest.get(options.group, ""))
        samples = replace(samples, metadata=rest)
    return conform(samples, layout) if layout else samples


def read_chunks(data: str | Path, options: Options, layout: Layout) -> Iterator[Samples]:
    yield read(data, options, layout)
