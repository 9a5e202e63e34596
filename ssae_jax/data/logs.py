"""A continuous log with a label column, whose sensors follow the labels late."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from ssae_jax.data.background import means_air
from ssae_jax.data.options import listed
from ssae_jax.data.recordings.response import looks_recorded
from ssae_jax.data.samples import NONE, Samples, canonical

log = logging.getLogger(__name__)

FEWEST = 3  # changes of label,
SHORTEST = 10  # each followed by so many rows
ARRIVED = 1 - 1 / np.e  # of the way from one label's readings to the next's, as after one time constant


def lag_of(values: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> int:
    """The rows that the median response to a change of label takes to arrive.

    It is 0 where the first row is halfway there, as in a table of separate samples that is sorted by class.
    """
    ranks = pd.DataFrame(values).rank().to_numpy()  # which a wild reading cannot upset
    responses = []
    for start, length in zip(starts, lengths, strict=True):
        moves = ranks[start : start + length] - ranks[start - 1]
        way = moves[-(length // 4) :].mean(axis=0)
        responses.append(pd.Series(moves @ way / (way @ way or np.inf)))
    usual = pd.DataFrame(responses).median().to_numpy()
    lag = int(np.argmax(usual >= ARRIVED))
    return lag if usual[0] < 0.5 and lag < np.median(lengths) * ARRIVED else 0


def settled(samples: Samples) -> Samples:
    """A log without the rows in which its sensors are still on their way. Other samples stay as they are.

    Each stretch of one label becomes a group, and the layout keeps the lag. A log has clean air in it.
    """
    labels, sources, grouped = samples.labels, samples.source, any(samples.groups)
    air = [name for name in set(labels) if canonical(name) == NONE]
    air = air or [name for name in set(labels) if name and means_air(name) and not grouped]
    starts = np.flatnonzero(np.r_[True, (labels[1:] != labels[:-1]) | (sources[1:] != sources[:-1])])
    lengths = np.diff(starts, append=len(samples))
    changes = (starts > 0) & (lengths >= SHORTEST) & (sources[starts] == sources[starts - 1])
    if not air or changes.sum() < FEWEST or samples.layout.channels or not looks_recorded(samples):
        return samples
    if not (lag := lag_of(samples.values, starts[changes], lengths[changes])):
        return samples

    stretch = np.repeat(np.arange(len(starts)), lengths)
    kept = np.arange(len(samples)) - starts[stretch] >= lag
    if lost := set(labels) - set(labels[kept]) - {""}:
        log.warning(
            "No stretch of %s is longer than the sensors' lag, so it is not learnt", listed(sorted(lost))
        )
    log.info(
        "In this log the sensors follow the labels by %d rows, so as many are left out after each change%s",
        lag,
        "".join(f"; {name!r} is clean air" for name in sorted(air) if name != NONE),
    )
    return replace(
        samples,
        labels=np.where(np.isin(labels, air), NONE, labels),
        groups=samples.groups if grouped else np.char.mod("stretch %d", stretch).astype(object),
        layout=replace(samples.layout, lag=lag),
    )[kept]
