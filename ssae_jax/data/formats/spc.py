"""Galactic SPC. `spcfile` reads the new format; no library reads the old one."""

import struct
from pathlib import Path

import numpy as np

from ssae_jax.data.formats.spectrum import Spectrum
from ssae_jax.data.limits import check_size

OLD, BIG_ENDIAN = 0x4D, 0x4C
SHORT_VALUES, SEVERAL, OWN_AXES = 0x01, 0x04, 0x40  # bits of the first byte
X_UNITS = {0: "", 1: "cm-1", 2: "µm", 3: "nm", 13: "Raman shift"}
Y_UNITS = {
    **dict.fromkeys((2, 10), "absorbance"),
    **dict.fromkeys((3, 4), "other"),
    **dict.fromkeys((128, 129), "transmittance"),
    1: "interferogram",
    11: "percent",
    21: "kelvin",
}


def read(path: Path) -> list[Spectrum]:
    content = path.read_bytes()
    if content[1] == OLD:
        curves, (x_code, y_code), title = old_curves(path, content), content[16:18], content[64:194]
    else:
        curves, (x_code, y_code), title = new_curves(path, content), content[28:30], content[88:218]
    header = {"TITLE": title.partition(b"\0")[0].decode("latin-1").strip()}
    x_unit, y_unit = X_UNITS.get(x_code, f"SPC unit {x_code}"), Y_UNITS.get(y_code, "")
    return [Spectrum.of(x, y, x_unit, y_unit, header) for x, y in curves]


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
