"""`enose` with the layout and class names of the UCI gas sensor array drift data.

    ssae --config=enose_uci [--data=FOLDER]

trains on batch 1 and calibrates to batches 2 to 10 in turn. Without a folder it downloads them.
"""

from ml_collections import ConfigDict

from ssae_jax.configs import enose

GASES = ("ethanol", "ethylene", "ammonia", "acetaldehyde", "acetone", "toluene")


def describe_array(config: ConfigDict) -> ConfigDict:
    config.data.builtin = "uci"
    config.sensors.features_each = 8
    config.class_names = tuple((str(code), gas) for code, gas in enumerate(GASES, 1))
    return config


def get_config() -> ConfigDict:
    return describe_array(enose.get_config())
