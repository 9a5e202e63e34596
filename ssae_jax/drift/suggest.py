"""Picks the rows that are most worth labelling."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from ssae_jax.data.rows import UNLABELLED
from ssae_jax.drift.clusters import centres, separations, ward
from ssae_jax.drift.labels import refuse_references
from ssae_jax.drift.standardise import by_response
from ssae_jax.drift.starts import sample
from ssae_jax.drift.survey import cluster_count, one_gas, survey
from ssae_jax.pipeline.model import Model

DOUBT = 20  # a row in full doubt counts this many rows more


def suggest(model: Model, values: np.ndarray, count: int) -> np.ndarray:
    """`count` row numbers of `values`, from 0, the most useful first.

    Each is the most typical row of a cluster. Each unverified class has one first. The others are chosen so
    that every row has one close by that the rivals treat alike, and above all the rows in doubt.
    """
    refuse_references(model)
    gas = one_gas(model, values)
    rows = sample(
        len(values), max(min(model.config.drift.sample, gas.sum()), count), model.config.seed, first=gas
    )
    count = min(count, len(rows))
    if not model.instrument.shares_a_spectrum:
        model = by_response(model, values[rows])[0]
    found = survey(model, len(model.classes), values[rows], np.full(len(rows), UNLABELLED))
    clusters = ward(found.vectors, max(count, cluster_count(model, len(rows))))
    distances, shares = separations(found.vectors, clusters), centres(found.shares, clusters)
    votes = np.column_stack([shares, 1 - shares.sum(axis=1)])
    distances = distances / (distances.mean() + 1e-12) + cdist(votes, votes, "cityblock") / 2
    labels, settled = shares.argmax(axis=1), found.confusion.diagonal() * model.params.confusion.diagonal()
    weights = np.bincount(clusters) * (1 + DOUBT * (1 - np.minimum(shares.max(axis=1), settled[labels])))
    unverified = [np.flatnonzero(labels == k) for k in np.argsort(settled) if settled[k] < 1 and k in labels]
    first = [own.item(medoids(distances[np.ix_(own, own)], weights[own], 1)[0]) for own in unverified[:count]]
    picks = []
    for cluster in medoids(distances, weights, min(count, len(weights)), first):
        own = np.flatnonzero(clusters == cluster)
        picks.append(own[np.argmax(found.vectors[own] @ found.vectors[own].mean(axis=0))])
    spare = np.setdiff1d(np.arange(len(rows)), picks)  # where identical rows left too few clusters
    return rows[np.concatenate([picks, spare])[:count]]


def medoids(distances: np.ndarray, weights: np.ndarray, count: int, first: Sequence[int] = ()) -> list[int]:
    """`first` and more, `count` in all, close to every item by weight: chosen greedily, then swapped."""

    def best_beside(chosen: list[int]) -> int:
        costs = np.minimum(distances, distances[chosen].min(axis=0, initial=np.inf)) @ weights
        costs[chosen] = np.inf
        return int(costs.argmin())

    chosen = list(first)
    if count == len(weights):
        return [*chosen, *(item for item in np.argsort(-weights).tolist() if item not in chosen)]
    while len(chosen) < count:
        chosen.append(best_beside(chosen))
    for place in 2 * list(range(len(first), count)):
        chosen[place] = best_beside(chosen[:place] + chosen[place + 1 :])
    return chosen
