"""A trained model as a pytree, and the one pure function that scores rows with it."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import struct

from ssae_jax.data.layouts.quality import Saturation
from ssae_jax.errors import InputError
from ssae_jax.maths import Array, diagonal, namespace
from ssae_jax.model.ensemble import encode
from ssae_jax.model.latent import ClassStatistics, mahalanobis
from ssae_jax.model.network import SSAE, Weights
from ssae_jax.pipeline.blend import Blend
from ssae_jax.pipeline.gauge import Gauge
from ssae_jax.side.front import Evidence, Front, Mixture, Reason

UNKNOWN_CODE, NONE_CODE = -1, -2  # in `Scores.answer`


class Params(struct.PyTreeNode):
    """Every number that acts on an answer. All are saved, so a new default changes no older model."""

    columns: int = struct.field(pytree_node=False)  # of a row
    front: Front
    saturation: Saturation | None
    network: SSAE = struct.field(pytree_node=False)
    weights: Weights  # every array has one leading entry for each member of the ensemble
    temperature: float  # divides the logits
    statistics: ClassStatistics  # of the members' latents, side by side
    min_confidence: float  # that a name needs
    confusion: Array  # (classes, classes): what calibration takes each for; the identity where all is settled
    blend: Blend | None = None  # where linear models answer beside the networks
    gauge: Gauge | None = None  # where the model knows amounts
    max_input: float = 1e6  # the network's inputs are cut off here, so that it cannot overflow
    coverage: float = 0.9  # the probability that a row's candidates hold together
    max_novelty: float = 1e3  # beyond this, novelty flattens the probabilities no further

    @property
    def unverified(self) -> Array:
        """(classes,): those that are never named, since calibration could not settle them."""
        return diagonal(self.confusion) < 1


class Scores(NamedTuple):
    """Each has the leading axes of the rows, and then those that are noted."""

    answer: Array  # the likeliest of `gases`, or else `UNKNOWN_CODE` or `NONE_CODE`
    gases: Array  # (classes,): true for those that are named
    amounts: Array  # (classes,): of those, where the model can measure them; otherwise NaN
    sigmas: Array  # (classes,): their standard uncertainties
    reason: Array  # a `Reason`, where the row or a part of it is unknown
    candidates: Array  # (classes,): true for those that an ambiguous or unverified row may be
    nearest: Array  # the likeliest class
    probabilities: Array  # (classes,)
    logits: Array  # (classes,): the members' mean, in its blend with the linear models'
    novelty: Array  # above 1, the row is unlike its nearest class; infinite for an unusable row
    presence: Array  # above 1, the row is not clean air; infinite for a model that knows none
    distances: Array  # (classes,): Mahalanobis distances in the latent space
    latent: Array  # (members × latent,)


def candidates(probabilities: Array, coverage: float) -> Array:
    """The two likeliest classes of each row, and as many more as it takes to hold `coverage`."""
    xp = namespace(probabilities)
    ordered = -xp.sort(-probabilities)
    last = xp.sum(xp.cumsum(ordered, axis=1) < coverage, axis=1, keepdims=True).clip(1, ordered.shape[1] - 1)
    return probabilities >= xp.take_along_axis(ordered, last, axis=1)


def own(scores: Array, classes: Array) -> Array:
    """Of `scores`, (rows, classes), each row's for its entry in `classes`."""
    return scores[jnp.arange(len(classes)), classes]


class Opinion(NamedTuple):
    """What the front end and the network make of some rows together."""

    ranks: Array  # (rows, classes): the logits, less those that the fit rules out
    novelty: Array  # as in `Scores`
    presence: Array
    alone: Array  # the row is its nearest class and nothing else
    by_fit: Array  # its gases are those that the fit names


def opinion(evidence: Evidence, mixture: Mixture | None, logits: Array) -> Opinion:
    """From references, the fit decides. From labelled rows, it decides where one class will not do."""
    never = jnp.zeros(len(logits), bool)
    if mixture and evidence.novelty is None:
        found, leftover = mixture.named.any(axis=1), mixture.leftover
        ranks = jnp.where(mixture.named | ~found[:, None], logits, -jnp.inf)
        presence = jnp.where(found | mixture.torn.any(axis=1), jnp.inf, leftover)
        return Opinion(ranks, jnp.where(found, leftover, leftover.clip(1)), presence, never, found)
    novelty = (
        jnp.zeros(len(logits)) if evidence.novelty is None else own(evidence.novelty, logits.argmax(axis=1))
    )
    presence = jnp.full(len(logits), jnp.inf) if evidence.presence is None else evidence.presence
    if mixture is None:
        return Opinion(logits, novelty, presence, novelty <= 1, never)
    more = mixture.named.sum(axis=1) + (mixture.leftover > 1) > 1
    return Opinion(
        logits, novelty, presence, (novelty <= 1) & mixture.shown, mixture.several | (more & (novelty > 1))
    )


def apply(params: Params, values: Array) -> Scores:
    """The scores of `values`, (…, columns) in the model's layout. Each row's depend on that row alone.

    With logits z, temperature T and novelty ν, the probabilities are softmax(z / (T · max(ν, 1)²)): a row
    that strays further than its class ever did is that much weaker evidence for it.
    """
    params, values = jax.tree.map(jnp.asarray, params), jnp.asarray(values, float)
    if values.shape[-1:] != (params.columns,):  # JAX would read beyond a short row without a word
        raise InputError(f"the model takes rows of {params.columns} values, and got the shape {values.shape}")
    rows = values.reshape(-1, params.columns)
    with jax.default_matmul_precision("highest"):  # the same answers on every device
        evidence = params.front.inspect(rows)
    inputs = jnp.nan_to_num(evidence.inputs).clip(-params.max_input, params.max_input)
    latent, member_logits = encode(params.network, params.weights, inputs.astype(jnp.float32))
    logits = member_logits.mean(axis=1, dtype=rows.dtype)
    with jax.default_matmul_precision("highest"):
        if params.blend is not None:
            logits = jnp.nan_to_num(params.blend(params.front.views(rows), logits))
        mixture = params.front.unmix(rows, logits.argmax(axis=1))
        readings = None if params.gauge is None else params.front.readings(rows, mixture)
    ranks, novelty, presence, alone, by_fit = opinion(evidence, mixture, logits)
    nearest, nothing = ranks.argmax(axis=1), jnp.zeros(logits.shape, bool)
    named, torn, leftover = (
        (mixture.named, mixture.torn, mixture.leftover) if mixture else (nothing, nothing, novelty)
    )

    unusable = ~(jnp.isfinite(novelty) & jnp.isfinite(evidence.inputs).all(axis=1))  # absurd values
    if params.saturation is not None:
        unusable |= params.saturation(rows)
    novelty = jnp.where(unusable, jnp.inf, novelty)
    softening = params.temperature * novelty.clip(1, params.max_novelty) ** 2
    probabilities = jax.nn.softmax(ranks / softening[:, None])

    doubt = jnp.select(
        [torn.any(axis=1) & (leftover <= 1), leftover > 1],
        [Reason.AMBIGUOUS, Reason.UNEXPLAINED],
        Reason.NONE,
    )
    cause = (
        jnp.maximum(doubt, Reason.UNEXPLAINED) if evidence.causes is None else own(evidence.causes, nearest)
    )
    verdicts = [  # the first that holds, with its gases and its reason
        (unusable, nothing, Reason.UNUSABLE),
        (presence <= 1, nothing, Reason.NONE),
        (by_fit & ~(named & params.unverified).any(axis=1), named, doubt),
        (~alone, nothing, cause),
        (params.unverified[nearest], nothing, Reason.UNVERIFIED),
        (probabilities.max(axis=1) < params.min_confidence, nothing, Reason.AMBIGUOUS),
    ]
    holds, sets, reasons = zip(*verdicts, strict=True)
    gases = jnp.select(
        [held[:, None] for held in holds], sets, jax.nn.one_hot(nearest, logits.shape[1], dtype=bool)
    )
    reason = jnp.select(holds, reasons, Reason.NONE)
    unnamed = jnp.where(reason == Reason.NONE, NONE_CODE, UNKNOWN_CODE)
    rivals = jnp.where(
        (by_fit | ~alone)[:, None] & (reason == Reason.AMBIGUOUS)[:, None],
        torn,
        candidates(probabilities, params.coverage),
    )
    amounts, sigmas = (jnp.nan, jnp.nan) if readings is None else params.gauge(readings)
    scores = Scores(
        answer=jnp.where(gases.any(axis=1), jnp.where(gases, logits, -jnp.inf).argmax(axis=1), unnamed),
        gases=gases,
        amounts=jnp.where(gases, amounts, jnp.nan),
        sigmas=jnp.where(gases, sigmas, jnp.nan),
        reason=reason,
        candidates=rivals & ((reason == Reason.UNVERIFIED) | (reason == Reason.AMBIGUOUS))[:, None],
        nearest=nearest,
        probabilities=probabilities,
        logits=logits,
        novelty=novelty,
        presence=presence,
        distances=mahalanobis(params.statistics, latent),
        latent=latent,
    )
    return jax.tree.map(lambda score: score.reshape(values.shape[:-1] + score.shape[1:]), scores)
