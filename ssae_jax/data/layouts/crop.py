"""The part of a spectrum that a config asks for."""

from dataclasses import replace

import numpy as np
from ml_collections import ConfigDict

from ssae_jax.data.samples import Samples
from ssae_jax.errors import InputError

FEWEST = 16  # points that make a spectrum


def in_range(config: ConfigDict, samples: Samples) -> Samples:
    """The part of `samples` that `config.spectra` has a model use. It then needs no more."""
    axis, low, high = np.array(samples.layout.axis), config.spectra.low, config.spectra.high or np.inf
    inside = (axis >= low) & (axis <= high)
    for start, end in excluded(config):
        inside &= (axis < start) | (axis > end)
    if inside.all():
        return samples
    if inside.sum() < FEWEST:
        raise InputError(
            f"{samples.source[0]}: config.spectra.low, high ({low:g}–{high:g} cm⁻¹) and exclude leave "
            f"{inside.sum()} points of its {axis[0]:g}–{axis[-1]:g} cm⁻¹"
        )
    layout = replace(samples.layout, axis=tuple(axis[inside].tolist()))
    return replace(samples, values=samples.values[:, inside], layout=layout)


def excluded(config: ConfigDict) -> np.ndarray:
    """(ranges, 2), each from low to high."""
    try:
        return np.sort(np.array(config.spectra.exclude, float).reshape(-1, 2))
    except TypeError, ValueError:
        raise InputError(
            "config.spectra.exclude must be pairs of wavenumbers, like ((1300, 2000), (2250, 2400))"
        ) from None
