"""The checks and figures of docs/clusters.md: does an accelerator give the CPU's answers, and how quickly?

    pip install '.[dev,cuda13]' torch
    python experiments/accelerator.py OUT_FOLDER [TRIALS]

All data is simulated. OUT_FOLDER keeps the models that were trained, with their test rows and answers, so
that they can be tried on another machine. The exit status is 1 if a check fails. Without an accelerator,
XLA_FLAGS=--xla_force_host_platform_device_count=2 takes the same path through the code.
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
import numpy as np
import optuna
import pandas as pd

from ssae_jax import config as configs
from ssae_jax.commands.datasets import experiment_data
from ssae_jax.data.write import to_table, write_csv
from ssae_jax.model.devices import cores
from ssae_jax.pipeline.folder.store import digest, load

PARTS = ("model", "spectra", "sensors", "pipeline", "drift", "study/test_search.py")
TESTS = [Path(__file__).parents[1] / "tests" / name for name in PARTS]
CONFIGS = ("ftir", "ftir_paper", "enose", "enose_paper")
ONE_CPU = {"JAX_PLATFORMS": "cpu", "XLA_FLAGS": ""}
ROUNDING = 1e-4  # of a probability
WORSE = 0.05  # in accuracy. Rounding sends a fit its own way, as another seed would.


def data(name):
    """Training and test rows. The spectra are as many as the FTIR paper's, and as long."""
    parts = experiment_data(configs.changed(configs.load(name.removesuffix("_paper")), {"simulate.rows": 10}))
    return [part[part.labels != "none"] for part in (parts[0], parts[-1])]


def ssae(environment, command, **flags):
    """A command in a process of its own, which compiles anew."""
    words = [sys.executable, "-m", "ssae_jax.main", command, *(f"--{k}={v}" for k, v in flags.items())]
    environment = os.environ | environment | {"JAX_ENABLE_COMPILATION_CACHE": "false"}
    if (done := subprocess.run(words, env=environment, capture_output=True, text=True)).returncode:
        sys.exit(done.stderr)


def agreement(name, out):
    """Whether a model repeats itself here, gives the same answers on a CPU, and is as good as a CPU's."""
    folder = out / name
    training, test = data(name)
    write_csv(to_table(training), folder / "train.csv")
    write_csv(to_table(test), folder / "test.csv")

    def trained(run, environment):
        ssae(environment, "train", config=name, data=folder / "train.csv", label="gas", workdir=folder / run)
        return folder / run

    def answers(model, table, environment):
        ssae(environment, "predict", model=model, data=folder / "test.csv", out=folder / table)
        return pd.read_csv(folder / table)

    model, again, of_cpu = trained("model", {}), trained("again", {}), trained("of-cpu", ONE_CPU)
    repeats = digest(load(model).params.weights) == digest(load(again).params.weights)
    here, there = answers(model, "answers.csv", {}), answers(model, "answers-on-cpu.csv", ONE_CPU)
    gap = (here.filter(regex="^p_") - there.filter(regex="^p_")).abs().max(axis=None)
    differing = np.sum(here.label != there.label)
    ours, theirs = (
        np.mean(table.nearest == table.gas)
        for table in (here, answers(of_cpu, "answers-of-cpu.csv", ONE_CPU))
    )
    print(
        f"{name}: a second fit {'repeats' if repeats else 'DIFFERS'}; on a CPU {differing} of {len(here)} "
        f"labels differ, and probabilities by {gap:.0e}; accuracy {ours:.3f}, trained on a CPU {theirs:.3f}"
    )
    return repeats and not differing and gap < ROUNDING and ours > theirs - WORSE


def checks(out):
    workers = max(1, min(cores() // 2, 8))
    words = [sys.executable, "-m", "pytest", "-q", f"--numprocesses={workers}", *TESTS]
    with subprocess.Popen(words) as tests, ThreadPoolExecutor(workers) as pool:
        agreed = list(pool.map(lambda name: agreement(name, out), CONFIGS))
    return all(agreed) and not tests.returncode


def commands(out):
    """Whole commands, from a cold start."""
    from race import timed

    for place, environment in (("here", {}), ("on the CPU", ONE_CPU)):
        with tempfile.TemporaryDirectory() as scratch:
            spectra, array = out / "ftir", out / "enose"
            runs = {
                "train": {"config": "ftir", "data": spectra / "train.csv", "workdir": f"{scratch}/a"},
                "predict": {"model": spectra / "model", "data": spectra / "test.csv"},
                "calibrate": {
                    "model": array / "model",
                    "data": array / "test.csv",
                    "workdir": f"{scratch}/b",
                },
            }
            for command, flags in runs.items():
                seconds, _ = timed(lambda: ssae(environment, command, **flags))  # noqa: B023
                print(f"ssae {command} {place}: {seconds:.1f} s")


def races(trials):
    from race import Race, calibration, unmixing

    print(f"JAX {jax.__version__} on {jax.device_count()} × {jax.devices()[0].device_kind}, {cores()} cores")
    race = Race(*data("ftir_paper"))
    race.search(trials, seed=0)
    race.fit()
    calibration()
    unmixing(20_000)


if __name__ == "__main__":
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # several processes, and PyTorch, share the card
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    held = checks(Path(sys.argv[1]))
    commands(Path(sys.argv[1]))
    races(int(sys.argv[2]) if sys.argv[2:] else 100)
    sys.exit(not held)
