"""The data of a whole experiment: the user's own, or what the config has built in."""

import logging
from dataclasses import replace

from ml_collections import ConfigDict

from ssae_jax.commands.inputs import config_options, read_test, read_training
from ssae_jax.data import uci
from ssae_jax.data.files import places, title
from ssae_jax.data.layouts.crop import in_range
from ssae_jax.data.read import read
from ssae_jax.data.rows import numbered, threshold_folds
from ssae_jax.data.samples import Samples
from ssae_jax.data.sensor_array import simulate_batches
from ssae_jax.errors import InputError
from ssae_jax.spectra.gases import built_in
from ssae_jax.spectra.simulator import Settings, simulate

log = logging.getLogger(__name__)
HELD_OUT = 4  # one group in so many is the test set, where there is no other


def experiment_data(config: ConfigDict) -> list[Samples]:
    """The training data, then each test set."""
    data = config.data
    if data.builtin == "uci" and not data.test:
        return uci_batches(config)
    if data.train or data.references:
        return own_data(config)
    if data.test or data.background or data.unlabelled:
        raise InputError("--data must name the training data")
    if data.builtin == "array":
        log.info("No --data: the data is that of a simulated sensor array")
        return simulate_batches(config.seed)
    log.info("No --data: the data is that of a simulated chamber")
    settings = Settings(**config.simulate)
    library, doses = built_in(settings), (settings.doses, settings.test_doses)
    parts = [simulate(library, settings, own, 2 * config.seed + part) for part, own in enumerate(doses)]
    return [in_range(config, part) for part in parts]


def uci_batches(config: ConfigDict) -> list[Samples]:
    folder, *others = places(config.data.train)
    if others:
        raise InputError("--data must be the one folder of the batches; for other files, add --test")
    options, (first, *later) = config_options(config), uci.batches(str(folder))
    training = read(first, options)
    return [training, *(read(path, options, training.layout) for path in later)]


def own_data(config: ConfigDict) -> list[Samples]:
    samples = read_training(config)
    if config.data.test:
        options = replace(config_options(config), label="")
        return [samples, read_test(config.data.test, options, samples.layout, config.data.label)]
    held = (threshold_folds(numbered(samples)[1], HELD_OUT, config.seed) == 0) & (samples.labels != "")
    if not held.any():
        raise InputError(f"{title(config.data.train)}: too few rows to hold some out; give --test")
    log.info("No --test: %d rows of %d are held out to score on", held.sum(), len(samples))
    return [samples[~held], samples[held]]
