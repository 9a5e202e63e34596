"""What every reader and simulator hands on: rows of numbers, and what is known about them."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd

NONE, UNKNOWN = "none", "unknown"  # the two labels that name no class
ARRAYS = ("values", "labels", "groups", "source", "row")


def canonical(name: str) -> str:
    """The form in which column and class names are compared."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


@dataclass(frozen=True)
class Layout:
    """What the columns of `Samples.values` mean. A model keeps it, and new data is brought to it.

    Spectra have an `axis` (ascending, cm⁻¹) and sensor features have `names`. Every field is a
    string, a number or a tuple of them, so that a layout can be saved as JSON.
    """

    names: tuple[str, ...] = ()
    axis: tuple[float, ...] = ()
    unit: str = ""  # "absorbance", "transmittance", "percent", "kelvin", a radiance, "other", or ""
    looks: str = field(default="", compare=False)  # where nothing says: the unit that the values suggest
    profile: tuple[float, ...] = field(default=(), compare=False)  # a typical spectrum, in a few points
    padding: tuple[int, int] = field(default=(0, 0), compare=False)  # points at each end that were all zero
    channels: tuple[str, ...] = ()  # of the recordings that the features were made from
    moments: int = field(default=0, compare=False)  # the usual number of rows in those recordings
    lag: int = field(default=0, compare=False)  # rows by which the sensors followed the labels of a log

    @property
    def columns(self) -> tuple[str, ...]:
        return self.names or tuple(f"{x:.10g}" for x in self.axis)


@dataclass(frozen=True)
class Samples:
    """One row a sample. Every array has one entry a row."""

    values: np.ndarray  # (rows, columns), finite float64
    layout: Layout
    labels: np.ndarray  # class names as the data wrote them; "" where there is none
    groups: np.ndarray  # rows with one name belong together; "" where a row stands alone
    source: np.ndarray  # the file that the row came from
    row: np.ndarray  # its place in that file, from 1
    metadata: pd.DataFrame  # the file's other columns, as text

    @classmethod
    def of(
        cls, values: Any, layout: Layout, source: str, labels: Any = "", groups: Any = "", **metadata: Any
    ) -> Self:
        """Samples from arrays in memory."""
        count = len(values)

        def text(column: Any) -> np.ndarray:
            return np.broadcast_to(np.asarray(column, dtype=str), count).astype(object)

        columns = {name: text(column) for name, column in metadata.items()}
        table = pd.DataFrame(columns, index=range(count)) if columns else no_columns(count)
        values = np.asarray(values, dtype=float)
        return cls(values, layout, text(labels), text(groups), text(source), np.arange(1, count + 1), table)

    @property
    def simulated(self) -> bool:
        """Whether any row is from our simulators, which say so in its source or its run."""
        names = {*self.source, *self.metadata.get("run", ())}
        return any(re.fullmatch(r"simulated( batch )?\d*", name) for name in names)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        columns = {name: getattr(self, name)[rows] for name in ARRAYS}
        return replace(self, **columns, metadata=self.metadata.iloc[rows].reset_index(drop=True))


@lru_cache(maxsize=1)
def no_columns(rows: int) -> pd.DataFrame:
    """One for many `Samples`, which never change their metadata in place. To make one takes a file's time."""
    return pd.DataFrame({}, index=range(rows))


def concatenate(parts: Sequence[Samples]) -> Samples:
    """Samples of one layout, one part after another."""
    if len(parts) == 1:
        return replace(parts[0], metadata=parts[0].metadata.fillna(""))
    columns: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts]) for name in ARRAYS
    }
    metadata = pd.concat([part.metadata for part in parts], ignore_index=True).fillna("")
    return replace(parts[0], **columns, metadata=metadata)
