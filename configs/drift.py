"""The settings of sensor arrays and of calibration, which `base` gives to every config."""

from ml_collections import ConfigDict

CHOICES = {"drift.method": ("ours", "paper")}
RANGES = {"drift.memory": (10, 1_000_000)}


def add_sections(config: ConfigDict) -> None:
    config.sensors = sensors = ConfigDict()
    sensors.features_each = 0  # consecutive columns that belong to one sensor; 0 where that is not known
    sensors.use = ()  # which of them the standard front end takes, from 0; () for all

    config.drift = drift = ConfigDict()
    drift.method = "ours"
    drift.memory = 1500  # rows that a model keeps
