"""Finds a trained gas among the blanks. Learnt as clean air, it would be answered `none` ever after."""

import logging
from itertools import groupby

import numpy as np
from ml_collections import ConfigDict

from ssae_jax.data.options import listed
from ssae_jax.data.rows import BACKGROUND, Rows, numbered
from ssae_jax.data.samples import Samples
from ssae_jax.errors import InputError
from ssae_jax.model.devices import in_blocks
from ssae_jax.pipeline.sides import SIDES
from ssae_jax.side.front import Front

log = logging.getLogger(__name__)
WEAK, LOST = 0.2, 0.9  # shares of a class's own rows called `none`, for a warning and for a refusal


def without_gas_in_blanks(config: ConfigDict, samples: Samples) -> np.ndarray:
    """Marks all `samples` but the blanks that plainly hold a trained gas, which go to the log."""
    classes, rows = numbered(samples)
    blank, found = rows.labels == BACKGROUND, np.full(len(samples), BACKGROUND)
    if not blank.any():
        return ~blank
    gas = rows.take(rows.labels >= 0)
    found[blank] = SIDES[config.front].front.gas_in_blanks(config, samples.layout, gas, rows.values[blank])
    if (found[blank] != BACKGROUND).all():
        names = listed(classes[label] for label in np.unique(found[blank]))
        raise InputError(f"{samples.source[blank][0]}: is given as clean air, and every row holds {names}")
    for label in np.unique(found[found != BACKGROUND]):
        left = samples[found == label]
        log.warning("Left out %d rows of clean air that hold %s: %s", len(left), classes[label], where(left))
    return found == BACKGROUND


def where(samples: Samples) -> str:
    """Every row, as in `a.csv 3, 7–9; b.csv 1`."""
    files = []
    for source in dict.fromkeys(samples.source):
        numbers = enumerate(samples.row[samples.source == source])
        runs = [[row for _, row in run] for _, run in groupby(numbers, lambda pair: pair[1] - pair[0])]
        spans = (f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
        files.append(f"{source} {', '.join(spans)}")
    return "; ".join(files)


def check_classes_show(front: Front, classes: tuple[str, ...], rows: Rows) -> None:
    """Where most blanks hold a gas, they can pass for the usual clean air. It shows in the outcome."""
    if BACKGROUND not in rows.labels or (presence := in_blocks(front.inspect, rows.values).presence) is None:
        return
    for label, name in enumerate(classes):
        share = np.mean(presence[rows.labels == label] <= 1)
        message = (
            f"{share:.0%} of the training rows of {name!r} are answered none: "
            "either the clean air holds that gas, or these rows do not show it"
        )
        if share > LOST:
            raise InputError(f"{message}; mend the clean air, or leave the class out")
        if share > WEAK:
            log.warning(message)
