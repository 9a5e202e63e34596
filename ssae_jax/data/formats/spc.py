"""Galactic SPC. `spcfile` reads the new format; no library reads the old one."""

import re
import struct
from pathlib import Path

import numpy as np

from ssae_jax.data import units
from ssae_jax.data.formats.spectrum import Spectrum, quantity
from ssae_jax.data.limits import check_size

OLD, BIG_ENDIAN = 0x4D, 0x4C
SHORT_VALUES, SEVERAL, LABELLED, OWN_AXES = 0x01, 0x04, 0x20, 0x40  # bits of the first byte
X_UNITS = {0: "", 1: "cm-1", 2: "µm", 3: "nm", 4: "seconds", 5: "minutes", 13: "Raman shift", 22: "points"}
X_TEXT = 15  # the old format's code for a labelled axis
Y_UNITS = {  # every other code, such as those for volts, counts, a single beam and emission, is "other"
    0: "",
    1: "interferogram",
    2: "absorbance",
    10: "log(1/R)",
    11: "percent",
    21: "kelvin",
    128: "transmittance",
    129: "reflectance",
}


def read(path: Path) -> list[Spectrum]:
    content = path.read_bytes()
    old = content[1] == OLD
    curves = old_curves(path, content) if old else new_curves(path, content)
    x_code, y_code = content[16:18] if old else content[28:30]
    texts = content[64 if old else 88 :][:160].decode("latin-1")
    x_unit, y_unit = coded(x_code, y_code)
    if content[0] & LABELLED or x_code == X_TEXT:
        x_unit, y_unit = labelled(texts[130:], x_unit, y_unit)
    header = {"TITLE": texts[:130].partition("\0")[0].strip()}
    return [Spectrum.of(x, y, x_unit, y_unit, header) for x, y in curves]


def coded(x_code: int, y_code: int) -> tuple[str, str]:
    return X_UNITS.get(x_code, f"SPC unit {x_code}"), Y_UNITS.get(y_code, "other")


def labelled(labels: str, x_unit: str, y_unit: str) -> tuple[str, str]:
    """The axes' labels outrank the units of their codes, unless they are empty or leave the unit open."""
    x_label, y_label, *_ = (label.strip() for label in f"{labels}\0".split("\0"))
    if not re.fullmatch(r"(?i)|x|wave ?length", x_label):
        x_unit = x_label
    if units.named(quantity(y_label), units.VALUE_UNITS) or (y_label and y_unit != "other"):
        y_unit = quantity(y_label)
    return x_unit, y_unit


def new_curves(path: Path, content: bytes) -> list[tuple[np.ndarray, np.ndarray]]:
    from spcfile import SPCFile

    if not content[0] & OWN_AXES:  # otherwise this field is an offset
        (count,) = struct.unpack_from(">I" if content[1] == BIG_ENDIAN else "<I", content, 4)
        check_size(path, count, "points in a spectrum")
    return [(part.x, part.y) for part in SPCFile(path).subfiles]


def old_curves(path: Path, content: bytes) -> list[tuple[np.ndarray, np.ndarray]]:
    """After 224 bytes of header, each curve has 32 bytes of its own and then fixed-point values."""
    flags, _, exponent, count, first, last = struct.unpack_from("<BBhfff", content)
    check_size(path, count, "points in a spectrum")
    x = np.linspace(first, last, int(count))
    bits = 16 if flags & SHORT_VALUES else 32
    size = 32 + len(x) * bits // 8
    curves = []
    for start in range(224, len(content), size) if flags & SEVERAL else [224]:
        if start + size > len(content):
            raise ValueError(
                f"it is cut: {len(x)} points need {start + size} bytes and it has {len(content)}"
            )
        if flags & SEVERAL:
            (exponent,) = struct.unpack_from("b", content, start + 1)
        words = np.frombuffer(content[start + 32 : start + size], "<i2").astype(np.int64)
        whole = words if bits == 16 else words[::2] << 16 | words[1::2] & 0xFFFF  # the high half is first
        curves.append((x, whole * 2.0 ** (exponent - bits)))
    return curves
