"""The units of a spectrum's axis and values."""

import re

import numpy as np

from ssae_jax.data.radiance import radiance_unit
from ssae_jax.maths import Array, namespace

AXIS_UNITS = {
    "cm-1": r"cm\s*\^?\s*[({]?[-−⁻][1¹]|1\s*/\s*cm"
    r"|wave[ _]?n(um|o)|wellenzahl|nombre d.onde|raman.shift|\bwn\b",
    "µm": r"(?<![a-z])[µμu]m\b|micron|micromet",
    "nm": r"(?<![a-z])nm\b|nanomet",
}
VALUE_UNITS = {  # the first that matches
    "interferogram": r"interferogram|detector signal",
    "radiance": r"(?<!ir)radiance|w.{0,12}m\W{0,2}[2²].*\bsr\b|w.{0,4}\bsr\b",
    "absorbance": r"absorban|extinktion|\babs\b|log\s*\(?1\s*/\s*r|micromol/mol|^a$",
    "percent": r"%\s*(t|r)(\b|rans|efl)|\b(t|r|trans\w+|reflect\w+)[ _(\[]*(%|percent)"
    r"|percent[ _]+trans|^percent$",
    "transmittance": r"transmi(tt?ance|ssion)|reflectance|^t$",
    "kelvin": r"kelvin|(temperature|\btb|\bbt)[ _]*[(\[]k[)\]]|^[(\[]?k[)\]]?$",
    "other": r"single.beam|kubelka|raman intensity|^counts$|^other$",
}
NATURAL = re.compile(r"(?i)base[ _-]*e\b|napier|natural log")
AXIS_COLUMN, VALUE_COLUMN = "axis_unit", "spectrum_unit"  # where a table of spectra states them
VALUE_COLUMNS = (VALUE_COLUMN, "unit", "units", "y unit", "y units", "yunits")
FULL_SCALE = {"transmittance": 1.0, "percent": 100.0}
CONVERTIBLE = {"absorbance", *FULL_SCALE}
OPAQUE = 6.0  # no instrument measures a higher absorbance


def named(text: str, units: dict[str, str]) -> str:
    """The first of `units` that `text` mentions, or ""."""
    return next((unit for unit, pattern in units.items() if re.search(pattern, text.strip().lower())), "")


def without_quantities(text: str) -> str:
    """`film 25 µm` and `resolution 4 cm-1` say nothing about the axis, and nor does a radiance's unit."""
    if named(text, VALUE_UNITS) == "radiance" and not re.search(r"(?i)wave", text):
        return ""
    return re.sub(r"(?i)(?<!x)\d[ _-]?([µμun]m|cm|micro|nano)", "", text)


def is_unit(text: str) -> bool:
    """Whether a heading is a unit of values, and not a sample's name that mentions one."""
    return len(text) < 20 and bool(named(text, VALUE_UNITS)) and not re.search(r"\d", text)


def value_unit(text: str, values: np.ndarray) -> str:
    """The unit that `text` states. Many programs write "transmittance" over percentages."""
    if (unit := named(text, VALUE_UNITS)) == "radiance":
        return radiance_unit(text)
    return "percent" if unit == "transmittance" and np.percentile(values, 90) > 4 else unit


def decadic(values: np.ndarray, text: str) -> np.ndarray:
    """`values` to base 10, if `text` states an absorbance to base e."""
    natural = named(text, VALUE_UNITS) == "absorbance" and NATURAL.search(text)
    return values / np.log(10) if natural else values


def is_even(x: np.ndarray) -> bool:
    """Whether `x` runs one way in steps of about one size, but for a few jumps."""
    steps = np.diff(x)
    return len(x) > 3 and bool(np.mean(np.abs(np.diff(steps)) < 0.55 * np.abs(steps[1:])) >= 0.85)


def is_counter(x: np.ndarray) -> bool:
    """Whether `x` holds 0, 1, 2 … or 1, 2, 3 …, in any order."""
    return len(x) > 1 and x.min() in (0, 1) and bool(np.all(np.diff(np.sort(x)) == 1))


def bend(x: np.ndarray) -> float:
    """How far `x` strays from even steps, as a share of its range."""
    even = np.linspace(x[0], x[-1], len(x))
    return abs(x - even).max() / np.ptp(x)


def axis_unit(x: np.ndarray) -> str:
    """The unit of an ascending axis that states none; "" if it can be no infrared axis."""
    if x[0] < 0 or x[-1] > 200_000 or is_counter(x):
        return ""
    if x[-1] < 100:
        return "µm" if x[0] >= 0.7 else ""
    if x[0] < 630 or len(x) < 16:  # no FTIR reaches beyond its laser's 633 nm, or 15,800 cm⁻¹
        return "cm-1"
    if x[0] >= 1000 and x[-1] > 16_000:
        return "nm"
    # An FTIR steps evenly in wavenumber. Gratings step evenly in wavelength, so the range must suit too.
    suits = 1500 < x[-1] < 2900 or (x[0] >= 1000 and x[-1] > 4500)
    return "nm" if suits and bend(1 / x) < 0.1 * bend(x) else "cm-1"


def wavenumbers(x: np.ndarray, unit: str = "") -> tuple[np.ndarray, np.ndarray]:
    """`x` in ascending cm⁻¹, and the places in `x` that those came from."""
    ascending, places = np.unique(x, return_index=True)
    unit = unit or axis_unit(ascending)
    if len(ascending) < max(2, 0.99 * len(x)):
        raise ValueError(f"its axis has {len(x)} points but {len(ascending)} different ones")
    if not unit or not np.isfinite(x).all() or (unit != "cm-1" and ascending[0] <= 0):
        raise ValueError(f"it has no wavenumber axis (x runs from {x[0]:g} to {x[-1]:g})")
    if unit == "cm-1":
        return ascending, places
    return {"µm": 1e4, "nm": 1e7}[unit] / ascending[::-1], places[::-1]


def convert(values: np.ndarray, unit: str, new_unit: str) -> np.ndarray:
    """Between absorbance, transmittance and percent."""
    if unit == new_unit:
        return values
    passed = 10 ** -np.maximum(values, -OPAQUE) if unit == "absorbance" else values / FULL_SCALE[unit]
    return absorbance(passed) if new_unit == "absorbance" else passed * FULL_SCALE[new_unit]


def absorbance(transmittance: Array, opaque: float = OPAQUE) -> Array:
    """A = −log₁₀ T, up to `opaque`. A transmittance of zero or less counts as the row's lowest above zero."""
    xp = namespace(transmittance)
    darkest = xp.min(transmittance, axis=-1, keepdims=True, where=transmittance > 0, initial=1)
    return xp.minimum(-xp.log10(xp.maximum(transmittance, darkest)), opaque)
