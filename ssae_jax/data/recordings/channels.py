"""Which columns of a recording are its channels, and whether its rows are moments at all."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ssae_jax.data.options import FaultError, Options, listed
from ssae_jax.data.recordings import exposures
from ssae_jax.data.samples import Layout, Samples
from ssae_jax.data.tables import cells, columns

log = logging.getLogger(__name__)

LEVEL = re.compile(r"pp[mb]v?|conc|concentration|konzentration")
SET = re.compile(r"set|setpoint|target|true|nominal|ref|reference|soll")
CLOCK = re.compile(r"\d+:\d\d(:\d\d)?([.,:]\d+)?|\d+([-/.])\d+\3\d+")
NUMBER = re.compile(r"\d+(?:[.,]\d+)?")


def is_level(name: str) -> bool:
    """Whether a name is that of a sensor which reports a concentration: `CO_ppm` or `ppm1`, and not `ppm`."""
    words = columns.words(name)
    others = [word for word in words if not LEVEL.fullmatch(word)]
    if len(others) == len(words) or any(SET.fullmatch(w) or columns.BOOKKEEPING.fullmatch(w) for w in others):
        return False
    return bool(others or re.search(r"\d", name))


def chosen(names: list[str], numeric: list[int], options: Options, layout: Layout | None) -> list[int]:
    """The `numeric` columns, less the weather and a name that follows each sensor, such as `Residual`."""
    sensors = [place for place in numeric if options.ambient or not columns.is_ambient(names[place])]
    keys = [columns.key(names[place]) for place in sensors]
    counts = Counter(keys)

    def follows_each(key: str) -> bool:
        """Whether a repeated name takes turns with those that come once, and is no model such as `MQ3`."""
        turns = "".join("r" if other == key else "s" for other in keys if other == key or counts[other] == 1)
        return bool(re.fullmatch("s*(sr)+s*", turns)) and not re.search(r"\d", key)

    following = {key for key in counts if counts[key] > 1 and follows_each(key)}
    sensors = [place for place, key in zip(sensors, keys, strict=True) if key not in following]
    wanted = {columns.key(name) for name in (*options.keep, *(layout.channels if layout else ()))}
    return [
        place
        for place, name in enumerate(columns.unique(names))
        if place in sensors or columns.key(name) in wanted
    ]


def are_set(names: Sequence[str], values: np.ndarray) -> np.ndarray:
    """For each column, whether it holds the dose or the stage that was set, and no reading.

    One sensor that reports ppm may stay level, so concentrations are doses only if none of them moves freely.
    """
    stepped = np.array([len(np.unique(column)) <= exposures.STAY for column in values.T])
    levels = np.array(list(map(is_level, names)))
    doses = levels & stepped[levels].all() & ~levels.all()
    return doses | (stepped & list(map(exposures.is_marker, names)))


def check_not_transposed(path: Path, numbers: np.ndarray) -> None:
    """A signal changes little from one moment to the next, and much from one sensor to another."""
    if numbers.shape[0] < 2 or numbers.shape[1] < 10:
        return
    numbers = np.nan_to_num(numbers)
    down, across = (np.abs(np.diff(numbers, axis=axis)).mean(axis=axis) for axis in (0, 1))
    follows = len(numbers) >= numbers.shape[1] and np.median(down) < 0.6 * np.median(numbers.std(axis=0))
    if np.median(across) < 0.5 * np.median(down) and not follows:
        raise FaultError(f"{path}: has a row for each sensor; transpose it, so that each row is a moment")


def check_not_interleaved(moments: Samples) -> None:
    """A column that goes through the sensors in turn, beside one column with the readings of all."""
    numeric = dict(zip(moments.layout.names, moments.values.T, strict=True))
    for name, column in [*moments.metadata.items(), *numeric.items()]:
        cycle = len(set(column))
        if not 1 < cycle <= len(column) / 3:
            continue
        turns = np.asarray(column)
        in_turn = np.mean((turns[cycle:] == turns[:-cycle]) & (turns[cycle:] != turns[cycle - 1 : -1])) > 0.9
        if in_turn and (len(numeric) == 1 or re.match(r"sensor|chan|variable", columns.key(name))):
            raise FaultError(
                f"{moments.source[0]}: has a row for each sensor at each moment (column {name!r}); "
                "pivot it, so that each sensor has a column"
            )


def check_no_reading_in_text(moments: Samples, options: Options) -> None:
    """`Data:210` and `420]` are readings, which the text around them would hide among the metadata."""
    for name, column in moments.metadata.items():
        if columns.is_bookkeeping(name) or columns.find(
            name, (options.label, options.group, options.amount, *options.ignore)
        ):
            continue
        texts = [CLOCK.sub("", text) for text in column[:: len(column) // 200 + 1]]
        form, count = Counter(NUMBER.sub("0", text) for text in texts).most_common(1)[0]
        alike = [NUMBER.findall(text) for text in texts if NUMBER.sub("0", text) == form]
        if (
            2 * count < len(texts)
            or "0" not in form
            or np.isfinite(cells.any_number(column.iloc[len(column) // 2]))
        ):
            continue
        steps = np.diff([cells.any_number(numbers[-1]) for numbers in alike])
        if min((steps > 0).sum(), (steps < 0).sum()) > 2:
            raise FaultError(
                f"{moments.source[0]}: column {name!r} has text around its readings, as in "
                f"{listed([column.iloc[len(column) // 2]])!r}; take the text out"
            )


def say_left_out(moments: Samples) -> None:
    """Name the columns that might have been channels, which text, clocks and counters might not."""
    left = []
    for name, column in moments.metadata.items():
        numbers = np.array(list(map(cells.any_number, column)))
        known = numbers[np.isfinite(numbers)]
        is_clock = columns.is_bookkeeping(name) and not is_level(name) and (np.diff(known) >= 0).all()
        if not is_clock and (len(known) or not any(column)):
            left.append(name)
    if left:
        log.info("Not among the channels: %s; --keep makes a channel of one", listed(left, 20))
