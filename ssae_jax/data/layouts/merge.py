"""Files that are read without a model get one layout that they can all share."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from ssae_jax.data.layouts.conform import conform, span
from ssae_jax.data.layouts.levels import apparent_unit, as_temperatures, profile
from ssae_jax.data.options import Notes, listed
from ssae_jax.data.radiance import is_radiance
from ssae_jax.data.samples import Layout, Samples, concatenate
from ssae_jax.errors import InputError


def merge(parts: list[Samples], notes: Notes) -> Samples:
    kinds = {bool(part.layout.axis): part.source[0] for part in parts}
    if len(kinds) > 1:
        raise InputError(
            f"{kinds[False]}: holds no spectra, and {kinds[True]} does; choose one kind with a glob"
        )
    parts = [without_radiance(part) for part in parts]
    layout = parts[0].layout
    if layout.channels:
        layout = replace(layout, moments=int(np.median([part.layout.moments for part in parts])))
    elif layout.axis:
        layout = spectral_layout(parts, notes)
        notes.said.add("bands")  # there is no model yet whose answer could mislead
    alike = len({(part.source[0], part.layout) for part in parts}) == 1
    return concatenate(
        [replace(part, layout=layout) if alike else conform(part, layout, notes) for part in parts]
    )


def without_radiance(samples: Samples) -> Samples:
    """As brightness temperatures where the scale is stated, and otherwise as they are."""
    if not is_radiance(samples.layout.unit):
        return samples
    if samples.layout.unit == "radiance":
        return replace(samples, layout=replace(samples.layout, unit="other"))
    return replace(samples, values=as_temperatures(samples), layout=replace(samples.layout, unit="kelvin"))


def spectral_layout(parts: list[Samples], notes: Notes) -> Layout:
    """The axis that most spectra have, cut to the range that all cover, and one unit."""
    counts: Counter[Layout] = Counter()
    for part in parts:
        counts[part.layout] += len(part)
    usual = counts.most_common(1)[0][0]
    first = max(parts, key=lambda part: part.layout.axis[0])
    last = min(parts, key=lambda part: part.layout.axis[-1])
    axis = tuple(x for x in usual.axis if first.layout.axis[0] - 1e-3 <= x <= last.layout.axis[-1] + 1e-3)
    ranges = listed(
        {f"{Path(part.source[0]).name} covers {span(part.layout.axis)}": 0 for part in (first, last)}
    )
    if len(axis) < min(8, len(usual.axis)):
        raise InputError(f"{first.source[0]}: the spectra have no range in common: {ranges}")
    if len(axis) < 0.98 * len(usual.axis):
        notes.once("range", f"Only {span(axis)} is in every file, and is used: {ranges}")
    stated = {layout.unit for layout in counts} - {""}
    unit = "absorbance" if "absorbance" in stated else usual.unit or min(stated, default="")
    stride = counts[usual] // 200 + 1
    some = np.array([row for part in parts if part.layout == usual for row in part.values][::stride])
    some = some[:, np.isin(usual.axis, axis)]
    typical = tuple(profile(some, np.array(axis)).tolist()) if usual.unit == unit else ()
    return Layout(axis=axis, unit=unit, looks="" if unit else apparent_unit(some), profile=typical)
