"""The one training loop: compiled steps of an Optax optimiser over a planned sequence of batches."""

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
type Optimiser = optax.GradientTransformation | Callable[[optax.Schedule], optax.GradientTransformation]
SETTLING = 1800  # rows on which batch statistics are measured at the end
STRIDE = 100  # steps between two calls of a callback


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


class Callback:
    """Follows a fit from the host. This one does nothing; others show progress or keep checkpoints."""

    def begin(self, state: State, examples: Examples, jobs: Job) -> tuple[State, int]:
        """The state to start from, and how many steps it has behind it."""
        return state, 0

    def update(self, state: State, done: int, total: int) -> None:
        """Called between compiled stretches."""


def training_pass(network: nn.Module, weights: Weights, inputs: Any, dropout: Dropout) -> tuple[Any, Weights]:
    """The `Outputs`, and the new batch statistics. Flax draws for any layer that has no key from "params"."""
    outputs, statistics = network.apply(
        weights, inputs, dropout, rngs={"params": dropout.key}, mutable="batch_stats"
    )
    return outputs, dict(statistics)


def loss_fn(
    network: nn.Module,
    loss: Loss,
    weights: Weights,
    batch: Examples,
    job: Job,
    key: jax.Array,
    params: Weights,
) -> tuple[jax.Array, tuple[jax.Array, Weights]]:
    """The weighted sum of the loss terms; beside it the terms, and the new batch statistics."""
    dropout = Dropout(key, jnp.asarray(job.dropout))
    outputs, statistics = training_pass(network, weights | {"params": params}, batch.inputs, dropout)
    terms = loss(outputs, batch)
    return jnp.sum(terms * job.term_weights), (terms, statistics)


def scheduled(optimiser: Optimiser, learning_rates: Any) -> optax.GradientTransformationExtraArgs:
    """A function such as `optax.adam` is given the job's rates. An optimiser that is built keeps its own."""
    if not isinstance(optimiser, optax.GradientTransformation):
        optimiser = optimiser(lambda step: learning_rates[step])
    return optax.with_extra_args_support(optimiser)


def train_step(
    network: nn.Module,
    loss: Loss,
    optimiser: Optimiser,
    examples: Examples,
    job: Job,
    step: Any,
    state: State,
) -> State:
    """Step number `step` of `job`. Its randomness depends on nothing else, so a fit can be resumed."""
    batch = jax.tree.map(lambda column: column[job.batches[step]], examples)
    key = jax.random.fold_in(jax.random.key(job.seed), step)
    params = state.weights["params"]
    objective = partial(loss_fn, network, loss, state.weights, batch, job, key)
    (value, (terms, statistics)), grads = jax.value_and_grad(objective, has_aux=True)(params)
    for_line_search = {"value": value, "grad": grads, "value_fn": lambda params: objective(params)[0]}
    update = scheduled(optimiser, job.learning_rates).update
    updates, optimiser_state = update(grads, state.optimiser, params, **for_line_search)
    weights = state.weights | statistics | {"params": optax.apply_updates(params, updates)}
    return State(weights, optimiser_state, state.losses.at[step].set(terms))


def advance(
    network: nn.Module,
    loss: Loss,
    optimiser: Optimiser,
    shared: tuple[Examples, int, int],
    own: tuple[Job, State],
) -> State:
    """Steps `start` to `stop` of one job, as one loop on the device."""
    (examples, start, stop), (job, state) = shared, own
    state = jax.lax.fori_loop(
        start, stop, partial(train_step, network, loss, optimiser, examples, job), state
    )
    return state._replace(weights=settle(network, examples, job, state.weights))


def settle(network: nn.Module, examples: Examples, job: Job, weights: Weights) -> Weights:
    """Batch statistics measured under the final weights, in one pass with dropout's rates at zero.

    A running average lags behind the weights. Where spectra are much alike, it lags by more than they differ.
    """
    inputs = jnp.asarray(examples.inputs)[job.batches[: -(-SETTLING // job.batches.shape[1])].ravel()]
    return weights | training_pass(network, weights, inputs, Dropout(jax.random.key(0), jnp.zeros(2)))[1]


def initial_state(optimiser: Optimiser, _: None, job: Job) -> State:
    losses = jnp.zeros((len(job.batches), len(job.term_weights)), jnp.float32)
    return State(job.weights, scheduled(optimiser, job.learning_rates).init(job.weights["params"]), losses)


def train(
    network: nn.Module,
    loss: Loss,
    examples: Examples,
    jobs: Sequence[Job],
    optimiser: Optimiser = optax.adam,
    callback: Callback | None = None,
) -> State:
    """Run `jobs` side by side. Every array of the result has one leading entry a job."""
    total, stacked = len(jobs[0].batches), stack(jobs)
    callback, stride = (callback, STRIDE) if callback else (Callback(), total)
    state, done = callback.begin(map_jobs(initial_state, (optimiser,), None, stacked), examples, stacked)
    examples = jax.device_put(examples)
    for start in range(done, total, stride):
        stop = min(start + stride, total)
        state = map_jobs(advance, (network, loss, optimiser), (examples, start, stop), (stacked, state))
        callback.update(state, stop, total)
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
