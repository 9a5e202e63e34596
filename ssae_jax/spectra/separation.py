"""Training rows of several gases, as rows of one gas each."""

from dataclasses import replace

import numpy as np
import pandas as pd
from ml_collections import ConfigDict

from ssae_jax.data.amounts import gases_in
from ssae_jax.data.options import listed
from ssae_jax.data.samples import NONE, UNKNOWN, Samples, canonical
from ssae_jax.data.units import FULL_SCALE, convert
from ssae_jax.errors import InputError
from ssae_jax.maths import unit_length
from ssae_jax.spectra.preparation import Preparation
from ssae_jax.spectra.whitening import FLOOR, damping, noise_whitener, polynomials

ROUNDS = 3


def separated(
    samples: Samples, amounts: list[dict[str, float]], config: ConfigDict
) -> tuple[Samples, np.ndarray]:
    """A row for each gas of each of `samples`, less the other gases as they are fitted; and its amount."""
    parts = [held(label, own) for label, own in zip(samples.labels, amounts, strict=True)]
    origin, labels = (
        np.repeat(np.arange(len(parts)), list(map(len, parts))),
        np.array([gas for own in parts for gas in own], object),
    )
    own = np.array([amounts[row].get(label, np.nan) for row, label in zip(origin, labels, strict=True)])
    if len(origin) == len(samples):
        return replace(samples, labels=labels), own

    keys = np.array([canonical(label) for label in labels], object)
    is_gas = ~np.isin(keys, ["", NONE, UNKNOWN])
    codes, names = pd.factorize(keys[is_gas])
    given = np.zeros((len(samples), len(names)))
    given[origin[is_gas], codes] = own[is_gas]
    used = (given != 0).any(axis=1) | np.isin(np.arange(len(samples)), origin[keys == NONE])

    unit = samples.layout.unit or samples.layout.looks
    values = convert(samples.values, unit, "absorbance") if unit in FULL_SCALE else samples.values.copy()
    doses = np.zeros(given.shape)
    binned = Preparation.of(config, samples.layout).replace(full_scale=None, kernel=None, snv=False)
    doses[used] = fitted_doses(
        beyond_air(binned(values[used]), given[used], config), given[used], list(names)
    )
    signatures = np.linalg.lstsq(doses[used], beyond_air(values[used], given[used], config))[0]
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


def held(label: str, amounts: dict[str, float]) -> list[str]:
    """The gases that a row holds. One with an unknown gas beside them is as good as unlabelled."""
    gases = [gas for gas in gases_in(label) if amounts.get(gas) != 0] or [NONE]
    return [""] if len(gases) > 1 and UNKNOWN in map(canonical, gases) else gases


def beyond_air(values: np.ndarray, given: np.ndarray, config: ConfigDict) -> np.ndarray:
    """`values` less their baselines, and less the mean of those rows that are `given` no gas."""
    baselines, clean = polynomials(values.shape[1], config.spectra.baseline), (given == 0).all(axis=1)
    values = values - values @ baselines @ baselines.T
    return values - values[clean].mean(axis=0) if clean.any() else values


def fitted_doses(values: np.ndarray, given: np.ndarray, names: list[str]) -> np.ndarray:
    """By alternating least squares. `given` has each row's amounts, and NaN for those that are not known.

    It starts from the rows of one gas or, unless every gas has some, from those of known amounts.
    """
    holds = given != 0
    anchored, doses = holds.sum(axis=1) == 1, holds * np.linalg.norm(values, axis=1)[:, None]
    if (
        not holds[anchored].any(axis=0).all()
        and (known := holds.any(axis=1) & np.isfinite(given).all(axis=1)).any()
    ):
        anchored, doses = known, np.nan_to_num(given)
    design = unit_length(doses[anchored].T).T
    if (lost := np.abs(np.diag(np.linalg.pinv(design, 1e-3) @ design) - 1) > 0.01).any():
        raise InputError(
            f"the mixtures cannot tell {listed(np.array(names)[lost])} apart: "
            "add rows of each alone, or give --amount for mixtures in several ratios"
        )
    signatures, matrix = np.linalg.lstsq(design, values[anchored])[0], np.eye(values.shape[1])
    for _ in range(ROUNDS):
        white, shapes = values @ matrix, signatures @ matrix
        for support in np.unique(holds[holds.any(axis=1)], axis=0):
            rows = (holds == support).all(axis=1)
            doses[np.ix_(rows, support)] = np.linalg.lstsq(shapes[support].T, white[rows].T)[0].T
        noise = values - doses @ signatures
        weights = damping(noise)[:, None]
        signatures = np.linalg.lstsq(doses * weights, values * weights)[0]
        covariance = (noise * weights).T @ (noise * weights) / len(noise)
        floor = FLOOR**2 * max(np.median(np.diag(covariance)), 1e-8 * values.var())
        matrix = noise_whitener(covariance + floor * np.eye(len(covariance)))
    return doses
