"""The zero-shot drift calibration paper's method as published, on the UCI drift data.

    ssae --config=enose_paper [--data=FOLDER]

trains on batch 1 and calibrates to batches 2 to 10 in turn. Without a folder it downloads them.
"""

from ml_collections import ConfigDict

from ssae_jax.configs.base import defaults
from ssae_jax.configs.enose_uci import describe_array


def get_config() -> ConfigDict:
    config = describe_array(defaults())
    config.front = "standard"
    config.sensors.use = (0, 1, 2, 3)
    config.network.update(hidden=30, latent=20, head=10)
    config.loss.update(statistic=0.1, binary=True)
    config.train.update(cosine_decay=False, members=1)
    config.drift.method = "paper"
    return config
