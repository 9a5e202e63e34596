"""Samples' classes and groups, from their metadata."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ssae_jax.data.options import Options, listed
from ssae_jax.data.samples import Samples, canonical
from ssae_jax.data.tables import cells, columns
from ssae_jax.errors import InputError


def class_column(samples: Samples, options: Options) -> str | None:
    """The column that `options` names or, where it names none, one that is plainly the class."""
    free = [name for name in samples.metadata if not columns.find(name, options.ignore)]
    names = [options.label] if options.label else [options.usual_label, *columns.CLASS_NAMES]
    found = (columns.find(name, free) for name in names if name)
    return next(filter(None, found), None)


def required(samples: Samples, name: str, flag: str) -> str:
    if own := columns.find(name, samples.metadata):
        return own
    names = listed([*samples.metadata, *samples.layout.names], 20) or "none beside the spectrum"
    raise InputError(f"{samples.source[0]}: no column {name!r} for --{flag}; its columns are {names}")


def check_named(parts: list[Samples], options: Options) -> None:
    """A misspelt `--ignore` would leave its column among the features."""
    for flag, names in (("ignore", options.ignore), ("keep", options.keep)):
        for name in names:
            if not any(columns.find(name, [*part.metadata, *part.layout.names]) for part in parts):
                required(parts[0], name, flag)


def assign(samples: Samples, options: Options) -> Samples:
    label = required(samples, options.label, "label") if options.label else class_column(samples, options)
    if label:
        names = samples.metadata[label].tolist()
        missing = {name for name in set(names) if cells.MISSING.fullmatch(name)}
        labels = np.array(["" if name in missing else name for name in names], object)
        samples = replace(samples, labels=labels)
    if options.group:
        samples = replace(
            samples, groups=samples.metadata[required(samples, options.group, "group")].to_numpy(object)
        )
    return samples


def unify(names: np.ndarray, spellings: dict[str, str]) -> np.ndarray:
    """Each name as it is most often spelt. `spellings` remembers the choice from chunk to chunk."""
    counts = pd.Series(names, dtype=object).value_counts()
    usual = {name: spellings.setdefault(canonical(name).rstrip("."), name) for name in counts.index}
    return np.array([usual[name] for name in names], dtype=object)
