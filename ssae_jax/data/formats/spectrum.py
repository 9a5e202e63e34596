"""One spectrum, whichever file it came from, and `Samples` of several."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ssae_jax.data import units
from ssae_jax.data.options import listed
from ssae_jax.data.samples import Layout, Samples

OTHER = re.compile(r"(?i)deriv|emissi|radiance|energy|volt|\bm?v\b|counts")


@dataclass(frozen=True)
class Spectrum:
    axis: np.ndarray  # ascending, cm⁻¹
    values: np.ndarray  # as the file has them, but an absorbance is to base 10
    unit: str  # as `Layout.unit`
    header: dict[str, str]  # the file's text fields

    @classmethod
    def of(cls, x: Any, y: Any, x_unit: str, y_unit: str, header: dict[str, str]) -> Self:
        """From a file's arrays and its own words for their units. Points that it blanks are left out."""
        with np.errstate(invalid="ignore"):  # instruments blank with signalling NaNs
            x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
        if x.shape != y.shape:
            raise ValueError(f"it is cut or damaged: {len(x)} points are announced and {len(y)} are there")
        kept = np.abs(y) < 1e30
        if kept.sum() < 2:
            raise ValueError("it holds no values")
        unit = units.value_unit(y_unit, y[kept])
        if unit == "interferogram":
            raise ValueError("it holds an interferogram; export the spectrum from the instrument's software")
        axis_unit = units.named(x_unit, units.AXIS_UNITS)
        if not axis_unit and x_unit and "arbitrary" not in x_unit.lower():
            raise ValueError(f"it has no wavenumber axis (x is in {listed([x_unit])})")
        axis, places = units.wavenumbers(x[kept], axis_unit)
        return cls(axis, units.decadic(y[kept][places], y_unit), unit, header)


def quantity(label: str) -> str:
    """An instrument's label for its values, or "other" if they can be no absorbance or transmittance."""
    is_radiance = units.named(label, units.VALUE_UNITS) == "radiance"
    return "other" if OTHER.search(label) and not is_radiance else label


def floats(words: list[str]) -> np.ndarray:
    """The numbers of a text format. `?` marks a missing one."""
    try:
        return np.array(["nan" if word == "?" else word for word in words], dtype=float)
    except ValueError as error:
        raise ValueError(f"it is damaged: {str(error)[:70]}") from error


@lru_cache(maxsize=8)
def shared_layout(axis: bytes, unit: str) -> Layout:
    """One layout for a thousand files with the same axis."""
    return Layout(axis=tuple(np.frombuffer(axis).tolist()), unit=unit)


@lru_cache(maxsize=8)
def table_of(headers: tuple[tuple[tuple[str, str], ...], ...]) -> pd.DataFrame:
    """Likewise, one table for those with the same header."""
    return pd.DataFrame(list(map(dict, headers)), index=range(len(headers)))


def as_samples(path: Path, spectra: Sequence[Spectrum], rows: Sequence[int] = ()) -> Iterator[Samples]:
    """One part for each run of spectra on the same axis and in the same unit."""
    numbered = zip(rows or range(1, len(spectra) + 1), spectra, strict=True)
    for (axis, unit), run in groupby(numbered, lambda pair: (pair[1].axis.tobytes(), pair[1].unit)):
        places, alike = zip(*run, strict=True)
        metadata = table_of(tuple(tuple(spectrum.header.items()) for spectrum in alike))
        samples = Samples.of([spectrum.values for spectrum in alike], shared_layout(axis, unit), str(path))
        yield replace(samples, row=np.array(places), metadata=metadata)


def from_instrument(path: Path, spectra: list[Spectrum]) -> Iterator[Samples]:
    return as_samples(path, [replace(one, header={"title": one.header.get("TITLE", "")}) for one in spectra])
