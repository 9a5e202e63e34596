"""Our method for any table of sensor features.

    ssae --config=enose

trains on the first batch of a simulated drifting array, and calibrates to each later one without labels.
"""

from ml_collections import ConfigDict

from ssae_jax.configs.base import defaults


def get_config() -> ConfigDict:
    config = defaults()
    config.front = "sensors"
    config.data.builtin = "array"
    config.network.update(hidden=64, latent=8, head=16)
    config.loss.statistic = 0.1
    config.train.epochs = 40
    return config
