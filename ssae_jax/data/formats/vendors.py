"""Bruker OPUS, Thermo OMNIC and PerkinElmer, each through its library.

The libraries trust the sizes in a header, so those are checked against the file first.
"""

import logging
import struct
from pathlib import Path
from typing import Any

import numpy as np

from ssae_jax.data.formats.spectrum import Spectrum
from ssae_jax.data.limits import check_size

OPUS_RESULTS = {  # by the code of a block's kind, the best first
    4: "absorbance",
    5: "transmittance",
    12: "reflectance",
    16: "absorbance",  # ATR
    15: "log(1/R)",
    19: "absorbance",  # the result of arithmetic on such spectra
    18: "transmittance",  # the same
    6: "Kubelka-Munk",
    10: "Raman intensity",
    11: "other",  # emission
    17: "",  # photoacoustic
}
OPUS_SINGLE_BEAM, OPUS_BACKGROUND = 1, 2  # a kind, and a source
OPUS_AXES = {"WN": "cm-1", "MI": "µm", "NM": "nm"}


def check_blocks(content: bytes, blocks: list[tuple[int, int]]) -> None:
    end = max((start + size for start, size in blocks), default=0)
    if end > len(content):
        raise ValueError(f"it is cut or damaged: it has {len(content):,} bytes and its header needs {end:,}")


def opus(path: Path) -> list[Spectrum]:
    from brukeropus import read_opus

    content = path.read_bytes()
    start, _, count = struct.unpack_from("<3I", content, 12)
    entries = struct.iter_unpack("<3I", content[start : start + 12 * count])
    check_blocks(content, [(start, 12 * count), *((place, 4 * words) for _, words, place in entries)])
    file = read_opus(str(path))
    block, y_unit = opus_result(file)
    x_unit = OPUS_AXES.get(block.dxu, block.dxu)
    header = {"TITLE": str(file.snm or "")}
    return [Spectrum.of(block.x, y, x_unit, y_unit, header) for y in np.atleast_2d(block.y)]


def opus_result(file: Any) -> tuple[Any, str]:
    """The block to read, and its unit. The library's names for blocks do not tell a derivative apart."""
    blocks, derivatives = {}, False
    for data in reversed(list(file.iter_all_data())):  # the latest of a kind is last
        _, source, _, kind, derivative, _ = data.block.type
        derivatives |= bool(derivative)
        if source != OPUS_BACKGROUND and not derivative:
            blocks[kind] = data
    for kind, unit in OPUS_RESULTS.items():
        if kind in blocks:
            return blocks[kind], unit
    if derivatives:
        raise ValueError("its result is a derivative; save the spectrum that it was made from")
    if file.unmatched_data_blocks or file.parse_error_blocks:
        raise ValueError("it is damaged: its result block cannot be read")
    if OPUS_SINGLE_BEAM not in blocks:
        raise ValueError("it holds only an interferogram or a background, and no sample spectrum")
    return blocks[OPUS_SINGLE_BEAM], "single beam"


def omnic(path: Path) -> list[Spectrum]:
    from spectrochempy_omnic import OMNICReader

    logging.getLogger("spectrochempy-omnic").setLevel(logging.WARNING)
    content = path.read_bytes()
    (count,) = struct.unpack_from("<H", content, 294)
    entries = list(struct.iter_unpack("<BxII6x", content[304 : 304 + 16 * count]))
    headers = [start for key, start, _ in entries if key == 2]
    check_blocks(content, [(start, size) for key, start, size in entries if key in (2, 3)])
    for start in headers:
        check_size(path, struct.unpack_from("<I", content, start + 4)[0], "points in a spectrum")
    # Given bytes, it cannot take the name for a URL. It reads text up to a zero, for ever if none comes.
    group = len(headers) > 1 or path.suffix.lower() == ".spg"
    file = OMNICReader(content + bytes(512), suffix=".spg" if group else ".spa")
    y_unit = f"{file.title} {'%' if file.units == 'percent' else ''}"
    return [
        Spectrum.of(file.x, y, file.x_units or file.x_title, y_unit, {"TITLE": title.partition("\n")[0]})
        for y, title in zip(file.data, file.y_labels[1], strict=True)
    ]


def perkin_elmer(path: Path) -> list[Spectrum]:
    """The library decodes each block. Its own walk over them skips the units, and loops on a damaged size."""
    from specio_py310.plugins.sp import FUNC_DECODE

    content, blocks, start = path.read_bytes(), {}, 50
    end = start + struct.unpack_from("<I", content, 46)[0]
    while start < end:
        code, size = struct.unpack_from("<HI", content, start)
        check_blocks(content, [(start + 6, size)])
        blocks[code], start = content[start + 6 : start + 6 + size], start + 6 + size
    ends, count, y = (FUNC_DECODE[code](blocks[code]) for code in (35698, 35701, 35708))
    check_size(path, count["n_points"], "points in a spectrum")
    x = np.linspace(ends["min_wavelength"], ends["max_wavelength"], count["n_points"])
    x_unit, y_unit, title = (blocks.get(code, b"")[4:].decode("latin-1") for code in (35703, 35704, 35713))
    return [Spectrum.of(x, y, x_unit, y_unit, {"TITLE": title})]
