"""Figures of scores against true labels."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ssae_jax.report import canvas
from ssae_jax.report.canvas import BLUE, GREY, ORANGE, RED, SKY, short

OUTCOMES = {"right": BLUE, "wrong": RED, "none": GREY, "unknown": SKY}
NUMBERED = 20  # classes, up to which the cells of the confusion matrix show their counts
TICKS = 14  # named places on an axis


def confusion(counts: np.ndarray, names: Sequence[str]) -> Figure:
    pitch, side = float(np.clip(4 / len(names), 0.15, 0.45)), canvas.room(names)
    right = max(canvas.WIDTH - side - 0.5 - 1.3 * pitch * len(names), 1.0)
    figure, axes = canvas.named_rows(names, pitch, right=right, top=0.15, bottom=side + 0.45)
    shares, places = 100 * counts / counts.sum(axis=1, keepdims=True).clip(1), np.arange(len(names))
    mesh = axes.pcolormesh(places, places, shares, cmap="Blues", vmin=0, vmax=100)
    canvas.named_columns(axes, names)
    axes.set(xlabel="Nearest class", ylabel="True class")
    for row, column in np.argwhere(counts * (len(names) <= NUMBERED)).tolist():
        colour = "white" if shares[row, column] > 55 else "black"
        size = 9 if pitch > 0.3 else 6.5
        axes.text(column, row, f"{counts[row, column]}", ha="center", va="center", color=colour, size=size)
    canvas.scale_beside(figure, axes, mesh, "Share of the true class (%)")
    return figure


def by_class(table: pd.DataFrame) -> Figure:
    """`table` has a row for each class."""
    figure, axes = canvas.named_rows(list(table.index), top=0.35)
    for number, measure in enumerate(("F1", "Precision", "Recall")):
        places = np.arange(len(table)) + (0, -0.2, 0.2)[number]
        axes.plot(table[measure.lower()], places, label=measure, ms=5, **canvas.symbol(number))
    axes.set(xlim=(-0.02, 1.02), xlabel="Score of the nearest class (1 is perfect)")
    axes.grid()
    canvas.legend_above(axes)
    return figure


def answers(counts: pd.DataFrame) -> Figure:
    """`counts` has a row for each true label and a column for each outcome."""
    figure, axes = canvas.named_rows(list(counts.index), top=0.35)
    shares, left = 100 * counts.div(counts.sum(axis=1), axis=0), np.zeros(len(counts))
    for outcome, colour in OUTCOMES.items():
        share, label = shares[outcome].to_numpy(), outcome if colour in (BLUE, RED) else f"called {outcome}"
        if (some := share > 0).any():
            axes.barh(np.flatnonzero(some), share[some], 0.7, left[some], color=colour, label=label)
        left += share
    axes.set(xlim=(0, 100), xlabel="Share of the rows (%)", ylabel="True label")
    canvas.legend_above(axes)
    return figure


def shares_along(table: pd.DataFrame, along: str, measure: str) -> Figure:
    """A line for each column of `table`, over its rows in their order."""
    figure, (axes,) = canvas.panels(1, 1, 2.3, top=0.35, bottom=0.6)
    for (name, column), colour, marker in zip(table.items(), (ORANGE, BLUE), "so", strict=True):
        axes.plot(100 * column.to_numpy(float), color=colour, marker=marker, ms=4.5, label=name)
    names = [short(str(name)) for name in table.index]
    step = -(-len(names) // min(TICKS, int(7 / (canvas.room(names) + 0.15))))
    axes.set_xticks(range(0, len(names), step), names[::step])
    axes.set(ylim=(-3, 103), xlabel=along, ylabel=f"{measure} (%)")
    axes.grid(axis="y")
    canvas.legend_above(axes)
    return figure


def ranking(table: pd.DataFrame) -> Figure:
    """`table` has `model`, `f1_mean` and `f1_std`, the best first."""
    figure, axes = canvas.named_rows(list(table.model), top=0.15, right=0.6)
    spread = table.f1_std.fillna(0)
    axes.barh(range(len(table)), table.f1_mean, 0.65, xerr=spread, color=SKY)
    for place, (mean, deviation) in enumerate(zip(table.f1_mean, spread, strict=True)):
        axes.text(mean + deviation + 0.01, place, f"{mean:.3f}", va="center")
    axes.set(xlim=(0, 1), xlabel="Weighted F1 on the test rows (1 is perfect)")
    return figure
