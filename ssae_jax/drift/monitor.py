"""Says when new data no longer looks like what a model was trained on."""

import numpy as np

from ssae_jax.model.model import Model
from ssae_jax.model.predict import predict


def drifted(model: Model, values: np.ndarray) -> str:
    """One sentence if calibration is due, or nothing."""
    if np.median(predict(model, values).novelty) <= 1:
        return ""
    return "This data has drifted from the model, or shows a gas that it does not know: calibration is due."
