"""The one training loop: compiled Adam steps over a planned sequence of batches."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax

from ssae_jax.model.devices import map_jobs, stack
from ssae_jax.model.losses import Examples
from ssae_jax.model.network import Dropout, Outputs, Weights

Loss = Callable[[Outputs, Examples], jax.Array]
ADAM = optax.scale_by_adam()
SETTLING = 1800  # rows on which batch statistics are measured at the end
STRIDE = 100  # steps between two looks of a watcher


class Job(NamedTuple):
    """One fit. All of it is traced, so seeds, folds, members and trials share a compiled program."""

    weights: Weights  # to start from
    batches: np.ndarray  # (steps, batch size): the examples of each step
    learning_rates: np.ndarray  # (steps,)
    term_weights: np.ndarray  # one for each term of the loss
    dropout: np.ndarray  # (encoder, classifier)
    seed: np.ndarray  # a uint32, for dropout


class State(NamedTuple):
    weights: Weights
    optimiser: optax.OptState
    losses: Any  # (steps, terms), filled in as training goes


class Watcher:
    """Follows a fit from the host. This one does nothing; others show progress or keep checkpoints."""

    def begin(self, state: State, examples: Examples, jobs: Job) -> tuple[State, int]:
        """The state to start from, and how many steps it has behind it."""
        return state, 0

    def update(self, state: State, done: int, total: int) -> None:
        """Called between compiled stretches."""


def loss_fn(
    params: Weights,
    weights: Weights,
    network: nn.Module,
    loss: Loss,
    batch: Examples,
    job: Job,
    key: jax.Array,
) -> tuple[jax.Array, tuple[jax.Array, Weights]]:
    """The weighted sum of the loss terms; beside it the terms, and the new batch statistics."""
    dropout = Dropout(key, jnp.asarray(job.dropout))
    outputs, statistics = network.apply(
        weights | {"params": params}, batch.inputs, dropout, mutable="batch_stats"
    )
    terms = loss(outputs, batch)  # type: ignore[arg-type]
    return jnp.sum(terms * job.term_weights), (terms, dict(statistics))


def train_step(
    network: nn.Module, loss: Loss, examples: Examples, job: Job, step: Any, state: State
) -> State:
    """Step number `step` of `job`. Its randomness depends on nothing else, so a fit can be resumed."""
    batch = jax.tree.map(lambda column: column[job.batches[step]], examples)
    key = jax.random.fold_in(jax.random.key(job.seed), step)
    params = state.weights["params"]
    gradient = jax.grad(loss_fn, has_aux=True)
    grads, (terms, statistics) = gradient(params, state.weights, network, loss, batch, job, key)
    updates, optimiser = ADAM.update(grads, state.optimiser)
    params = jax.tree.map(lambda old, update: old - job.learning_rates[step] * update, params, updates)
    return State(state.weights | statistics | {"params": params}, optimiser, state.losses.at[step].set(terms))


def advance(
    network: nn.Module, loss: Loss, shared: tuple[Examples, int, int], own: tuple[Job, State]
) -> State:
    """Steps `start` to `stop` of one job, as one loop on the device."""
    (examples, start, stop), (job, state) = shared, own
    state = jax.lax.fori_loop(start, stop, partial(train_step, network, loss, examples, job), state)
    return state._replace(weights=settle(network, examples, job, state.weights))


def settle(network: nn.Module, examples: Examples, job: Job, weights: Weights) -> Weights:
    """Batch statistics measured under the final weights, in one pass without dropout.

    A running average lags behind the weights. Where spectra are much alike, it lags by more than they differ.
    """
    inputs = jnp.asarray(examples.inputs)[job.batches[: -(-SETTLING // job.batches.shape[1])].ravel()]
    _, statistics = network.apply(
        weights, inputs, Dropout(jax.random.key(0), jnp.zeros(2)), mutable="batch_stats"
    )
    return weights | dict(statistics)


def initial_state(job: Job) -> State:
    zeros = jax.tree.map(np.zeros_like, job.weights["params"])
    losses = np.zeros((len(job.batches), len(job.term_weights)), np.float32)
    return State(job.weights, optax.ScaleByAdamState(np.zeros((), np.int32), zeros, zeros), losses)  # type: ignore[arg-type]


def train(
    network: nn.Module, loss: Loss, examples: Examples, jobs: Sequence[Job], watcher: Watcher | None = None
) -> State:
    """Run `jobs` side by side. Every array of the result has one leading entry a job."""
    total, stacked = len(jobs[0].batches), stack(jobs)
    watcher, stride = (watcher, STRIDE) if watcher else (Watcher(), total)
    state, done = watcher.begin(stack([initial_state(job) for job in jobs]), examples, stacked)
    examples = jax.device_put(examples)
    for start in range(done, total, stride):
        stop = min(start + stride, total)
        state = map_jobs(advance, (network, loss), (examples, start, stop), (stacked, state))
        watcher.update(state, stop, total)
    return state


def plan_batches(weights: np.ndarray, steps: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """(steps, size) row numbers, in shuffled passes. A row's share follows its weight; zero leaves it out.

    Equal weights give ordinary epochs. Batches are always full, so folds and transfer sets of any size
    train at one shape.
    """
    count = np.count_nonzero(weights)
    edges = np.cumsum(weights, dtype=float)
    edges *= count / edges[-1]
    passes = [
        rng.permutation(np.searchsorted(edges, np.arange(count) + rng.uniform(0.001, 0.999)))
        for _ in range(-(-steps * size // count))
    ]
    return np.concatenate(passes)[: steps * size].reshape(steps, size).astype(np.int32)
