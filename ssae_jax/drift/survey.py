"""A batch beside the model's memory: their common coordinates, the clusters, and the vote on them."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist
from scipy.special import softmax

from ssae_jax.drift.clusters import centres, embed, separations, split, ward
from ssae_jax.drift.health import dead_features
from ssae_jax.drift.vote import Matching, class_axes, vote
from ssae_jax.model.model import Model
from ssae_jax.model.predict import predict
from ssae_jax.model.regions import class_moments, whitening
from ssae_jax.model.rows import UNLABELLED, Rows
from ssae_jax.model.sensors import knees

WIDEST = 160  # coordinates; more are reduced to their principal components
FEWEST = 30  # rows, for labelling a batch without help
LOPSIDED = 0.35  # of the distance between classes: where most pairs of rows are closer, one gas dominates
REACH = 0.15  # the squared distance between clusters over which a label's pull falls by a factor e


class Survey(NamedTuple):
    """Classes are numbered as in `codes`, which may go beyond the model's: clean air, a new gas, unknown."""

    codes: np.ndarray  # (classes,) as in `Rows.labels`
    vectors: np.ndarray  # (rows, width): the embedding in which the batch was clustered
    clusters: np.ndarray  # (rows,)
    votes: np.ndarray  # (clusters, classes)
    dead: np.ndarray  # (columns,)
    obstacle: str  # why the batch cannot be labelled without help, if so


def is_array(model: Model) -> bool:
    return model.config.front in ("sensors", "standard")


def sample(count: int, limit: int, seed: int, first: np.ndarray | bool = False) -> np.ndarray:
    """At most `limit` row numbers, in order, with a preference for `first`."""
    return np.sort(np.argsort(np.random.default_rng(seed).random(count) - first)[:limit])


def coordinates(model: Model, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The memory and `values` where drift is roughly a shift, and the dead columns, which are left out."""
    memory, dead = model.memory, np.zeros(values.shape[1], bool)
    if is_array(model):
        known, batch = (np.arcsinh(rows / knees(memory)) for rows in (memory.values, values))
        dead = dead_features(known[memory.labels >= 0], batch)
        live = ~dead & (np.ptp(known, axis=0) > 0)
        known, batch = (rows[:, live | ~live.any()] for rows in (known, batch))
    else:
        known, batch = (model.front.inspect(rows).inputs.astype(float) for rows in (memory.values, values))
    if known.shape[1] > WIDEST:
        both = np.vstack([rows[:: len(rows) // 500 + 1] for rows in (known, batch)])
        axes = np.linalg.svd(both - both.mean(axis=0), full_matrices=False)[2][:WIDEST].T
        known, batch = known @ axes, batch @ axes
    return known, batch, dead


def obstacle(batch: np.ndarray, means: np.ndarray, covariance: np.ndarray) -> str:
    """With few rows or one gas, a shift of the sensors cannot be told from a change of gas."""
    if len(batch) < (needed := max(FEWEST, 4 * len(means))):
        return f"the batch has only {len(batch)} rows with a gas, and labelling them needs {needed}"
    whitener = whitening(covariance, 0.02)
    axes = whitener @ class_axes(means @ whitener)
    pairs = pdist(batch[sample(len(batch), 500, 0)] @ axes)
    if np.quantile(pairs, max(0.5, 1 / len(means) + 0.2)) < LOPSIDED * np.median(pdist(means @ axes)):
        return "the batch shows mostly one or two gases, so drift cannot be told from a change of gas"
    return ""


def survey(model: Model, values: np.ndarray, given: np.ndarray, count: int = 0) -> Survey:
    """Cluster the batch into `count` parts or more, and vote on each. `given` holds the user's labels as codes."""
    settings, memory = model.config.drift, model.memory
    known, batch, dead = coordinates(model, values)
    old, places = np.unique(memory.labels, return_inverse=True)
    means, within = class_moments(Rows(known, places, memory.groups, memory.weights))
    codes = np.concatenate([old, np.setdiff1d(given, [*old, UNLABELLED])])
    labels = np.where(given == UNLABELLED, -1, np.argmax(given[:, None] == codes, axis=1))

    vectors = embed(batch, within)
    count = max(count, min(max(settings.clusters, 4 * len(codes)), len(batch) // 3), 1)
    clusters = split(vectors, ward(vectors, count), labels)
    middles, shares = centres(batch, clusters), np.bincount(clusters) / len(batch)
    noise = (batch - middles[clusters]).T @ (batch - middles[clusters]) / len(batch)
    answered = np.zeros((len(shares), len(codes)))
    answered[clusters[labels >= 0], labels[labels >= 0]] = 1
    reason = obstacle(batch, means[old >= 0], within + noise)

    # A class that the model lacks starts where its clusters are, less the shift that the others show.
    drift = (batch.mean(axis=0) - means.mean(axis=0)) * (not reason)
    strangers = [np.average(middles, 0, shares * column) - drift for column in answered.T[len(old) :]]
    problem = Matching(np.vstack([means, *strangers]), within, middles, noise, shares, answered)
    mix = np.mean(predict(model, values).nearest[:, None] == codes, axis=0) + 1e-9
    votes = vote(problem, mix / mix.sum(), settings, np.random.default_rng(model.config.seed))
    if (labelled := answered.any(axis=1)).any():
        near = softmax(-separations(vectors, clusters)[:, labelled] / REACH, axis=1) @ answered[labelled]
        unasked = votes @ ~answered.any(
            axis=0
        )  # the labels cannot speak against a class that none of them names
        blend = 0.5 * (1 - unasked)[:, None]
        votes = np.where(labelled[:, None], answered, (1 - blend) * votes + blend * near)
    return Survey(codes, vectors, clusters, votes, dead, reason)
