"""The figures of docs/mixture-results.md for sensor arrays, beside scikit-learn's ridge regression.

    python experiments/amounts.py DATA

DATA holds the folders uci-drift, with its amounts.csv, and twin-arrays.
"""

import logging
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV

from ssae_jax import config as configs
from ssae_jax.data.read import Options, read
from ssae_jax.drift.calibrate import calibrate
from ssae_jax.drift.suggest import suggest
from ssae_jax.pipeline.fit import fit_samples
from ssae_jax.pipeline.predict import predict
from ssae_jax.study.metrics import amount_pairs, amount_scores

DATA, ENOSE = Path(sys.argv[1]), configs.changed(configs.load("enose"), {"data.amount": "ppm"})


def uci():
    for number, rows in pd.read_csv(DATA / "uci-drift" / "amounts.csv", dtype=str).groupby("batch"):
        yield replace(read(DATA / "uci-drift" / f"batch{number}.dat"), metadata=rows.reset_index())


def twins():
    boards = read(
        DATA / "twin-arrays" / "twin_features.csv", Options(label="gas", amount="concentration_numeric")
    )
    boards = replace(boards, metadata=boards.metadata.assign(ppm=boards.metadata.concentration_numeric))
    return [boards[(boards.metadata.board == name).to_numpy()] for name in sorted(set(boards.metadata.board))]


def ppm(samples):
    return samples.metadata.ppm.to_numpy(float)


def ours(model, samples):
    found = amount_scores(amount_pairs(model, samples, predict(model, samples.values)))
    return {"measured": found["measured"] / found["rows"]} | {
        key: found[key] for key in ("median_error", "within_two_sigma")
    }


def ridge(model, first, samples, asked=()):
    """Its median error. It is told each row's gas, and shifts a gas by its error on the `asked` rows."""
    errors = np.full(len(samples), np.nan)
    for gas in set(samples.labels):
        known, own = first.labels == gas, samples.labels == gas
        peer = RidgeCV(np.logspace(-3, 3, 13)).fit(
            model.front.logs(first.values[known]), np.log(ppm(first)[known])
        )
        errors[own] = peer.predict(model.front.logs(samples.values[own])) - np.log(ppm(samples)[own])
        if told := [row for row in asked if own[row]]:
            errors[own] -= errors[told].mean()
    return {"ridge's error": np.median(np.abs(np.expm1(np.delete(errors, list(asked)))))}


def figures(first, *later):
    half = np.random.default_rng(0).permutation(len(first)) % 2 == 0
    model = fit_samples(ENOSE, first[half])
    yield "held out", ours(model, first[~half]) | ridge(model, first[half], first[~half])
    for batch in later:
        asked = suggest(model, batch.values, 10)
        told = np.isin(np.arange(len(batch)), asked)
        adapted, _ = calibrate(
            model, batch.values, np.where(told, batch.labels, ""), (), np.where(told, ppm(batch), np.nan)
        )
        yield "no calibration", ours(model, batch) | ridge(model, first[half], batch)
        yield "no labels", ours(calibrate(model, batch.values)[0], batch)
        yield "ten labels", ours(adapted, batch[~told]) | ridge(model, first[half], batch, asked)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for batches in (uci(), twins()):
        names, rows = zip(*figures(*batches), strict=True)
        print(
            (100 * pd.DataFrame(rows, names, dtype=float).groupby(level=0, sort=False).mean())
            .round(1)
            .to_string()
        )
