"""`ssae --config=NAME`: a config's own experiment, from data to report."""

import json
import logging
from argparse import Namespace
from pathlib import Path
from typing import Any

import pandas as pd

from ssae_jax.commands.datasets import experiment_data
from ssae_jax.commands.inputs import column, run_config
from ssae_jax.commands.progress import Training
from ssae_jax.config import method_of
from ssae_jax.data.samples import Samples
from ssae_jax.drift.calibrate import calibrate
from ssae_jax.pipeline.fit import fit_samples
from ssae_jax.pipeline.folder.store import write_model
from ssae_jax.pipeline.folder.workdir import building, fresh
from ssae_jax.pipeline.model import Model
from ssae_jax.pipeline.predict import predict
from ssae_jax.report.pages import experiment_page
from ssae_jax.report.text import describe_scores, table
from ssae_jax.report.verdicts import origin
from ssae_jax.study.metrics import amount_pairs, score

log = logging.getLogger(__name__)


def main(args: Namespace) -> None:
    config = run_config(args)
    workdir = config.workdir or fresh(Path(args.config).stem)
    with building(workdir, args.overwrite) as folder:
        training, *tests = experiment_data(config)
        model = fit_samples(method_of(config), training, Training(config, folder))
        batches = None
        if not training.layout.axis and (config.data.test or len(tests) > 1):
            model, batches = follow_drift(model, tests)
        scores = scores_on(model, tests[-1])
        write_model(model, folder)
        history = {} if batches is None else {"batches": batches.to_dict("index")}
        (folder / "scores.json").write_text(json.dumps(scores | history, indent=1))
        experiment_page(model, training, tests[-1], scores, batches).write_into(folder)
    print(f"Scores on {origin(tests[-1])}\n\n{describe_scores(model, scores)}")
    if batches is not None:
        print("\nAccuracy by batch, calibrated to each in turn without its labels:")
        print(table(pd.concat([batches, batches.mean().to_frame("mean").T])))
    log.info("Saved the model and its report in %s", workdir)


def scores_on(model: Model, samples: Samples) -> dict[str, Any]:
    dose = column(samples, "amount")
    by = {} if dose is None else {"amount": dose}
    prediction = predict(model, samples.values)
    return score(model.classes, samples.labels, prediction, by, amount_pairs(model, samples, prediction))


def follow_drift(first: Model, batches: list[Samples]) -> tuple[Model, pd.DataFrame]:
    """The model after calibration to each batch in turn, and its accuracy on each beside the first one's."""
    model, accuracy = first, {}
    for number, batch in enumerate(batches, 2):
        log.info("Calibrating to batch %d of %d", number, len(batches) + 1)
        model, _ = calibrate(model, batch.values)
        models = {"uncalibrated": first, "calibrated": model}
        accuracy[f"batch {number}"] = {
            name: scores_on(one, batch)["accuracy"] for name, one in models.items()
        }
    return model, pd.DataFrame.from_dict(accuracy, orient="index", dtype=float)
