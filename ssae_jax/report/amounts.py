"""The parts of a report that tell of amounts and of detection limits."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ssae_jax.pipeline.conditions import Conditions
from ssae_jax.pipeline.model import Model
from ssae_jax.report import amount_figures
from ssae_jax.report.page import Section
from ssae_jax.report.text import amount_table, display_name
from ssae_jax.side.front import Readings
from ssae_jax.spectra.front import Spectra

POINTS = 1500  # of the parity plot


def detection_limits(model: Model, front: Spectra) -> tuple[np.ndarray, np.ndarray]:
    """For each gas, the height of its strongest band and its amount at the limit. That may be NaN."""
    unmixer, gases, gauge = front.unmixer, len(model.classes), model.params.gauge
    heights = unmixer.thresholds.named * np.ptp(unmixer.decoder.patterns[:gases], axis=1)
    doses = (unmixer.thresholds.named / unmixer.decoder.lengths[:gases])[None]
    return heights, gauge(Readings(doses[:, :, None], np.log(doses)))[0][0] if gauge else np.full(
        gases, np.nan
    )


def of_gases(model: Model) -> Iterator[Section]:
    front, gauge, unit = model.front, model.params.gauge, Conditions().unit(model)
    columns, text = {}, []
    if isinstance(front, Spectra) and not front.preparation.snv:
        heights, amounts = detection_limits(model, front)
        columns["Limit, as band height"] = heights
        if gauge:
            columns[f"Limit ({unit})"] = amounts
        blanks = model.ancestry[0].get("blanks", True)
        text.append(
            f"The detection limit is the amount of a gas, alone in clean air, that stands "
            f"{front.unmixer.thresholds.named:g} standard errors from zero. The fit names it in about "
            "half of such spectra, and in nearly all at twice that amount. Other gases raise the limit. "
            + (
                "It rests on the noise of the training data."
                if blanks
                else "There were no blanks, so it rests on config.simulate.noise."
            )
        )
    if gauge:
        columns["Least uncertainty (%)"] = np.where(gauge.surest < gauge.vaguest, 100 * gauge.surest, np.nan)
        text.append("No amount is surer than the least uncertainty. A gas without one is never measured.")
    if model.standards:
        amounts = pd.Series(model.standards.amounts).groupby(model.standards.labels).agg(["min", "max"])
        columns[f"Trained from ({unit})"], columns["to"] = (
            amounts.reindex(range(len(model.classes))).to_numpy().T
        )
    if columns:
        names = pd.Index([display_name(model, name) for name in model.classes], name="Gas")
        table = pd.DataFrame(columns, names).map("{:.3g}".format, na_action="ignore")
        yield Section(
            "limits",
            "Detection limits" if isinstance(front, Spectra) else "Amounts",
            " ".join(text),
            table=table,
        )


def of_amounts(scores: dict[str, Any], pairs: pd.DataFrame, unit: str) -> Iterator[Section]:
    """`scores` and `pairs` are those of `study.metrics`."""
    if len(measured := pairs.dropna()):
        yield Section(
            "parity",
            "Amounts",
            "Each point is a gas that was named and measured, with a bar of two standard uncertainties. "
            "On the line, the amount is right. The error is a share of the true amount.",
            partial(amount_figures.parity, measured.iloc[:: -(-len(measured) // POINTS)], unit),
            amount_table(scores["amounts"]).rename(columns=str.capitalize).rename_axis("Gas"),
        )
