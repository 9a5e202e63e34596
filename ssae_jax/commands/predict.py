"""`ssae predict`"""

import logging
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from ssae_jax.commands.inputs import reading_options
from ssae_jax.commands.outputs import Output, earlier_table
from ssae_jax.commands.today import conditions, todays_blank
from ssae_jax.data.read import read_chunks
from ssae_jax.data.samples import NONE, UNKNOWN
from ssae_jax.drift.monitor import WATCHED, drifted
from ssae_jax.pipeline.folder.store import load
from ssae_jax.pipeline.model import Model
from ssae_jax.pipeline.predict import answer_table
from ssae_jax.report.text import coverage

log = logging.getLogger(__name__)


def main(args: Namespace) -> None:
    model = load(args.model)  # first, since that may restore the folder that --out lies in
    Output(args, is_answers).write(answers(model, args))


def is_answers(path: Path) -> bool:
    """Whether this is a table of answers in which nobody has corrected a label."""
    table = earlier_table(path, ["source", "row", "label", "nearest", "confidence", "distance"])
    if table is None:
        return False
    named = (table.label == table.nearest) | table.label.str.contains("+", regex=False)
    return (named | table.label.isin([NONE, UNKNOWN])).all()


def answers(model: Model, args: Namespace) -> Iterator[pd.DataFrame]:
    """The answers for `--data`, a chunk at a time; after the last, a summary goes to the log."""
    counts: Counter[str] = Counter()
    rng, single = np.random.default_rng(0), {*model.classes, NONE, UNKNOWN}
    watched, lots = np.empty((0, len(model.layout.columns))), np.empty(0)
    for samples in read_chunks(args.data, reading_options(args), model.layout, todays_blank(args, model)):
        prediction = conditions(args).predict(model, samples)
        counts.update(
            label if label in single or label.removesuffix(f"+{UNKNOWN}") in single else "mixtures"
            for label in prediction.label
        )
        lots = np.append(lots, rng.random(len(samples)))
        kept = np.argsort(lots)[:WATCHED]
        watched, lots = np.concatenate([watched, samples.values])[kept], lots[kept]
        yield answer_table(model, samples, prediction)
    log.info("Answers: %s", ", ".join(f"{label} {count:,}" for label, count in counts.most_common()))
    if model.params.gauge:
        log.info("The unit of the amounts: %s", conditions(args).unit(model))
    log.info(coverage(model))
    if warning := drifted(model, watched):
        log.warning(warning)
