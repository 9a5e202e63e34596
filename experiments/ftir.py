"""The figures of docs/results.md for spectra: the ablation, the detector's answers, and the library.

    python experiments/ftir.py DATA

DATA holds the folders chamber (simulated), microplastics, gas-references and epa-gas-cell.
"""

import sys
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from measured import BLENDS, reweighed
from sklearn.linear_model import LogisticRegression

from ssae_jax import config as configs
from ssae_jax.data.read import Options, read
from ssae_jax.data.rows import class_codes, numbered
from ssae_jax.data.samples import concatenate
from ssae_jax.pipeline.fit import fit_samples
from ssae_jax.pipeline.predict import predict
from ssae_jax.spectra.references import load_references
from ssae_jax.spectra.simulator import Settings, simulate
from ssae_jax.study.metrics import class_scores, score

SEEDS = range(5)
PARTS = {
    "ftir": {},
    "no whitening": {"spectra.whiten": False},
    "no dilution": {"spectra.dilution": 1.0},
    "no dilution or added noise": {"spectra.dilution": 1.0, "spectra.noise": 1.0},
    "no denoising target": {"spectra.denoise": False},
    "no decoder": {"network.decoder": False},
    "one network": {"train.members": 1},
}
LIBRARY = {"174": "ammonia", "cts": "ethylene"}  # by the first three letters of an EPA file's name
NOT_IN_LIBRARY = ("022", "040", "044", "059", "065", "072", "103", "161")


@cache
def chamber(name):
    return read(Path(sys.argv[1], "chamber", f"{name}.csv"), Options(label="gas", group="run"))


@cache
def plastics(name):
    return read(Path(sys.argv[1], "microplastics", f"{name}.csv"), Options(label="polymer"))


def fitted(samples, seed, changes=()):
    return fit_samples(configs.changed(configs.load("ftir"), {"seed": seed, **dict(changes)}), samples)


def scores(model, samples):
    return score(model.classes, samples.labels, predict(model, samples.values))


def whole(model, values):
    return predict(model, values).nearest


def matched_filters(model, values):
    whitening = model.front.whitening
    return np.argmax(whitening(values) @ whitening.signatures.T, axis=1)


def linear_head(training, model, values):
    """Logistic regression in the networks' place, with their inputs and their diluted examples."""
    examples, _ = model.front.examples(model.config, numbered(training)[1])
    head = LogisticRegression(max_iter=1000).fit(examples.inputs, examples.labels)
    return head.predict(model.front.inspect(values).inputs)


def judged(model, nearest, samples):
    truth = class_codes(samples.labels, model.classes)
    return class_scores(model.classes, truth, nearest(model, samples.values))


def ablation(seed):
    def row(gases, polymers, of_gases=whole, of_polymers=whole):
        shifted = {
            name: judged(polymers, of_polymers, plastics(name))["accuracy"]
            for name in ("fouled", "fouled_other_sites")
        }
        return {"chamber F1": judged(gases, of_gases, chamber("test"))["f1"], **shifted}

    sets = chamber("train"), plastics("cleaned")
    for name, changes in PARTS.items():
        models = [fitted(samples, seed, changes) for samples in sets]
        yield name, row(*models)
        if not changes:
            yield "matched filters alone", row(*models, matched_filters, matched_filters)
            yield "a linear head", row(*models, *(partial(linear_head, samples) for samples in sets))
            for part, networks in BLENDS.items():
                yield part, row(*(reweighed(model, networks) for model in models))


def answers(seed):
    model, test = fitted(concatenate([chamber("train"), chamber("blank_train")]), seed), chamber("test")
    found = scores(model, concatenate([test, *map(chamber, ("blank_test", "unknown", "mixtures"))]))
    rates = ("named", "misnamed", "missed", "share_unknown", "false_alarm_rate", "unseen_flagged")
    yield from (
        (key, {"share": found[key]})
        for key in (*rates, "mixtures_named", "mixtures_unknown", "calibration_error")
    )
    cold = replace(test, values=2 * np.median(test.values, axis=1, keepdims=True) - test.values)
    yield from ((f"mirrored, {key}", {"share": scores(model, cold)[key]}) for key in ("named", "misnamed"))

    cleaned = plastics("cleaned")
    for polymer in ("PET", "PLA", "PS", "PP"):
        model = fitted(cleaned[cleaned.labels != polymer], seed)
        yield (
            f"{polymer} left out",
            {"share": scores(model, cleaned[cleaned.labels == polymer])["unseen_flagged"]},
        )


def library(seed):
    settings = replace(Settings(**configs.load("ftir").simulate), mode="absorbance")
    references = load_references(Path(sys.argv[1], "gas-references"), settings)
    model = fitted(simulate(references, settings, settings.doses, seed), seed)
    cell = read(Path(sys.argv[1], "epa-gas-cell", "[0-9c]*.spc"), Options(), model.layout)
    codes, said = pd.Series([Path(name).name[:3] for name in cell.source]), predict(model, cell.values).label
    yield "of 13 named", {"count": np.sum(said == codes.map(LIBRARY))}
    yield "of 19 unknown", {"count": np.sum(said[codes.isin(NOT_IN_LIBRARY)] == "unknown")}


if __name__ == "__main__":
    for experiment in (ablation, answers, library):
        names, rows = zip(*(result for seed in SEEDS for result in experiment(seed)), strict=True)
        table = pd.DataFrame(rows, names).groupby(level=0, sort=False).agg(["mean", "std"])
        print(table.round(3).to_string(), end="\n\n", flush=True)
