"""`ssae suggest`"""

import logging
from argparse import Namespace
from pathlib import Path

from ssae_jax.commands.inputs import reading_options
from ssae_jax.commands.labels import COLUMNS, questions
from ssae_jax.commands.outputs import Output, earlier_table
from ssae_jax.data.read import read
from ssae_jax.drift.suggest import suggest
from ssae_jax.pipeline.folder.store import load

log = logging.getLogger(__name__)


def main(args: Namespace) -> None:
    model, out = load(args.model), Output(args, is_unanswered)
    samples = read(args.data, reading_options(args), model.layout)
    picked = samples[suggest(model, samples.values, args.count)]
    out.write(questions(picked, model))
    log.info(
        "Fill in the %s of these %d rows, then pass the table to `ssae calibrate --labels`.",
        "label and amount columns" if model.standards else "label column",
        len(picked),
    )


def is_unanswered(path: Path) -> bool:
    table = earlier_table(path, list(COLUMNS[:3]))
    return table is not None and (table.label == "").all()
