"""Our calibration: move the memory after the batch, and train on both through the latent filter."""

from dataclasses import replace

import numpy as np

from ssae_jax.drift.shift import common_shift, moved_memory
from ssae_jax.drift.survey import Survey, is_array
from ssae_jax.drift.transfer import statistic_error
from ssae_jax.model.fit import fit
from ssae_jax.model.memory import faded, joined, remember
from ssae_jax.model.model import Model
from ssae_jax.model.predict import predict
from ssae_jax.model.rows import UNLABELLED, Rows
from ssae_jax.model.sensors import Sensors

AGREED = 0.6  # the share of the vote with which a cluster enters the first round
BATCH = 2  # in training, a class's new rows together weigh this many times its remembered ones
KEPT = 0.7  # in the memory, they weigh this many times its true labels
TRUE = 5  # in training, a row that the user labelled weighs this many others
FEW = 20  # a class with fewer new rows than this weighs less in proportion


def adapt(
    model: Model, classes: tuple[str, ...], values: np.ndarray, given: np.ndarray, found: Survey
) -> tuple[Model, list[np.ndarray]]:
    """The calibrated model, and for each round the class under which each row was accepted, or `UNLABELLED`."""
    settings, votes, true = model.config.drift, found.votes[found.clusters], given != UNLABELLED
    voted = np.where(true, given, found.codes[votes.argmax(axis=1)])
    eligible = voted >= 0  # only the user may call a row clean air
    if found.obstacle:
        eligible &= np.isin(found.clusters, found.clusters[true])
    labels = np.where(eligible & (votes.max(axis=1) >= AGREED), voted, UNLABELLED)

    memory, present = model.memory, len(np.unique(labels[labels >= 0]))
    if is_array(model) and settings.move_memory and (2 * present > len(model.classes) or not found.obstacle):
        memory = moved_memory(model, common_shift(model, values, labels, found.dead))
    memory = faded(memory, settings.fade)

    def trained(labels: np.ndarray) -> tuple[Model, Rows]:
        batch = Rows(values, np.where(true, given, labels), np.arange(len(values)), np.where(true, TRUE, 1.0))
        batch = patched(
            batch.take(np.isin(batch.labels, [*range(len(classes)), *memory.labels])), memory, found.dead
        )
        rows = joined(memory, weighed(batch, memory, BATCH))
        front = Sensors.fit(model.config, model.layout, rows, found.dead) if found.dead.any() else None
        return fit(model.config, model.layout, classes, rows, front), rows

    rounds = [labels]
    adapted, rows = trained(labels)
    if settings.latent_filter:
        answers = predict(adapted, values)
        error = statistic_error(adapted, rows, answers.latent)[np.arange(len(values)), answers.nearest]
        rounds.append(
            np.where(eligible & (answers.nearest == voted) & (error <= settings.last_bar), voted, UNLABELLED)
        )
        adapted, _ = trained(rounds[-1])
    rounds = [np.where(true, given, labels) for labels in rounds]
    batch = patched(Rows(values, rounds[-1], np.arange(len(values)), true * 1.0), memory, found.dead)
    return replace(adapted, memory=renewed(model, memory, batch)), rounds


def weighed(batch: Rows, memory: Rows, factor: float) -> Rows:
    """`batch` with each class's weights scaled to `factor` times its weight in `memory`."""
    weights = batch.weights.copy()
    for label in np.unique(batch.labels):
        own, before = batch.labels == label, memory.weights[memory.labels == label].sum()
        typical = memory.weights.sum() / len(np.unique(memory.labels))
        weights[own] *= factor * max(before, typical / 2) / max(weights[own].sum(), FEW)
    return batch._replace(weights=weights)


def patched(batch: Rows, memory: Rows, dead: np.ndarray) -> Rows:
    """`batch` with its dead columns taken from remembered rows of the same class, in case they recover."""
    values = batch.values.copy()
    for label in np.unique(batch.labels) if dead.any() else ():
        donors = memory.values[memory.labels == label] if label in memory.labels else memory.values
        own = batch.labels == label
        values[np.ix_(own, dead)] = donors[np.arange(own.sum()) % len(donors)][:, dead]
    return batch._replace(values=values)


def renewed(model: Model, memory: Rows, batch: Rows) -> Rows:
    """The next memory: `memory`, the rows of `batch` with weight 1, and a sample of its other labelled rows."""
    limit, seed = model.config.drift.memory, model.config.seed
    own = batch.take((batch.weights < 1) & (batch.labels >= 0))
    own = remember(own._replace(weights=np.ones(len(own.labels))), limit // 4, seed)
    own = weighed(own, memory.take(memory.weights == 1), KEPT * (model.config.drift.fade > 0))
    true = batch.take(
        (batch.weights == 1) & np.isin(batch.labels, [*memory.labels, *batch.labels[batch.labels >= 0]])
    )
    return remember(
        joined(joined(memory, true), own._replace(weights=np.minimum(own.weights, 0.9))), limit, seed
    )
