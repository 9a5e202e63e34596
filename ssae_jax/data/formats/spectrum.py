"""One spectrum, whichever file it came from."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ssae_jax.data import units


@dataclass(frozen=True)
class Spectrum:
    axis: np.ndarray  # ascending, cm⁻¹
    values: np.ndarray  # as the file has them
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
            raise ValueError(f"it has no wavenumber axis (x is in {x_unit})")
        axis, places = units.wavenumbers(x[kept], axis_unit)
        return cls(axis, y[kept][places], unit, header)
