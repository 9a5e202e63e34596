"""What a timeline shows of a stream, in a memory that does not grow with it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

BINS, EVENTS = 1024, 500


@dataclass
class History:
    rows: int = 0
    width: int = 1  # rows in a bin
    strengths: np.ndarray = field(default_factory=lambda: np.full(BINS, np.nan))  # the largest in each bin
    lines: list[dict[str, Any]] = field(default_factory=list)  # the last events that are over

    def add(self, strengths: np.ndarray) -> None:
        while self.rows + len(strengths) > BINS * self.width:
            halved = np.fmax(self.strengths[::2], self.strengths[1::2])
            self.strengths, self.width = np.append(halved, np.full(BINS // 2, np.nan)), 2 * self.width
        np.fmax.at(self.strengths, (self.rows + np.arange(len(strengths))) // self.width, strengths)
        self.rows += len(strengths)

    def keep(self, lines: list[dict[str, Any]]) -> None:
        self.lines = [*self.lines, *lines][-EVENTS:]
