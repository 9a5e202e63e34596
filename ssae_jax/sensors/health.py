"""Which features have died, or changed places."""

import numpy as np

from ssae_jax.maths import main_axes
from ssae_jax.sensors.regions import WIDEST

FEWEST = 10  # rows, to judge by
FOLLOWS, LOST = 0.8, 0.3  # a feature's correlation with the rest of the array: when sound, and when dead
FADED = np.log(0.1)  # of its former response, beyond what the whole array has lost
FLAT = 0.05  # of the spread that the other features lead one to expect
ASTRAY = 3  # a swapped feature misses its own range so many times more than the other's, or than most do


def dead_features(known: np.ndarray, batch: np.ndarray) -> np.ndarray:
    """Features that are stuck in `batch`, or that followed the array in the `known` rows and no longer do.

    Both are on the logarithmic scale.
    """
    if len(batch) < FEWEST or not np.ptp(batch, axis=0).any():
        return np.zeros(batch.shape[1], bool)
    stuck = (np.ptp(batch, axis=0) == 0) & (np.mean(known == np.median(known, axis=0), axis=0) < 0.1)
    level = np.median(np.abs(batch), axis=0)
    change = level - np.median(np.abs(known), axis=0)
    faded = (change - np.median(change) < FADED) & (level < np.quantile(np.abs(known), 0.02, axis=0))

    # Each feature is compared with what the others say of it, through the array's three main components.
    before, now = ((rows - rows.mean(axis=0)) / (known.std(axis=0) + 1e-12) for rows in (known, batch))
    axes, peers = main_axes(before, 3), np.arange(0, len(level), -(-len(level) // WIDEST))

    def by_others(rows: np.ndarray) -> np.ndarray:
        return rows @ axes @ axes.T - rows * np.sum(axes**2, axis=1)

    wildness = np.maximum(now.std(axis=0) / (np.median(now.std(axis=0)) + 1e-12), 1)
    expected = by_others(now / wildness)
    followed = np.sum(unit(before) * unit(by_others(before)), axis=0) > FOLLOWS
    likeness = np.abs(unit(now[:, peers]).T @ unit(now)) - (peers[:, None] == np.arange(len(level)))
    alone = np.quantile(likeness, 0.8, axis=0) < LOST
    lost = alone & (np.sum(unit(now) * unit(expected), axis=0) < LOST)
    flat = now.std(axis=0) < FLAT * expected.std(axis=0)
    return stuck | (followed & (faded | ((lost | flat) & (expected.std(axis=0) > 0.4))))


def wiring(known: np.ndarray, batch: np.ndarray, knee: np.ndarray) -> np.ndarray:
    """For each feature, its column in `batch`: two have swapped if each has left its range for the other's.

    The values are as measured. In a wide array some pairs would do so by chance, so none is sought.
    """
    order = np.arange(len(knee))
    if len(batch) < FEWEST or len(knee) > WIDEST:
        return order
    before, now = (np.quantile(rows, [0.1, 0.9], axis=0) for rows in (known, batch))
    moves = np.arcsinh(now / knee) - np.arcsinh(before / knee)
    common = np.median(moves, axis=1, keepdims=True)
    own, expected = np.abs(moves - common).mean(axis=0), np.arcsinh(before / knee) + common
    odd = np.flatnonzero(own > ASTRAY * np.quantile(own, 0.4, method="lower"))
    swapped = np.arcsinh(now[:, odd, None] / knee[odd])
    misses = abs(swapped - expected[:, None, odd]).mean(axis=0)
    misses = np.maximum(misses / own[odd, None], misses.T / own[odd])
    for pair in np.argwhere(misses < 1 / ASTRAY)[np.argsort(misses[misses < 1 / ASTRAY])]:
        if (order[odd[pair]] == odd[pair]).all():
            order[odd[pair]] = odd[pair[::-1]]
    return order


def unit(columns: np.ndarray) -> np.ndarray:
    return columns / (np.linalg.norm(columns, axis=0) + 1e-12)
