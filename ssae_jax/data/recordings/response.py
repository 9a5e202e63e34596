"""An electronic nose's time series, as one row of features.

The moving averages are those of Vergara et al. 2012, doi:10.1016/j.snb.2012.01.074.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ssae_jax.data.layouts.conform import select
from ssae_jax.data.options import FaultError, Notes, listed
from ssae_jax.data.recordings import exposures
from ssae_jax.data.recordings.channels import say_left_out
from ssae_jax.data.samples import Layout, Samples
from ssae_jax.data.tables.columns import counts_rows, find, is_ambient, key

# For new models. None of these changes sign or lies near zero while a sensor reads above zero: the front
# end takes logarithms, which turn the noise of a small difference into the largest feature of all.
KINDS = ("baseline", "level", "final", "peak_response")

# Saved models name their kinds, so a kind never changes: another formula needs another name.
ENDS = 0.05  # the share of a recording, at each end, that gives the baseline and the final reading
RATES = (0.001, 0.01, 0.1)
OVERFLOWS = (2**16 - 1, 2**31 - 1, -(2**31), 2**32 - 1, 2**32, -9999, -999)
SHORTEST = 10


def features(series: np.ndarray) -> dict[str, float]:
    """One channel's features of every kind. NaNs are bridged; a channel with nothing else reads zero."""
    from scipy.signal import lfilter, medfilt

    known = np.flatnonzero(np.isfinite(series))
    series = np.interp(np.arange(len(series)), known, series[known]) if len(known) else np.zeros(len(series))
    series[1:-1] = medfilt(series, 3)[1:-1]  # a lone spike is not a response
    rows = max(3, round(ENDS * len(series)))
    baseline = np.median(series[:rows])
    peak = series[np.abs(series - baseline).argmax()]
    response = peak - baseline
    trends = {rate: lfilter([rate], [1, rate - 1], np.diff(series)) for rate in RATES}
    return {
        "baseline": baseline,
        "level": series.mean(),
        "final": np.median(series[-rows:]),
        "peak_response": peak / baseline if baseline else 1,
        "response": response,
        "relative": response / (abs(baseline) or abs(response) or 1),
        **{f"rise_{rate}": trend.max() for rate, trend in trends.items()},
        **{f"fall_{rate}": trend.min() for rate, trend in trends.items()},
    }


def chosen(signals: np.ndarray, channels: Sequence[str], names: Sequence[str]) -> dict[str, float]:
    """The features of `signals`, (channels, moments), that are among `names`; if none is, their `KINDS`."""
    found = {
        f"{channel}_{kind}": value
        for channel, series in zip(channels, signals, strict=True)
        for kind, value in features(series).items()
    }
    wanted = set(map(key, names))
    kept = [name for name in found if key(name) in wanted]
    return {name: found[name] for name in kept or [f"{each}_{kind}" for each in channels for kind in KINDS]}


def summarise(moments: Samples, layout: Layout | None, notes: Notes) -> Samples:
    """A recording's rows as one sample. With a `layout`, its channels and its features are used."""
    path = moments.source[0]
    if len(moments) < SHORTEST or not moments.layout.names:
        raise FaultError(f"{path}: a recording needs {SHORTEST} rows or more, and this has {len(moments)}")
    if layout and layout.channels:
        found = zip(moments.layout.names, counts_rows(moments.values), strict=True)
        if extra := [name for name, clock in found if not clock and not find(name, layout.channels)]:
            notes.once("extra", f"{path}: {listed(extra)} is not among the channels in use, and is left out")
        moments = select(moments, layout.channels, "channels")
        if not 0.5 <= len(moments) / layout.moments <= 2:
            notes.once(
                "length",
                f"{path}: has {len(moments)} rows where {layout.moments} are usual; features of recordings "
                "compare only at one length and sampling rate",
            )
    else:
        say_left_out(moments)
    channels = moments.layout.names
    missing = np.isin(moments.values, OVERFLOWS) | ~(np.abs(moments.values) < 1e30)
    if missing.all():
        raise FaultError(f"{path}: every value is an overflow")
    if dead := [name for name, gone in zip(channels, missing.all(axis=0), strict=True) if gone]:
        notes.once(f"dead {dead}", f"{path}: {listed(dead)} overflows throughout, and reads as zero")
    signals = np.where(missing, np.nan, moments.values).T
    exposures.check_signals(moments, signals)
    row = chosen(signals, channels, layout.names if layout else ())
    constant = moments.metadata[
        [name for name, column in moments.metadata.items() if column.nunique() == 1 and not is_ambient(name)]
    ]
    sample = Samples.of([[*row.values()]], Layout(tuple(row), channels=channels, moments=len(moments)), path)
    return replace(sample, metadata=constant.iloc[:1])


def looks_recorded(samples: Samples) -> bool:
    """Whether each row is much like the one before, as moments are and separate samples are not."""
    if len(samples) < 3 * SHORTEST or samples.layout.axis:
        return False
    spread = samples.values.std(axis=0)
    steps = np.abs(np.diff(samples.values, axis=0)).mean(axis=0)
    return bool((spread > 0).any() and np.median(steps[spread > 0] / spread[spread > 0]) < 0.6)
