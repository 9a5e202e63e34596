"""`ssae train`"""

import logging
from argparse import Namespace
from pathlib import Path

from ml_collections import ConfigDict

from ssae_jax.commands.inputs import read_training, run_config
from ssae_jax.commands.progress import Training
from ssae_jax.config import method_of
from ssae_jax.data.read import Options, read
from ssae_jax.data.samples import Samples
from ssae_jax.errors import InputError
from ssae_jax.pipeline.fit import fit_samples
from ssae_jax.pipeline.folder.store import write_model
from ssae_jax.pipeline.folder.workdir import building, fresh
from ssae_jax.pipeline.model import Model
from ssae_jax.pipeline.references import fit_references, for_blanks
from ssae_jax.report.pages import references_page, training_page
from ssae_jax.report.text import coverage

log = logging.getLogger(__name__)


def main(args: Namespace) -> None:
    config = run_config(args)
    workdir = config.workdir or fresh("train")
    with building(workdir, args.overwrite) as folder:
        if config.data.references:
            from_references(folder, config, args.mode)
        else:
            train_and_save(folder, config, read_training(config))
    log.info("Saved the model and its report in %s", workdir)


def train_and_save(folder: Path, config: ConfigDict, samples: Samples) -> Model:
    model = fit_samples(method_of(config), samples, Training(config, folder))
    write_model(model, folder)
    training_page(model, samples).write_into(folder)
    log.info(coverage(model))
    return model


def from_references(folder: Path, config: ConfigDict, mode: str | None) -> None:
    data = config.data
    if data.train or data.unlabelled or data.amount:
        raise InputError("--references trains from those alone; give no --data, --unlabelled or --amount")
    blanks = None
    if data.background:
        options = Options(skip_bad_rows=data.skip_bad_rows, usual_label=data.label)
        config, blanks = for_blanks(config, read(data.background, options), mode)
    model = fit_references(
        method_of(config), data.references, data.metadata, blanks, Training(config, folder)
    )
    write_model(model, folder)
    references_page(model).write_into(folder)
    log.info(coverage(model))
