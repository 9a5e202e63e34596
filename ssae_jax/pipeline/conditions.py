"""How today's samples were measured: their blank, their path, and the state of the gas."""

from typing import NamedTuple

import numpy as np

from ssae_jax.data import quantities
from ssae_jax.data.layouts.blank import Blank
from ssae_jax.data.options import listed
from ssae_jax.data.rows import BACKGROUND
from ssae_jax.data.samples import Samples
from ssae_jax.data.tables.columns import find
from ssae_jax.errors import InputError
from ssae_jax.pipeline.model import Model
from ssae_jax.pipeline.predict import Prediction, predict

UNITS = {  # and the unit of a bare number
    "path_length": (quantities.METRES, "m"),
    "temperature": (quantities.KELVIN, ""),
    "pressure": (quantities.ATMOSPHERES, ""),
}


def blank_for(model: Model, today: Samples) -> Blank:
    values, clean = model.buffer.values, model.buffer.labels == BACKGROUND
    return Blank(today, values[clean].mean(axis=0) if clean.any() else None, float(np.median(values)))


class Conditions(NamedTuple):
    """Each is a value with its unit, the name of a column of such, or None."""

    path_length: str | None = None
    temperature: str | None = None
    pressure: str | None = None

    def unit(self, model: Model) -> str:
        """That of the amounts."""
        return ("ppm" if self.path_length else "ppm·m") if model.from_references else model.config.data.amount

    def predict(self, model: Model, samples: Samples) -> Prediction:
        factor, found = self.factor(model, samples), predict(model, samples.values)
        return found._replace(amounts=found.amounts * factor, sigmas=found.sigmas * factor)

    def factor(self, model: Model, samples: Samples | None = None) -> np.ndarray:
        """A path that is twice as long, or a gas that is twice as dense, shows the same at half the ppm."""
        samples = Samples.of(np.empty((0, 0)), model.layout, "") if samples is None else samples
        if any(self) and not (model.from_references and model.params.gauge):
            raise InputError(
                "a path length, temperature or pressure corrects the amounts of a gas cell's model from "
                "references, and this is no such model"
            )
        path, kelvin, atmospheres = (self.values(name, samples) for name in self._fields)
        return np.reshape(
            1 / ((1 if path is None else path) * quantities.density(kelvin, atmospheres)), (-1, 1)
        )

    def values(self, name: str, samples: Samples) -> np.ndarray | None:
        if not (given := getattr(self, name)):
            return None
        (units, usual), column = UNITS[name], find(given, samples.metadata)
        usual = quantities.heading_unit(column or "", units, usual)
        texts = samples.metadata[column].astype(str) if column else [given]
        values = [quantities.quantity(text, units, usual) or 0 for text in texts]
        if min(values) <= 0:
            place = int(np.argmin(values))
            where = (
                f"{samples.source[place]}: row {samples.row[place]}: {column} is {texts[place]!r}, which"
                if column
                else f"{given!r} is no column, and"
            )
            raise InputError(
                f"{where} is no {name.replace('_', ' ')} above zero with a unit ({listed(units)})"
            )
        return np.array(values)
