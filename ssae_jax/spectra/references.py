"""Reference spectra, as the gases of the simulator and of the decoder."""

import logging
import re

import numpy as np
from scipy.ndimage import grey_opening, uniform_filter1d

from ssae_jax.data.files import Data, title
from ssae_jax.data.layouts.resample import resample
from ssae_jax.data.references import Reference, read_references
from ssae_jax.data.samples import NONE, UNKNOWN, canonical
from ssae_jax.data.units import CONVERTIBLE, convert
from ssae_jax.errors import InputError
from ssae_jax.spectra.gases import air
from ssae_jax.spectra.simulator import Gas, Library, Settings, line_shape

log = logging.getLogger(__name__)

AIR = r"water([ _-]?vapou?r)?|h2o|carbon[ _-]?dioxide|co2"
CHART = r"(?i)coblentz|digiti[sz]ed|hard ?copy|prism|grating"
AIR_PEAK = 0.3  # the absorbance of an interferent's strongest band
WIDEST_BAND = 400.0  # cm⁻¹; anything wider is baseline
SHARP = 1.0  # cm⁻¹: a resolution that is fine enough for any instrument
# A band in the range must reach this share of the gas's strongest. Rough ones have uneven baselines.
WEAKEST = {False: 0.005, True: 0.02}


class Unusable(Exception):
    """Why a reference is left out."""


def load_references(data: Data, settings: Settings, metadata: str = "") -> Library:
    """The files of `data`, named by their stems. Water and CO₂ join the interferents."""
    gases: dict[str, Gas] = {}
    interferents = air(settings)
    for reference in read_references(data, metadata):
        path, name = reference.path, reference.path.stem
        if canonical(name) in (NONE, UNKNOWN, *map(canonical, gases)) or re.search(r"[+|]", name):
            raise InputError(
                f"{path}: rename it: the name {name} is taken, or holds + or |, which join names"
            )
        try:
            gas, strongest = as_gas(reference, settings)
            if re.fullmatch(AIR, name, re.IGNORECASE):
                interferents += (gas.absorbance * AIR_PEAK / strongest,)
                log.info("%s is an interferent, and no class", path.name)
            else:
                gases[name] = usable(gas, strongest, settings)
        except Unusable as cause:
            log.warning("Left out %s: %s", path.name, cause)
    if not gases:
        raise InputError(
            f"{title(data)}: holds no reference with a band in {settings.low:g}–{settings.high:g} cm⁻¹"
        )
    return Library(gases, interferents)


def as_gas(reference: Reference, settings: Settings) -> tuple[Gas, float]:
    """A reference's absorbance above its baseline, and the height of its strongest band anywhere."""
    spectrum, grid = reference.spectrum, settings.grid
    axis, step = spectrum.axis, np.median(np.diff(spectrum.axis))
    if spectrum.unit not in CONVERTIBLE:
        raise Unusable("it states neither absorbance nor transmittance")
    if max(axis[0] - settings.low, settings.high - axis[-1]) > step and not reference.is_cross_section:
        raise Unusable(f"its {axis[0]:g}–{axis[-1]:g} cm⁻¹ do not cover {settings.low:g}–{settings.high:g}")
    absorbance = convert(spectrum.values, spectrum.unit, "absorbance")
    if reference.amount != 1:
        absorbance = absorbance - baseline(absorbance, step)
    absorbance = absorbance / (reference.amount or 1)
    if absorbance.max() <= 0:
        raise Unusable("it is flat")
    stated = re.match(r"\d+\.?\d*", spectrum.header.get("RESOLUTION", ""))
    resolution = float(stated[0]) if stated else 2 * step
    rough = resolution > max(SHARP, 1.1 * settings.resolution) or re.search(
        CHART, " ".join(spectrum.header.values())
    )
    on_grid = resample(absorbance, axis, grid).clip(0)
    return Gas(on_grid, bool(reference.amount), True, bool(rough), resolution), absorbance.max()


def baseline(absorbance: np.ndarray, step: float) -> np.ndarray:
    """The floor under the bands, through the middle of the noise."""
    width = int(np.ceil(WIDEST_BAND / step))
    return uniform_filter1d(
        grey_opening(uniform_filter1d(absorbance, width // 40 + 1), width), width // 4 + 1
    )


def usable(gas: Gas, strongest: float, settings: Settings) -> Gas:
    if np.ptp(line_shape(gas.absorbance, settings)[settings.inside]) <= WEAKEST[gas.rough] * strongest:
        raise Unusable(f"it has no band in {settings.low:g}–{settings.high:g} cm⁻¹")
    if settings.dose_unit == "ppm_m" and not gas.quantitative:
        raise Unusable("its amount is not known, and the doses are in ppm·m")
    return gas
