"""How far a batch has moved from the model's replay buffer, and what to call that."""

import numpy as np
import pandas as pd

from ssae_jax.drift.rivals import class_pull
from ssae_jax.drift.summary import Summary
from ssae_jax.side.instrument import Instrument


def common_shift(
    instrument: Instrument, values: np.ndarray, labels: np.ndarray, dead: np.ndarray
) -> np.ndarray:
    """The shift that the classes share. Each is compared with itself, so their mix does not matter."""
    means, _ = instrument.scaled_gases.deviations()
    known = (labels >= 0) & (labels < len(means))
    if not known.any():
        return np.zeros(len(dead))
    counts = np.bincount(labels[known], minlength=len(means))
    weights = (class_pull(counts) / np.maximum(counts, 1))[labels[known]]
    moves = instrument.scaled(values[known]) - means[labels[known]]
    return np.average(moves, axis=0, weights=weights) * ~dead


def findings(instrument: Instrument, values: np.ndarray, labels: np.ndarray, dead: np.ndarray) -> Summary:
    """A summary that tells of the shift and the dead features."""
    shift = common_shift(instrument, values, labels, dead)
    gases, parts = instrument.scaled_gases, instrument.parts
    variances, varying = np.sum(gases.deviations()[1] ** 2, axis=0), np.ptp(gases.values, axis=0) > 0
    moved = np.sqrt(np.mean(shift[varying] ** 2 / (variances[varying] + 1e-6 * variances.mean() + 1e-300)))
    told, unit = instrument.reported(shift)
    medians = pd.Series(told).groupby(parts, sort=False).median()
    return Summary(
        moved=round(float(moved), 2),
        shift={str(part): float(f"{own:.4g}") for part, own in medians.items()},
        shift_unit=unit,
        dead=dead_names(instrument, dead),
    )


def dead_names(instrument: Instrument, dead: np.ndarray) -> list[str]:
    """A sensor if most of its features are dead, otherwise those features."""
    most = pd.Series(dead).groupby(instrument.parts).transform("mean") > 0.5
    names = np.where(most, instrument.parts, instrument.layout.columns)[dead]
    return list(dict.fromkeys(map(str, names)))
