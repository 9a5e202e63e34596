"""A model's answers in words, for any number of rows on the host."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ssae_jax.data.samples import NONE, UNKNOWN, Samples, canonical
from ssae_jax.errors import InputError
from ssae_jax.model.devices import BLOCK, compiled, double_precision, in_blocks, on_one_cpu
from ssae_jax.model.ensemble import decode
from ssae_jax.pipeline.apply import Scores, apply
from ssae_jax.pipeline.model import Model
from ssae_jax.side.front import Reason

MANY = 50  # classes, whose matrices in the unmixer outgrow the cache unless blocks are small
REASONS = np.array([reason.name.lower() if reason else "" for reason in Reason], object)


class Prediction(NamedTuple):
    label: np.ndarray  # the answer to act on: a class, "none", "unknown", "a+b" or "a+unknown"
    nearest: np.ndarray  # the number of the likeliest class
    probabilities: np.ndarray  # (rows, classes)
    distance: np.ndarray  # latent Mahalanobis distance to the nearest class
    novelty: np.ndarray  # above 1, the row is unlike the nearest class
    latent: np.ndarray
    reason: np.ndarray  # why the label holds unknown, or ""
    candidates: np.ndarray  # "a|b" for an ambiguous or unverified row, the likeliest first, or ""
    amounts: np.ndarray  # (rows, classes): of the named gases that the model can measure; otherwise NaN
    sigmas: np.ndarray  # their standard uncertainties


def scores_of(model: Model, values: np.ndarray) -> Scores:
    """`apply`, compiled. In float32, a faint signal would lose digits beside a large offset."""
    block = BLOCK // 4 if len(model.classes) > MANY and on_one_cpu() else BLOCK
    with double_precision():
        return in_blocks(partial(compiled(apply), model.device_params), values, block)


def predict(model: Model, values: np.ndarray) -> Prediction:
    """Answers for `values`, (rows, columns) in the model's layout."""
    scores = scores_of(model, values)
    names = np.array([*model.classes, NONE, UNKNOWN], object)  # whose codes count from the end
    label = names[scores.answer]
    for row in np.flatnonzero(scores.gases.sum(axis=1) > 1):
        label[row] = "+".join(names[:-2][scores.gases[row]])
    label[(scores.answer >= 0) & (scores.reason != Reason.NONE)] += f"+{UNKNOWN}"
    distance = scores.distances[np.arange(len(values)), scores.nearest]
    candidates = np.full(len(values), "", object)
    for row in np.flatnonzero(scores.candidates.any(axis=1)):
        order = np.argsort(-scores.probabilities[row], kind="stable")
        candidates[row] = "|".join(names[order[scores.candidates[row, order]]])
    return Prediction(
        label,
        scores.nearest,
        scores.probabilities,
        distance,
        scores.novelty,
        scores.latent,
        REASONS[scores.reason],
        candidates,
        scores.amounts,
        scores.sigmas,
    )


def reconstruct(model: Model, values: np.ndarray) -> np.ndarray:
    """What the decoder makes of `values`, in their own units."""
    network, weights = model.params.network, model.device_params.weights
    if not network.decoder:
        raise InputError("this model has no decoder (config.network.decoder is off)")
    outputs = in_blocks(partial(compiled(decode, network), weights), model.front.inspect(values).inputs)
    return model.front.restore(outputs, values)


def with_metadata(table: pd.DataFrame, metadata: pd.DataFrame) -> pd.DataFrame:
    """`table`, then the input's own columns, prefixed with `input_` where a name is taken."""
    taken, names = {canonical(name) for name in table.columns}, []
    for name in metadata.columns:
        while canonical(name) in taken:
            name = f"input_{name}"
        taken.add(canonical(name))
        names.append(name)
    return pd.concat([table, metadata.set_axis(names, axis=1)], axis=1)


def answer_table(model: Model, samples: Samples, prediction: Prediction) -> pd.DataFrame:
    """The table that `ssae predict` writes."""
    columns = {
        "source": samples.source,
        "row": samples.row,
        "label": prediction.label,
        "nearest": np.array(model.classes, object)[prediction.nearest],
        "confidence": prediction.probabilities.max(axis=1).round(6),
        "distance": prediction.distance.astype(float).round(3),
    }
    shares = {
        f"p_{name}": p for name, p in zip(model.classes, prediction.probabilities.round(6).T, strict=True)
    }
    doubt = {"reason": prediction.reason, "candidates": prediction.candidates}
    amounts = {
        f"{kind}_{name}": rounded(numbers[:, place])
        for place, name in enumerate(model.classes if model.params.gauge else ())
        for kind, numbers in (("amount", prediction.amounts), ("sigma", prediction.sigmas))
    }
    return with_metadata(pd.DataFrame(columns | shares | doubt | amounts), samples.metadata)


def rounded(numbers: np.ndarray) -> np.ndarray:
    """To five significant digits."""
    numbers, given = numbers.astype(float), np.isfinite(numbers)
    numbers[given] = np.char.mod("%.5g", numbers[given]).astype(float)
    return numbers
