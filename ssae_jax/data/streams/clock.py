"""A log's column of times, and those times in seconds."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice

from ssae_jax.data.options import listed
from ssae_jax.data.tables import cells, columns
from ssae_jax.errors import InputError

NAMES = re.compile(
    r"(elapsed |date ?|unix )?(time( ?stamp)?|zeit|t|ts|seconds|millis|elapsed)( .{1,7}|[(\[].*)?"
)
UNITS = {"ms|msec|millis|milliseconds": 1e-3, "us|μs|micros": 1e-6, "min|minutes": 60, "h|hr|hours": 3600}
DAY = 86400
SERIALS = (36526, 73051)  # a spreadsheet's numbers for the years 2000 to 2100
TIME_OF_DAY = re.compile(r"(?i)(\d+):(\d\d)(?::(\d\d(?:[.,]\d+)?))? *(?:([ap])\.?m)?")


class NoClockError(InputError):
    """A mistake in `--time`, which is no fault of one file."""


def time_column(source: object, names: Sequence[str], wanted: str) -> str | None:
    """Among a table's `names` beside its features."""
    if not wanted:
        return next((name for name in names if NAMES.fullmatch(columns.key(name))), None)
    if found := columns.find(wanted, names):
        return found
    raise NoClockError(
        f"{source}: no column {wanted!r} for --time; beside the readings it has {listed(names) or 'none'}"
    )


def unit_of(name: str, texts: Iterable[str]) -> float:
    """The seconds in a column's unit: as its name states, or days where it has a spreadsheet's dates."""
    words, numbers = columns.words(name), [cells.any_number(text) for text in islice(texts, 2)]
    are_days = (
        len(numbers) == 2 and SERIALS[0] < numbers[0] < SERIALS[1] and 0 < numbers[1] - numbers[0] < 0.01
    )
    return next(
        (size for unit, size in UNITS.items() if set(unit.split("|")) & set(words)), DAY if are_days else 1
    )


def seconds(text: str, unit: float) -> float:
    """NaN for what is no time. Of a date that is not ISO's, only the time of day counts."""
    if math.isfinite(number := cells.any_number(text)):
        while unit == 1 and number > 1e11:  # Unix time, in thousandths of a second or less
            number /= 1000
        return number * unit
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if not (found := TIME_OF_DAY.search(text)):
        return math.nan
    hours = int(found[1]) % 12 + 12 * (found[4].lower() == "p") if found[4] else int(found[1])
    return 3600 * hours + 60 * int(found[2]) + cells.any_number(found[3] or "0")
