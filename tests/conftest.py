import logging
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import jax
import numpy as np
import pandas as pd
import pytest

from ssae_jax import config as configs
from ssae_jax.commands.flags import parse
from ssae_jax.data.samples import Layout, Samples
from ssae_jax.main import main
from ssae_jax.spectra.gases import built_in
from ssae_jax.spectra.simulator import Settings, simulate


@pytest.fixture(scope="session")
def data_folder():
    """The folder of real data sets, which are not part of the project."""
    if not os.environ.get("SSAE_TEST_DATA"):
        pytest.skip("SSAE_TEST_DATA is not set")
    return Path(os.environ["SSAE_TEST_DATA"])


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """The workers, and the commands that they start, share compiled programs. The user's are left alone."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    own = tmp_path_factory.getbasetemp()
    shared = str((own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "compiled")
    os.environ["JAX_COMPILATION_CACHE_DIR"] = shared
    jax.config.update("jax_compilation_cache_dir", shared)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)


@pytest.fixture(scope="session")
def chamber():
    """Simulates the built-in chamber: `chamber(["acetone"], doses, seed, **settings)`."""

    def chamber(gases, doses, seed, **changes):
        settings = replace(Settings(**configs.load("ftir").simulate), **{"runs": 4, "step": 3.2} | changes)
        library = built_in(settings)
        return simulate(
            library._replace(gases={gas: library.gases[gas] for gas in gases}), settings, doses, seed
        )

    return chamber


@pytest.fixture
def write_reference():
    """Writes a JCAMP-DX spectrum with one band."""

    def write_reference(path, centre, unit, first=500):
        axis = np.arange(first, 3200, 2.0)
        absorbance = 0.5 * np.exp(-0.5 * ((axis - centre) / 8) ** 2)
        values = 0.9 * 10**-absorbance if unit == "TRANSMITTANCE" else absorbance / 1000
        header = {
            "TITLE": "t",
            "JCAMP-DX": 4.24,
            "DATA TYPE": "INFRARED SPECTRUM",
            "XUNITS": "1/CM",
            "YUNITS": unit,
        }
        header |= {"FIRSTX": axis[0], "LASTX": axis[-1], "NPOINTS": len(axis), "XYDATA": "(X++(Y..Y))"}
        lines = [f"##{key}={value}" for key, value in header.items()]
        path.write_text(
            "\n".join([*lines, *(f"{x} {y:.9f}" for x, y in zip(axis, values, strict=True)), "##END="])
        )

    return write_reference


@pytest.fixture
def ssae(tmp_path, monkeypatch, capsys):
    """Runs a command line in this process, in an empty folder. `error` is what a failure would print."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PJRT_NPROC", str(os.cpu_count()))  # or the monitor's would reach later tests
    log = logging.getLogger("ssae_jax")
    monkeypatch.setattr(log, "handlers", [])
    monkeypatch.setattr(log, "propagate", True)
    monkeypatch.setattr(logging.getLogger(), "level", logging.WARNING)

    def ssae(*words):
        error = main(parse(["ssae", *map(str, words)]))
        printed = capsys.readouterr()
        return SimpleNamespace(error=error, out=printed.out, log=printed.err)

    yield ssae
    log.setLevel(logging.NOTSET)


@pytest.fixture
def start(tmp_path):
    """Starts a command line as a process of its own, and kills it after the test."""
    started = []

    def start(*words, **environment):
        command = [sys.executable, "-m", "ssae_jax.main", *map(str, words)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, cwd=tmp_path, env=os.environ | environment, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture(scope="session")
def nose():
    """Simulates a log of six sensors, a row every 2 s: `nose([(label, dose, rows), …], seed, slowness)`."""
    patterns = {
        "a": [1.0, 0.8, 0.2, 0.1, 0.5, 0.3],
        "b": [0.2, 0.3, 1.0, 0.9, 0.5, 0.1],
        "c": [0, 1, 0, 1, 0, 1.5],
    }

    def nose(stretches, seed=0, slowness=6):
        labels, doses = (
            np.repeat(own, [rows for *_, rows in stretches]) for own in list(zip(*stretches, strict=True))[:2]
        )
        aims = [
            dose * sum(np.array(patterns.get(gas, [0] * 6)) for gas in label.split("+"))
            for label, dose in zip(labels, doses, strict=True)
        ]
        logs = pd.DataFrame(aims).ewm(alpha=1 / slowness, adjust=False).mean()
        table = (
            (100 * np.exp(logs + np.random.default_rng(seed).normal(0, 0.01, logs.shape)))
            .round(2)
            .add_prefix("s")
        )
        return pd.concat(
            [
                pd.DataFrame(
                    {"time": 2 * table.index, "gas": labels, "ppm": np.where(doses, 10 * doses, np.nan)}
                ),
                table,
            ],
            axis=1,
        )

    return nose


@pytest.fixture(scope="session")
def foods():
    """Simulates classes that differ by a small band on a large common spectrum: `foods(counts, seed)`."""
    axis = np.linspace(900, 1700, 120)

    def bands(centres, width):
        return np.exp(-(((axis - np.array(centres)[:, None]) / width) ** 2))

    def foods(counts, seed):
        rng, kind = np.random.default_rng(seed), np.repeat(np.arange(len(counts)), counts)
        common = rng.normal(1, 0.03, (len(kind), 5)) @ bands([1000, 1130, 1300, 1450, 1620], 45)
        own = rng.normal(0.04, 0.004, (len(kind), 1)) * bands([1070, 1370, 1540], 25)[kind]
        values = (common + own) * rng.uniform(0.8, 1.2, (len(kind), 1)) + rng.normal(0, 0.001, own.shape)
        return Samples.of(values, Layout(axis=tuple(axis)), "simulated", np.array(["a", "b", "c"])[kind])

    return foods
