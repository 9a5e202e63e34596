"""From rows to a trained model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict
from scipy.special import softmax

from ssae_jax.data.amounts import amounts_of
from ssae_jax.data.rows import BACKGROUND, NEVER, UNLABELLED, Rows, folds, numbered
from ssae_jax.data.samples import Layout, Samples
from ssae_jax.errors import InputError
from ssae_jax.model.devices import pick
from ssae_jax.model.ensemble import encode_all
from ssae_jax.model.latent import class_statistics
from ssae_jax.model.losses import Examples
from ssae_jax.model.network import SSAE, Weights, initial_weights
from ssae_jax.model.training import Callback, Job, Loss, State, train
from ssae_jax.pipeline.amounts import standards_among, with_gauge
from ssae_jax.pipeline.apply import Params
from ssae_jax.pipeline.blanks import check_classes_show, without_gas_in_blanks
from ssae_jax.pipeline.buffer import retained
from ssae_jax.pipeline.gauge import Standards
from ssae_jax.pipeline.jobs import batch_shape, build_job, build_loss, padded
from ssae_jax.pipeline.model import Model, build_network
from ssae_jax.pipeline.risk import best_temperature, least_confidence
from ssae_jax.pipeline.sides import SIDES
from ssae_jax.side.front import Front

Trainer = Callable[[SSAE, Loss, Examples, Sequence[Job]], State]
NEGLIGIBLE = 0.01  # of the likeliest class's probability
DIVERGED = 10  # a loss that ends this many times higher than it began


def training_rows(config: ConfigDict, samples: Samples) -> tuple[tuple[str, ...], Rows, Standards]:
    """The classes, the rows of one class each, and those of them whose amount is known."""
    amounts = amounts_of(samples, config.data.amount)
    samples, own = SIDES[config.front].front.separated(config, samples, amounts)
    sound = without_gas_in_blanks(config, samples)
    classes, rows = numbered(samples[sound])
    return classes, rows, standards_among(rows, own[sound])


def fit_samples(config: ConfigDict, samples: Samples, callback: Callback | None = None) -> Model:
    """Train on `samples`. Rows labelled `none` are clean air; rows without a label train the decoder."""
    (classes, rows, standards), column = training_rows(config, samples), config.data.amount
    if column and not len(standards.labels):
        raise InputError(f"{samples.source[0]}: no row of a gas has an amount above zero in {column!r}")
    front = SIDES[config.front].front.fit(config, samples.layout, rows)
    check_classes_show(front, classes, rows)
    model = fit(config, samples.layout, classes, rows, front, trainer=partial(train, callback=callback))
    model = replace(model, ancestry=(record(rows, samples.simulated),))
    return with_gauge(model, standards) if column else model


def record(rows: Rows, simulated: bool) -> dict[str, Any]:
    """The first entry of a model's ancestry."""
    return {
        "step": "train",
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "simulated": simulated,
        "rows": int(np.sum(rows.labels >= 0)),
        "unlabelled": int(np.sum(rows.labels == UNLABELLED)),
        "background": int(np.sum(rows.labels == BACKGROUND)),
    }


def fit(
    config: ConfigDict,
    layout: Layout,
    classes: tuple[str, ...],
    rows: Rows,
    front: Front | None = None,
    start: Weights | None = None,
    trainer: Trainer = train,
    targets: np.ndarray | None = None,
) -> Model:
    """Fit a front end and an ensemble, or go on from a model's `front` and its weights `start`.

    Each member of an ensemble leaves out one fold of the groups, and those rows set the temperature and the
    confidence that a name needs. Where labels are in doubt, `targets` has each row's classes' probabilities.
    """
    front = front or SIDES[config.front].front.fit(config, layout, rows)
    examples, origin = front.examples(config, rows)
    shares = rows.weights[origin] * (examples.labels != BACKGROUND)
    if targets is not None:
        examples, origin, shares = softened(examples, origin, shares[:, None] * targets[origin])
    inputs, labels, members = np.asarray(examples.inputs), np.asarray(examples.labels), config.train.members
    fold = folds(rows, members, config.seed)[origin] if members > 1 else np.full(len(origin), NEVER)
    network, shape = build_network(config, len(classes)), batch_shape(config, int(np.sum(shares > 0)))

    jobs = []
    for member in range(members):
        rng = np.random.default_rng([config.seed, member])
        weights = pick(start, member) if start else initial_weights(network, inputs.shape[1], rng)
        jobs.append(build_job(config, weights, shares * (fold != member), shape, rng))
    state = trainer(network, build_loss(config), padded(examples), jobs)
    losses = state.losses.reshape(members, config.train.epochs, -1, state.losses.shape[-1]).mean(axis=(0, 2))
    refuse_divergence(config, state, jobs[0].term_weights)

    latent, logits = encode_all(network, state.weights, inputs)
    held = (fold != NEVER) & (labels >= 0) & (shares > 0)
    logits, answers = logits[held, fold[held]], (labels[held], shares[held])
    temperature, least = best_temperature(logits, *answers), 0.0
    if held.any() and front.inspect(rows.values[:1]).novelty is not None:  # the papers always name a class
        least = least_confidence(softmax(logits / temperature, axis=1), *answers, config.answers.wrong_names)
    typical = (shares > 0) & (labels == rows.labels[origin])
    statistics = class_statistics(latent, np.where(typical, labels, UNLABELLED), len(classes))
    buffer = retained(rows, config.drift.memory, config.seed)
    saturation = SIDES[config.front].instrument.saturation(layout, buffer.values)
    params = Params(
        rows.values.shape[1],
        front,
        saturation,
        network,
        state.weights,
        temperature,
        statistics,
        least,
        np.eye(len(classes)),
    )
    return Model(config, layout, classes, params, buffer, losses)


def softened(
    examples: Examples, origin: np.ndarray, shares: np.ndarray
) -> tuple[Examples, np.ndarray, np.ndarray]:
    """A copy of each example for each class that has a part in its `shares`, (examples, classes)."""
    copies, labels = np.nonzero(shares > NEGLIGIBLE * shares.max(axis=1, keepdims=True))
    return pick(examples, copies)._replace(labels=labels), origin[copies], shares[copies, labels]


def refuse_divergence(config: ConfigDict, state: State, term_weights: np.ndarray) -> None:
    total = state.losses @ term_weights
    finite = all(np.isfinite(leaf).all() for leaf in jax.tree.leaves((total, state.weights)))
    if not finite or (np.median(total[:, -10:], axis=1) > DIVERGED * np.maximum(total[:, 0], 1)).any():
        raise InputError(
            f"the loss diverged; lower config.train.learning_rate ({config.train.learning_rate:g})"
        )
