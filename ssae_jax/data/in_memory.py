"""Arrays and data frames as samples, by the rules that hold for files."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array, column_or_1d

from ssae_jax.data import units
from ssae_jax.data.layouts.blank import Blank
from ssae_jax.data.layouts.conform import conform
from ssae_jax.data.layouts.resample import interpolate
from ssae_jax.data.samples import NONE, UNKNOWN, Layout, Samples
from ssae_jax.data.tables import columns
from ssae_jax.data.tables.features import is_axis
from ssae_jax.data.tables.positions import position
from ssae_jax.errors import InputError


def scalar(value: Any) -> Any:
    """NumPy's numbers as Python's, which JSON can hold."""
    return value.item() if isinstance(value, np.generic) else value


def as_text(column: Any) -> np.ndarray:
    """Labels or groups as a file would have them: 1 and not 1.0, and "" for a missing one."""

    def text(value: Any) -> str:
        return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()

    codes, values = pd.factorize(np.asarray(column, object).ravel())
    return np.array([*(text(scalar(value)) for value in values), ""], object)[codes]


def read_labels(y: Any, classes: Sequence[str] = ()) -> tuple[np.ndarray, dict[str, Any]]:
    """`y` as text, and the value that each text stands for. -1 is a class only beside a single other one."""
    values = column_or_1d(np.array(y, object) if isinstance(y, list | tuple) else y, warn=True)
    labels = as_text(values)
    typed = {text: scalar(value) for text, value in zip(labels, values, strict=True) if text}
    if any(isinstance(value, float) and not value.is_integer() for value in typed.values()):
        raise InputError("Unknown label type: y is continuous, and must name classes")
    if "-1" not in classes and (classes or len(typed.keys() - {NONE, UNKNOWN}) != 2):
        labels[labels == "-1"] = ""
    return labels, {text: value if isinstance(value, int | float) else text for text, value in typed.items()}


def typed_classes(names: Sequence[str], typed: dict[str, Any]) -> np.ndarray:
    """Classes in the type that `fit` was given. Those from a file are integers if they all look so."""
    whole = {name: int(name) for name in names if name.isdecimal() and str(int(name)) == name}
    values = [(whole | typed).get(name, name) for name in names]
    return np.array(names, object) if any(isinstance(value, str) for value in values) else np.array(values)


def is_smooth(values: np.ndarray) -> bool:
    """Whether columns are a spectrum's points: by level, neighbours are much closer than any further pair."""
    ranks = values.mean(axis=0).argsort().argsort()
    gaps = [np.median(np.abs(ranks[lag:] - ranks[:-lag])) for lag in range(1, min(len(ranks) // 2, 64))]
    return len(ranks) >= 32 and gaps[0] < 0.55 * min(gaps[3:])


def numbered_names(count: int) -> list[str]:
    """The names that the commands give the columns of a file without a header."""
    return [f"f{number}" for number in range(1, count + 1)]


def headers_of(layout: Layout) -> list[str]:
    """Headers that are read back as `layout`: bare numbers, unless those would pass for another unit."""
    bare = not layout.axis or (
        units.axis_unit(np.array(layout.axis)) == "cm-1"
        and is_axis(np.array(layout.axis), list(layout.columns))
    )
    return [name if bare else f"{name} cm-1" for name in layout.columns]


def wavenumbers_of(headers: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The ascending axis that `headers` give, and the places that its points come from."""
    x = np.array([position(name) for name in headers])
    if len(set(x)) < len(x):
        raise InputError("more than one column has the same wavenumber")
    return units.wavenumbers(x, units.named(headers[0], units.AXIS_UNITS))


def to_samples(
    X: Any, source: str, headers: list[str] | None, layout: Layout | None = None
) -> tuple[Samples, list[str]]:
    """The rows of `X` in their own layout, and the headers of the columns that hold values.

    An array takes `headers`. A model's `layout` tells which columns of a frame are its features.
    """
    metadata = pd.DataFrame()
    if isinstance(X, pd.DataFrame) and set(X.columns) == set(range(X.shape[1])):  # an array in a frame
        X = X.sort_index(axis=1)
    elif isinstance(X, pd.DataFrame):
        names = np.array([str(name) for name in X.columns], object)
        used = value_columns(names, layout)
        X, headers, metadata = X.loc[:, used], names[used].tolist(), X.set_axis(names, axis=1).loc[:, ~used]
    values = check_array(X, dtype=float, input_name=source, estimator="SSAEClassifier")
    headers = headers or numbered_names(values.shape[1])
    if values.shape[1] != len(headers):
        raise InputError(
            f"{source} has {values.shape[1]} features, "
            f"but SSAEClassifier is expecting {len(headers)} features as input"
        )
    if columns.unique(headers) != headers:
        raise InputError(f"{source}: more than one column has the same name")
    own = Layout(names=tuple(headers))
    if on_axis(np.array(headers, object)).all():
        axis, order = wavenumbers_of(headers)
        stated = {name: set(metadata[name]) for name in metadata if columns.find(name, units.VALUE_COLUMNS)}
        unit = units.value_unit(" ".join(map(str, set().union(*stated.values()))), values)
        own, values = Layout(axis=tuple(axis.tolist()), unit=unit), values[:, order]
    texts = pd.DataFrame({name: as_text(column) for name, column in metadata.items()}, range(len(values)))
    return replace(Samples.of(values, own, source), metadata=texts), headers


def on_axis(names: np.ndarray) -> np.ndarray:
    """Which of `names` are the points of a spectrum."""
    x = np.array([position(name) for name in names])
    return np.isfinite(x) & is_axis(x[np.isfinite(x)], names[np.isfinite(x)].tolist())


def value_columns(names: np.ndarray, layout: Layout | None) -> np.ndarray:
    """Which columns of a frame hold the model's features, or else a spectrum. Failing both, all do."""
    keys = [columns.key(name) for name in names]
    wanted = {columns.key(name) for name in layout.names} if layout else set()
    used = np.isin(keys, list(wanted)) if wanted.intersection(keys) else on_axis(names)
    return used | ~used.any()


def by_position(headers: list[str], layout: Layout) -> bool:
    """Whether `layout` is that of an array with as many columns, so that there are no names to match."""
    return list(layout.names) == numbered_names(len(headers)) and not set(headers) & set(layout.names)


def in_layout(X: Any, source: str, headers: list[str], layout: Layout, blank: Blank | None = None) -> Samples:
    """`X` as a model with this `layout` takes it, less today's `blank`."""
    samples, own = to_samples(X, source, headers, layout)
    if blank:
        return blank.conform(samples, layout)
    if samples.layout.names and by_position(own, layout):
        return replace(samples, layout=layout)
    return conform(samples, layout)


def shaped_like(X: Any, headers: list[str], values: np.ndarray, layout: Layout) -> np.ndarray | pd.DataFrame:
    """The way back from `in_layout`: `values` in the columns of `X`, with NaN where `layout` has none."""
    headers = to_samples(X, "X", headers, layout)[1]
    if layout.axis:
        axis, (x, order) = np.array(layout.axis), wavenumbers_of(headers)
        seen = (x > axis[0] - 1e-3) & (x < axis[-1] + 1e-3)
        values = np.where(seen, interpolate(values, axis, x), np.nan)[:, np.argsort(order)]
    elif not by_position(headers, layout):
        table = pd.DataFrame(values, columns=list(map(columns.key, layout.names)))
        values = table.reindex(columns=list(map(columns.key, headers))).to_numpy()
    if not isinstance(X, pd.DataFrame):
        return values
    own = X.columns[X.columns.map(str).isin(headers)]
    return pd.DataFrame(values, X.index, own if len(own) else None)
