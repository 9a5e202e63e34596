"""Instruments' own files. A format is known by its first bytes, since OPUS has no extension of its own."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ssae_jax.data.formats import asp, hitran, jcamp, netcdf, spc, unread, vendors
from ssae_jax.data.formats.spectrum import Spectrum
from ssae_jax.data.limits import check_size
from ssae_jax.data.options import FaultError
from ssae_jax.errors import InputError

__all__ = ["Spectrum", "instrument", "read_spectra"]


class Format(NamedTuple):
    read: Callable[[Path], list[Spectrum]]
    suffixes: tuple[str, ...]
    magic: bytes | None = None
    text: bool = False  # its first bytes depend on the encoding, so its extension is enough


FORMATS = {
    "OPUS": Format(vendors.opus, (), rb"\n\n\xfe\xfe"),
    "OMNIC": Format(vendors.omnic, (".spa", ".spg"), rb"Spectral Data File"),
    "PerkinElmer": Format(vendors.perkin_elmer, (".sp",), rb"PEPE(?!.{0,20}4D)"),
    "JCAMP-DX": Format(
        jcamp.read,
        (".jdx", ".dx", ".jcm", ".jcamp"),
        rb"(?i)[^,;\0]{0,200}?##.*##\s*(JCAMP|XYDATA|XYPOINTS)",
        text=True,
    ),
    "Galactic SPC": Format(spc.read, (".spc",), rb"(?!PK|BM|MM).[KLM].{0,220}\0\0"),
    "HITRAN": Format(
        hitran.read, (".xsc",), rb"[^\n,;]{20}[ \d.]{36,44}\d\.\d+[eE]-\d\d[^\n]*\n[ -]\d\.\d+[eE]", text=True
    ),
    "netCDF": Format(netcdf.read, (".nc", ".cdf")),
    "Agilent ASP": Format(asp.read, (".asp",), text=True),
}
SUFFIXES = {suffix: name for name, kind in FORMATS.items() for suffix in kind.suffixes}


def instrument(path: Path) -> str:
    """The name of the file's format, or "" if it is none of these."""
    with path.open("rb") as file:
        start = file.read(8192)
    for name, kind in FORMATS.items():
        if kind.magic and re.match(kind.magic, start, re.DOTALL):
            return name
    name = SUFFIXES.get(path.suffix.lower(), "")
    if name == "netCDF" and unread.name(path) == unread.HDF:  # other files in HDF5 begin alike
        return name
    return name if name and FORMATS[name].text and not unread.name(path) else ""


def read_spectra(path: str | Path) -> list[Spectrum]:
    """The spectra in an instrument's file. Text exports are tables, and go through `read.read`."""
    path, name = Path(path), ""
    expected = SUFFIXES.get(path.suffix.lower(), "an instrument's")
    try:
        if not (size := path.stat().st_size):
            raise FaultError(f"{path}: is empty")
        check_size(path, size, "bytes to load at once")
        if name := instrument(path):
            return FORMATS[name].read(path)
        unread.refuse(path, f"in {expected} format")
    except InputError:
        raise
    except ImportError as error:
        raise InputError(f"{path}: to read {name} files, run: pip install 'ssae-jax[formats]'") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except Exception as error:  # the libraries raise many kinds
        cause = error if type(error) is ValueError else "it is cut or damaged"
        raise FaultError(f"{path}: cannot use this {name} file: {cause}") from error
    raise FaultError(f"{path}: does not begin as a file in {expected} format does")
