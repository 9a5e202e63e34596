"""`ssae search`"""

import logging
from argparse import Namespace
from pathlib import Path

import optuna
from ml_collections import ConfigDict

from ssae_jax import config as configs
from ssae_jax.commands.inputs import read_training, run_config
from ssae_jax.commands.progress import Progress
from ssae_jax.commands.train import train_and_save
from ssae_jax.data.rows import Rows
from ssae_jax.data.samples import Layout, Samples
from ssae_jax.data.write import write_csv
from ssae_jax.pipeline.fit import training_rows
from ssae_jax.pipeline.folder.workdir import STUDY, Taken, building, checkpoints, fresh, refuse_existing
from ssae_jax.study.networks import CrossValidation, study_name
from ssae_jax.study.search import search, trial_table
from ssae_jax.study.storage import Ledger, own, shared

log = logging.getLogger(__name__)


def main(args: Namespace) -> None:
    optuna.logging.set_verbosity(optuna.logging.CRITICAL)
    config = run_config(args)
    workdir = config.workdir or fresh("search")
    refuse_existing(workdir, args.overwrite)
    samples = read_training(config)
    rows = training_rows(config, samples)[1]
    name = args.study or study_name(config, rows)
    if not args.storage:
        log.info("Searching in %s; after a kill, the same command with that --workdir goes on", workdir)
        with building(workdir, args.overwrite) as folder, own(checkpoints(folder) / STUDY, name) as ledger:
            save(folder, find_best(ledger, config, samples.layout, rows), samples, ledger)
    else:
        log.info("Joining the study %s", name)
        with shared(args.storage, name, config.search.heartbeat_seconds) as ledger:
            best = find_best(ledger, config, samples.layout, rows)
            try:
                with building(workdir, args.overwrite) as folder:
                    save(folder, best, samples, ledger)
            except Taken:
                log.info("Another worker saves the model in %s", workdir)
                return
    log.info("Saved the model in %s; --config=%s trains with its settings", workdir, workdir)


def find_best(ledger: Ledger, config: ConfigDict, layout: Layout, rows: Rows) -> ConfigDict:
    ledger.dedicate(study_name(config, rows))
    problem = CrossValidation.of(config, layout, rows).problem()
    best = search(ledger, problem, config.search.trials, config.seed, Progress("Searching", "trial"))
    log.info("Best: %s", ", ".join(f"{key}={value:.4g}" for key, value in best.items()))
    return configs.changed(config, best)


def save(folder: Path, config: ConfigDict, samples: Samples, ledger: Ledger) -> None:
    train_and_save(folder, config, samples)
    write_csv(trial_table(ledger.study), folder / "trials.csv")
