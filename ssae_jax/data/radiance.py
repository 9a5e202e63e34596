"""Planck's law, and spectral radiance as brightness temperature."""

import re
import unicodedata

import numpy as np

C1, C2 = 1.191042972e-8, 1.438776877  # the radiation constants, in W/(m² sr cm⁻⁴) and cm K
WATTS = {"": 1, "m": 1e-3, "u": 1e-6, "n": 1e-9}


def planck(wavenumber: np.ndarray, temperature: float) -> np.ndarray:
    return C1 * wavenumber**3 / np.expm1(C2 * wavenumber / temperature)


def brightness_temperature(wavenumber: np.ndarray, radiance: np.ndarray) -> np.ndarray:
    return C2 * wavenumber / np.log1p(C1 * wavenumber**3 / radiance)


def radiance_unit(text: str) -> str:
    """The radiance unit in `text`, spelt as in `mW/(m2 sr cm-1)`; `radiance` if no scale is told."""
    plain = re.sub(r"[\s^*·_{}]|\.(?!\d)|\(|\)", "", unicodedata.normalize("NFKC", text).replace("−", "-"))
    power, area = re.search(r"(?<![A-Z])([muμn]?)W(?:atts?)?", plain), re.search(r"(c?m)-?2", plain)
    if not (power and area and "sr" in plain.lower()):
        return "radiance"
    per = "µm" if re.search(r"[uμ]m|micron", plain[power.end() :]) else "cm-1" if "nm" not in plain else "nm"
    return f"{power[1].replace('μ', 'u')}W/({area[1]}2 sr {per})"


def is_radiance(unit: str) -> bool:
    return unit == "radiance" or " sr " in unit


def in_kelvin(axis: np.ndarray, values: np.ndarray, unit: str) -> np.ndarray:
    """Radiances in a `unit` of `radiance_unit`. One of zero or less counts as the row's lowest above zero."""
    prefix, area, per = re.split(r"W/\(|2 sr ", unit.removesuffix(")"))
    scale = (
        WATTS[prefix]
        * (1e4 if area == "cm" else 1)
        * {"cm-1": 1, "µm": 1e4 / axis**2, "nm": 1e7 / axis**2}[per]
    )
    darkest = np.min(values, axis=-1, keepdims=True, where=values > 0, initial=np.abs(values).max() + 1e-30)
    return brightness_temperature(axis, np.maximum(values, darkest) * scale)
