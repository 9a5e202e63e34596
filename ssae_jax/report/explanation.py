"""The page of `ssae explain`: one sample, and the tests behind its answer."""

from collections.abc import Iterator
from functools import partial

import jax
import numpy as np
import pandas as pd

from ssae_jax.data.samples import NONE, UNKNOWN, Samples
from ssae_jax.model.devices import compiled, pick
from ssae_jax.pipeline.apply import Scores
from ssae_jax.pipeline.conditions import Conditions
from ssae_jax.pipeline.model import Model
from ssae_jax.pipeline.predict import Prediction, scores_of
from ssae_jax.report import amount_figures, canvas, probes, verdicts
from ssae_jax.report.page import Page, Section
from ssae_jax.report.pages import simulation
from ssae_jax.report.text import coverage, display_name, with_and, with_uncertainty
from ssae_jax.spectra.front import Spectra
from ssae_jax.spectra.unmixing.unmixer import Unmixed, Unmixer
from ssae_jax.spectra.unmixing.verdict import margins

Tests = dict[str, tuple[float, str, float]]  # each one's statistic, "above" or "below", and its threshold
OTHERS = 3  # gases that are not named, yet listed or drawn
CAUSES = {
    "unexplained": "is like nothing that the model knows",
    "ambiguous": "could be {}",
    "drifted": "has the pattern of a known class, but has drifted from it",
    "unverified": "could be {}, which calibration could not tell apart",
    "unusable": "is flat, saturated, silent or absurdly large",
}


def explanation_page(model: Model, sample: Samples, conditions: Conditions) -> Page:
    prediction, scores = conditions.predict(model, sample), pick(scores_of(model, sample.values), 0)
    if isinstance(model.front, Spectra) and np.isfinite(scores.novelty):
        sections = list(of_spectrum(model, model.front, sample.values, scores))
    else:
        text = "The thresholds were set in training. Presence and novelty are multiples of theirs."
        tested = Section("tests", "The tests", text, table=tests(model, scores))
        sections = [beside_candidates(model, sample.values[0], scores), tested]
    return Page(
        f"{verdicts.origin(sample)}, row {sample.row[0]}: {prediction.label[0]}",
        verdict(model, prediction, scores, conditions.unit(model)),
        simulation(model, sample),
        [coverage(model)],
        sections,
    )


def verdict(model: Model, prediction: Prediction, scores: Scores, unit: str) -> str:
    label, rivals = prediction.label[0], prediction.candidates[0].split("|")
    cause = CAUSES.get(prediction.reason[0], "").format(
        " or ".join(display_name(model, own) for own in rivals)
    )
    if label == NONE:
        return "Nothing stands out from clean air."
    if label == UNKNOWN:
        return f"No gas is named: this sample {cause}."
    gases = [
        display_name(model, name)
        + (f" ({with_uncertainty(amount, sigma)} {unit})" if np.isfinite(amount) else "")
        for name, named, amount, sigma in zip(
            model.classes, scores.gases, prediction.amounts[0], prediction.sigmas[0], strict=True
        )
        if named
    ]
    return f"This sample holds {with_and(gases)}." + (
        f" Something is left over that {cause}." if cause else ""
    )


def tests(model: Model, scores: Scores, more: Tests | None = None) -> pd.DataFrame:
    """A row for each of the detector's tests, and for each of `more`."""
    nearest = display_name(model, model.classes[scores.nearest])
    rows: Tests = {}
    if not model.from_references:
        if np.isfinite(scores.presence):
            rows["Something is there: presence"] = scores.presence, "above", 1
        rows[f"It is like {nearest} alone: novelty"] = scores.novelty, "below", 1
        rows[f"No other class is as likely as {nearest}: confidence"] = (
            scores.probabilities.max(),
            "above",
            model.params.min_confidence,
        )
    lines = [
        (
            f"{value:,.0f}" if 1e3 <= value < 1e9 else f"{value:.3g}",
            f"{side} {threshold:.3g}",
            "yes" if (value > threshold) == (side == "above") else "no",
        )
        for value, side, threshold in (rows | (more or {})).values()
    ]
    return pd.DataFrame(
        lines, pd.Index(rows | (more or {}), name="Test"), ["Statistic", "Threshold", "Holds"]
    )


def of_spectrum(model: Model, front: Spectra, values: np.ndarray, scores: Scores) -> Iterator[Section]:
    (signal, sign), unmixer = front.signal(values), front.unmixer
    unmixed = compiled(Unmixer.__call__)(unmixer, signal, scores.logits.argmax(keepdims=True))
    found: Unmixed = pick(jax.device_get(unmixed), 0)
    named = np.array([k for k in np.argsort(-found.statistics.shares) if scores.gases[k]], int)
    names = [display_name(model, name) for name in model.classes]

    gases, residual = unmixer.pieces(signal[0], found.parts, named)
    axis = np.array(model.layout.axis or range(1, values.shape[1] + 1))
    axis = front.preparation.replace(full_scale=None, kernel=None, snv=False)(axis[None])[0]
    changed = front.preparation.kernel is not None or front.preparation.snv
    unit = "Absorbance" if front.preparation.full_scale else canvas.value_label(model.layout)
    spectrum = front.preparation(values)[0]
    yield Section(
        "fit",
        "The spectrum and its fit",
        "The fit is the named gases on a background of baseline, water and CO₂. The residual is what "
        "it leaves: noise if all is explained, and bands if not. Each panel has its own scale.",
        partial(
            amount_figures.fit,
            axis,
            "Prepared spectrum" if changed else unit,
            spectrum,
            dict(zip((names[k] for k in named), gases * sign[0], strict=True)),
            residual * sign[0],
        ),
    )

    text = (
        f"For each named gas, and for the {OTHERS} others that come closest. "
        "A gas whose place another could take is not named."
    )
    yield Section(
        "tests", "The tests", text, table=tests(model, scores, fit_tests(unmixer, found, named, names))
    )


def fit_tests(unmixer: Unmixer, found: Unmixed, named: np.ndarray, names: list[str]) -> Tests:
    row, limit = found.statistics, unmixer.thresholds
    t, strange = row.doses / row.errors, row.first > limit.residual
    residual, needed = row.first if strange else row.last, float(limit.needed(row.first))
    rows = {
        "Nothing is left over: residual variance, over that expected": (residual, "below", limit.residual)
    }
    for k in [*named, *(k for k in np.argsort(-t) if k not in named)][: len(named) + OTHERS]:
        if np.isfinite(found.misfits[k]):
            test = found.misfits[k], "below", unmixer.tolerances[k]
            rows[f"{names[k]} fits in outline: residual, over band height"] = test
        else:
            faint = k in named and not found.mixture.named[k]
            rows[f"{names[k]} is there: standard errors from zero"] = (
                t[k],
                "above",
                (limit.faint or 0) if faint else needed,
            )
        if row.major[k] or (strange and t[k] > needed):
            rows[f"{names[k]} shows all its bands: share of the least"] = row.bands[k], "above", limit.band
        if strange and t[k] > needed and row.shares[k] < limit.trace:
            rows[f"{names[k]} is more than a trace: share of the spectrum"] = (
                row.shares[k],
                "above",
                limit.trace,
            )
        if row.fitted[k] and (row.swaps[k] < np.inf).any():
            rival = row.swaps[k].argmin()
            rows[f"{names[k]} beats {names[rival]} in its place: χ²"] = (
                row.swaps[k, rival],
                "above",
                float(margins(row, limit)[k]),
            )
    return rows


def beside_candidates(model: Model, values: np.ndarray, scores: Scores) -> Section:
    known = probes.taught(model)
    signs = 1 if model.layout.axis else np.where(np.median(known.values, axis=0) < 0, -1, 1)

    def scaled(rows: np.ndarray) -> np.ndarray:
        return model.instrument.scaled(rows) * signs

    likeliest = [k for k in np.argsort(-scores.probabilities, kind="stable") if k in known.labels]
    ranges = {
        f"{display_name(model, model.classes[k])}: probability {scores.probabilities[k]:.2f}": np.quantile(
            scaled(known.values[known.labels == k]), [0.05, 0.5, 0.95], axis=0
        )
        for k in likeliest[: max(OTHERS, scores.candidates.sum())]
    }
    return Section(
        "candidates",
        "The sample beside the likeliest classes",
        "The shade holds 90% of a class's training rows, over all their doses, and the line is their median. "
        + (
            "" if model.layout.axis else "On this scale a gain is a shift. Negative features are turned over."
        ),
        partial(amount_figures.beside, model.layout, model.instrument.parts, scaled(values[None])[0], ranges),
    )
