"""Bayesian search over any space: trials are asked for, scored and told a few at a time."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import optuna
import pandas as pd
from optuna.distributions import FloatDistribution, IntDistribution
from optuna.trial import TrialState

from ssae_jax.errors import InputError
from ssae_jax.study.storage import Ledger

Settings = dict[str, Any]
Space = dict[str, IntDistribution | FloatDistribution]
Report = Callable[[int, int, str], None]  # trials done, trials in all, a note
POLL = 1.0  # seconds between looks at the last trials of other workers


class Problem(NamedTuple):
    space: Space
    losses: Callable[[Sequence[Settings]], Sequence[float]]
    together: int = 1  # how many settings `losses` likes to get at once


def search(
    ledger: Ledger, problem: Problem, trials: int, seed: int, report: Report | None = None
) -> Settings:
    """Work until the study has `trials` results, whoever made them, and give the best settings.

    A trial whose loss is not finite counts, as the worst possible.
    """
    study = ledger.study
    while (done := len(study.get_trials(False, [TrialState.COMPLETE]))) < trials:
        ledger.revive()
        wanted = problem.together - done % problem.together
        batch = [trial for _ in range(wanted) if (trial := ask(ledger, problem.space, trials, seed))]
        if not batch:
            time.sleep(POLL)
            continue
        with ledger.beating(batch):
            losses = problem.losses([trial.params for trial in batch])
        for trial, loss in zip(batch, losses, strict=True):
            with suppress(optuna.exceptions.UpdateFinishedTrialError):  # this worker was taken for dead
                study.tell(trial, float(loss) if math.isfinite(loss) else math.inf, skip_if_finished=True)
        if report:
            report(min(done + len(batch), trials), trials, f"loss {min(losses):.4g}")
    if math.isinf(study.best_value):
        raise InputError("the loss diverged in every trial; lower config.search.learning_rate")
    return min(study.get_trials(False, [TrialState.COMPLETE]), key=lambda trial: trial.values).params


def ask(ledger: Ledger, space: Space, trials: int, seed: int) -> optuna.Trial | None:
    """The next trial, unless enough are done or under way.

    Its sampler is seeded by its place among them, so workers differ and a resumed search repeats itself.
    """
    study = ledger.study

    def numbers(*states: TrialState) -> list[int]:
        return [trial.number for trial in study.get_trials(False, [TrialState.COMPLETE, *states])]

    if len(numbers(TrialState.RUNNING)) >= trials:
        return None
    trial = ledger.ask()
    place = numbers(TrialState.RUNNING, TrialState.WAITING).index(trial.number)
    if place >= trials:  # another worker was quicker
        study.tell(trial, state=TrialState.FAIL)
        return None
    study.sampler = optuna.samplers.TPESampler(seed=int(np.random.default_rng([seed, place]).integers(2**32)))
    for name, bounds in space.items():
        suggest = trial.suggest_int if isinstance(bounds, IntDistribution) else trial.suggest_float
        suggest(name, bounds.low, bounds.high, log=bounds.log)  # type: ignore[arg-type]
    return trial


def trial_table(study: optuna.Study) -> pd.DataFrame:
    trials = study.get_trials(False, [TrialState.COMPLETE])
    return pd.DataFrame({"trial": i, "loss": trial.value} | trial.params for i, trial in enumerate(trials, 1))
