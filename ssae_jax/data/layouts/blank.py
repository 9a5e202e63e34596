"""Spectra against today's blank, as they would look over the clean air that a model knows."""

from dataclasses import dataclass, replace

import numpy as np

from ssae_jax.data.layouts.conform import check_coverage, conform
from ssae_jax.data.layouts.resample import interpolate
from ssae_jax.data.options import FaultError, Notes
from ssae_jax.data.samples import Layout, Samples
from ssae_jax.data.units import CONVERTIBLE, FULL_SCALE, absorbance

BRIGHT = 0.1  # no clean absorbance lies this far above its usual level


def is_light(blanks: Samples, usual: float = 0) -> bool:
    """Whether `blanks` are single beams or transmittances, and not absorbances of about the `usual` level."""
    if blanks.layout.unit:
        return blanks.layout.unit in ("other", *FULL_SCALE)
    return bool(np.median(blanks.values) > BRIGHT + 3 * abs(usual))


def ratioed(samples: Samples, blanks: Samples, axis: np.ndarray) -> Samples:
    """The absorbance of single beams, over the range of `axis`. Beyond it a beam may well be dark."""
    own = np.array(samples.layout.axis)
    check_coverage(samples.source[0], own, axis)
    check_coverage(blanks.source[0], np.array(blanks.layout.axis), axis)
    kept = slice(max(np.searchsorted(own, axis[0], "right") - 1, 0), np.searchsorted(own, axis[-1]) + 1)
    beam = interpolate(blanks.values.mean(axis=0), np.array(blanks.layout.axis), own[kept])
    used = np.abs(own[kept] - axis[np.searchsorted(axis, own[kept]).clip(max=len(axis) - 1)])
    if (dark := (beam <= 0) & (used <= np.median(np.diff(axis)))).any():
        raise FaultError(
            f"{blanks.source[0]}: has no light at {own[kept][dark][0]:.0f} cm⁻¹; "
            "train a model that leaves that range out, with config.spectra.exclude"
        )
    values = absorbance(samples.values[:, kept] / np.where(beam > 0, beam, 1))
    return replace(samples, values=values, layout=Layout(axis=tuple(own[kept].tolist()), unit="absorbance"))


@dataclass(frozen=True)
class Blank:
    today: Samples  # in their own layout
    air: np.ndarray | None  # the mean of the model's clean air, if it has any
    level: float  # the median of all its rows

    def conform(self, samples: Samples, layout: Layout, notes: Notes | None = None) -> Samples:
        """As `conform` does, and less the blank."""
        unit, stated = layout.unit or layout.looks, {samples.layout.unit, self.today.layout.unit} - {""}
        if not (layout.axis and samples.layout.axis and self.today.layout.axis):
            raise FaultError(f"{self.today.source[0]}: a blank is for spectra, each with its wavenumbers")
        divides = unit in (*FULL_SCALE, "other")
        if unit in CONVERTIBLE and len(stated) < 2 and is_light(self.today, 0 if divides else self.level):
            samples = conform(ratioed(samples, self.today, np.array(layout.axis)), layout, notes)
            today = np.full(len(layout.axis), FULL_SCALE.get(unit, 0))
        else:
            samples, today = conform(samples, layout, notes), conform(self.today, layout).values.mean(axis=0)
        level = 0 if unit == "absorbance" else FULL_SCALE.get(unit, np.median(today))
        usual = level if self.air is None else self.air
        values = samples.values * usual / today.clip(1e-30) if divides else samples.values - today + usual
        return replace(samples, values=values)
