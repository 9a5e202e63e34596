"""A continuous log with a label column, whose sensors follow the labels late."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from ssae_jax.data.background import means_air
from ssae_jax.data.recordings.response import looks_recorded
from ssae_jax.data.samples import NONE, Samples, canonical

log = logging.getLogger(__name__)

FEWEST = 4  # stretches of one label
TRIED = 40  # lags, at most
CLEARER = 0.03  # of the labels' variance: so much more a lag must explain than none does


def lag_of(values: np.ndarray, labels: np.ndarray, longest: int) -> int:
    """The delay at which the readings tell the labels best, by least squares; 0 unless that is clearly so."""
    ranks = pd.DataFrame(values).rank().to_numpy()  # which a wild reading cannot upset
    basis = np.linalg.qr(ranks - ranks.mean(axis=0))[0]
    members = pd.get_dummies(labels).to_numpy(float)
    members = members - members.mean(axis=0)
    lags = np.arange(0, longest + 1, longest // TRIED + 1)
    explained = np.array([np.square(basis[lag:].T @ members[: len(labels) - lag]).sum() for lag in lags])
    return (
        int(lags[explained.argmax()])
        if explained.max() - explained[0] > CLEARER * np.square(members).sum()
        else 0
    )


def settled(samples: Samples) -> Samples:
    """A log without the rows in which its sensors are still on their way. Other samples stay as they are.

    Each stretch of one label becomes a group, and the layout keeps the lag.
    """
    labels, sources = samples.labels, samples.source
    starts = np.flatnonzero(np.r_[True, (labels[1:] != labels[:-1]) | (sources[1:] != sources[:-1])])
    lengths = np.diff(starts, append=len(samples))
    is_long = len(samples) > 10 * samples.values.shape[1]  # or else the readings would fit any labels
    if len(starts) < FEWEST or samples.layout.channels or not (is_long and looks_recorded(samples)):
        return samples
    if not (lag := lag_of(samples.values, labels, int(np.median(lengths)) // 2)):
        return samples

    stretch = np.repeat(np.arange(len(starts)), lengths)
    kept = np.arange(len(samples)) - starts[stretch] >= lag
    groups = samples.groups if any(samples.groups) else np.char.mod("stretch %d", stretch).astype(object)
    names = set(labels)
    air = [name for name in names if canonical(name) == NONE] or [
        name for name in names if name and means_air(name)
    ]
    labels = np.where(np.isin(labels, air or [""]), NONE, labels)
    log.info(
        "In this log the sensors follow the labels by %d rows, so as many are left out after each change%s",
        lag,
        "".join(f"; {name!r} is clean air" for name in sorted(air or names & {""}) if name != NONE),
    )
    return replace(samples, labels=labels, groups=groups, layout=replace(samples.layout, lag=lag))[kept]
