"""The search for a network's sizes and rates, scored by cross-validation."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import jax
import numpy as np
from ml_collections import ConfigDict
from optuna.distributions import FloatDistribution, IntDistribution
from scipy.special import log_softmax

from ssae_jax import config as configs
from ssae_jax.data.rows import Rows, threshold_folds
from ssae_jax.data.samples import Layout
from ssae_jax.errors import InputError
from ssae_jax.model.devices import on_one_cpu, pick, stack
from ssae_jax.model.ensemble import encode_all
from ssae_jax.model.losses import Examples
from ssae_jax.model.network import SSAE, Weights, initial_weights
from ssae_jax.model.training import Job, Loss, State, train
from ssae_jax.pipeline.fit import Trainer
from ssae_jax.pipeline.folder.store import digest
from ssae_jax.pipeline.jobs import batch_shape, build_job, build_loss, lessons, side_by_side
from ssae_jax.pipeline.model import build_network
from ssae_jax.pipeline.sides import SIDES
from ssae_jax.study.padding import bucket, widened
from ssae_jax.study.search import Problem, Settings, Space

SEARCHED = (
    "network.hidden",
    "network.latent",
    "network.head",
    "train.encoder_dropout",
    "train.head_dropout",
    "train.learning_rate",
    "loss.alpha",
)
PACING = ("train.checkpoint_seconds", "search.trials", "search.together", "search.heartbeat_seconds")


def network_space(config: ConfigDict, keys: Sequence[str] = SEARCHED) -> Space:
    """The ranges in `config.search`, keyed by the settings that they are for."""
    space: Space = {}
    for key in keys:
        name = key.partition(".")[2]
        bounds = config.search[name]
        for bound in bounds:
            configs.changed(config, {key: bound})
        if len(bounds) != 2 or bounds[0] > bounds[1]:
            raise InputError(f"config.search.{name} must be (least, most), not {bounds}")
        kind = IntDistribution if key.startswith("network") else FloatDistribution
        space[key] = kind(bounds[0], bounds[1], log=name == "learning_rate")
    return space


def study_name(config: ConfigDict, rows: Rows) -> str:
    """A name that changes with whatever would change a trial's loss, so that unlike trials never mix."""
    sections = ("seed", "front", "network", "loss", "train", "search", config.front)
    leaves = configs.leaves(config.to_dict())
    settings = {
        key: value
        for key, value in leaves
        if key.startswith(sections) and key not in (*PACING, "spectra.exclude")
    }
    return "ssae-" + digest((json.dumps(settings, sort_keys=True), rows))[:12]


def search_folds(rows: Rows, count: int, grouped: bool, seed: int) -> np.ndarray:
    fold = threshold_folds(
        rows if grouped else rows._replace(groups=np.arange(len(rows.labels))), count, seed
    )
    if not np.isin(np.arange(count), fold[rows.labels >= 0]).all():
        raise InputError(f"too few groups or rows for {count} folds; lower config.search.folds")
    return fold


def train_in_stages(network: SSAE, loss: Loss, examples: Examples, jobs: Sequence[Job]) -> State:
    """The autoencoder trains first, and then the classifier on its latent."""
    only = np.eye(3, dtype=np.float32)
    weights = train(network, loss, examples, [job._replace(term_weights=only[0]) for job in jobs]).weights
    jobs = [job._replace(weights=pick(weights, i), term_weights=only[1]) for i, job in enumerate(jobs)]
    return train(replace(network, frozen_encoder=True, decoder=False), loss, examples, jobs)


class Fold(NamedTuple):
    shares: np.ndarray  # of each example in training; zero for those of other folds
    held_out: Examples


@dataclass(frozen=True)
class CrossValidation:
    """Each fold has a front end of its own, fitted without the rows on which it is scored."""

    config: ConfigDict
    classes: int
    examples: Examples  # those of all folds, one after another
    folds: list[Fold]
    trainer: Trainer

    @classmethod
    def of(cls, config: ConfigDict, layout: Layout, rows: Rows, trainer: Trainer = train) -> Self:
        fold = search_folds(rows, config.search.folds, config.search.grouped, config.seed)
        tables, shares, held_out = [], [], []
        for number in range(config.search.folds):
            inside = rows.take(fold != number)
            front = SIDES[config.front].front.fit(config, layout, inside)
            examples, _, own = lessons(config, front, inside)
            tables.append(examples)
            shares.append(own)
            held_out.append(front.examples(config, rows.take((fold == number) & (rows.labels >= 0)))[0])
        examples, shares = side_by_side(tables, shares)
        folds = list(map(Fold, shares, held_out, strict=True))
        return cls(config, rows.labels.max() + 1, jax.device_put(examples), folds, trainer)

    @property
    def together(self) -> int:
        return self.config.search.together or (2 if on_one_cpu() else 8)

    def problem(self, keys: Sequence[str] = SEARCHED) -> Problem:
        return Problem(network_space(self.config, keys), self.losses, self.together)

    def losses(self, trials: Sequence[Settings]) -> list[float]:
        """Each trial's mean cross-entropy on the held-out folds. All of them train side by side."""
        search = self.config.search
        settings = [configs.changed(self.config, trial) for trial in trials]
        networks = [build_network(config, self.classes) for config in settings]
        buckets = [bucket(network, search.hidden, search.latent[1], search.head[1]) for network in networks]
        if not on_one_cpu():  # compiling costs more there than spare units and trials: one program serves all
            settings += settings[-1:] * (self.together - len(trials))
            buckets = [replace(buckets[0], hidden=search.hidden[1])] * len(settings)
        groups = {wide: [i for i, other in enumerate(buckets) if other == wide] for wide in buckets}

        def trained(wide: SSAE) -> Weights:
            jobs = [job for i in groups[wide] for job in self.jobs(settings[i], wide)]
            return self.trainer(wide, build_loss(self.config), self.examples, jobs).weights

        losses, count = np.empty(len(settings)), len(self.folds)
        with ThreadPoolExecutor(len(groups)) as pool:  # so no core waits for one width's last job
            for wide, weights in zip(groups, pool.map(trained, groups), strict=True):
                jobs = range(count * len(groups[wide]))
                scores = [self.held_out_loss(wide, pick(weights, j), j % count) for j in jobs]
                losses[groups[wide]] = np.reshape(scores, (-1, count)).mean(axis=1)
        return losses[: len(trials)].tolist()

    def jobs(self, trial: ConfigDict, wide: SSAE) -> list[Job]:
        """A job for each fold, with the network of `trial` inside `wide`."""
        network, columns = build_network(trial, self.classes), np.shape(self.examples.inputs)[1]
        shape = batch_shape(trial, max(int(np.sum(fold.shares > 0)) for fold in self.folds))
        jobs = []
        for number, fold in enumerate(self.folds):
            rng = np.random.default_rng([trial.seed, number])
            start = widened(initial_weights(network, columns, rng), wide, columns)
            jobs.append(build_job(trial, start, fold.shares, shape, rng))
        return jobs

    def held_out_loss(self, network: SSAE, weights: Weights, fold: int) -> float:
        inputs, labels, _ = self.folds[fold].held_out
        widest = replace(network, hidden=self.config.search.hidden[1])  # one program scores every width
        weights = stack([widened(weights, widest, np.shape(inputs)[1])])
        logits = encode_all(widest, weights, np.asarray(inputs))[1][:, 0].astype(float)
        return -log_softmax(logits, axis=1)[np.arange(len(logits)), np.asarray(labels)].mean()
