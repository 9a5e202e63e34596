"""Results in plain words and tables, for the terminal."""

import math
from typing import Any

import pandas as pd

from ssae_jax.data.layouts.crop import excluded
from ssae_jax.pipeline.model import Model

LISTED = 12  # names in one sentence
LABELS = 40  # true labels in the table of answers
MEASURES = ("f1", "precision", "recall")
RATES = {
    "named": "Trained gases named rightly",
    "misnamed": "Trained gases given a wrong name",
    "missed": "Trained gases called none",
    "share_unknown": "Trained gases called unknown",
    "false_alarm_rate": "False alarms on clean air",
    "unseen_flagged": "Other gases called unknown",
    "mixtures_named": "Mixtures named rightly",
    "mixtures_unknown": "Mixtures called unknown",
}


def display_name(model: Model, label: str) -> str:
    """A class as reports show it: with the name that the config gives it, if any."""
    name = dict(model.config.class_names).get(label)
    return f"{label} ({name})" if name else label


def coverage(model: Model) -> str:
    """What the model can tell, and so what its answers do not rule out."""
    names, axis = [display_name(model, name) for name in model.classes], model.layout.axis
    listed = ", ".join(names[:LISTED]) + (f" and {len(names) - LISTED} more" if len(names) > LISTED else "")
    scope = f"{axis[0]:g}–{axis[-1]:g} cm⁻¹" if axis else f"{len(model.layout.names)} features"
    if axis and model.config.spectra.exclude:
        scope += f", less {', '.join(f'{low:g}–{high:g}' for low, high in excluded(model.config))},"
    if model.config.front in ("minmax", "standard"):
        caveat = "It names one of these whatever it is shown, be that clean air or another gas."
    elif model.ancestry and model.ancestry[0].get("background"):
        caveat = "`none` means that nothing stands out there, not that the air is safe."
    else:
        caveat = "It knows no clean air, so it never answers `none`."
    if unverified := [name for name, doubt in zip(names, model.params.unverified, strict=True) if doubt]:
        caveat += f" It never names {', '.join(unverified)}, which calibration could not settle."
    if model.params.min_confidence > 1:
        caveat += " It names nothing: too many held-out answers were wrong for config.answers.wrong_names."
    return f"The model covers {scope} and {listed}. {caveat}"


def with_and(parts: list[str]) -> str:
    """As `a, b and c`."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def commonest(counts: pd.DataFrame, most: int) -> pd.Series:
    """Marks the `most` rows with the largest sums."""
    return counts.sum(axis=1).rank(method="first", ascending=False) <= most


def table(frame: pd.DataFrame) -> str:
    return frame.to_string(float_format="{:.3f}".format, na_rep="–")


def describe_scores(model: Model, scores: dict[str, Any]) -> str:
    """`study.metrics.score`, for people."""

    def named(rows: dict[str, Any]) -> pd.DataFrame:
        return pd.DataFrame(list(rows.values()), [display_name(model, name) for name in rows])

    sections = []
    if scores["rows"]:
        headline = (
            "The nearest class, on {rows:,} rows of trained classes:\n"
            "Weighted F1 {f1:.4f}, precision {precision:.4f}, recall {recall:.4f}; "
            "accuracy {accuracy:.4f}; calibration error {calibration_error:.3f}"
        )
        by_class = named(scores["classes"])
        confusion = pd.DataFrame(
            scores["confusion"], [f"{i}: {name}" for i, name in enumerate(by_class.index, 1)]
        )
        sections += [
            headline.format(**scores),
            table(by_class),
            "Confusion (a row is a true class, a column the nearest):\n"
            + table(confusion.rename(columns=lambda i: i + 1)),
        ]
    rates = [f"{text}: {scores[key]:.1%}" for key, text in RATES.items() if scores[key] is not None]
    answers = named(scores["answers"])
    common = commonest(answers, max(LABELS, len(model.classes) + 2))
    which = "true label" if common.all() else f"the {common.sum()} commonest true labels"
    sections += [f"The answer to act on, by {which}:\n" + table(answers[common]), "\n".join(rates)]
    if amounts := scores["amounts"]:
        sections.append("Amounts:\n" + table(amount_table(amounts)))
    for column, rows in scores["by"].items():
        sections.append(f"By {column}:\n" + table(pd.DataFrame(list(rows.values()), list(rows))))
    return "\n\n".join([*sections, coverage(model)])


def amount_table(amounts: dict[str, Any]) -> pd.DataFrame:
    """`study.metrics.amount_scores`, with a row for each gas and one for all."""
    rows = [*amounts["gases"].values(), {name: own for name, own in amounts.items() if name != "gases"}]
    return pd.DataFrame(rows, [*amounts["gases"], "all gases"]).rename(
        columns=lambda name: name.replace("_", " ")
    )


def with_uncertainty(amount: float, sigma: float) -> str:
    """As `12.3 ± 0.4`, to two digits of the uncertainty."""
    digits = 1 - math.floor(math.log10(sigma))
    return " ± ".join(f"{round(float(own), digits):,.{max(digits, 0)}f}" for own in (amount, sigma))


def with_spread(table: pd.DataFrame, measure: str) -> list[str]:
    """A comparison's `<measure>_mean` and `<measure>_std` as `0.912 ± 0.004`."""
    pairs = table[[f"{measure}_mean", f"{measure}_std"]].itertuples(index=False)
    return [
        "–" if pd.isna(mean) else f"{mean:.3f}" + (f" ± {sd:.3f}" if pd.notna(sd) else "")
        for mean, sd in pairs
    ]


def overall_table(overall: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {key: with_spread(overall, key) for key in (*MEASURES, "silhouette")}, [*overall.model]
    )


def class_table(by_class: pd.DataFrame, measure: str, spread: bool = True) -> pd.DataFrame:
    """A row for each class and a column for each model."""
    cells = with_spread(by_class, measure) if spread else by_class[f"{measure}_mean"]
    table = by_class.assign(cell=cells).pivot(index="class", columns="model", values="cell")
    return table[by_class.model.unique()].rename_axis(index=None, columns=None)


def describe_comparison(overall: pd.DataFrame, by_class: pd.DataFrame, seeds: int) -> str:
    """`study.compare.tabulate`, for people."""
    weighted = (
        f"Weighted scores, as mean ± standard deviation over {seeds} seeds:\n{table(overall_table(overall))}"
    )
    return "\n\n".join(
        [weighted, *(f"By class, {key}:\n{table(class_table(by_class, key))}" for key in MEASURES)]
    )
