"""The papers' fit, search and calibration, and unmixing, timed beside PyTorch on the same device."""

import tempfile
import time
from functools import partial
from pathlib import Path

import generated
import jax
import numpy as np
import torch_drift
import torch_ssae
import torch_unmixing
from sklearn.metrics import f1_score

from ssae_jax import config as configs
from ssae_jax.data.rows import class_codes, numbered
from ssae_jax.data.samples import Layout, Samples
from ssae_jax.data.sensor_array import simulate_batches
from ssae_jax.drift.calibrate import calibrate
from ssae_jax.pipeline.fit import fit_samples
from ssae_jax.pipeline.predict import predict, scores_of
from ssae_jax.pipeline.references import fit_references, for_blanks
from ssae_jax.spectra.minmax import MinMax
from ssae_jax.study.networks import SEARCHED, CrossValidation, network_space
from ssae_jax.study.search import search
from ssae_jax.study.storage import Ledger

PAPER = configs.load("ftir_paper")


def timed(function, *args):
    start = time.perf_counter()
    result = function(*args)
    return time.perf_counter() - start, result


class Race:
    """Both sides learn from `train`, and are scored on `test`."""

    def __init__(self, train, test):
        self.train, self.test = train, test
        self.classes, self.rows = numbered(train)
        self.inputs, self.test_inputs = (MinMax().inspect(part.values).inputs for part in (train, test))

    def f1(self, nearest):
        return f1_score(class_codes(self.test.labels, self.classes), nearest, average="weighted")

    def ours(self, settings, seed):
        seconds, model = timed(fit_samples, configs.changed(PAPER, settings | {"seed": seed}), self.train)
        return seconds, self.f1(predict(model, self.test.values).nearest)

    def theirs(self, settings, seed, compiled=False):
        seconds, model = timed(torch_ssae.fit, self.inputs, self.rows.labels, settings, seed, compiled)
        return seconds, self.f1(torch_ssae.logits(model, self.test_inputs).argmax(dim=1))

    def search(self, trials, seed):
        """Run this first, so that nothing is compiled yet.

        PyTorch repeats each batch of trials in turn with ours, so both do the same work under the same load.
        """
        compiled, spent, follower = [], [], self.torch_search(seed)
        jax.monitoring.register_event_duration_secs_listener(
            lambda event, seconds, **_: (
                event.endswith("backend_compile_duration") and compiled.append(seconds)
            )
        )

        def run(ledger):
            config = configs.changed(PAPER, {"seed": seed})
            problem = CrossValidation.of(config, self.train.layout, self.rows).problem()

            def in_turn(batch):
                spent.extend(timed(follower.step, settings)[0] for settings in batch)
                return problem.losses(batch)

            search(ledger, problem._replace(losses=in_turn), trials, seed)

        with tempfile.TemporaryDirectory() as scratch:
            ledger = Ledger.in_file(Path(scratch, "study.db"), "speed")
            seconds, _ = timed(run, ledger)
            report("JAX search", seconds - sum(spent), ledger.study, self.ours, seed)
        print(f"It compiled {len(compiled)} programs, in {sum(compiled):.1f} s")
        report("PyTorch, the same trials", sum(spent), follower.study, self.theirs, seed)

    def free_search(self, trials, seed):
        free = self.torch_search(seed)
        seconds = sum(timed(free.step)[0] for _ in range(trials))
        report("PyTorch, its own trials", seconds, free.study, self.theirs, seed)

    def torch_search(self, seed):
        return torch_ssae.Search(self.inputs, self.rows.labels, network_space(PAPER), seed)

    def fit(self, seeds=5):
        """The median over `seeds`, after a warm-up."""
        settings = {key: value for key, value in configs.leaves(PAPER.to_dict()) if key in SEARCHED}
        sides = {
            "JAX": self.ours,
            "PyTorch": self.theirs,
            "torch.compile": partial(self.theirs, compiled=True),
        }
        first, *runs = ([fit(settings, seed) for fit in sides.values()] for seed in range(seeds + 1))
        for name, (cold, _), (seconds, f1) in zip(sides, first, np.transpose(runs, (1, 2, 0)), strict=True):
            print(
                f"{name} fit: {np.median(seconds):.3f} s ({cold:.1f} s the first time), "
                f"F1 {f1.mean():.3f} ± {f1.std(ddof=1):.3f}"
            )


def report(name, seconds, study, fit, seed):
    refit, score = fit(study.best_params, seed)
    width = np.mean([trial.params["network.hidden"] for trial in study.trials])
    print(
        f"{name}: {seconds + refit:.1f} s, loss {study.best_value:.2g}, F1 {score:.3f}, "
        f"mean hidden width {width:.0f}"
    )


def compared(task, sides, truth):
    """Each side's median time over three runs, after a warm-up, and its share of right rows."""
    for name, answer in sides.items():
        (cold, found), *runs = (timed(answer) for _ in range(4))
        seconds = np.median([own for own, _ in runs])
        right = (found == truth).reshape(len(truth), -1).all(axis=1).mean()
        print(f"{task}, {name}: {seconds:.3f} s ({cold:.1f} s the first time), {right:.1%} right")


def calibration():
    """One step of a simulated array's drift. PyTorch has only the published method."""
    first, later = simulate_batches(batches=2, rows=3600)
    classes, rows = numbered(first)
    paper = configs.changed(configs.load("enose_paper"), {"sensors.use": ()})

    def answers(model):
        return predict(calibrate(model, later.values)[0], later.values).nearest

    sides = {
        "JAX, as published": partial(answers, fit_samples(paper, first)),
        "PyTorch, as published": partial(
            torch_drift.SelfTrainer(paper, rows.values, rows.labels).calibrated_answers, later.values
        ),
        "JAX, the default": partial(answers, fit_samples(configs.load("enose"), first)),
    }
    compared("Calibration", sides, class_codes(later.labels, classes))


def unmixing(rows, gases=20):
    """Simulated spectra of one to three gases. PyTorch is given their true shapes, and has no `unknown`."""
    rng, axis = np.random.default_rng(0), np.linspace(700, 1300, 330)
    shapes = generated.bands(axis, gases)
    truth = rng.random((rows, gases)).argsort(axis=1) <= rng.integers(3, size=(rows, 1))
    air = rng.normal(0, 0.001, (rows + 100, len(axis))) + rng.normal(0, 0.003, (rows + 100, 1))
    values = (truth * rng.uniform(0.02, 0.1, truth.shape)) @ shapes + air[:rows]
    blanks = Samples.of(air[rows:], Layout(axis=tuple(axis.tolist()), unit="absorbance"), "air")
    config, blanks = for_blanks(configs.load("ftir"), blanks)
    with tempfile.TemporaryDirectory() as scratch:
        generated.library(Path(scratch, "library"), gases)
        model = fit_references(config, Path(scratch, "library"), blanks=blanks)
    order = [model.classes.index(f"gas{number}") for number in range(gases)]
    sides = {
        "JAX": lambda: scores_of(model, values).gases[:, order],
        "PyTorch": partial(torch_unmixing.named, shapes, values),
    }
    compared(f"Unmixing {rows:,} spectra", sides, truth)
