"""The figures of docs/speed.md, beside PyTorch in the same run. Let nothing else run meanwhile.

pip install torch
python experiments/speed.py CHAMBER_FOLDER [TRIALS] [SEED]
"""

import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import generated
import numpy as np
import optuna
import pandas as pd
from race import PAPER, Race, calibration, unmixing

from ssae_jax import config as configs
from ssae_jax.data.read import Options, read
from ssae_jax.pipeline.fit import fit_samples
from ssae_jax.pipeline.folder.store import write_model
from ssae_jax.pipeline.predict import predict

FOLDER, TRIALS = Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 100
SEED = int(sys.argv[3]) if sys.argv[3:] else 0  # of the search
TRAIN, TEST = (read(FOLDER / f"{name}.csv", Options(label="gas", group="run")) for name in ("train", "test"))
COMMAND = [sys.executable, "-m", "ssae_jax.main"]


def products_alone(steps=300, rows=934):
    """The matrix products of one fit's two widest layers, in NumPy: a floor under the fit's time."""
    rng, hidden = np.random.default_rng(0), PAPER.network.hidden
    x, h = (rng.random((rows, width), np.float32) for width in (TRAIN.values.shape[1], hidden))
    kernel = x.T @ h
    pairs = [(x, kernel), (h, kernel.T), (h.T, x), (x, kernel), (x.T, h)]  # two forward, three backward
    work = [(a, b, a @ b) for a, b in pairs]
    return timeit.timeit(lambda: [np.matmul(*arrays) for arrays in work], number=steps)


def median(function, repeat):
    """Seconds, after a warm-up."""
    return np.median(timeit.repeat(function, number=1, repeat=repeat + 1)[1:])


def reading(path):
    generated.spectra(28_000, 330, 9, 0, drift=False).to_csv(path, index=False)
    ours, theirs = median(lambda: read(path, Options(label="gas")), 3), median(lambda: pd.read_csv(path), 3)
    print(f"Reading 28,000 spectra: {ours:.2f} s, and pandas {theirs:.2f} s")


def prediction(scratch):
    model, many = fit_samples(configs.load("ftir"), TRAIN), np.tile(TEST.values, (20, 1))
    write_model(model, scratch)
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(scratch / "cache")}
    flags = [f"--model={scratch}", f"--data={FOLDER / 'test.csv'}", f"--out={scratch / 'out.csv'}"]

    def command(*words):
        return lambda: subprocess.run([*COMMAND, *words], env=environment, capture_output=True, check=True)

    print(f"ssae --help: {median(command('--help'), 5):.2f} s")
    print(f"ssae predict: {median(command('predict', *flags), 3):.2f} s")
    print(f"In process: {len(many) / median(lambda: predict(model, many), 5):,.0f} spectra a second")
    print(f"One spectrum: {1000 * median(lambda: predict(model, many[:1]), 500):.2f} ms")


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    race = Race(TRAIN, TEST)
    if TRIALS:
        race.search(TRIALS, SEED)
        race.free_search(TRIALS, SEED)
    race.fit()
    print(f"Its large matrix products alone: {np.median([products_alone() for _ in range(5)]):.2f} s")
    with tempfile.TemporaryDirectory() as scratch:
        prediction(Path(scratch))
        reading(Path(scratch, "table.csv"))
    calibration()
    unmixing(20_000)
