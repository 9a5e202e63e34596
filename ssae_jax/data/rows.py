"""Training rows with numbered classes and groups, and their division into folds."""

import warnings
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ssae_jax.data.samples import NONE, UNKNOWN, Samples, canonical
from ssae_jax.errors import InputError
from ssae_jax.maths import class_means

UNLABELLED, BACKGROUND = -1, -2  # codes in `Rows.labels`
NEVER = -1  # the fold of a row that is never held out


class Rows(NamedTuple):
    values: np.ndarray  # (rows, columns), as read
    labels: np.ndarray  # a class number, UNLABELLED or BACKGROUND
    groups: np.ndarray  # validation keeps rows with one number together
    weights: np.ndarray  # how often training sees a row, relative to the others

    def take(self, rows: np.ndarray | slice) -> Self:
        return type(self)(*(column[rows] for column in self))

    def deviations(self) -> tuple[np.ndarray, np.ndarray]:
        """The weighted mean of each class from 0 to the highest, and D of the pooled covariance Dᵀ D."""
        means = class_means(self.values, self.labels, self.weights, self.labels.max() + 1)
        return means, (self.values - means[self.labels]) * np.sqrt(self.weights / self.weights.sum())[:, None]

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The same means, and that covariance."""
        means, deviations = self.deviations()
        return means, deviations.T @ deviations


def class_codes(labels: np.ndarray, classes: tuple[str, ...]) -> np.ndarray:
    """Class numbers for names, whatever their case. A name outside `classes` counts as unlabelled."""
    known = {NONE: BACKGROUND} | {canonical(name): code for code, name in enumerate(classes)}
    index, names = pd.factorize(labels)
    return np.array([known.get(canonical(name), UNLABELLED) for name in names], int)[index]


def numbered(samples: Samples) -> tuple[tuple[str, ...], Rows]:
    """The classes of `samples`, sorted (numbers by value), and the rows to train on."""
    spellings = {canonical(name): name for name in pd.unique(samples.labels)[::-1]}
    names = [name for key, name in spellings.items() if key not in ("", NONE, UNKNOWN)]
    classes = tuple(
        sorted(names, key=lambda name: (not name.isdecimal(), len(name) * name.isdecimal(), name))
    )
    if len(classes) < 2:
        found = f"only one class, {classes[0]!r}" if classes else "no labels (--label names their column)"
        raise InputError(f"{samples.source[0]}: {found}; training needs two classes or more")
    return classes, coded(samples, classes)


def coded(samples: Samples, classes: tuple[str, ...]) -> Rows:
    alone = samples.groups == ""
    groups = np.where(alone, len(samples) + np.arange(len(samples)), pd.factorize(samples.groups)[0])
    return Rows(samples.values, class_codes(samples.labels, classes), groups, np.ones(len(samples)))


def evenly(queues: np.ndarray, limit: int, order: np.ndarray | None = None) -> np.ndarray:
    """The numbers of at most `limit` rows, taken in turn from each of the `queues` that they are in.

    Within a queue they come in `order`, or else in a fixed random one.
    """
    order = np.random.default_rng(0).permutation(len(queues)) if order is None else order
    return np.sort(np.argsort(turns(queues, order), kind="stable")[:limit])


def turns(queues: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Each row's place in its queue, from 0, if they arrive in `order`."""
    turn = np.zeros(len(queues))
    for queue in np.unique(queues):
        own = order[queues[order] == queue]
        turn[own] = np.arange(len(own))
    return turn


def folds(rows: Rows, count: int, seed: int) -> np.ndarray:
    """A fold for each row: groups stay whole, and each class's groups are dealt out evenly.

    A class that would lie in one fold alone is `NEVER` held out, so every fit knows every class.
    """
    _, first, group = np.unique(rows.groups, return_index=True, return_inverse=True)
    order = np.lexsort((np.random.default_rng(seed).random(len(first)), rows.labels[first]))
    fold = (np.argsort(order) % count)[group]
    for label in np.unique(rows.labels[rows.labels != UNLABELLED]):
        if len(np.unique(fold[rows.labels == label])) == 1:
            fold[np.isin(group, group[rows.labels == label])] = NEVER
    return fold


def threshold_folds(rows: Rows, count: int, seed: int) -> np.ndarray:
    """`folds`, for setting thresholds. Where no class has a second group, rows are held out instead."""
    fold = folds(rows, count, seed)
    if (fold[rows.labels >= 0] == NEVER).all():
        return folds(rows._replace(groups=np.arange(len(fold))), count, seed)
    return fold


def likely_groups(rows: Rows, count: int, seed: int) -> Rows:
    """Where nobody named groups, each class's rows fall into `count` clusters of like values.

    Frames of one run are near copies, and would flatter any threshold that was set across them.
    """
    from scipy.cluster.vq import kmeans2  # slow to import, and prediction does without

    groups = rows.groups.copy()
    for label in np.unique(rows.labels[rows.labels != UNLABELLED]):
        own = rows.labels == label
        if len(np.unique(groups[own])) == own.sum() and len(np.unique(rows.values[own], axis=0)) > count:
            with warnings.catch_warnings(action="ignore"):  # about an empty cluster
                clusters = kmeans2(rows.values[own], count, minit="++", rng=seed)[1]
            groups[own] = groups.max() + 1 + clusters
    return rows._replace(groups=groups)
