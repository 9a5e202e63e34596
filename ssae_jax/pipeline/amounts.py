"""Gives a model its gauge, from the rows whose amounts are known."""

import logging
from dataclasses import replace
from functools import partial

import numpy as np

from ssae_jax.data.options import listed
from ssae_jax.data.rows import Rows, evenly
from ssae_jax.errors import InputError
from ssae_jax.maths import Array
from ssae_jax.model.devices import compiled, double_precision, in_blocks
from ssae_jax.pipeline.gauge import Gauge, Standards
from ssae_jax.pipeline.model import Model
from ssae_jax.side.front import Front, Readings

log = logging.getLogger(__name__)
STANDARDS = 2000  # rows that a model keeps
CONTRARY = 3  # standard uncertainties


def standards_among(rows: Rows, amounts: np.ndarray) -> Standards:
    known = np.flatnonzero((rows.labels >= 0) & (amounts > 0))
    known = known[evenly(rows.labels[known], STANDARDS)]
    return Standards(rows.values[known], rows.labels[known], rows.groups[known], amounts[known])


def read(front: Front, labelled: Array) -> Readings | None:
    """`labelled` are rows with their class as a last column."""
    values = labelled[:, :-1]
    return front.readings(values, front.unmix(values, labelled[:, -1].astype(int)))


def readings_of(model: Model, standards: Standards) -> Readings:
    with double_precision():
        labelled = np.column_stack([standards.values, standards.labels])
        readings = in_blocks(partial(compiled(read), model.device_params.front), labelled)
    if readings is None:
        raise InputError("this config measures no amounts; use ftir without config.spectra.snv, or enose")
    return readings


def fitted(model: Model, standards: Standards) -> Gauge:
    return Gauge.fit(readings_of(model, standards), standards, len(model.classes), model.config.seed)


def with_gauge(model: Model, standards: Standards) -> Model:
    model = replace(model, params=model.params.replace(gauge=fitted(model, standards)), standards=standards)
    if names := unmeasured(model):
        log.warning(
            "No amounts for %s: the known ones are too few, or do not follow the signal", listed(names)
        )
    return model


def after_calibration(before: Model, model: Model, known: Standards) -> Model:
    """`model` with a gauge again. After a drift, only the `known` rows of the batch can make it sure.

    A model that was left as it was keeps its gauge, unless those rows contradict it.
    """
    if (standards := model.standards or before.standards) is None:
        return model
    readings = readings_of(model, known) if len(known.labels) else None
    if model.params is before.params and (gauge := model.params.gauge):
        if readings is None:
            return model
        amounts, sigmas = (own[np.arange(len(known.labels)), known.labels] for own in gauge(readings))
        if (np.abs(amounts - known.amounts) < CONTRARY * sigmas).all():
            return model
    gauge = fitted(model, standards).drifted(readings, known)
    return replace(model, params=model.params.replace(gauge=gauge), standards=standards)


def unmeasured(model: Model) -> list[str]:
    """The classes that never get an amount, in a model that knows amounts."""
    gauge = model.params.gauge
    return [] if gauge is None else np.array(model.classes)[gauge.surest >= gauge.vaguest].tolist()
