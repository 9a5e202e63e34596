"""Says when new data no longer looks like what a model knows. Each row is judged alone, so any mix will do."""

import numpy as np

from ssae_jax.model.model import Model
from ssae_jax.model.sensors import Sensors, level

FEWEST = 5  # rows, to judge by
DUE = 2.2  # the median row lies this many times further from its class than held-out training rows did
COMPONENTS = 30


def drifted(model: Model, values: np.ndarray) -> str:
    """One sentence if `values`, (rows, columns) in the model's layout, call for calibration; otherwise ""."""
    ratio = (spectra_ratio if model.layout.axis else array_ratio)(model, values) if len(values) >= FEWEST else 0
    if ratio <= DUE:
        return ""
    return (
        f"This data has drifted from the model, or shows a gas that it does not know: rows lie {ratio:.1f} "
        "times as far out as usual, so calibration is due (see `ssae calibrate --help`)."
    )


def array_ratio(model: Model, values: np.ndarray) -> float:
    """Clean air does not count. Doses below the trained ones count only where there is little else, by half."""
    front = model.front if isinstance(model.front, Sensors) else Sensors.fit(model.config, model.layout, model.memory)
    logs, clean = front.logs(values), front.inspect(values).clean
    logs = logs if clean is None else logs[~clean]
    if len(logs) < max(FEWEST, len(values) / 10):
        return 0
    ratios = np.sqrt(np.prod(front.classes.distances(logs) / front.classes.usual, axis=2))
    covered = level(logs) >= front.faintest[ratios.argmin(axis=1)]
    ratios = ratios.min(axis=1)
    return float(np.median(ratios[covered]) if covered.mean() > 0.3 else np.median(ratios) / 2)


def spectra_ratio(model: Model, values: np.ndarray) -> float:
    return 0
