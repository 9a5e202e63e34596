"""What calibration needs to know of an instrument: how it drifts, and how that shows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from ml_collections import ConfigDict

from ssae_jax.data.layouts.quality import Saturation
from ssae_jax.data.rows import Rows
from ssae_jax.data.samples import Layout
from ssae_jax.errors import InputError
from ssae_jax.side.follower import Follower
from ssae_jax.side.front import Front

FEWEST = 5  # rows, to judge drift by
DUE = 2.2  # the median row of a drifted batch lies this many times further out than held-out rows did
UNKNOWNS = 0.3  # or this share of its rows is like no class


Transfer = Callable[[np.ndarray], np.ndarray]  # from rows to those that another instrument would measure


class Response(NamedTuple):
    """How another instrument differs."""

    transfer: Transfer
    offset: float = 0.0  # these three as in the calibration's `Summary`
    blur: float = 0.0
    tilt: float = 1.0


@dataclass(frozen=True, eq=False)
class Instrument(ABC):
    """An instrument as one model knows it. All `values` are (rows, columns) in that model's layout."""

    config: ConfigDict
    layout: Layout
    front: Front
    buffer: Rows
    undrifted: ClassVar[float]  # where the model accepts this share of a batch, the rest is not drift

    @staticmethod
    def saturation(layout: Layout, values: np.ndarray) -> Saturation | None:
        """The test for flat and saturated rows, for a model that is trained on `values`."""
        return Saturation.of(layout.unit or layout.looks) if layout.axis else None

    @property
    def parts(self) -> np.ndarray:
        """For each column, its sensor where the config tells the layout, otherwise its own name."""
        columns, each = self.layout.columns, self.config.sensors.features_each
        if each and len(columns) % each == 0:
            return np.array([f"sensor {place // each + 1}" for place in range(len(columns))])
        return np.array(columns)

    @cached_property
    def scaled_gases(self) -> Rows:
        """The replay buffer's rows of gas, `scaled`."""
        gases = self.buffer.take(self.buffer.labels >= 0)
        return gases._replace(values=self.scaled(gases.values))

    def wiring(self, values: np.ndarray) -> np.ndarray:
        """For each of the model's columns, where `values` have it."""
        return np.arange(values.shape[1])

    @property
    def shares_a_spectrum(self) -> bool:
        """Whether the classes differ by so little that another instrument may differ by more."""
        return False

    def response(self, values: np.ndarray) -> Response | None:
        """That of the instrument which measured `values`, if it plainly differs from this one's."""
        return None

    def paired(self, first: np.ndarray, second: np.ndarray) -> Transfer:
        """From some samples as this instrument measured them, and as another did."""
        raise InputError("pairs standardise spectra; for a sensor array, give the samples' classes as labels")

    @abstractmethod
    def follower(self, air: np.ndarray) -> Follower | None:
        """For a stream that starts from this clean `air`; None if the front end has no test for it."""

    @abstractmethod
    def has_drifted(self, values: np.ndarray, unknown: np.ndarray) -> bool:
        """Whether calibration is due. `unknown` marks the rows whose answer holds that word."""

    @abstractmethod
    def dead(self, values: np.ndarray) -> np.ndarray:
        """Marks the columns that no longer follow the gas."""

    @abstractmethod
    def coordinates(self, values: np.ndarray, dead: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The replay buffer and `values`, in the space where a batch is clustered and matched."""

    @abstractmethod
    def scaled(self, values: np.ndarray) -> np.ndarray:
        """`values` on the scale where a shift is measured."""

    @abstractmethod
    def moved_buffer(self, shift: np.ndarray) -> Rows:
        """The replay buffer as it would be measured after `shift`."""

    @abstractmethod
    def reported(self, shift: np.ndarray) -> tuple[np.ndarray, str]:
        """`shift` as people are told it, and its unit."""
