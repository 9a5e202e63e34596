"""A simulated array of metal-oxide sensors that age, for trying calibration without any data.

A sensor's response to a gas is a power of the dose. Its other features are that response times a factor
that depends on how fast the gas adsorbs and desorbs. From batch to batch every sensor's gain takes a random
step, mostly downwards, and its selectivity and speed take smaller ones.
"""

import numpy as np

from ssae_jax.data.samples import Layout, Samples

GASES = ("acetone", "ammonia", "ethanol", "ethylene", "toluene")
FEATURES = ("response", "rise", "fall")
SENSORS = 8
DOSES = (20, 50, 100, 200)  # ppm


def simulate_batches(seed: int = 0, batches: int = 5, rows: int = 300) -> list[Samples]:
    """Labelled batches, oldest first, each with its own mix of gases."""
    rng, shape = np.random.default_rng(seed), (len(GASES), SENSORS, len(FEATURES))
    layout = Layout(tuple(f"s{sensor + 1}_{feature}" for sensor in range(SENSORS) for feature in FEATURES))
    level = rng.normal(0, 0.25, (len(GASES), SENSORS, 1)) + rng.normal(0, 0.06, shape) + np.log([10, 2, 1])
    exponent, humidity = rng.uniform(0.5, 0.7, (SENSORS, 1)), rng.normal(0, 0.05, (SENSORS, 1))
    result = []
    for batch in range(1, batches + 1):
        gas = rng.choice(len(GASES), rows, p=rng.dirichlet(np.full(len(GASES), 15)))
        dose = rng.choice(DOSES, rows)
        logs = (
            level[gas]
            + exponent * np.log(dose / 100)[:, None, None]
            + humidity * rng.normal(size=(rows, 1, 1))
        )
        logs += rng.normal(0, 0.05, (rows, SENSORS, 1)) + rng.normal(0, 0.04, logs.shape)
        values, names = (np.exp(logs) * [1, 1, -1]).reshape(rows, -1), np.array(GASES)[gas]
        result.append(Samples.of(values, layout, f"simulated batch {batch}", names, gas=names, amount=dose))
        level = level + rng.normal(-0.1, 0.25, (SENSORS, 1)) + rng.normal(0, 0.05, shape[1:])
        level += rng.normal(0, 0.04, (len(GASES), SENSORS, 1))
    return result
