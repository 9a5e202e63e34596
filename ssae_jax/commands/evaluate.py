"""`ssae evaluate`"""

import json
import logging
from argparse import Namespace
from pathlib import Path
from typing import Any

from ssae_jax.commands.inputs import column, read_as, read_test, reading_options
from ssae_jax.data.samples import NONE, Samples, concatenate
from ssae_jax.errors import InputError
from ssae_jax.model.model import Model
from ssae_jax.model.predict import predict
from ssae_jax.model.store import load
from ssae_jax.model.workdir import PRODUCTS
from ssae_jax.report.text import describe_scores
from ssae_jax.study.metrics import score

log = logging.getLogger(__name__)
DOSES = ("amount", "dose", "concentration")  # the report's breakdown, where --by names none


def main(args: Namespace) -> None:
    model, options = load(args.model), reading_options(args)
    samples = read_test(args.data, options, model.layout, model.config.data.label)
    if args.background:
        samples = concatenate([samples, read_as(NONE, args.background, options, model.layout)])
    by = column(samples, args.by)
    if args.by and by is None:
        raise InputError(f"{args.data}: no column {args.by!r} for --by; it has {', '.join(samples.metadata)}")
    prediction = predict(model, samples.values)
    scores = score(model.classes, samples.labels, prediction, {args.by: by} if by is not None else {})
    if args.report:
        by_dose = next(({name: own} for name in DOSES if (own := column(samples, name)) is not None), {})
        write_report(
            args,
            model,
            samples,
            scores if args.by else score(model.classes, samples.labels, prediction, by_dose),
        )
    print(json.dumps(scores, indent=1) if args.json else describe_scores(model, scores))


def write_report(args: Namespace, model: Model, samples: Samples, scores: dict[str, Any]) -> None:
    from ssae_jax.report.pages import evaluation_page  # slow to import, and most evaluations do without

    path = Path(args.report)
    if any(path.resolve().is_relative_to(Path(args.model, name).resolve()) for name in PRODUCTS):
        raise InputError(f"{path}: is part of the model folder; choose another --report")
    figures = path.parent / f"{path.stem}-figures"
    evaluation_page(model, samples, scores).write(path, figures)
    log.info("Saved the report as %s, and its figures in %s", path, figures)
