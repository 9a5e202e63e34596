"""`ssae evaluate`"""

import json
import logging
from argparse import Namespace
from pathlib import Path
from typing import Any

import pandas as pd

from ssae_jax.commands.inputs import column, read_beside, read_test, reading_options
from ssae_jax.commands.outputs import refuse_input
from ssae_jax.commands.today import conditions, todays_blank
from ssae_jax.data.background import as_clean_air
from ssae_jax.data.files import title
from ssae_jax.data.samples import Samples, concatenate
from ssae_jax.data.write import local
from ssae_jax.errors import InputError
from ssae_jax.pipeline.folder.store import load
from ssae_jax.pipeline.model import Model
from ssae_jax.report.text import describe_scores
from ssae_jax.study.metrics import amount_pairs, score

log = logging.getLogger(__name__)
DOSES = ("amount", "dose", "concentration")  # the report's breakdown, where --by names none


def main(args: Namespace) -> None:
    model, options, report = load(args.model), reading_options(args), args.report and local(args.report)
    if report:
        refuse_input(report, args, "--report")
    blank, label = todays_blank(args, model), options.label or model.config.data.label
    samples = read_test(args.data, options, model.layout, model.config.data.label, blank)
    if args.background:
        air = read_beside(args.background, options, model.layout, label, blank)
        samples = concatenate([samples, as_clean_air(air, model.classes)])
    if args.amount and not model.params.gauge:
        raise InputError(f"{args.model}: gives no amounts to score; train it with --amount")
    by = column(samples, args.by)
    if args.by and by is None:
        raise InputError(
            f"{title(args.data)}: no column {args.by!r} for --by; it has {', '.join(samples.metadata)}"
        )
    prediction = conditions(args).predict(model, samples)
    pairs = amount_pairs(model, samples, prediction, args.amount)
    scores = score(model.classes, samples.labels, prediction, {args.by: by} if by is not None else {}, pairs)
    if report:
        by_dose = next(({name: own} for name in DOSES if (own := column(samples, name)) is not None), {})
        shown = scores if args.by else score(model.classes, samples.labels, prediction, by_dose, pairs)
        write_report(report, model, samples, shown, pairs, conditions(args).unit(model))
    print(json.dumps(scores, indent=1) if args.json else describe_scores(model, scores))


def write_report(
    path: Path, model: Model, samples: Samples, scores: dict[str, Any], pairs: pd.DataFrame, unit: str
) -> None:
    # Slow to import, and most evaluations do without.
    from ssae_jax.report.amounts import of_amounts
    from ssae_jax.report.pages import evaluation_page

    figures = path.parent / f"{path.stem}-figures"
    evaluation_page(model, samples, scores, list(of_amounts(scores, pairs, unit))).write(path, figures)
    log.info("Saved the report as %s, and its figures in %s", path, figures)
