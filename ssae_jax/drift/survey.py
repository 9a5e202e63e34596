"""What a batch holds: its dead columns, its strangers, and the rivals' consensus on every other row."""

from typing import NamedTuple

import numpy as np

from ssae_jax.data.rows import BACKGROUND, UNLABELLED, Rows
from ssae_jax.drift import guards
from ssae_jax.drift.clusters import embed, ward
from ssae_jax.drift.consensus import Consensus, consensus, corrected
from ssae_jax.drift.labels import OUTLIER
from ssae_jax.drift.starts import Batch, run_rivals
from ssae_jax.maths import main_axes
from ssae_jax.model.devices import pick
from ssae_jax.pipeline.apply import NONE_CODE
from ssae_jax.pipeline.model import Model
from ssae_jax.pipeline.predict import scores_of

WIDEST = 160  # coordinates; more are reduced to their principal components
STILL = 0.9  # the share of its rows that the model answers as the rivals do, in a batch without drift


class Scene(NamedTuple):
    """The replay buffer's gases and a batch, in common coordinates."""

    known: Rows
    batch: Batch
    dead: np.ndarray  # (columns,)
    sound: np.ndarray  # (rows,): false for a glitch
    accepted: np.ndarray  # (rows,): the model finds the row like its nearest class
    probabilities: np.ndarray  # (rows, classes), by the model


class Survey(NamedTuple):
    shares: np.ndarray  # (rows, classes): each one's probability. What is missing from 1 is no class at all.
    confusion: np.ndarray  # (classes, classes), as in `Consensus`
    accounts: dict[str, float]
    vectors: np.ndarray  # (rows, width): the embedding in which the batch is clustered
    wiring: np.ndarray  # (columns,): as in `Instrument`
    dead: np.ndarray  # (columns,)
    obstacle: str  # why the batch cannot be labelled without help, if so
    still: bool  # the model already answers as the rivals and the user do


def one_gas(model: Model, values: np.ndarray) -> np.ndarray:
    """The rows that the model takes for neither clean air nor a mixture, which have no class to learn."""
    scores = scores_of(model, values)
    return (scores.answer != NONE_CODE) & (scores.gases.sum(axis=1) < 2)


def cluster_count(model: Model, rows: int) -> int:
    return max(min(max(model.config.drift.clusters, 4 * len(model.classes)), rows // 3), 1)


def narrowed(known: np.ndarray, batch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both in at most `WIDEST` coordinates."""
    if known.shape[1] <= WIDEST:
        return known, batch
    both = np.vstack([rows[:: len(rows) // 500 + 1] for rows in (known, batch)])
    axes = main_axes(both - both.mean(axis=0), WIDEST)
    return known @ axes, batch @ axes


def scene_of(model: Model, classes: int, values: np.ndarray, given: np.ndarray) -> Scene:
    """`given` has the user's labels as codes, and `classes` counts the model's and any new ones."""
    instrument, gas = model.instrument, model.buffer.labels >= 0
    glitch = guards.glitches(*instrument.coordinates(values, np.zeros(values.shape[1], bool)))
    sound = ~glitch | (given != UNLABELLED) | glitch.all()
    dead = instrument.dead(values[sound])
    values = np.where(sound[:, None], values, values[sound.argmax()])
    scores, (points, others) = scores_of(model, values), instrument.coordinates(values, dead)
    points, others = narrowed(points[gas], others)
    known = model.buffer.take(gas)._replace(values=points)
    codes = [*range(classes), *np.unique(given[given < UNLABELLED])]
    columns = np.column_stack([given[:, None] == codes, np.zeros(len(given))])
    batch = Batch(others, embed(others, known.moments()[1]), scores.nearest, columns)
    return Scene(known, batch, dead, sound, scores.novelty <= 1, scores.probabilities)


def survey(model: Model, classes: int, values: np.ndarray, given: np.ndarray) -> Survey:
    wiring = model.instrument.wiring(values)
    known, batch, dead, sound, accepted, probabilities = scene_of(model, classes, values[:, wiring], given)
    clusters, true = ward(batch.vectors, cluster_count(model, len(values))), given != UNLABELLED
    strangers = guards.strangers(accepted, clusters, model.instrument.undrifted)
    used = sound & (true | ~strangers | strangers[given >= 0].any())  # a label can show that they drifted

    found, asked = Consensus(batch.given[used], model.params.confusion, {}), pick(batch, used)
    if used.sum() > 1:
        field = run_rivals(known, asked, model.config)
        found = consensus(field, asked, model.params.confusion, model.config.drift.weights)
    shares, confusion, old = np.zeros((len(values), classes)), np.eye(classes), len(model.classes)
    shares[used], confusion[:old, :old] = found.shares[:, :classes], found.confusion

    agreed = np.where(given == OUTLIER, ~accepted, accepted & (batch.own == shares.argmax(axis=1)))
    faulty = dead.any() or (np.diff(wiring) != 1).any()
    silenced = model.params.unverified.any() or model.params.min_confidence > 1
    undrifted = not faulty and not silenced and agreed[used].mean() >= STILL
    if undrifted and classes == old:  # the SSAE then knows the classes better than any linear rival does
        own = np.pad(probabilities[used], [(0, 0), (0, asked.given.shape[1] - old)])
        shares[used] = corrected(own, asked)[:, :old]
    still = undrifted and agreed[true].all() and BACKGROUND not in given
    obstacle = guards.obstacle(known, asked.points, np.unique(clusters[used], return_inverse=True)[1])
    return Survey(
        shares, confusion, found.accounts, batch.vectors, wiring, dead[wiring], obstacle, bool(still)
    )
