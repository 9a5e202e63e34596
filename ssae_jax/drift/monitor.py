"""Says when new data is unlike what a model knows. Each row is judged alone, so any mix will do."""

import numpy as np

from ssae_jax.pipeline.model import Model
from ssae_jax.pipeline.predict import predict
from ssae_jax.side.instrument import FEWEST

WATCHED = 2000  # rows, at most
WARNING = "This data has drifted from the model, or shows a gas that it does not know: calibration is due."


def drifted(model: Model, values: np.ndarray) -> str:
    """One sentence if `values`, (rows, columns) in the model's layout, call for calibration, or else ""."""
    if len(values) < FEWEST or model.from_references:
        return ""
    values = values[np.random.default_rng(0).permutation(len(values))[:WATCHED]]
    return WARNING if model.instrument.has_drifted(values, predict(model, values).reason != "") else ""
