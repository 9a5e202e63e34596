"""Bring samples to a model's layout."""

from dataclasses import replace

import numpy as np

from ssae_jax.data.samples import Layout, Samples, canonical
from ssae_jax.errors import InputError


def resample(values: np.ndarray, axis: np.ndarray, new_axis: np.ndarray) -> np.ndarray:
    """`values` (..., len(axis)) on `new_axis`: interpolated, or averaged where the old points are closer."""
    from scipy.sparse import csr_array

    axis, new_axis = np.asarray(axis, dtype=float), np.asarray(new_axis, dtype=float)
    middles = (new_axis[1:] + new_axis[:-1]) / 2
    low = np.r_[2 * new_axis[0] - middles[0], middles]
    high = np.r_[middles, 2 * new_axis[-1] - middles[-1]]
    values = np.asarray(values, dtype=float)
    del csr_array
    area = np.cumsum(np.diff(axis) * (values[..., 1:] + values[..., :-1]) / 2, axis=-1)
    area = np.concatenate([np.zeros_like(area[..., :1]), area], axis=-1)

    def at(y: np.ndarray, x: np.ndarray) -> np.ndarray:
        return np.apply_along_axis(lambda row: np.interp(x, axis, row), -1, y)

    low, high = np.clip(low, axis[0], axis[-1]), np.clip(high, axis[0], axis[-1])
    finer = np.searchsorted(axis, high) - np.searchsorted(axis, low) > 2
    return np.where(finer, (at(area, high) - at(area, low)) / np.where(finer, high - low, 1), at(values, new_axis))


def conform(samples: Samples, layout: Layout) -> Samples:
    if bool(layout.axis) != bool(samples.layout.axis):
        raise InputError(f"{samples.source[0]}: not the kind of data that the model was trained on")
    if layout.axis:
        same = layout.axis == samples.layout.axis
        values = samples.values if same else resample(samples.values, np.array(samples.layout.axis), np.array(layout.axis))
        return replace(samples, values=values, layout=layout)
    places = {canonical(name): place for place, name in enumerate(samples.layout.names)}
    if missing := [name for name in layout.names if canonical(name) not in places]:
        raise InputError(f"{samples.source[0]}: lacks {len(missing)} of the model's features")
    return replace(samples, values=samples.values[:, [places[canonical(n)] for n in layout.names]], layout=layout)
