"""Whether spectra are in a model's unit. A stated unit is converted; a guessed one can only refuse."""

from typing import Any

import numpy as np

from ssae_jax.data import units
from ssae_jax.data.layouts.resample import resample
from ssae_jax.data.options import FaultError
from ssae_jax.data.radiance import in_kelvin, is_radiance
from ssae_jax.data.samples import Layout, Samples

POINTS = 32  # of a profile


def in_unit(samples: Samples, layout: Layout, vetted: bool = False) -> np.ndarray:
    """The values of `samples`, on their own axis, in the unit of `layout`. `vetted` ones are not refused."""
    stated, wanted = samples.layout.unit, layout.unit or layout.looks
    axis = np.array(samples.layout.axis)
    inside = (axis >= layout.axis[0]) & (axis <= layout.axis[-1])
    some = samples.values[:: len(samples) // 200 + 1, inside]
    if inside.sum() < 2:
        return samples.values
    if is_radiance(stated):
        if wanted == "kelvin":
            return as_temperatures(samples)
        stated = "other" if wanted else ""  # a model may have been trained on radiances as they are
    convertible = stated != wanted and {stated, wanted} <= units.CONVERTIBLE
    if convertible and (vetted or could_be(samples.values, stated)):
        return units.convert(samples.values, stated, wanted)
    if vetted:
        return samples.values
    if cause := f"says {stated}" if convertible else objection(some, axis[inside], stated, layout):
        if wanted in units.CONVERTIBLE and not stated:
            cause += f"; convert it, or state its unit in the header or in a column {units.VALUE_COLUMN}"
        raise FaultError(
            f"{samples.source[0]}: spectra in {wanted or 'the unit of the training data'} are needed, "
            f"and this, with values near {np.median(some):.3g}, {cause}"
        )
    return samples.values


def as_temperatures(samples: Samples) -> np.ndarray:
    """The brightness temperatures of radiances."""
    if samples.layout.unit == "radiance":
        raise FaultError(
            f"{samples.source[0]}: holds radiances of no stated scale; for brightness temperatures, "
            f"state one such as mW/(m2 sr cm-1) in the header or in a column {units.VALUE_COLUMN}"
        )
    return in_kelvin(np.array(samples.layout.axis), samples.values, samples.layout.unit)


def objection(values: np.ndarray, axis: np.ndarray, stated: str, layout: Layout) -> str:
    """Why `values` plainly are not in the unit of `layout`, or ""."""
    wanted = layout.unit or layout.looks
    seen = stated if stated and stated == wanted else apparent_unit(values)
    if wanted and stated not in ("", wanted) and (layout.unit or seen != wanted):
        return f"is in {stated if stated != 'other' else 'another unit'}"
    if layout.profile and not (stated and stated == wanted):
        own, usual = profile(values, axis), np.array(layout.profile)
        direct, *flipped = (
            np.abs(version - usual).mean()
            for version in (
                own,
                units.convert(own, "absorbance", "transmittance"),
                units.convert(own, "transmittance", "absorbance"),
            )
        )
        opposed = np.dot(own - own.mean(), usual - usual.mean()) < -0.7 * POINTS * own.std() * usual.std()
        if opposed and direct > 3 * min(flipped):
            return looks_like(other_way_up(values, wanted, flipped[1] < flipped[0]))
        if not wanted and usual.min() > 0 and not 0.05 < own.mean() / usual.mean() < 20:
            return "is in another unit"
        if {seen, wanted} == {"absorbance", "transmittance"} and direct < flipped[seen == "transmittance"]:
            seen = wanted  # strong, broad bands can make either look like the other
    if wanted not in ("", "other", seen) and seen not in ("", "other") and not stated:
        return looks_like(seen)
    return "" if could_be(values, wanted) else "is in another unit"


def other_way_up(values: np.ndarray, wanted: str, transmitted: bool) -> str:
    """The unit of spectra whose bands point the wrong way. `transmitted` is a guess, for want of `wanted`."""
    if not could_be(values, "absorbance"):
        return "percent" if could_be(values, "percent") and wanted != "percent" else "other"
    if wanted == "absorbance" or (transmitted and wanted not in units.FULL_SCALE):
        return "transmittance"
    return "absorbance"


def looks_like(unit: str) -> str:
    names = {"interferogram": "an interferogram", "percent": "percent transmittance", "other": "another unit"}
    return f"looks like {names.get(unit, unit)}"


def profile(values: np.ndarray, axis: np.ndarray) -> np.ndarray:
    return resample(values.mean(axis=0), axis, np.linspace(axis[0], axis[-1], POINTS))


def apparent_unit(values: np.ndarray) -> str:
    """The unit that most of these spectra plainly are in, or "". Bands point down in transmittance."""
    values = values[:: len(values) // 200 + 1]
    low, middle, high = percentiles(values, [2, 50, 98])
    down = middle - low > 1.5 * (high - middle)
    signs = {
        "interferogram": np.array([has_burst(row) for row in values]),
        "kelvin": (low > 150) & (high < 500) & (low > 0.7 * high),
        "percent": (high > 60) & (high < 125) & (low > -5) & (down | (low > 85)),
        "transmittance": (high > 0.6) & (high < 1.25) & (low > -0.05) & (down | (low > 0.85)),
        "absorbance": (low > -0.5) & (low < 0.5) & (high < 7) & ((high < 0.3) | (middle < (low + high) / 2)),
        "other": high > 2000,
    }
    return next((unit for unit, sign in signs.items() if sign.mean() > 0.7), "")


def could_be(values: np.ndarray, unit: str) -> bool:
    """Whether the level of these spectra is possible at all in `unit`."""
    bounds = {
        "absorbance": (-2, 12),
        "transmittance": (-0.1, 4),
        "percent": (1.5, 400),
        "kelvin": (100, 3000),
    }
    low, high = bounds.get(unit, (-np.inf, np.inf))
    return bool(low < percentiles(percentiles(values[:: len(values) // 200 + 1], 90), 50) < high)


def percentiles(values: np.ndarray, shares: Any) -> np.ndarray:
    """As `np.percentile` along the last axis, whose own overhead is most of the time for a small file."""
    count = values.shape[-1]
    at, ordered = np.multiply(shares, (count - 1) / 100), np.sort(values)
    low, high = (ordered[..., side(at).astype(int)] for side in (np.floor, np.ceil))
    return (low + at % 1 * (high - low)).T


def has_burst(row: np.ndarray) -> bool:
    """An interferogram is quiet but for one place, where it swings both ways several times."""
    swing = row - percentiles(row, 50)
    peak = np.abs(swing).max()
    loud = np.flatnonzero(np.abs(swing) > 0.15 * peak)
    return bool(
        min(swing.max(), -swing.min()) > 0.3 * peak > 3 * percentiles(np.abs(swing), 50)
        and np.ptp(loud) < 0.25 * len(row)
        and np.count_nonzero(np.diff(np.sign(swing[loud]))) >= 2
    )
