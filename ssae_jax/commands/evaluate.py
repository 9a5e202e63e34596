"""`ssae evaluate`"""

import json
from argparse import Namespace

from ssae_jax.commands.inputs import column, read_as, read_test, reading_options
from ssae_jax.data.samples import NONE, concatenate
from ssae_jax.errors import InputError
from ssae_jax.model.predict import predict
from ssae_jax.model.store import load
from ssae_jax.report.text import describe_scores
from ssae_jax.study.metrics import score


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
    print(json.dumps(scores, indent=1) if args.json else describe_scores(model, scores))
