"""The unmixer of a model from references: each gas through Beer–Lambert's law and the line shape."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from ml_collections import ConfigDict

from ssae_jax.data.layouts.resample import interpolate
from ssae_jax.spectra.preparation import Preparation
from ssae_jax.spectra.simulator import (
    Gas,
    Library,
    Settings,
    in_unit,
    line_shape,
    radiance,
    strayed,
    widening,
)
from ssae_jax.spectra.unmixing.air import air_whitener
from ssae_jax.spectra.unmixing.decoder import Component
from ssae_jax.spectra.unmixing.unmixer import TOLERANCE, WAYS, Unmixer
from ssae_jax.spectra.unmixing.verdict import Thresholds

DRAWS = 48  # of each reference as another laboratory would find it
THIN = 1e-4  # an absorbance at which bands grow in proportion
PEAKS = np.array([0.01, 0.1, 0.3, 0.6, 1, 1.6, 2.5, 4, 7, 15])  # absorbances at which saturation is tabulated
GROWTHS = 5  # shapes that describe it
STRAY = np.geomspace(1e-4, 4e-3, 8)  # shares of the light that may pass the sample by
SWAY = 0.006  # of the baseline, as a share of the light
ROUGH = 0.7  # the `Component.tolerance` of a rough reference


@dataclass(frozen=True)
class Optics:
    """What an instrument makes of an absorbance on the simulator's grid, as a prepared spectrum."""

    settings: Settings
    axis: np.ndarray
    preparation: Preparation  # which only bins

    @cached_property
    def clear(self) -> np.ndarray:
        """The light that arrives through no gas."""
        return radiance(0 * self.settings.grid, 0, 0, self.settings)

    def __call__(self, absorbance: np.ndarray, wider: float = 1, stray: float = 0) -> np.ndarray:
        settings, clear = self.settings, self.clear
        change = radiance(absorbance, 0, settings.contrasts[0], settings) - clear
        return self.seen((line_shape(change, settings, wider) / (1 + stray) + clear).clip(1e-9 * clear))

    def seen(self, light: np.ndarray) -> np.ndarray:
        grid, mode = self.settings.grid, self.settings.mode
        change = in_unit(grid, light, mode) - in_unit(grid, self.clear, mode)
        return self.preparation(np.atleast_2d(interpolate(change, grid, self.axis)))[0]

    def of_light(self, share: float) -> np.ndarray:
        """How far a change of the light by this `share` moves each point."""
        return np.abs(self.seen(self.clear * (1 + share)))


def from_library(
    config: ConfigDict, library: Library, optics: Optics, blanks: np.ndarray
) -> tuple[Unmixer, np.ndarray]:
    """Also the dose of 1 ppm·m of each gas. `blanks` are prepared spectra, and there may be none."""
    settings, rng = optics.settings, np.random.default_rng(config.seed)
    axis = optics.preparation(optics.axis[None])[0]
    noise = optics.of_light(max(settings.noise, 1e-5) / np.sqrt(settings.frames * optics.preparation.binned))
    matrix = air_whitener(axis, blanks, noise, optics.of_light(SWAY), config.spectra.baseline)
    gases = [*library.gases.values(), *(Gas(own, False, rough=True) for own in library.air)]
    peaks = np.array(
        [line_shape(gas.absorbance, settings).max(where=settings.inside, initial=0) for gas in gases]
    )
    components = [
        component(gas._replace(absorbance=gas.absorbance / peak), optics, matrix, rng)
        for gas, peak in zip(gases, peaks, strict=True)
        if peak > 0
    ]
    step = float(np.median(np.diff(axis)))
    return Unmixer.of(matrix, components, len(library.gases), step, Thresholds()), peaks[: len(library.gases)]


def component(gas: Gas, optics: Optics, matrix: np.ndarray, rng: np.random.Generator) -> Component:
    """For a `gas` of peak absorbance 1. Its own resolution is a part of the instrument's already."""
    settings = optics.settings
    wider = np.sqrt(max(1 - (gas.resolution / settings.resolution) ** 2, 0.1))
    signature = optics(THIN * gas.absorbance, wider) / THIN
    along = signature - signature.mean()

    # From afar a band's height does not tell its absorbance, so there saturation is a matter of chance.
    standoff = settings.mode == "standoff"
    depths = 10 ** rng.uniform(-2, 0, DRAWS) if standoff else np.full(DRAWS, THIN)
    draws = np.array(
        [optics(depth * strayed(gas, settings, rng), wider * widening(settings, rng)) for depth in depths]
    )
    strays = (draws * (along @ along / (draws @ along))[:, None] - signature) / np.sqrt(DRAWS)
    thin = Component.of(signature, strays, matrix, WAYS, ROUGH if gas.rough else TOLERANCE)
    if standoff:
        return thin

    def growth(peak: float, stray: float) -> np.ndarray:
        """What saturation does to the gas, as some laboratory finds it."""
        own = strayed(gas, settings, rng)
        own *= gas.absorbance.sum() / own.sum()
        return optics(peak * own, wider, stray) / peak - optics(THIN * own, wider) / THIN

    growths = np.array([[growth(peak, stray) for stray in STRAY] for peak in PEAKS])
    usual = (growths / np.square(1 + PEAKS)[:, None, None]).reshape(-1, len(signature))
    shapes = np.linalg.svd(usual @ matrix, full_matrices=False)[0][:, :GROWTHS].T @ usual
    parts, ones = growths @ matrix @ np.linalg.pinv(shapes @ matrix), np.ones((len(PEAKS), WAYS))
    return thin._replace(
        variations=np.vstack([thin.variations, shapes]),
        levels=PEAKS,
        means=np.hstack([0 * ones, parts.mean(axis=1)]),
        spreads=np.hstack([ones, np.hypot(parts.std(axis=1), parts.mean(axis=1) / 10)]),
    )
