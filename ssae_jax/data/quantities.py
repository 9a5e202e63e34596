"""Lengths, temperatures, pressures and concentrations, as people write them."""

import re
from collections.abc import Iterable

from ssae_jax.data.samples import canonical
from ssae_jax.maths import Array

Units = dict[str, tuple[float, float]]  # for each spelling: the factor and the offset to the first unit

METRES: Units = {"m": (1, 0), "cm": (0.01, 0), "mm": (0.001, 0), "km": (1000, 0)}
KELVIN: Units = {"k": (1, 0), "c": (1, 273.15), "f": (5 / 9, 255.372)}
PPM: Units = {"ppm": (1, 0), "ppmv": (1, 0), "ppb": (0.001, 0), "ppbv": (0.001, 0), "%": (10_000, 0)}
PPM_M: Units = {"ppmm": (1, 0)}
ATMOSPHERES: Units = {
    name: (1 / size, 0)
    for name, size in {
        "atm": 1,
        "pa": 101_325,
        "hpa": 1013.25,
        "kpa": 101.325,
        "mbar": 1013.25,
        "bar": 1.01325,
        "torr": 760,
        "mmhg": 760,
        "psi": 14.696,
    }.items()
}
STANDARD = 296.0  # K; with 1 atm, the state in which a ppm·m is counted


def spelling(unit: str) -> str:
    return re.sub(r"deg(rees?)?|[\s_°º·*.()\[\]-]", "", canonical(unit))


def quantity(text: str, units: Units, default: str = "") -> float | None:
    """The value of `25 °C` or `0,5 m` in the first of `units`. A bare number is in `default`, if any."""
    match = re.fullmatch(r"([+-]?(?:\d+[.,]?\d*|\.\d+)(?:e[+-]?\d+)?)(.*)", canonical(text))
    if not match or (unit := spelling(match[2]) or spelling(default)) not in units:
        return None
    factor, offset = units[unit]
    return float(match[1].replace(",", ".")) * factor + offset


def may_be_thousands(text: str, others: Iterable[str] = ()) -> bool:
    """Whether `1,250` or `1.250` could be read two ways, going by the decimal commas among `others`."""
    if not (match := re.search(r"(?<![\d.,])[1-9]\d{0,2}([.,])\d{3}(?!\d)", text)):
        return False
    return (match[1] == ".") == any(re.search(r"\d,(\d{1,2}|\d{4,})(?!\d)|\b0,\d", own) for own in others)


def heading_unit(name: str, units: Units, usual: str) -> str:
    """The one of `units` that ends a heading such as `path_cm` or `T (K)`, or else the `usual` one."""
    last = re.findall(r"[^\W_]+|%|^", name)[-1]
    return last if last.lower() in units else usual


def density(kelvin: Array | None, atmospheres: Array | None) -> Array:
    """The molecules in a volume of gas, over those in the standard state."""
    return (1 if atmospheres is None else atmospheres) * (1 if kelvin is None else STANDARD / kelvin)
