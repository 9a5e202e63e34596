"""Figures of what a sample holds, and how much."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ssae_jax.data.samples import Layout
from ssae_jax.report import canvas
from ssae_jax.report.canvas import BLACK, BLUE, COLOURS, GREY, ORANGE, RED, short

NAMED = 32  # sensors along an axis
LEGEND = 20  # gases in the legend of the parity plot


def fit(
    axis: np.ndarray, unit: str, spectrum: np.ndarray, gases: dict[str, np.ndarray], residual: np.ndarray
) -> Figure:
    """The spectrum with its fit, a panel for each of the `gases`, and the residual."""
    figure, panels = canvas.panels(len(gases) + 2, 1, 1.25, left=1.0, top=0.4, gaps=(0, 0.5))
    steps = np.diff(axis)
    gaps = np.flatnonzero(steps > 6 * np.median(steps)) + 1  # ranges that are left out

    def draw(place: int, values: np.ndarray, colour: str, label: str = "", width: float = 0.9) -> None:
        x, y = (np.insert(own.astype(float), gaps, np.nan) for own in (axis, values))
        panels[place].plot(x, y, color=colour, label=label, linewidth=width)

    draw(0, spectrum, BLACK, "spectrum", 1.6)
    draw(0, spectrum - residual - sum(gases.values()), GREY, "background")
    draw(0, spectrum - residual, ORANGE, "fit")
    canvas.legend_above(panels[0])
    for place, (name, values) in enumerate(gases.items(), 1):
        draw(place, values, BLUE)
        panels[place].set_title(short(name))
    draw(-1, residual, RED)
    panels[-1].set_title("Residual")
    for axes in panels:
        axes.locator_params(axis="y", nbins=3)
        canvas.wavenumbers(axes, axis, label=axes is panels[-1])
    figure.supylabel(unit, size=9, x=0.015)
    return figure


def beside(layout: Layout, parts: np.ndarray, sample: np.ndarray, ranges: dict[str, np.ndarray]) -> Figure:
    """`sample` over the low, middle and high values of each class. `parts` names each column's sensor."""
    sensors, first = np.unique(parts, return_index=True)
    order = np.argsort(first)[:: -(-len(first) // NAMED)]
    bottom = 0.55 if layout.axis else canvas.room(list(sensors)) + 0.3
    figure, panels = canvas.panels(len(ranges), 1, 1.4, top=0.5, bottom=bottom, gaps=(0, 0.45))
    x = np.array(layout.axis or range(len(sample)))
    for axes, colour, (name, (low, middle, high)) in zip(
        panels, np.resize(COLOURS, len(panels)), ranges.items(), strict=True
    ):
        axes.fill_between(x, low, high, color=colour, alpha=0.25, linewidth=0, step="mid")
        axes.step(x, middle, color=colour, where="mid", linewidth=0.9)
        axes.plot(
            x, sample, "-" if layout.axis else "o", color=BLACK, ms=3, linewidth=0.7, label="this sample"
        )
        axes.set(title=name, ylabel="" if layout.axis else "Log of the response")
        if layout.axis:
            canvas.wavenumbers(axes, x, label=axes is panels[-1])
        else:
            axes.set_xticks(
                first[order], map(short, sensors[order]) if axes is panels[-1] else [], rotation=90
            )
            axes.grid(axis="x")
    figure.legend(handles=panels[0].lines[-1:], loc="upper right", handletextpad=0.5)
    return figure


def parity(pairs: pd.DataFrame, unit: str) -> Figure:
    """`pairs` has `gas`, `true`, `amount` and `sigma`."""
    names = list(pairs.gas.value_counts().index[:LEGEND].sort_values())
    figure, (axes,) = canvas.panels(1, 1, 4.4, right=max(canvas.legend_size(names)[0], 3.0))
    handles, ends = (
        [],
        [pairs[["true", "amount"]].min(axis=None) / 1.5, pairs[["true", "amount"]].max(axis=None) * 1.5],
    )
    axes.loglog(ends, ends, color=BLACK, linewidth=0.7)
    others = pairs[~pairs.gas.isin(names)]
    axes.plot(others.true, others.amount, ".", color=GREY, ms=3)
    for number, name in enumerate(names):
        own, symbol = pairs[pairs.gas == name], canvas.symbol(number)
        axes.vlines(
            own.true,
            own.amount - 2 * own.sigma,
            own.amount + 2 * own.sigma,
            symbol["color"],
            lw=0.5,
            alpha=0.4,
        )
        handles += axes.plot(own.true, own.amount, ms=3.5, mew=0, **symbol)
    axes.set(
        xlim=ends, ylim=ends, xlabel=f"True amount ({short(unit)})", ylabel=f"Measured amount ({short(unit)})"
    )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter("{x:g}" if ends[1] < 20 * ends[0] else "")
    canvas.legend_beside(figure, handles, names)
    return figure
