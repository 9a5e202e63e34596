"""What the monitor needs to know of a stream: where its background is, and what stands out from that."""

from abc import ABC, abstractmethod
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from ssae_jax.maths import Array


def where_all(condition: Array, first: Any, second: Any) -> Any:
    """One of two pytrees of the same shapes."""
    return jax.tree.map(partial(jnp.where, condition), first, second)


class Sighting(NamedTuple):
    """What a follower makes of one row. One that cannot judge a thing leaves it to the model."""

    probe: Array  # (columns,): the row's gas, or the mean of many rows', as on the model's own clean air
    due: Array  # the model is to judge it now
    gain: Array = 1.0  # how many times the probe's dose was magnified
    present: Array = False  # something stands out from the background,
    absent: Array = False  # or nothing does
    age: Array = 0  # rows since that began
    fading: Array = False  # it may have gone already
    early: Array = False  # too few rows have come to tell it from a gas that is much like it
    young: Array = False  # more rows may still change what it is taken for
    weaker: Array = False  # an earlier probe showed it more plainly
    noisy: Array = False  # the instrument is much noisier than the model's was
    strength: Array = np.nan  # the test statistic over its threshold


class Follower(struct.PyTreeNode, ABC):
    """All but its construction is pure, and JAX can trace it. A state is a pytree of fixed shapes."""

    channels: np.ndarray  # the columns that can fail alone

    @abstractmethod
    def init(self) -> Any: ...

    @abstractmethod
    def update(
        self, state: Any, row: Array, risk: Array, clean: Array, drifted: Array
    ) -> tuple[Any, Sighting]:
        """`risk` is the chance of a false alarm that this row is allowed.

        `clean` is whether the model's last answer was `none`, with no gas named, and `drifted` whether the
        model no longer takes the background for clean air.
        """

    @abstractmethod
    def background(self, state: Any) -> Array:
        """The background as a row, for the model to judge."""

    @abstractmethod
    def released(self, state: Any) -> Any:
        """The background has turned out to hold a gas. Go back to the model's own clean air."""

    def skipped(self, state: Any, rows: Array) -> Any:
        """So many rows have gone by unseen."""
        return state
