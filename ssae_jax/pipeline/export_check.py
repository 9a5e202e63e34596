"""Whether an ONNX file answers as its model does."""

import logging

import numpy as np

from ssae_jax.data.rows import BACKGROUND, Rows
from ssae_jax.errors import InputError
from ssae_jax.maths import Array, namespace, single
from ssae_jax.pipeline.apply import UNKNOWN_CODE
from ssae_jax.pipeline.model import Model
from ssae_jax.pipeline.predict import scores_of

log = logging.getLogger(__name__)

DRAWN = 100  # rows of each kind that are made from the stored ones
FEW, RARE = 3, 0.005  # so many rows of a kind may differ, or this share: rounding tips a row on a threshold
# Relative and absolute; the other outputs have none. In float32, rounding can move an amount by 5%.
TOLERANCES = {"probabilities": (0, 0.01), "amounts": (0.05, 0), "sigmas": (0.05, 0)}


def screened(values: Array) -> Array:
    """`values`, but all NaN in a row that no working instrument gives. No reader stands before an export.

    Such a row lacks a number, or all its numbers are the same. One or two may be by chance, unless zero.
    """
    xp, level = namespace(values), values[..., :1] if values.shape[-1] > 2 else 0
    alive = xp.isfinite(values).all(axis=-1, keepdims=True) & (values != level).any(axis=-1, keepdims=True)
    return xp.where(alive, values, np.nan)


def probes(buffer: Rows) -> dict[str, np.ndarray]:
    """By kind: the stored rows, and rows made from them to reach every other answer."""
    rng, clean = np.random.default_rng(0), buffer.labels == BACKGROUND
    air = buffer.values[clean].mean(axis=0) if clean.any() else 0
    first, second = rng.choice(buffer.values[~clean], (2, DRAWN)) - air
    share, columns = np.linspace(0, 1, DRAWN)[:, None], first.shape[1]
    stranger, rows = np.roll(second, columns // 7 + 1, axis=1), air + first
    one = np.arange(columns) == rng.integers(columns, size=(DRAWN, 1))
    return {
        "stored": buffer.values,
        "faint": air + first / 100**share,
        "strong": air + first * 30**share,
        "mirrored": air - first,
        "mixed": air + first + share * second,
        "halfway": air + (first + second) / 2,
        "foreign": air + stranger,
        "partly foreign": air + first + share * stranger,
        "saturated": rows.clip(*np.quantile(rows, [0.3, 0.7], axis=1, keepdims=True)),
        "dead": rows[:, :1] * np.ones(columns) * (share > 0.5),
        "incomplete": np.where(one, rng.choice([np.nan, np.inf, -np.inf], (DRAWN, 1)), rows),
    }


def run(content: bytes, rows: np.ndarray) -> dict[str, np.ndarray]:
    """A file's outputs by name. The `rows` go in as one, then three, and then the rest."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # its errors are raised as well
    session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    parts = [session.run(None, {"values": part}) for part in np.split(rows, [1, 4])]
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, map(np.concatenate, zip(*parts, strict=True)), strict=True))


def check(model: Model, content: bytes) -> None:
    """Refuses the `content` of a file whose outputs are not those of `predict`, on any kind of `probes`."""
    kinds = probes(model.buffer)
    kind = np.repeat(list(kinds), [len(own) for own in kinds.values()])
    rows = single(np.concatenate(list(kinds.values())))
    found, expected = run(content, rows), scores_of(model, screened(rows).astype(float))
    broken = np.isnan(screened(rows)[:, 0])
    if (found["answer"][broken] != UNKNOWN_CODE).any():
        raise InputError("this model cannot be exported: in ONNX Runtime a dead row would get an answer")
    tipped = np.zeros(len(rows), bool)
    for name, own in found.items():
        same = np.isclose(own, getattr(expected, name), *TOLERANCES.get(name, (0, 0)), equal_nan=True)
        differs = ~same.reshape(len(rows), -1).all(axis=1)
        tipped |= differs
        for title in kinds:
            among = differs[kind == title]
            if among.sum() > max(FEW, RARE * len(among)):
                raise InputError(
                    f"this model cannot be exported: in ONNX Runtime its output `{name}` differs on "
                    f"{among.sum():,} of {len(among):,} {title} rows"
                )
    log.info(
        "ONNX Runtime agrees with the model on %s of %s rows, stored or made from those",
        f"{np.sum(~tipped):,}",
        f"{len(rows):,}",
    )
