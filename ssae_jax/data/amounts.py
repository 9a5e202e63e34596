"""The gases in a label such as `a+b`, and their amounts in a cell such as `10+2.5`."""

import re
from collections.abc import Sequence

import numpy as np

from ssae_jax.data.classes import required
from ssae_jax.data.quantities import may_be_thousands
from ssae_jax.data.samples import NONE, UNKNOWN, Samples, canonical
from ssae_jax.data.tables import cells
from ssae_jax.errors import InputError

PLUS = re.compile(r"(?<!\d[eE])\+")  # but not that of 1e+3


def gases_in(label: str) -> list[str]:
    """A name such as `Na+` is one gas."""
    names = [name.strip() for name in label.split("+")]
    return names if all(names) else [label]


def numbers_in(text: str, others: Sequence[str] = ()) -> list[float]:
    """NaN for an amount that is missing. Anything else that is no amount raises `ValueError`.

    `others` are cells of its column, which tell the decimal mark.
    """
    parts = [part.strip() for part in PLUS.split(text)]
    numbers = [
        np.nan if not part or re.fullmatch(cells.MISSING, part) else float(part.replace(",", "."))
        for part in parts
    ]
    if any(number < 0 or np.isinf(number) for number in numbers) or may_be_thousands(text, others):
        raise ValueError(text)
    return numbers


def amounts_of(samples: Samples, column: str) -> list[dict[str, float]]:
    """For each row, the amount of each gas of its label; NaN where the cell is empty."""
    if not column:
        return [{} for _ in range(len(samples))]
    texts = samples.metadata[required(samples, column, "amount")]
    rows, commas = [], [text for text in set(texts) if "," in text][:100]
    for place, (label, text) in enumerate(zip(samples.labels, texts, strict=True)):
        gases = [] if canonical(label) in ("", NONE) else gases_in(label)
        named = [gas for gas in gases if canonical(gas) != UNKNOWN]
        try:
            numbers = numbers_in(text, commas) if named else []
        except ValueError:
            numbers = []
        if len(numbers) == 1 and np.isnan(numbers[0]):
            numbers *= len(gases)
        if named and len(numbers) not in (len(gases), len(named)):
            raise InputError(
                f"{samples.source[place]}: row {samples.row[place]} has {text!r} for {column}; {label} needs "
                "a plain number for each gas, joined by +, with no sign, unit or thousands separator"
            )
        rows.append(dict(zip(gases if len(numbers) == len(gases) else named, numbers, strict=True)))
    return rows
