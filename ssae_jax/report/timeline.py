"""The page of `ssae monitor --report`: when something stood out, and what it was."""

from collections import Counter
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ssae_jax.data.options import listed
from ssae_jax.data.samples import UNKNOWN
from ssae_jax.monitor.events import FAULT
from ssae_jax.monitor.history import History
from ssae_jax.pipeline.model import Model
from ssae_jax.report import canvas
from ssae_jax.report.page import Page, Section
from ssae_jax.report.text import coverage


def timeline_page(model: Model, history: History, count: int, data: str, unit: str) -> Page:
    """`count` is that of all events, of which the `history` has the last."""
    events = pd.DataFrame(history.lines)
    kinds = Counter(map(kind, history.lines))
    faults = [name.removeprefix(f"{FAULT}: ") for name in kinds if name.startswith(f"{FAULT}: ")]
    verdict = f"{count or 'No':} event{'' if count == 1 else 's'} in {history.rows:,} rows"
    cautions = (
        [f"The instrument was at fault ({listed(faults)}), and a gas may have been missed then."]
        if faults
        else []
    )
    if "drifted" in faults:
        cautions.append(
            "The background is no longer the model's clean air: calibrate, or give a new `--blank`."
        )
    if count > len(events):
        cautions.append(f"Only the last {len(events):,} events are shown.")
    sections = [
        Section(
            "timeline",
            "Timeline",
            "Each bar is an event, and its mark is the row at which the alarm was given. Below, the evidence "
            "for a gas over its threshold; where that line breaks, rows could not be used.",
            partial(timeline, history),
        )
    ]
    if len(events):
        text = "Rows count from 1. An event without an end still lasts." + (
            f" Peaks are in {unit}." if model.params.gauge else ""
        )
        sections.append(Section("events", "Events", text, table=listing(events)))
    counts = ", ".join(f"{name} {number}" for name, number in kinds.most_common())
    return Page(
        f"Monitor of {data}",
        verdict + (f": {counts}." if 0 < len(kinds) <= 4 and count == len(events) else "."),
        cautions,
        [coverage(model)],
        sections,
    )


def kind(line: dict) -> str:
    return f"{FAULT}: {line['reason']}" if line["label"] == FAULT and line["reason"] else line["label"]


def listing(events: pd.DataFrame) -> pd.DataFrame:
    amounts = events.filter(regex="^amount_").astype(float)
    table = pd.DataFrame(
        {
            "Start": events.start_row,
            "Raised": events.raised_row,
            "End": events.end_row.astype("Int64"),
            "Raised at": events.raised_time,
            "Peak": [
                " + ".join(f"{peak:.3g}" for peak in row.dropna()) or None for _, row in amounts.iterrows()
            ],
            "Reason": events.reason,
            "Candidates": events.candidates,
        }
    )
    return table.dropna(axis=1, how="all").astype(object).set_index(events.label.rename("Event"))


def timeline(history: History) -> Figure:
    names = sorted(
        set(map(kind, history.lines)), key=lambda name: (name.startswith(f"{FAULT}: "), name == UNKNOWN, name)
    )
    figure, lanes = canvas.named_rows(names or ["no event"], bottom=2.2, top=0.1)
    for line in history.lines:
        name = kind(line)
        lane, start, end = names.index(name), line["start_row"], line["end_row"] or history.rows
        colour = (
            canvas.RED
            if name != line["label"]
            else canvas.ORANGE
            if UNKNOWN in name.split("+")
            else canvas.BLUE
        )
        lanes.barh(lane, end - start + 1, 0.5, start - 0.5, color=colour)
        lanes.vlines(line["raised_row"], lane - 0.4, lane + 0.4, color=colour, linewidth=0.8)
    lanes.grid(axis="y")
    lanes.tick_params(labelbottom=False)

    box, height = lanes.get_position(), figure.get_figheight()
    below = figure.add_axes((box.x0, 0.5 / height, box.width, 1.5 / height), sharex=lanes)
    rows = (np.arange(len(history.strengths)) + 0.5) * history.width + 0.5
    below.semilogy(rows, history.strengths.clip(0.1, 1e4), color=canvas.BLACK, linewidth=0.7)
    below.axhline(1, color=canvas.GREY, linestyle="--", linewidth=0.8)
    below.yaxis.set_major_formatter("{x:g}")
    below.yaxis.set_minor_formatter("")
    below.set(xlim=(0, max(history.rows, 1) + 1), xlabel="Row", ylabel="Evidence")
    return figure
