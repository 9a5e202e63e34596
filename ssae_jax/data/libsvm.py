"""LIBSVM text: `label index:value …`, also with UCI's `label;concentration`.

scikit-learn's reader takes neither that label nor a file in parts, and names no line for a fault.
"""

import math
import re
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ssae_jax.data import cells, containers, delimited
from ssae_jax.data.limits import check_size
from ssae_jax.data.options import FaultError, Notes
from ssae_jax.data.samples import Layout, Samples

CHUNK = 400_000  # values at a time


def records(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The words of each line that has any, with a label first, which may be empty."""
    for line, text in enumerate(delimited.lines(path), 1):
        if words := [word for word in text.partition("#")[0].split() if not word.startswith(("qid:", "```"))]:
            yield line, ["", *words] if ":" in words[0] else words


def is_libsvm(path: Path) -> bool:
    if path.suffix.lower() in containers.SUFFIXES:
        return False
    some = [words[1:4] for _, words in islice(records(path), 5) if words[1:]]
    pairs = [
        all(re.fullmatch(r"\d+:[^:;]*", word) and word.count(",") < 2 for word in words) for words in some
    ]
    return 2 * sum(pairs) > len(pairs)


class Survey(NamedTuple):
    rows: int
    first: int  # the lowest index, 0 or 1
    width: int
    sparse: bool  # rows leave their zeros out; otherwise a short row is a fault
    cut: bool  # the file ends inside a number


def survey(path: Path) -> Survey:
    shapes: Counter[tuple[int, int]] = Counter()  # a row's last index, and its count of values
    ends: deque[str] = deque(maxlen=20)
    first = 1
    for _, words in records(path):
        first = 0 if words[1:] and words[1].startswith("0:") else first
        index, colon, value = words[-1].partition(":")
        shapes[int(index[:30]) if colon and index.isdecimal() else 0, len(words) - 1] += 1
        ends.append(value)
    last = max(shapes)[0]
    check_size(path, last, "features")
    (usual, filled), count = shapes.most_common(1)[0]
    if filled == usual + 1 - first and count > 0.9 * shapes.total() and last > usual + 1:
        last = usual  # one mistyped index does not make a full table sparse
    width = max(last + 1 - first, 1)
    sparse = (
        shapes[last, width] < (0.9 if any(end + 1 - first > n for end, n in shapes) else 0.5) * shapes.total()
    )
    return Survey(shapes.total(), first, width, sparse, cells.ends_mid_number(path, list(ends)))


def read(path: Path, layout: Layout | None, notes: Notes) -> Iterator[Samples]:
    count, first, width, sparse, cut = survey(path)
    if layout is None:
        check_size(path, count * width, "values in memory")
    elif layout.names:
        wanted = len(layout.names)
        if width != wanted and not (sparse and width < wanted < 2 * width):  # the last ones may all be zero
            raise FaultError(
                f"{path}: its rows stop at feature {width} and the model takes {wanted}; "
                "it is cut, or comes from another array"
            )
        width = wanted
    found = Layout(names=tuple(f"f{place + 1}" for place in range(width)))
    if layout and layout.names and layout != found:
        notes.once("order", f"{path}: has no column names; they are taken in the model's order")
        found = layout
    numbered = enumerate(records(path), 1)
    while chunk := list(islice(numbered, CHUNK // width + 1)):
        values, kept = np.zeros((len(chunk), width)), []
        for place, (number, (line, words)) in enumerate(chunk):
            try:
                fill(values[place], words[1:], first, sparse)
                if cut and number == count:
                    raise ValueError("the file is cut inside a number")
                if not sparse and len(words) <= width:
                    notes.once("hole", f"{path}: row {number} leaves out a feature, which counts as zero")
                kept.append(place)
            except ValueError as error:
                notes.fault(f"{path}: row {number} (line {line}), {error}")
        labels = [chunk[place][1][1][0].partition(";") for place in kept]
        metadata = pd.DataFrame({"label": [label for label, _, _ in labels]}, dtype=str)
        if any(amount for _, _, amount in labels):
            metadata["concentration"] = [amount for _, _, amount in labels]
        if kept:
            samples = Samples.of(values[kept], found, str(path))
            yield replace(samples, row=np.array(kept) + chunk[0][0], metadata=metadata)


def fill(row: np.ndarray, pairs: list[str], first: int, sparse: bool) -> None:
    """Put one line's values into `row`."""
    before = first - 1
    for pair in pairs:
        index, _, value = pair.partition(":")
        if not index.isdecimal() or not before < int(index[:30]) < len(row) + first:
            raise ValueError(f"after feature {before}: {pair[:30]!r} is not the next index:value")
        before = int(index)
        row[before - first] = number = cells.any_number(value)
        if math.isnan(number):
            raise ValueError(cells.fault(before, value).replace("column", "feature", 1))
    if not sparse and before < len(row) + first - 1:
        raise ValueError(f"feature {before + 1}: the row stops short of the others' {len(row)} (it is cut)")
