"""A batch beside the model's memory: their common coordinates, the clusters, and the vote on them."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist
from scipy.special import softmax

from ssae_jax.data.samples import NONE
from ssae_jax.drift.clusters import centres, embed, separations, split, ward
from ssae_jax.drift.health import dead_features
from ssae_jax.drift.shift import common_shift, is_array, moved_memory
from ssae_jax.drift.vote import Matching, class_axes, gap, vote
from ssae_jax.model.model import Model
from ssae_jax.model.predict import predict
from ssae_jax.model.regions import class_moments, whitening
from ssae_jax.model.rows import UNLABELLED, Rows
from ssae_jax.model.sensors import Sensors, knees

WIDEST = 160  # coordinates; more are reduced to their principal components
FEWEST = 30  # rows, for labelling a batch without help
LOPSIDED = 0.5  # of the gap between classes: where most pairs of rows are closer, one gas dominates
STRANGE = 2.5  # times the batch's median novelty
OWN = 0.5  # the vote of the model itself on rows that it recognises, beside 1 for all the matchers
STILL = 2.5  # times what chance gives
ONE_GAS = "the batch shows mostly one or two gases, so drift cannot be told from a change of gas"
REACH = 0.15  # the squared distance between clusters over which a label's pull falls by a factor e


class Survey(NamedTuple):
    """Classes are numbered as in `codes`, which may go beyond the model's: clean air, a new gas, unknown."""

    codes: np.ndarray  # (classes,) as in `Rows.labels`
    vectors: np.ndarray  # (rows, width): the embedding in which the batch was clustered
    clusters: np.ndarray  # (rows,)
    votes: np.ndarray  # (clusters, classes)
    strange: np.ndarray  # (clusters,): like no class, perhaps a gas that the model never saw
    dead: np.ndarray  # (columns,)
    obstacle: str  # why the batch cannot be labelled without help, if so
    still: bool  # the batch has not drifted


def sample(count: int, limit: int, seed: int, first: np.ndarray | bool = False) -> np.ndarray:
    """At most `limit` row numbers, in order, with a preference for `first`."""
    return np.sort(np.argsort(np.random.default_rng(seed).random(count) - first)[:limit])


def with_gas(model: Model, values: np.ndarray) -> np.ndarray:
    """Clean air shows little of the drift, and would crowd out the rows that do."""
    return predict(model, values).label != NONE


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
    if np.quantile(pairs, max(0.5, 1 / len(means) + 0.2)) < LOPSIDED * np.sqrt(gap(means @ axes)):
        return ONE_GAS
    return ""


def too_few_gases(shares: np.ndarray, classes: int) -> str:
    return ONE_GAS * bool(np.sum(shares > 0.02) < min(3, classes - 1))


def is_still(known: Rows, batch: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the classes' means in `batch` differ from the known ones about as much as chance would have it."""
    means, within = class_moments(known)
    offsets = (batch - means[labels]) @ whitening(within, 0.1)
    present, places, counts = np.unique(labels, return_inverse=True, return_counts=True)
    moves = centres(offsets, places)
    chance = np.mean((offsets - moves[places]) ** 2) * (1 / counts + 1 / np.bincount(known.labels)[present])
    return bool(np.average(np.mean(moves**2, axis=1) / (chance + 1e-300), weights=counts) < STILL)


def survey(model: Model, values: np.ndarray, given: np.ndarray, count: int = 0) -> Survey:
    """Divide the batch into `count` clusters or more, and vote. `given` has the user's labels as codes."""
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
    prediction = predict(model, values)
    answers = prediction.nearest[:, None] == codes
    mix = answers.mean(axis=0) + 1e-9
    votes = vote(problem, mix / mix.sum(), settings, np.random.default_rng(model.config.seed))
    votes += OWN * centres(answers * (prediction.novelty <= 1)[:, None], clusters)
    votes /= votes.sum(axis=1, keepdims=True)
    if answered.any():
        votes = spread(votes, answered, separations(vectors, clusters))
    reason = reason or too_few_gases(np.bincount(votes.argmax(axis=1), shares)[: len(old)], np.sum(old >= 0))
    still = is_still(Rows(known, places, memory.groups, memory.weights), batch, answers.argmax(axis=1))
    strange = strange_clusters(model, values, codes[votes.argmax(axis=1)], clusters, dead)
    return Survey(
        codes,
        vectors,
        clusters,
        votes,
        strange & ~answered.any(axis=1),
        dead,
        reason,
        still and not dead.any(),
    )


def spread(votes: np.ndarray, answered: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Half the vote goes to the nearest labelled clusters, but for the share of classes that no label names."""
    labelled = answered.any(axis=1)
    near = softmax(-distances[:, labelled] / REACH, axis=1) @ answered[labelled]
    blend = votes[:, answered.any(axis=0)].sum(axis=1, keepdims=True) / 2
    return np.where(labelled[:, None], answered, (1 - blend) * votes + blend * near)


def strange_clusters(
    model: Model, values: np.ndarray, voted: np.ndarray, clusters: np.ndarray, dead: np.ndarray
) -> np.ndarray:
    """Those that, even after the shift, lie outside their class, and much further than most rows do."""
    labels, front = voted[clusters], model.front
    if is_array(model):
        memory = moved_memory(model, common_shift(model, values, labels, dead))
        front = Sensors.fit(model.config, model.layout, memory, dead)
    novelty, judged = front.inspect(values).novelty, (voted >= 0) & (voted < len(model.classes))
    if novelty is None or not judged.any():
        return np.zeros(len(voted), bool)
    own = np.broadcast_to(novelty, (len(values), len(model.classes)))[
        np.arange(len(values)), labels * judged[clusters]
    ]
    typical = np.array([np.median(own[clusters == cluster]) for cluster in range(len(voted))])
    return judged & (typical > max(1, STRANGE * np.median(own[judged[clusters]])))
