"""What every stream hands on, and what its readers share."""

import logging
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ssae_jax.data.layouts.blank import Blank
from ssae_jax.data.samples import Layout

log = logging.getLogger(__name__)
LISTED = 20  # bad rows that are named; of the later ones, every thousandth is


class Place(NamedTuple):
    """How far a source has been read."""

    rows: int = 0
    mark: str = ""  # a checksum of its first row, which tells it from a later file of the same name
    stamp: str = ""  # its size and the time of its last change, where that spares reading it again


class Chunk(NamedTuple):
    values: np.ndarray  # (rows, columns) in the model's layout; a bad row is NaN
    seconds: np.ndarray  # (rows,); NaN without a time
    times: list[str]  # as they were written; empty where no row has one
    source: str
    place: Place  # after these rows


@dataclass
class Wanted:
    layout: Layout
    blank: Blank | None = None
    time: str = ""  # the column; by default one that is named like a time
    done: dict[str, Place] = field(default_factory=dict)  # what an earlier run has read
    bad: int = 0  # rows so far

    def skip(self, message: str) -> None:
        self.bad += 1
        if self.bad <= LISTED or self.bad % 1000 == 0:
            log.warning(
                "Skipped %s%s",
                message,
                f" (bad row {self.bad:,}; not all are listed)" if self.bad >= LISTED else "",
            )
