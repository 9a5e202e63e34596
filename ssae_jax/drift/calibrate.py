"""Adapts a model to a new batch."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from ssae_jax.drift.paper import self_train
from ssae_jax.drift.summary import Summary, by_class
from ssae_jax.model.model import Model


def calibrate(
    model: Model, values: np.ndarray, given: np.ndarray | None = None, new_classes: Sequence[str] = ()
) -> tuple[Model, Summary]:
    """A new model for the batch `values`, (rows, columns) in the model's layout, and what was found."""
    adapted, rounds = self_train(model, values)
    accepted = [by_class(model.classes, labels) for labels in rounds]
    summary = Summary(len(values), 0, "", 0.0, {}, "log gain", [], accepted, {}, 0.0)
    entry = {
        "step": "calibrate",
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        **summary._asdict(),
    }
    return replace(adapted, ancestry=(*model.ancestry, entry)), summary
