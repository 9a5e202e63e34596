"""What a report opens with: the result in plain words, and what must be known before trusting it."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ssae_jax.data.options import listed
from ssae_jax.data.samples import Samples
from ssae_jax.drift.summary import ADVICE, SWAPPED, UNSURE, Summary, reservations
from ssae_jax.pipeline.model import Model
from ssae_jax.report.text import display_name, with_and

SEEN = 0.05  # the share of training rows from which a score is no test
WEAK = 0.9  # the F1 below which the weakest class is named
OTHERS = {
    "false_alarm_rate": "On clean air it raised a false alarm for {} of the rows.",
    "unseen_flagged": "Of the rows of gases that it never saw, it called {} `unknown`.",
    "mixtures_named": "Of the mixtures, it named {} rightly.",
    "mixtures_unknown": "It called {} of them `unknown`.",
}


def percent(share: float) -> str:
    """Never 0% or 100% unless it is so."""
    if share in (0, 1):
        return f"{share:.0%}"
    return "under 0.1%" if share < 0.001 else "over 99.9%" if share > 0.999 else f"{share:.1%}"


def origin(samples: Samples) -> str:
    """The files of `samples`, without the folders of the machine that they were on."""
    names = [
        Path(source).name + (" data" if source == "simulated" else "") for source in pd.unique(samples.source)
    ]
    return listed(names) if len(names) <= 3 else f"{len(names):,} files"


def of_simulation(trained: bool, scored: bool) -> list[str]:
    """A caution if the training rows or the new ones are simulated."""
    if scored:
        return ["This data is simulated. Nothing here tells how well measured data is recognised."]
    return ["The training data was simulated, and not measured."] if trained else []


def seen_rows(known: np.ndarray, values: np.ndarray) -> int:
    """How many of `values` are among the `known` rows."""
    rows = {row.tobytes() for row in known}
    return sum(row.tobytes() in rows for row in values)


def of_overlap(seen: int, rows: int) -> list[str]:
    text = f"At least {seen:,} of these {rows:,} rows were learnt with their labels, and flatter every score."
    return [text] if seen > 0 else []


def of_scores(model: Model, scores: dict[str, Any]) -> list[str]:
    """The scores in sentences, the main one first."""
    others = [text.format(percent(scores[key])) for key, text in OTHERS.items() if scores[key] is not None]
    if (amounts := scores["amounts"]) and amounts["measured"]:
        others.append(
            f"Its amounts erred by a median {percent(amounts['median_error'])}, and "
            f"{percent(amounts['within_two_sigma'])} lay within two standard uncertainties."
        )
    if not scores["rows"]:
        return [" ".join(others), "No row here is of a trained class."]
    rest = {
        "misnamed": "gave {} a wrong name",
        "missed": "called {} `none`",
        "share_unknown": "called {} `unknown`",
    }
    parts = [text.format(percent(scores[key])) for key, text in rest.items() if scores[key]]
    main = f"The model named {percent(scores['named'])} of {scores['rows']:,} rows of its classes rightly."
    if parts:
        main += f" It {with_and(parts)}."
    forced = (
        f"Made to choose a class for every row, it is right for {percent(scores['accuracy'])}, "
        f"with a weighted F1 of {scores['f1']:.3f}."
    )
    f1, name = min((own["f1"], name) for name, own in scores["classes"].items() if own["rows"])
    if f1 < WEAK:
        forced += f" Its weakest class is {display_name(model, name)}, with an F1 of {f1:.3f}."
    return [main, " ".join([*others, forced])]


def of_calibration(model: Model, summary: Summary) -> tuple[str, list[str]]:
    """The verdict, and the cautions."""
    cautions = [f"These look dead: {listed(summary.dead)}."] if summary.dead else []
    if summary.swapped:
        cautions.append(SWAPPED.format("; ".join(summary.swapped)))
    reserved = reservations(summary, dict(model.config.class_names))
    if summary.declined:
        return f"Calibration declined, and the model is unchanged: {summary.declined}.", [
            *cautions,
            *reserved,
            ADVICE,
        ]
    unsure = [display_name(model, name) for name, doubt in summary.doubt.items() if doubt >= UNSURE]
    if unsure:
        reserved.append(f"The model is unsure of {listed(unsure)}.")
    if reserved:
        cautions += [*reserved, ADVICE]
    labels = f"with {summary.labelled:,} labels" if summary.labelled else "without labels"
    doubt = f"{summary.overall_doubt:.0%}" if summary.overall_doubt >= 0.01 else "under 1%"
    verdict = (
        f"The model was calibrated to {summary.rows:,} rows, {labels}. "
        f"By its own estimate, {doubt} of them are in doubt."
    )
    return verdict, cautions
