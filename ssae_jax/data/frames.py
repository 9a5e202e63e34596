"""The FTIR paper's moving average, which belongs to acquisition and never to a model."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ssae_jax.data.samples import Samples
from ssae_jax.errors import InputError


def moving_average(samples: Samples, frames: int) -> Samples:
    """The mean of every `frames` rows in a row of one group, described by the last of them."""
    if frames < 1:
        raise InputError(f"--average={frames}: the number of frames must be at least 1")
    if not samples.groups.any():
        for name, column in samples.metadata.items():
            if (
                column.nunique() <= len(samples) / frames
                and column.groupby(samples.labels).nunique().max() > 1
            ):
                raise InputError(
                    f"{samples.source[0]}: --average would mix rows that differ in {name!r}; "
                    "--group names the column whose rows belong together"
                )
    values, kept = samples.values.copy(), np.zeros(len(samples), dtype=bool)
    series = pd.Series(samples.source).duplicated(keep=False).to_numpy()  # a file with several frames
    groups = np.where((samples.groups == "") & series, samples.source, samples.groups)
    keys = pd.DataFrame({"group": groups, "label": samples.labels})
    for (group, _), rows in keys.groupby(["group", "label"]).indices.items():
        if len(rows) < frames:
            where = f"{samples.source[rows[0]]}: " + (f"group {group!r} has" if group else "there are")
            raise InputError(f"{where} only {len(rows)} frames, too few for --average={frames}")
        windows = np.lib.stride_tricks.sliding_window_view(samples.values[rows], frames, axis=0)
        values[rows[frames - 1 :]], kept[rows[frames - 1 :]] = windows.mean(axis=-1), True
    return replace(samples, values=values)[kept]
