"""The figures of docs/speed.md, beside PyTorch in the same run. Let nothing else run meanwhile.

pip install torch==2.13.0
python experiments/speed.py CHAMBER_FOLDER [TRIALS] [SEED]
"""

import os
import subprocess
import sys
import tempfile
import time
import timeit
import tracemalloc
from pathlib import Path

import jax
import numpy as np
import optuna
import torch_ssae
from sklearn.metrics import f1_score

from ssae_jax import config as configs
from ssae_jax.data.read import Options, read
from ssae_jax.data.samples import concatenate
from ssae_jax.model.fit import fit_samples
from ssae_jax.model.predict import predict
from ssae_jax.model.rows import class_codes, numbered
from ssae_jax.model.scaling import MinMax
from ssae_jax.model.store import write_model
from ssae_jax.study.networks import SEARCHED, CrossValidation, network_space
from ssae_jax.study.search import search
from ssae_jax.study.storage import Ledger

FOLDER, TRIALS = Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 100
SEED = int(sys.argv[3]) if sys.argv[3:] else 0  # of the search
TRAIN, TEST = (read(FOLDER / f"{name}.csv", Options(label="gas", group="run")) for name in ("train", "test"))
CLASSES, ROWS = numbered(TRAIN)
INPUTS, TEST_INPUTS = (MinMax().inspect(part.values).inputs for part in (TRAIN, TEST))
PAPER = configs.load("ftir_paper")
COMMAND = [sys.executable, "-m", "ssae_jax.main"]


def timed(function, *args):
    start = time.perf_counter()
    result = function(*args)
    return time.perf_counter() - start, result


def f1(nearest):
    return f1_score(class_codes(TEST.labels, CLASSES), nearest, average="weighted")


def ours(settings, seed):
    seconds, model = timed(fit_samples, configs.changed(PAPER, settings | {"seed": seed}), TRAIN)
    return seconds, f1(predict(model, TEST.values).nearest)


def theirs(settings, seed):
    seconds, model = timed(torch_ssae.fit, INPUTS, ROWS.labels, settings, seed)
    return seconds, f1(torch_ssae.logits(model, TEST_INPUTS).argmax(dim=1))


def whole_search(scratch):
    """First, so that nothing is compiled yet.

    PyTorch repeats each batch of trials in turn with ours, so both do the same work under the same load.
    """
    compiled, spent = [], []
    jax.monitoring.register_event_duration_secs_listener(lambda event, *_, **__: compiled.append(event))
    follower, free = (torch_ssae.Search(INPUTS, ROWS.labels, network_space(PAPER), SEED) for _ in range(2))

    def run():
        problem = CrossValidation.of(configs.changed(PAPER, {"seed": SEED}), TRAIN.layout, ROWS).problem()

        def in_turn(trials):
            spent.extend(timed(follower.step, settings)[0] for settings in trials)
            return problem.losses(trials)

        search(ledger, problem._replace(losses=in_turn), TRIALS, SEED)

    ledger = Ledger.in_file(scratch / "study.db", "speed")
    seconds, _ = timed(run)
    report("JAX search", seconds - sum(spent), ledger.study, ours)
    print(f"It compiled {sum(event.endswith('backend_compile_duration') for event in compiled)} programs")
    report("PyTorch, the same trials", sum(spent), follower.study, theirs)
    report("PyTorch, its own trials", sum(timed(free.step)[0] for _ in range(TRIALS)), free.study, theirs)


def report(name, seconds, study, fit):
    refit, score = fit(study.best_params, SEED)
    width = np.mean([trial.params["network.hidden"] for trial in study.trials])
    print(
        f"{name}: {seconds + refit:.0f} s, loss {study.best_value:.2g}, F1 {score:.3f}, "
        f"mean hidden width {width:.0f}"
    )


def products_alone(steps=300, rows=934):
    """The matrix products of one fit's two widest layers, in NumPy: a floor under the fit's time."""
    rng, hidden = np.random.default_rng(0), PAPER.network.hidden
    x, h = (rng.random((rows, width), np.float32) for width in (INPUTS.shape[1], hidden))
    kernel = x.T @ h
    pairs = [(x, kernel), (h, kernel.T), (h.T, x), (x, kernel), (x.T, h)]  # two forward, three backward
    work = [(a, b, a @ b) for a, b in pairs]
    return timeit.timeit(lambda: [np.matmul(*arrays) for arrays in work], number=steps)


def one_fit():
    settings = {key: value for key, value in configs.leaves(PAPER.to_dict()) if key in SEARCHED}
    _warm_up, *runs = ([fit(settings, seed) for fit in (ours, theirs)] for seed in range(6))
    for name, (seconds, scores) in zip(("JAX", "PyTorch"), np.transpose(runs, (1, 2, 0)), strict=True):
        print(f"{name} fit: {np.median(seconds):.2f} s, F1 {scores.mean():.3f} ± {scores.std(ddof=1):.3f}")
    print(f"Its large matrix products alone: {np.median([products_alone() for _ in range(5)]):.2f} s")


def prediction(scratch):
    model, many = fit_samples(configs.load("ftir"), TRAIN), np.tile(TEST.values, (20, 1))
    write_model(model, scratch)
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(scratch / "cache")}
    flags = [f"--model={scratch}", f"--data={FOLDER / 'test.csv'}", f"--out={scratch / 'out.csv'}"]

    def median(function, repeat):
        return np.median(timeit.repeat(function, number=1, repeat=repeat + 1)[1:])

    def command(*words):
        return lambda: subprocess.run([*COMMAND, *words], env=environment, capture_output=True, check=True)

    print(f"ssae --help: {median(command('--help'), 5):.2f} s")
    print(f"ssae predict: {median(command('predict', *flags), 3):.2f} s")
    print(f"In process: {len(many) / median(lambda: predict(model, many), 5):,.0f} spectra a second")
    print(f"One spectrum: {1000 * median(lambda: predict(model, many[:1]), 500):.2f} ms")


def scaling():
    config = configs.changed(PAPER, {"train.epochs": 30})
    for samples in (TRAIN, concatenate([TRAIN] * 10)):
        seconds = min(timed(fit_samples, config, samples)[0] for _ in range(3))
        tracemalloc.start()
        fit_samples(configs.changed(config, {"train.epochs": 1}), samples)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(
            f"{len(samples):,} rows: {1000 * seconds / 30:.0f} ms an epoch, {peak / 1e6:.0f} MB on the host"
        )


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        if TRIALS:
            whole_search(Path(scratch))
        one_fit()
        prediction(Path(scratch))
        scaling()
