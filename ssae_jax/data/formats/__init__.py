"""Instruments' own files. A format is known by its first bytes, since OPUS has no extension of its own."""

import re
from collections.abc import Callable
from pathlib import Path

from ssae_jax.data.formats import jcamp, spc, vendors
from ssae_jax.data.formats.spectrum import Spectrum
from ssae_jax.data.limits import check_size
from ssae_jax.data.options import FaultError
from ssae_jax.errors import InputError

__all__ = ["Spectrum", "instrument", "read_spectra"]

FORMATS: dict[str, tuple[bytes, Callable[[Path], list[Spectrum]]]] = {
    "OPUS": (rb"\n\n\xfe\xfe", vendors.opus),
    "OMNIC": (rb"Spectral Data File", vendors.omnic),
    "PerkinElmer": (rb"PEPE", vendors.perkin_elmer),
    "JCAMP-DX": (rb"(?i)[^,;\0]{0,200}?##.*##\s*(JCAMP|XYDATA|XYPOINTS)", jcamp.read),
    "SPC": (rb"(?!PK).[KLM].{0,220}\0\0", spc.read),
}
SUFFIXES = {".spa", ".spg", ".sp", ".spc", ".jdx", ".dx", ".jcm", ".jcamp"}


def instrument(path: Path) -> str:
    """The name of the file's format, or "" if it is none of these."""
    with path.open("rb") as file:
        start = file.read(8192)
    return next((name for name, (magic, _) in FORMATS.items() if re.match(magic, start, re.DOTALL)), "")


def read_spectra(path: str | Path) -> list[Spectrum]:
    """The spectra in an instrument's file. Text exports are tables, and go through `read.read`."""
    path, name = Path(path), ""
    try:
        check_size(path, path.stat().st_size, "bytes to load at once")
        if name := instrument(path):
            return FORMATS[name][1](path)
    except InputError:
        raise
    except ImportError as error:
        raise InputError(f"{path}: to read {name} files, run: pip install 'ssae-jax[formats]'") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except Exception as error:  # the libraries raise many kinds
        cause = error if type(error) is ValueError else "it is cut or damaged"
        raise FaultError(f"{path}: cannot use this {name} file: {cause}") from error
    raise FaultError(f"{path}: does not begin as a JCAMP-DX, OPUS, OMNIC, SPC or PerkinElmer file does")
