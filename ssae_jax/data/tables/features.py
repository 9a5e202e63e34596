"""Which columns of a table are its features or its axis."""

import re
from dataclasses import dataclass, replace

import numpy as np

from ssae_jax.data import units
from ssae_jax.data.limits import check_size
from ssae_jax.data.options import FaultError, Notes, Options, listed
from ssae_jax.data.recordings import channels
from ssae_jax.data.samples import Layout, Samples, canonical
from ssae_jax.data.tables import cells, columns, positions, shape, stated
from ssae_jax.errors import InputError

# A number, perhaps with its unit typed after it
NUMBERISH = re.compile(r"[+−-]?[\d.,' \xa0]*\d(e[+-]?\d+)?( *%| +[^\W\d]{1,4}| *[kM]?Ω)?", re.IGNORECASE)


@dataclass(frozen=True)
class Choice:
    places: list[int]  # in the order of the layout
    layout: Layout
    recording: bool = False


def choose(
    head: shape.Head,
    start: int,
    names: list[str],
    named: bool,
    options: Options,
    layout: Layout | None,
    notes: Notes,
) -> Choice:
    """`names` are the header's, or f1, f2 … where the table is not `named`. Its data begins at `start`."""
    taken = {
        columns.key(name) for name in (options.label, options.group, options.amount, *options.ignore) if name
    }
    taken |= set(map(columns.key, head.aside or ())) - set(map(columns.key, options.keep))
    free = [place for place, name in enumerate(names) if columns.key(name) not in taken]
    if layout and layout.names and named and not options.recordings:
        keys = {columns.key(name) for name in layout.names}
        places = [place for place, name in enumerate(names) if columns.key(name) in keys]
        if len(places) >= len(keys):
            return by_name(head, names, places)
    x = np.array([positions.position(name) if named else np.nan for name in names])
    on_axis = [place for place in free if np.isfinite(x[place])]
    if not options.recordings and is_axis(x[on_axis], [names[place] for place in on_axis]):
        for place in set(free) & {near for at in on_axis for near in (at - 1, at + 1)} - set(on_axis):
            check_not_a_point(head, place, names[place])
        return by_position(head, start, names, on_axis, x[on_axis])

    places = numeric_columns(head, start, names, free, options, levels=options.recordings and not layout)
    if options.recordings:
        channels.check_not_transposed(head.path, head.numbers[start:, head.numeric])
        places = [place for place in channels.chosen(names, places, options, layout) if place in free]
    if not places:
        raise FaultError(f"{head.path}: has no column that could be a feature, only {listed(names)}")
    if options.recordings:
        return replace(by_name(head, columns.unique(names), places), recording=True)
    if head.numeric.sum() >= len(places):
        check_not_long(head, [names[place] for place in places])
    if not named and len(places) - shape.is_count(head, places[0]) < 2:
        raise FaultError(f"{head.path}: has no wavenumber axis and no header")
    if layout and (not named or units.is_counter(x[on_axis])):
        ordered = sorted(on_axis, key=x.__getitem__) if named else places
        if fitting := in_order(head.numbers[start:], ordered, len(layout.columns)):
            notes.once("order", f"{head.path}: has no column names; they are taken in the model's order")
            return Choice(fitting, replace(layout, unit="", looks=""))
    return by_name(head, names, places)


def is_axis(x: np.ndarray, names: list[str]) -> bool:
    """Whether these numbers in the header are wavenumbers or wavelengths, and do not just count columns."""
    if len(x) < (16 if any(name[0].isalpha() for name in names) else 2):
        return False
    return bool((x % 1).any() or x.min() >= 20 or np.median(np.diff(np.sort(x))) >= 4)


def in_order(numbers: np.ndarray, places: list[int], wanted: int) -> list[int]:
    """The `wanted` columns among `places`, if need be without an index or a class; none if they don't fit."""
    if len(places) > wanted and len(numbers) and max(places) < numbers.shape[1]:
        known = np.nan_to_num(numbers[:, places])
        places = np.array(places)[~(columns.counts_rows(known) | columns.is_setting(known))].tolist()
    return places if len(places) == wanted else []


def by_name(head: shape.Head, names: list[str], places: list[int]) -> Choice:
    check_size(head.path, len(places), "features")
    chosen = [names[place] for place in places]
    if twice := [name for name, own in zip(chosen, columns.unique(chosen), strict=True) if name != own]:
        raise InputError(f"{head.path}: more than one column is named {listed(twice)}")
    return Choice(places, Layout(names=tuple(chosen)))


def check_not_long(head: shape.Head, features: list[str]) -> None:
    """A wavenumber and an absorbance are a point of a spectrum, and not two features of a sample."""
    axes = [name for name in features if re.match(r"(?i)wave[ _]?[nl]|cm-1", name)]
    if axes and len(features) == 1:
        raise FaultError(f"{head.path}: has an axis but no spectrum")
    if axes and len(features) < 4 and any(units.is_unit(name) and len(name) > 1 for name in features):
        raise FaultError(f"{head.path}: has a row for each point; pivot it, so that each spectrum has a row")


def check_not_a_point(head: shape.Head, place: int, name: str) -> None:
    """A column of measurements beside the spectra, under a damaged name, would vanish into the metadata."""
    damaged = cells.MISSING.fullmatch(name) or re.search(
        r"(?i)^(unnamed|-?inf)\b|\d[.,]\d|^\S+ \d{3,}$", canonical(name)
    )
    if (
        damaged
        and place < head.width
        and head.numeric[place]
        and (head.numbers[head.body, place] % 1 > 0).any()
    ):
        raise InputError(
            f"{head.path}: header, column {place + 1}: {name!r} is not a wavenumber; mend it or --ignore it"
        )


def by_position(head: shape.Head, start: int, names: list[str], places: list[int], x: np.ndarray) -> Choice:
    check_size(head.path, len(x), "points in a spectrum")
    if x.max() > 100:  # 999, then 1,000
        x = np.where([bool(cells.THOUSANDS.fullmatch(names[p])) for p in places] & (x < 20), x * 1000, x)
    if len(set(x)) < len(x):
        raise InputError(
            f"{head.path}: more than one column is named {np.sort(x)[np.diff(np.sort(x)).argmin()]:g}"
        )
    header = max(place for place in range(start) if names[places[0]] in head.texts(place))
    above = [head.texts(place) + [""] * len(names) for place in range(start) if place != header]
    # A row of units has one over each point. The corner cell or a column may name the unit of the axis.
    headings = [row[places[0]] for row in reversed(above) if all(row[place] for place in places)]
    over_axis = [
        re.sub(r"[\d.,]+", " ", names[places[0]], count=1),
        *filter(positions.AXIS_NAME.match, names),
    ]
    if (stating := columns.find(units.AXIS_COLUMN, names)) and start < len(head.rows):
        over_axis.insert(0, head.texts(start)[names.index(stating)])
    values = np.nan_to_num(head.numbers[start:, [place for place in places if place < head.width]])
    try:
        axis, order = units.wavenumbers(x, stated.axis_unit(above, [*over_axis, *headings], x))
        unit = stated.value_unit(above, headings, values) if values.size else ""
    except ValueError as error:
        raise FaultError(f"{head.path}: {error}") from error
    kept = [not (values.size and head.is_blanked(places[at], range(start, len(head.rows)))) for at in order]
    return Choice([places[at] for at in order[kept]], Layout(axis=tuple(axis[kept].tolist()), unit=unit))


def numeric_columns(
    head: shape.Head, start: int, names: list[str], free: list[int], options: Options, levels: bool
) -> list[int]:
    """The columns that hold measurements. A damaged one is among them, so that its faults are reported.

    With `levels`, a concentration such as `CO_ppm` is a measurement, unless it is often empty.
    """
    rows = [head.texts(place) + [""] * len(names) for place in range(start, len(head.rows))]
    kept = {columns.key(name) for name in options.keep}
    numbered, booked = columns.families(names), columns.bookkeeping(names)

    def is_feature(place: int) -> bool:
        texts = [row[place] for row in rows if not cells.MISSING.fullmatch(row[place])]
        if not texts:
            is_headed = any(names[place] in head.texts(above) for above in range(start))
            return numbered[place] and not booked[place] and bool(head.filled[place:].any() or is_headed)
        if 2 * sum(
            bool(NUMBERISH.fullmatch(text)) or np.isfinite(cells.any_number(text)) for text in texts
        ) < len(texts):
            return False
        if columns.key(names[place]) == "gas":  # a class code, or what a BME680 calls its reading
            return len(set(texts)) > 30 or any(cells.any_number(text) % 1 for text in texts)
        if levels and channels.is_level(names[place]):
            return len(texts) > 0.8 * len(rows)
        return not booked[place] and columns.key(names[place]) not in columns.CLASS_NAMES

    return [place for place in free if columns.key(names[place]) in kept or is_feature(place)]


def without_bookkeeping(samples: Samples, options: Options, headerless: bool) -> Samples:
    """Features whose values give them away as an index, a clock or a dose become metadata."""
    names = np.array(samples.layout.names, dtype=object)
    suspect = ~np.array(columns.families(names.tolist()))
    if headerless:
        suspect[:2] = suspect[-1] = True
    if options.recordings:
        out = (suspect & columns.counts_rows(samples.values)) | channels.are_set(
            samples.layout.names, samples.values
        )
    elif suspect.any():
        out = suspect & (columns.counts_rows(samples.values) | columns.is_setting(samples.values))
    else:
        return samples
    out &= [not columns.find(name, options.keep) for name in names]
    moved = {
        name: list(map(cells.text, column))
        for name, column in zip(names[out], samples.values.T[out].tolist(), strict=True)
    }
    layout = replace(samples.layout, names=tuple(names[~out]))
    return replace(
        samples, values=samples.values[:, ~out], layout=layout, metadata=samples.metadata.assign(**moved)
    )
