"""The bounded set of rows that a model keeps, so that calibration can go on from it."""

import numpy as np

from ssae_jax.model.rows import UNLABELLED, Rows


def remember(rows: Rows, limit: int, seed: int) -> Rows:
    """At most `limit` labelled rows, drawn evenly from the classes."""
    rows = rows.take(rows.labels != UNLABELLED)
    order = np.random.default_rng(seed).permutation(len(rows.labels))
    turn = np.zeros(len(order))
    for label in np.unique(rows.labels):
        own = order[rows.labels[order] == label]
        turn[own] = np.arange(len(own))
    return rows.take(np.sort(np.argsort(turn, kind="stable")[:limit]))


def joined(first: Rows, second: Rows) -> Rows:
    """Both sets of rows, with groups that stay apart."""
    second = second._replace(groups=second.groups + first.groups.max(initial=0) + 1)
    return Rows(*map(np.concatenate, zip(first, second, strict=True)))
