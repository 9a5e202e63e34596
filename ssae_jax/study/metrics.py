"""Scores of a model's answers against the true labels, as plain data that JSON can hold."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from ssae_jax.data.amounts import amounts_of
from ssae_jax.data.rows import BACKGROUND, class_codes
from ssae_jax.data.samples import NONE, UNKNOWN, Samples, canonical
from ssae_jax.data.tables.columns import find
from ssae_jax.pipeline.model import Model
from ssae_jax.pipeline.predict import Prediction

Scores = dict[str, Any]
MEASURES = ("f1", "precision", "recall")
OUTCOMES = ("right", "wrong", NONE, UNKNOWN)


def score(
    classes: tuple[str, ...],
    labels: np.ndarray,
    prediction: Prediction,
    by: dict[str, np.ndarray] | None = None,
    pairs: pd.DataFrame | None = None,
) -> Scores:
    """Everything that `ssae evaluate` prints. A figure that no row bears on is `None`.

    Classification is scored on `nearest`, over the rows of trained classes. The answers to act on are
    scored over every labelled row. `by` holds columns, such as the dose, to break the recall down by.
    `pairs` are those of `amount_pairs`.
    """
    truth, labelled = class_codes(labels, classes), labels != ""
    known, clean = truth >= 0, truth == BACKGROUND
    trained = {canonical(name) for name in classes}
    mixed = ~known & np.array([parts(name) <= trained for name in labels])
    unseen = labelled & ~known & ~clean & ~mixed
    outcome, hit = outcomes(labels, prediction.label, unseen, trained), prediction.nearest == truth
    breakdowns = {
        name: {
            value: {
                "rows": int(rows.sum()),
                "recall": share(hit, rows),
                "named": share(outcome == "right", rows),
            }
            for value in in_order(column[known])
            for rows in [known & (column == value)]
        }
        for name, column in (by or {}).items()
    }
    kinds = np.where(known, np.array(classes, object)[np.maximum(truth, 0)], np.where(clean, NONE, labels))
    return class_scores(classes, truth[known], prediction.nearest[known]) | {
        "calibration_error": calibration_error(prediction.probabilities.max(axis=1)[known], hit[known]),
        "named": share(outcome == "right", known),
        "misnamed": share(outcome == "wrong", known),
        "missed": share(outcome == NONE, known),
        "share_unknown": share(outcome == UNKNOWN, known),
        "false_alarm_rate": share(prediction.label != NONE, clean),
        "unseen_flagged": share(outcome == "right", unseen),
        "mixtures_named": share(outcome == "right", mixed),
        "mixtures_unknown": share(outcome == UNKNOWN, mixed),
        "mixtures_flagged": share(np.isin(outcome, ("right", UNKNOWN)), mixed),
        "answers": {
            kind: {name: int(np.sum(outcome[kinds == kind] == name)) for name in OUTCOMES}
            for kind in in_order(kinds[labelled])
        },
        "by": breakdowns,
        "amounts": None if pairs is None or pairs.empty else amount_scores(pairs),
    }


def amount_pairs(
    model: Model, samples: Samples, prediction: Prediction, column: str | None = None
) -> pd.DataFrame:
    """Each trained `gas` with a `true` amount, and the `amount` and `sigma` that it was given.

    Without a `column` of true amounts, that of training serves if it is there.
    """
    usual, codes = (
        model.config.data.amount,
        {canonical(name): code for code, name in enumerate(model.classes)},
    )
    column = column or (usual and find(usual, samples.metadata))
    lines = [
        (model.classes[code], true, prediction.amounts[row, code], prediction.sigmas[row, code])
        for row, amounts in enumerate(amounts_of(samples, column or ""))
        for gas, true in amounts.items()
        if true > 0 and (code := codes.get(canonical(gas))) is not None
    ]
    return pd.DataFrame(lines, columns=["gas", "true", "amount", "sigma"])


def amount_scores(pairs: pd.DataFrame) -> Scores:
    """Over all `pairs` and for each gas. Errors are those of the gases that were named and measured."""

    def summary(own: pd.DataFrame) -> Scores:
        measured = own.dropna()
        misses = (measured.amount - measured.true).abs()
        return {
            "rows": len(own),
            "measured": len(measured),
            "median_error": float((misses / measured.true).median()) if len(measured) else None,
            "within_two_sigma": float((misses <= 2 * measured.sigma).mean()) if len(measured) else None,
        }

    return summary(pairs) | {"gases": {gas: summary(own) for gas, own in pairs.groupby("gas")}}


def class_scores(classes: tuple[str, ...], truth: np.ndarray, nearest: np.ndarray) -> Scores:
    """Support-weighted and per-class precision, recall and F1 of class numbers, and the confusion matrix."""
    if not len(truth):
        return dict.fromkeys((*MEASURES, "accuracy")) | {"rows": 0, "classes": {}, "confusion": []}
    codes = np.arange(len(classes))
    precision, recall, f1, support = precision_recall_fscore_support(
        truth, nearest, labels=codes, average=None, zero_division=0
    )
    table = pd.DataFrame({"f1": f1, "precision": precision, "recall": recall}, index=classes)
    return {
        "rows": len(truth),
        **{name: float(np.average(table[name], weights=support)) for name in MEASURES},
        "accuracy": float(np.mean(truth == nearest)),
        "classes": table.assign(rows=support.astype(int)).to_dict("index"),
        "confusion": confusion_matrix(truth, nearest, labels=codes).tolist(),
    }


def outcomes(labels: np.ndarray, answers: np.ndarray, unseen: np.ndarray, trained: set[str]) -> np.ndarray:
    """One of `OUTCOMES` a row. For a gas that the model never saw, `unknown` is right.

    An answer that names only true gases, yet wrongly adds `unknown`, counts as unknown.
    """

    def outcome(label: str, answer: str, is_unseen: bool) -> str:
        true, named = parts(label), parts(answer)
        if named == true or (is_unseen and named in ({UNKNOWN}, true & trained | {UNKNOWN})):
            return "right"
        if UNKNOWN in named and named <= true | {UNKNOWN}:
            return UNKNOWN
        return NONE if answer == NONE else "wrong"

    return np.array([outcome(*row) for row in zip(labels, answers, unseen, strict=True)])


def calibration_error(confidence: np.ndarray, right: np.ndarray, bins: int = 10) -> float | None:
    """Expected calibration error: the mean gap between confidence and accuracy, over equal bins."""
    gaps, _ = np.histogram(confidence, bins, (0, 1), weights=confidence - right)
    return float(np.abs(gaps).sum() / len(right)) if len(right) else None


def parts(label: str) -> set[str]:
    return {canonical(part) for part in label.split("+")}


def share(condition: np.ndarray, rows: np.ndarray) -> float | None:
    return float(condition[rows].mean()) if rows.any() else None


def in_order(values: np.ndarray) -> list[str]:
    """The distinct texts among `values`: numbers by value, then the others by spelling."""
    distinct = np.sort(pd.unique(values))
    return distinct[np.argsort(pd.to_numeric(distinct, errors="coerce"), kind="stable")].tolist()
