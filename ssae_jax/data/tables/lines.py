"""Lines of text as rows of cells. To split a wide table cell by cell takes longer than all else together."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from ssae_jax.data.tables.cells import to_numbers

NEAR = 8  # cells at either end, which are had without splitting the rest


class Line(Sequence[str]):
    """The cells between the `mark`s of a `text` that has no quotes, split as late as can be."""

    def __init__(self, text: str, mark: str) -> None:
        self.text, self.mark, self.width = text, mark, text.count(mark) + 1
        self.start = text.split(mark, NEAR)[:NEAR]

    @cached_property
    def cells(self) -> list[str]:
        return self.text.split(self.mark)

    def __len__(self) -> int:
        return self.width

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, int):
            if 0 <= place < NEAR:
                return self.start[place]
            if 0 < (back := self.width - place if place > 0 else -place) <= NEAR:
                return self.text.rsplit(self.mark, back)[-back]
        return self.cells[place]

    def __iter__(self) -> Iterator[str]:
        yield from self.start
        yield from self.cells[NEAR:]


def numbers(rows: Sequence[Sequence[Any]], places: Sequence[int], decimal: str) -> np.ndarray:
    """(rows, places): `cells.number` of each of those cells, which every row must have."""
    lines = [row for row in rows if isinstance(row, Line)]
    if lines and len(lines) == len(rows):
        texts = [line.text for line in lines]
        if decimal == ",":
            texts = [text.replace(".", "!").replace(",", ".") for text in texts]
        with suppress(ValueError):
            return np.loadtxt(texts, delimiter=lines[0].mark, usecols=places, comments=None, ndmin=2)
    values = np.empty((len(rows), len(places)))
    for into, cells in zip(values, map(list, rows), strict=True):
        into[:] = to_numbers([cells[place] for place in places], decimal)
    return values
