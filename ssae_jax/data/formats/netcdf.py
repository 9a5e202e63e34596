"""netCDF files of spectra, as the ARM programme's sky radiometers write them."""

import logging
from pathlib import Path

import numpy as np

from ssae_jax.data import units
from ssae_jax.data.formats.spectrum import Spectrum
from ssae_jax.data.limits import check_size

log = logging.getLogger(__name__)


def read(path: Path) -> list[Spectrum]:
    """The first variable that has a spectrum's unit, and whose last dimension has that of an axis."""
    from netCDF4 import Dataset

    with Dataset(path.name, memory=path.read_bytes()) as file:
        stated = {name: str(getattr(own, "units", "")) for name, own in file.variables.items()}
        found = [
            (name, own.dimensions[-1])
            for name, own in file.variables.items()
            if own.ndim in (1, 2)
            and units.named(stated[name], units.VALUE_UNITS)
            and units.named(stated.get(own.dimensions[-1], ""), units.AXIS_UNITS)
        ]
        if not found:
            raise ValueError("no variable states the unit of a spectrum, along a wavenumber or a wavelength")
        name, axis = found[0]
        check_size(path, file[name].size, "values in memory")
        x, rows = file[axis][:], np.atleast_2d(np.ma.filled(file[name][:].astype(float), np.nan))
        sees = (
            np.ma.filled(file["hatchOpen"][:], 0) == 1 if "hatchOpen" in stated else np.ones(len(rows), bool)
        )
    if not sees.any():
        raise ValueError("the hatch was never open")
    if not sees.all():
        log.warning("%s: left out %d spectra that were taken with the hatch not open", path, np.sum(~sees))
    titles = [{"TITLE": f"record {place + 1}"} for place in np.flatnonzero(sees)]
    return [
        Spectrum.of(x, y, stated[axis], stated[name], title)
        for y, title in zip(rows[sees], titles, strict=True)
    ]
