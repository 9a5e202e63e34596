"""From rows to a trained model."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from ssae_jax.data.amounts import amounts_of
from ssae_jax.data.rows import BACKGROUND, NEVER, UNLABELLED, Rows, folds, numbered
from ssae_jax.data.samples import Layout, Samples
from ssae_jax.errors import InputError
from ssae_jax.model.ensemble import encode_all
from ssae_jax.model.latent import class_statistics
from ssae_jax.model.losses import Examples
from ssae_jax.model.network import SSAE, Weights
from ssae_jax.model.training import Callback, Job, Loss, State, train
from ssae_jax.pipeline.amounts import standards_among, with_gauge
from ssae_jax.pipeline.apply import Params
from ssae_jax.pipeline.blanks import check_classes_show, without_gas_in_blanks
from ssae_jax.pipeline.buffer import retained
from ssae_jax.pipeline.held_out import blended
from ssae_jax.pipeline.jobs import batch_shape, build_loss, lessons, member_jobs, padded
from ssae_jax.pipeline.model import Model, build_network
from ssae_jax.pipeline.risk import caution
from ssae_jax.pipeline.self_labelling import self_labelled
from ssae_jax.pipeline.sides import SIDES
from ssae_jax.pipeline.suspects import harmful, label_warnings, looks_like, small, suspect_table
from ssae_jax.side.front import Front

log = logging.getLogger(__name__)
Trainer = Callable[[SSAE, Loss, Examples, Sequence[Job]], State]
DIVERGED = 10  # a loss that ends this many times higher than it began


def training_rows(config: ConfigDict, samples: Samples) -> tuple[tuple[str, ...], Rows, Samples, np.ndarray]:
    """The classes, the rows of one class each, the samples that those are, and their amounts or NaN."""
    amounts = amounts_of(samples, config.data.amount)
    samples, own = SIDES[config.front].front.separated(config, samples, amounts)
    sound = without_gas_in_blanks(config, samples)
    return *numbered(samples[sound]), samples[sound], own[sound]


def fit_samples(config: ConfigDict, samples: Samples, callback: Callback | None = None) -> Model:
    """Train on `samples`. Rows labelled `none` are clean air, and rows may have no label."""
    (classes, rows, used, amounts), column = training_rows(config, samples), config.data.amount
    if column and not len(standards_among(rows, amounts).labels):
        raise InputError(f"{samples.source[0]}: no row of a gas has an amount above zero in {column!r}")
    fit_front = partial(SIDES[config.front].front.fit, config, samples.layout)
    front = fit_front(rows)
    found = looks_like(front, rows, config.seed)
    left_out = harmful(front, rows, found)
    entry = record(rows, samples.simulated) | {"left_out": int(left_out.sum()), "small": small(classes, rows)}
    suspects = suspect_table(used, classes, rows, found)
    if left_out.any():
        rows = rows._replace(labels=np.where(left_out, UNLABELLED, rows.labels))
        front = fit_front(rows)
    check_classes_show(front, classes, rows)
    standards, least = standards_among(rows, amounts), 0.0
    if UNLABELLED in rows.labels and front.views(rows.values[:1]):
        taught, least = self_labelled(fit(config, samples.layout, classes, rows, front), rows, left_out)
        entry["self_labelled"] = int(np.sum(taught.labels != rows.labels))
        rows, front = taught, fit_front(taught)
    model = fit(config, samples.layout, classes, rows, front, trainer=partial(train, callback=callback))
    params = model.params.replace(min_confidence=max(model.params.min_confidence, least))
    model = replace(model, params=params, ancestry=(entry,), suspects=suspects)
    for sentence in label_warnings(model):
        log.warning(sentence)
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
    """Fit a front end, an ensemble and its blend, or go on from a model's `front` and its weights `start`.

    Each member of an ensemble leaves out one fold of the groups, and those rows set the temperature and the
    confidence that a name needs. Where labels are in doubt, `targets` has each row's classes' probabilities.
    """
    front = front or SIDES[config.front].front.fit(config, layout, rows)
    examples, origin, shares = lessons(config, front, rows, targets)
    network, members = build_network(config, len(classes)), config.train.members
    fold = folds(rows, members, config.seed) if members > 1 else np.full(len(rows.labels), NEVER)
    seen = [shares * (fold[origin] != member) for member in range(members)]
    jobs = member_jobs(config, network, examples, seen, batch_shape(config, int(np.sum(shares > 0))), start)
    state = trainer(network, build_loss(config), padded(examples), jobs)
    losses = state.losses.reshape(members, config.train.epochs, -1, state.losses.shape[-1]).mean(axis=(0, 2))
    refuse_divergence(config, state, jobs[0].term_weights)

    labels, (latent, logits) = (
        np.asarray(examples.labels),
        encode_all(network, state.weights, np.asarray(examples.inputs)),
    )
    held = (fold[origin] != NEVER) & (labels >= 0) & (shares > 0)
    answers = np.eye(len(classes))[labels[held]] * shares[held, None]
    temperature, least = caution(logits[held, fold[origin][held]], answers, config.answers.wrong_names)
    if front.inspect(rows.values[:1]).novelty is None:  # the papers always name a class
        least = 0.0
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
    if front.views(rows.values[:1]):
        params = blended(config, layout, params, rows, fold, targets)
    params = params.replace(min_confidence=max(params.min_confidence, config.answers.confidence))
    return Model(config, layout, classes, params, buffer, losses)


def refuse_divergence(config: ConfigDict, state: State, term_weights: np.ndarray) -> None:
    total = state.losses @ term_weights
    finite = all(np.isfinite(leaf).all() for leaf in jax.tree.leaves((total, state.weights)))
    if not finite or (np.median(total[:, -10:], axis=1) > DIVERGED * np.maximum(total[:, 0], 1)).any():
        raise InputError(
            f"the loss diverged; lower config.train.learning_rate ({config.train.learning_rate:g})"
        )
