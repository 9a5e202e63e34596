"""Bring samples to a model's layout: its features by name, or its axis and its unit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ssae_jax.data.layouts.levels import in_unit
from ssae_jax.data.layouts.quality import bands_outside
from ssae_jax.data.layouts.resample import resample
from ssae_jax.data.options import FaultError, Notes, listed
from ssae_jax.data.samples import Layout, Samples
from ssae_jax.data.tables.columns import key

__all__ = ["conform", "resample", "select"]


def conform(samples: Samples, layout: Layout, notes: Notes | None = None) -> Samples:
    """`samples` in `layout`. With the same `notes`, a warning is given once."""
    source, found, notes = samples.source[0], samples.layout, notes or Notes()
    if bool(found.axis) != bool(layout.axis):
        kinds = f"{len(layout.names)} named features ({listed(layout.names, 4)})", "spectra"
        if layout.axis:
            kinds = f"spectra over {span(layout.axis)}", f"no wavenumber axis, only {listed(found.names, 4)}"
        raise FaultError(f"{source}: the model takes {kinds[0]}, and this has {kinds[1]}")
    if layout.names:
        return replace(select(samples, layout.names, "features"), layout=layout)
    if found.axis == layout.axis:
        return replace(samples, values=in_unit(samples, layout, notes.vetted), layout=layout)
    axis, new_axis = np.array(found.axis), np.array(layout.axis)
    if any(layout.padding) and (axis[0] > new_axis[0] or axis[-1] < new_axis[-1]):
        measured = layout.axis[layout.padding[0] : len(new_axis) - layout.padding[1]]
        inner = conform(samples, replace(layout, axis=measured, padding=(0, 0), profile=()), notes)
        return replace(samples, values=np.pad(inner.values, ((0, 0), layout.padding)), layout=layout)
    if notes.vetted:
        return replace(
            samples, values=resample(in_unit(samples, layout, True), axis, new_axis), layout=layout
        )
    check_coverage(source, axis, new_axis)
    values = in_unit(samples, layout)
    if "bands" not in notes.said and (
        band := bands_outside(values, axis, new_axis, layout.unit or layout.looks)
    ):
        notes.once(
            "bands",
            f"{source}: has a strong band near {band:.0f} cm⁻¹, outside the model's {span(layout.axis)}; "
            "the model cannot see it, so an answer of `none` does not mean that the air is safe",
        )
    if np.median(np.diff(axis)) > max(4 * np.median(np.diff(new_axis)), 8):
        notes.once(
            "coarse", f"{source}: its points are much further apart than the model's; bands may be lost"
        )
    return replace(samples, values=resample(values, axis, new_axis), layout=layout)


def select(samples: Samples, names: Sequence[str], what: str) -> Samples:
    """The features `names`, in that order. Any others become metadata."""
    if samples.layout.names == tuple(names):
        return samples
    places = {key(name): place for place, name in enumerate(samples.layout.names)}
    if missing := [name for name in names if key(name) not in places]:
        raise FaultError(
            f"{samples.source[0]}: lacks {len(missing)} of the {len(names)} {what} that are needed "
            f"({listed(missing, 6)}); it has {listed(samples.layout.names, 6)}"
        )
    values = samples.values[:, [places.pop(key(name)) for name in names]]
    others = {
        samples.layout.names[place]: np.char.mod("%.15g", samples.values[:, place])
        for place in places.values()
    }
    return replace(
        samples, values=values, layout=Layout(tuple(names)), metadata=samples.metadata.assign(**others)
    )


def span(axis: Sequence[float] | np.ndarray) -> str:
    return f"{axis[0]:.5g}–{axis[-1]:.5g} cm⁻¹"


def check_coverage(source: str, axis: np.ndarray, new_axis: np.ndarray) -> None:
    """An end may fall short by one step, and a few points may be missing between."""
    steps = np.diff(axis)
    slack = 1.001 * max(np.median(np.diff(new_axis)), min(np.median(steps), 8))
    if axis[0] > new_axis[0] + slack or axis[-1] < new_axis[-1] - slack:
        hint = "; if its axis is in nm, say so in the header" if axis[0] > max(2000, new_axis[-1]) else ""
        raise FaultError(f"{source}: covers {span(axis)}, and the model needs {span(new_axis)}{hint}")
    inside = np.diff(np.searchsorted(new_axis, axis))
    neighbours = np.maximum(np.r_[0, steps[:-1]], np.r_[steps[1:], 0])
    for place in np.flatnonzero((steps > 6 * neighbours) & (inside > 6)):
        gap = span(axis[place : place + 2])
        raise FaultError(f"{source}: has no points in {gap}, and the model needs {span(new_axis)}")
