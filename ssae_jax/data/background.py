"""Rows that are given as clean air, and what their own labels and values say against that."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePath

import numpy as np

from ssae_jax.data.samples import NONE, UNKNOWN, Samples, canonical
from ssae_jax.data.tables.columns import words
from ssae_jax.errors import InputError

AIR = re.compile(
    r"none?|no|air|luft|blanks?|background|bk?g|baseline|clean|zero|empty|control|ambient|ref\w*|nitrogen"
)


def means_air(label: str) -> bool:
    return canonical(label) in ("", "0", "n2") or any(map(AIR.fullmatch, words(label)))


def as_clean_air(samples: Samples, classes: Iterable[str]) -> Samples:
    """`samples` with the label `none`. A row that has the label of a gas is refused."""
    gases = {canonical(name) for name in classes} - {"", NONE, UNKNOWN}
    for source, label in dict.fromkeys(zip(samples.source, samples.labels, strict=True)):
        of_folder = label in PurePath(source).parts  # which may as well be named for a day
        if gases.intersection(map(canonical, [label, *label.split("+")])) or not (
            means_air(label) or of_folder
        ):
            row = samples.row[(samples.source == source) & (samples.labels == label)][0]
            raise InputError(
                f"{source}: row {row} is given as clean air, and is labelled {label!r}; "
                f"take it out or, if it is clean air, label it {NONE}"
            )
    return replace(samples, labels=np.full(len(samples), NONE, object))


def as_background(samples: Samples, training: Samples) -> Samples:
    """`as_clean_air` beside `training`, none of whose rows of gas it may repeat."""
    samples = as_clean_air(samples, set(training.labels))
    gas = training[np.array([canonical(label) not in ("", NONE) for label in training.labels])]
    places = {row.tobytes(): place for place, row in enumerate(gas.values.astype(np.float32))}
    for own, row in enumerate(samples.values.astype(np.float32)):
        if (place := places.get(row.tobytes())) is not None:
            raise InputError(
                f"{samples.source[own]}: row {samples.row[own]} is given as clean air, and repeats row "
                f"{gas.row[place]} of {gas.source[place]}, which is labelled {gas.labels[place]!r}"
            )
    return samples
