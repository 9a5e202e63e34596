"""Training rows of several gases, as rows of one gas each."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ssae_jax.data.amounts import gases_in
from ssae_jax.data.options import listed
from ssae_jax.data.samples import NONE, UNKNOWN, Samples, canonical
from ssae_jax.data.units import FULL_SCALE, convert
from ssae_jax.errors import InputError
from ssae_jax.maths import unit_length
from ssae_jax.spectra.whitening import polynomials


def separated(samples: Samples, amounts: list[dict[str, float]], degree: int) -> tuple[Samples, np.ndarray]:
    """A row for each gas of each of `samples`, less the other gases as they are fitted; and its amount.

    A row that holds an unknown gas loses its label. A polynomial of this `degree` is a baseline.
    """
    parts = [gases_in(label) for label in samples.labels]
    parts = [[""] if len(own) > 1 and UNKNOWN in map(canonical, own) else own for own in parts]
    origin, labels = np.repeat(np.arange(len(parts)), list(map(len, parts))), np.array(sum(parts, []), object)
    own = np.array([amounts[row].get(label, np.nan) for row, label in zip(origin, labels, strict=True)])
    if len(origin) == len(samples):
        return replace(samples, labels=labels), own

    keys = np.array([canonical(label) for label in labels], object)
    is_gas = ~np.isin(keys, ["", NONE, UNKNOWN])
    codes, names = pd.factorize(keys[is_gas])
    given = np.zeros((len(samples), len(names)))
    given[origin[is_gas], codes] = own[is_gas]
    used = (given != 0).any(axis=1) | (np.char.lower(samples.labels.astype(str)) == NONE)

    unit = samples.layout.unit or samples.layout.looks
    values = convert(samples.values, unit, "absorbance") if unit in FULL_SCALE else samples.values.copy()
    doses = np.zeros(given.shape)
    doses[used], signatures = factorised(values[used], given[used], degree, list(names))
    others = doses[origin]
    others[np.flatnonzero(is_gas), codes] = 0
    values = values[origin] - others @ signatures
    values = convert(values, "absorbance", unit) if unit in FULL_SCALE else values

    # The parts of one row share its noise, so validation keeps them together.
    mixed = np.bincount(origin)[origin] > 1
    groups = np.where(
        mixed & (samples.groups[origin] == ""), [f"mixture {row}" for row in origin], samples.groups[origin]
    )
    return replace(samples[origin], values=values, labels=labels, groups=groups), own


def factorised(
    values: np.ndarray, given: np.ndarray, degree: int, names: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Doses and signatures by least squares. `given` has each row's amounts, and NaN for unknown ones.

    The signatures come from the rows of one gas or, unless every gas has some, from those of known amounts.
    """
    held, baselines = given != 0, polynomials(values.shape[1], degree)
    values = values - values @ baselines @ baselines.T
    if (clean := ~held.any(axis=1)).any():
        values = values - values[clean].mean(axis=0)
    anchored, doses = held.sum(axis=1) == 1, held * np.linalg.norm(values, axis=1)[:, None]
    if not held[anchored].any(axis=0).all() and (known := ~clean & np.isfinite(given).all(axis=1)).any():
        anchored, doses = known, np.nan_to_num(given)
    design = unit_length(doses[anchored].T).T
    if (lost := np.abs(np.diag(np.linalg.pinv(design, 1e-3) @ design) - 1) > 0.01).any():
        raise InputError(
            f"the mixtures cannot tell {listed(np.array(names)[lost])} apart: "
            "add rows of each alone, or give --amount for mixtures in several ratios"
        )
    signatures = np.linalg.lstsq(design, values[anchored])[0]
    for support in np.unique(held[~clean], axis=0):
        rows = (held == support).all(axis=1)
        doses[np.ix_(rows, support)] = np.linalg.lstsq(signatures[support].T, values[rows].T)[0].T
    return doses, signatures
