"""Reference spectra: a file for each gas, with its amount from the file itself or from an index."""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ssae_jax.data import formats, quantities
from ssae_jax.data.files import Data, Files, Index
from ssae_jax.data.formats import Spectrum
from ssae_jax.data.options import NoDataError, listed
from ssae_jax.data.quantities import ATMOSPHERES, KELVIN, METRES, PPM, PPM_M, STANDARD, quantity
from ssae_jax.data.read import quietly
from ssae_jax.data.tables import cells
from ssae_jax.data.tables.columns import find, key
from ssae_jax.errors import InputError

log = logging.getLogger(__name__)
COLUMNS = {  # of an index, or of a reference's own table: the name's pattern, its units, and the usual one
    "ppm_m": (r"ppm\W?m|amount \(?ppm\W?m\)?", PPM_M, "ppm m"),
    "ppm": (r"pp[mb]v?|conc(entration)?( .*)?", PPM, "ppm"),
    "path": (r"path( ?length)?( \(?[cmk]?m\)?)?", METRES, "m"),
    "temperature": (r"temp(erature)?( .*)?", KELVIN, ""),
    "pressure": (r"pressure( .*)?", ATMOSPHERES, ""),
}
NUMBER = r"(?<![\w.,])(\d+(?:\.\d+)?) ?"


class Reference(NamedTuple):
    path: Path
    spectrum: Spectrum
    amount: float | None  # in ppm·m at 296 K and 1 atm, if that is known
    is_cross_section: bool  # which is given over its bands only


def read_references(data: Data, metadata: str = "") -> Iterator[Reference]:
    files = Files.find(data, metadata)
    index = Index(metadata, files) if metadata else None
    written = (
        [text for rows in index.rows.values() for _, row in rows for text in row.values()] if index else []
    )
    written = [text for text in written if re.fullmatch(r"[\d,]+\W*\w*", text)]  # and no gas's name
    for kind, names in files.foreign.items():
        log.warning("Passed over %s: %s is not read", listed(names, 5), kind)
    for path in files.paths:
        try:
            spectra = spectra_in(path)
        except NoDataError:
            log.warning("Passed over %s: it holds no spectrum", path.name)
            continue
        is_cross_section = formats.instrument(path) == "HITRAN"
        if len(spectra) > 1 and not is_cross_section:
            raise InputError(f"{path}: holds {len(spectra)} spectra; a reference is one spectrum in a file")
        spectrum = joined(spectra) if is_cross_section else spectra[0]
        row = index and index.row(path)
        given = facts(row, f"{metadata}, for {path.name}", written) if row else {}
        yield Reference(path, spectrum, amount(spectrum, given), is_cross_section)


def spectra_in(path: Path) -> list[Spectrum]:
    if formats.instrument(path) or path.suffix.lower() in formats.SUFFIXES:
        return formats.read_spectra(path)
    samples = quietly(path)
    if not (layout := samples.layout).axis:
        raise NoDataError(f"{path}: has no wavenumber axis")
    headers = samples.metadata.to_dict("records") or [{}] * len(samples)
    return [
        Spectrum(np.array(layout.axis), values, layout.unit or layout.looks, header)
        for values, header in zip(samples.values, headers, strict=True)
    ]


def joined(sets: list[Spectrum]) -> Spectrum:
    """Of a file's cross-sections, those nearest to the standard state in each range, with zeros between."""

    def remoteness(one: Spectrum) -> float:
        return (
            abs(float(one.header["TEMPERATURE"]) - STANDARD) + abs(float(one.header["PRESSURE"]) - 760) / 100
        )

    kept: list[Spectrum] = []
    for one in sorted(sets, key=remoteness):
        if all(one.axis[0] > other.axis[-1] or one.axis[-1] < other.axis[0] for other in kept):
            kept.append(one)
    kept.sort(key=lambda one: one.axis[0])
    axis, values = (
        np.hstack([one.axis for one in kept]),
        np.hstack([np.pad(one.values[1:-1], 1) for one in kept]),
    )
    return Spectrum(axis, values, "absorbance", kept[0].header)


def facts(row: dict[str, str], source: str = "", others: Sequence[str] = ()) -> dict[str, float]:
    """What `row` says of a reference's state. With a `source`, a cell that makes no sense is refused.

    `others` are the table's cells, which tell its decimal mark.
    """
    found = {}
    for name, text in row.items():
        fact = next((fact for fact, (pattern, *_) in COLUMNS.items() if re.fullmatch(pattern, key(name))), "")
        if not fact or not text.strip() or re.fullmatch(cells.MISSING, text):
            continue
        if source and quantities.may_be_thousands(text, others):
            raise InputError(
                f"{source}: {name} is {text!r}; write no thousands separator, or one more decimal"
            )
        _, units, usual = COLUMNS[fact]
        if (value := quantity(text, units, quantities.heading_unit(name, units, usual))) and value > 0:
            found[fact] = value
        elif source and not (fact == "path" and re.search(r"[/\\]|\.[a-zA-Z]", text)):  # the file's own
            raise InputError(f"{source}: {name} is {text!r}; it must be above zero, in {listed(units)}")
    return found


def amount(spectrum: Spectrum, given: dict[str, float]) -> float | None:
    """The index outranks the header, and that the title. A spectrum for each ppm·m has its state in it."""
    header = spectrum.header
    if not given.keys() & {"ppm", "ppm_m"} and re.search(r"(?i)micromol/mol|ppm", header.get("YUNITS", "")):
        return 1.0
    known = in_title(header.get("TITLE", "")) | facts(header) | given
    partial = header.get(find("partial pressure", header) or "", "")
    if "ppm" not in known and (atmospheres := quantity(partial, ATMOSPHERES)):
        known |= {"ppm": 1e6 * atmospheres, "pressure": 1}
    ppm = known.get("ppm") or quantity(partial, PPM)
    product = ppm * known["path"] if ppm and "path" in known else None
    product = (product or known.get("ppm_m")) if "ppm" in given else (known.get("ppm_m") or product)
    return product and product * quantities.density(known.get("temperature"), known.get("pressure"))


def in_title(title: str) -> dict[str, float]:
    """As in `toluene 99.7 ppm 11.25 m`. In `100 ppm m`, the path may as well be missing."""
    patterns = {
        "ppm_m": (r"ppm[·*-]m\b", PPM_M),
        "ppm": (r"pp[mb]v?\b(?![·*-]m)", PPM),
        "path": (r"c?m\b(?!-1|\^|⁻)", METRES),
        "temperature": (r"(?:°? ?C|K)\b", KELVIN),
    }
    found = {}
    for fact, (unit, units) in patterns.items():
        matches = [match[0] for match in re.finditer(NUMBER + unit, title)]
        if len(matches) == 1 and (value := quantity(matches[0], units)):
            found[fact] = value
    return found
