"""From flags to a config and to samples."""

from argparse import Namespace
from dataclasses import fields, replace

import numpy as np
from ml_collections import ConfigDict

from ssae_jax import config as configs
from ssae_jax.data.background import as_background
from ssae_jax.data.files import Data, title
from ssae_jax.data.layouts.blank import Blank
from ssae_jax.data.layouts.crop import in_range
from ssae_jax.data.logs import settled
from ssae_jax.data.read import Options, read
from ssae_jax.data.samples import Layout, Samples, concatenate
from ssae_jax.data.tables.columns import find
from ssae_jax.errors import InputError


def given(args: Namespace, names: list[str]) -> dict:
    return {name: configs.with_tuples(vars(args)[name]) for name in names if vars(args).get(name) is not None}


def reading_options(args: Namespace) -> Options:
    """How to read `--data`, for a command without a config."""
    return Options(**given(args, [field.name for field in fields(Options)]))


def run_config(args: Namespace, default: str = "") -> ConfigDict:
    """The config of `--config`, with its overrides, and with the flags in the place of their defaults."""
    config = configs.load(args.config or default, args.overrides)
    flags = {f"data.{name}": value for name, value in given(args, list(config.data)).items()}
    flags |= {
        "data.train": configs.with_tuples(args.data),
        "workdir": args.workdir,
        "simulate.mode": args.mode,
    }
    return configs.changed(config, {key: value for key, value in flags.items() if value is not None})


def config_options(config: ConfigDict) -> Options:
    return Options(**{own.name: config.data[own.name] for own in fields(Options) if own.name in config.data})


def column(samples: Samples, name: str) -> np.ndarray | None:
    """A metadata column, if the data has it."""
    found = find(name, samples.metadata) if name else None
    return None if found is None else samples.metadata[found].str.strip().to_numpy(object)


def read_beside(
    data: Data, options: Options, layout: Layout, usual_label: str, blank: Blank | None = None
) -> Samples:
    """Rows that need no label. Their groups, if they have any, are not those of other files."""
    own = replace(
        options, label="", group="", amount="", metadata="", ignore=(), keep=(), usual_label=usual_label
    )
    samples = read(data, own, layout, blank)
    groups = column(samples, options.group)
    groups = samples.groups if groups is None else np.where(groups == "", "", f"{title(data)}:" + groups)
    return replace(samples, groups=groups)


def read_training(config: ConfigDict) -> Samples:
    """The training data with its clean air and its unlabelled rows."""
    if config.data.references:
        raise InputError("only `ssae train` makes a model from references")
    if not config.data.train:
        raise InputError("--data must name the training data")
    options = config_options(config)
    training = settled(in_range(config, read(config.data.train, options)))
    parts = [training]
    if config.data.background:
        air = read_beside(config.data.background, options, training.layout, options.label)
        parts.append(as_background(air, training))
    if config.data.unlabelled:
        more = read_beside(config.data.unlabelled, options, training.layout, options.label)
        parts.append(replace(more, labels=np.full(len(more), "", object)))
    return concatenate(parts)


def read_test(
    data: Data, options: Options, layout: Layout, usual_label: str = "", blank: Blank | None = None
) -> Samples:
    """Labelled rows to score on. Without `options.label`, the column `usual_label` serves if it is there."""
    samples = read(
        data,
        replace(options, group="", amount="", ignore=(), keep=(), usual_label=usual_label),
        layout,
        blank,
    )
    if (samples.labels == "").all():
        raise InputError(f"{title(data)}: no labels to score against; --label names their column")
    return samples
