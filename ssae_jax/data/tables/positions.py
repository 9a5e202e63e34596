"""Whether names and numbers are those of a spectrum's axis."""

import re
from functools import lru_cache

import numpy as np

from ssae_jax.data import units
from ssae_jax.data.tables import cells

AXIS_NAME = re.compile(r"(?i)wave[ _]?(n|l)|wellenl|^x$|^x[ _-]?(axis|data|values?)$|^freq(uency)?$")
# 739.5, 739,5 cm-1, 8.1 µm, and X739.5 as R writes it
POSITION = re.compile(
    r"(?i)(x|wn|wl|wavenumber|wavelength|cm|nm)?[ _]?(\d+(?:[.,]\d*)?(?:e[+-]?\d+)?)\s*(.*)"
)


@lru_cache(maxsize=1 << 16)
def position(name: str) -> float:
    """The place on the axis that a column's name gives, or NaN."""
    match = POSITION.fullmatch(name)
    plain = match and (not match[3] or (len(match[3]) < 9 and units.named(match[3], units.AXIS_UNITS)))
    return cells.any_number(match[2] if match and plain else name)


def names_axis(name: str) -> bool:
    unit = units.named(units.without_quantities(name), units.AXIS_UNITS)
    return bool((AXIS_NAME.search(name) or unit) and np.isnan(position(name)))


def is_ordered(x: np.ndarray) -> bool:
    return len(x) > 1 and abs(np.sign(np.diff(x)).mean()) >= 0.9


def is_infrared(x: np.ndarray) -> bool:
    """Whether `x` is unlike the usual sample numbers, times and doses, and like wavenumbers."""
    return len(x) >= 8 and x.min() >= 200 and 400 <= x.max() <= 30_000


def is_one_way(x: np.ndarray) -> np.ndarray:
    """For each row of `x`, whether it only rises or only falls."""
    steps = np.diff(x)
    return np.asarray((steps > 0).all(axis=-1) | (steps < 0).all(axis=-1))


def is_another_axis(x: np.ndarray, axis: np.ndarray) -> bool:
    """Whether `x`, in a table that has `axis`, holds positions too, and not a spectrum."""
    if len(x) < 8 or not is_one_way(x) or x.min() <= 0:
        return False
    shared = min(x.max(), axis.max()) - max(x.min(), axis.min())
    if shared > 0.5 * max(np.ptp(x), np.ptp(axis)):
        return True
    regular = min(units.bend(x), units.bend(1 / x)) < 0.01
    inverse = len(x) == len(axis) and np.ptp(x * axis) < 0.01 * np.mean(x * axis)  # µm beside cm⁻¹
    return bool(inverse or (regular and (shared > 0 or (is_infrared(x) and np.ptp(x) > 0.02 * x.max()))))


def is_wavenumbers(x: np.ndarray) -> bool:
    """Whether a row is so plainly an axis that it cannot be a spectrum."""
    if len(x) < 16 or not is_infrared(x):
        return False
    return bool(np.ptp(x) > 0.02 * x.max() and (is_ordered(x) or units.is_even(np.sort(x))))


def is_repeated_axis(x: np.ndarray) -> bool:
    """Whether `x` gives each wavenumber several times, as a table with a row for each point may."""
    points = np.unique(x)
    return len(points) <= len(x) / 2 and is_infrared(points) and units.is_even(points)


def is_serial(x: np.ndarray) -> bool:
    return bool((np.abs(np.diff(x)) == 1).all())
