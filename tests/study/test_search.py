import math
import os
import time
import uuid
from dataclasses import replace

import jax
import numpy as np
import optuna
import pandas as pd
import pytest
from optuna.distributions import FloatDistribution
from optuna.trial import TrialState

from ssae_jax import config as configs
from ssae_jax.data.rows import numbered
from ssae_jax.data.write import to_table
from ssae_jax.errors import InputError
from ssae_jax.model.devices import pick
from ssae_jax.model.losses import Examples, JointLoss
from ssae_jax.model.network import SSAE, initial_weights
from ssae_jax.model.training import train
from ssae_jax.pipeline.folder.store import load
from ssae_jax.pipeline.jobs import build_job
from ssae_jax.study.networks import CrossValidation, search_folds
from ssae_jax.study.padding import BUCKETS, widened
from ssae_jax.study.search import Problem, ask, search, trial_table
from ssae_jax.study.storage import Ledger, connect, shared, without_password

SPACE = {"x": FloatDistribution(-5, 5)}
QUICK = ["--config=ftir_paper", "--data=lab.csv", "--label=gas", "--config.train.epochs=4"]
QUICK += ["--config.search.hidden=(16,16)"]


def parabola(trials):
    return [(trial["x"] - 2) ** 2 if trial["x"] > -3 else math.nan for trial in trials]


@pytest.fixture
def samples(chamber, tmp_path):
    samples = chamber(["acetone", "ammonia"], (0.1,), 0, step=8.0)
    to_table(samples).to_csv(tmp_path / "lab.csv", index=False)
    return samples


def test_it_finds_the_minimum_and_survives_diverged_trials(tmp_path):
    ledger = Ledger.in_file(tmp_path / "study.db", "s")
    assert search(ledger, Problem(SPACE, parabola, 2), 25, seed=0)["x"] == pytest.approx(2, abs=0.3)
    losses = trial_table(ledger.study)["loss"]
    assert len(losses) == 25 and np.isinf(losses).any()


def test_when_every_trial_diverges_it_says_so(tmp_path):
    with pytest.raises(InputError, match="every trial"):
        search(Ledger.in_file(tmp_path / "study.db", "s"), Problem(SPACE, lambda _: [math.nan]), 2, seed=0)


def test_after_a_kill_it_goes_on_to_the_same_trials(tmp_path):
    seen = []

    def mortal(trials):
        seen.extend(trials)
        if len(seen) == 12:
            raise KeyboardInterrupt
        return parabola(trials)

    with pytest.raises(KeyboardInterrupt):
        search(Ledger.in_file(tmp_path / "cut?.db", "s"), Problem(SPACE, mortal, 2), 16, seed=1)
    resumed, whole = (Ledger.in_file(tmp_path / name, "s") for name in ("cut?.db", "whole.db"))
    search(resumed, Problem(SPACE, mortal, 2), 16, seed=1)
    search(whole, Problem(SPACE, parabola, 2), 16, seed=1)
    assert len(seen) == 18
    pd.testing.assert_frame_equal(trial_table(resumed.study), trial_table(whole.study))


def test_a_padded_network_trains_as_the_narrow_one_does():
    rng, narrow = np.random.default_rng(0), SSAE(classes=3, hidden=5, latent=3, head=4)
    wide = replace(narrow, hidden=9, latent=6, head=7)
    examples = Examples(rng.normal(size=(40, 6)).astype(np.float32), np.arange(40) % 3)
    config = configs.changed(
        configs.load("ftir_paper"), {"train.encoder_dropout": 0.0, "train.head_dropout": 0.0}
    )
    job = build_job(config, initial_weights(narrow, 6, rng), np.ones(40), (20, 20), rng)
    small = train(narrow, JointLoss(), examples, [job])
    large = train(wide, JointLoss(), examples, [job._replace(weights=widened(job.weights, wide, 6))])
    np.testing.assert_allclose(large.losses, small.losses, rtol=1e-3)
    assert not pick(large.weights, 0)["params"]["encoder"]["kernel"][:, 5:].any()


@pytest.mark.slow
def test_trials_of_every_width_share_a_few_programs(samples, tmp_path, monkeypatch):
    traces, loss = [], JointLoss.__call__
    monkeypatch.setattr(JointLoss, "__call__", lambda *args: traces.append(1) or loss(*args))
    config = configs.changed(configs.load("ftir_paper"), {"train.epochs": 2, "network.batch_norm": False})
    problem = CrossValidation.of(config, samples.layout, numbered(samples)[1]).problem()
    ledger = Ledger.in_file(tmp_path / "study.db", "s")
    search(ledger, problem, 16, seed=0)
    assert trial_table(ledger.study)["network.hidden"].nunique() > 2 * BUCKETS
    assert 1 <= len(traces) <= BUCKETS


def test_folds_respect_groups_unless_the_paper_says_otherwise(samples):
    rows = numbered(samples)[1]
    for name, spans in (("ftir", 1), ("ftir_paper", 3)):
        fold = search_folds(rows, 3, configs.load(name).search.grouped, 0)
        assert pd.Series(fold).groupby(rows.groups).nunique().max() == spans


@pytest.mark.slow
def test_the_winning_config_trains_the_same_model_again(samples, ssae):
    assert not ssae("search", *QUICK, "--config.search.trials=3", "--workdir=best").error
    trials, best = pd.read_csv("best/trials.csv"), load("best")
    assert best.config.loss.alpha == pytest.approx(trials.sort_values("loss")["loss.alpha"].iloc[0])
    assert not ssae("train", "--config=best", "--data=lab.csv", "--workdir=again").error
    jax.tree.map(np.testing.assert_array_equal, best.params.weights, load("again").params.weights)


@pytest.mark.parametrize(
    ("url", "message", "expected"),
    [
        ("postgresql://me:hunter2@db/x", "no postgresql://me:hunter2@db/x", "no postgresql://me:***@db/x"),
        ("postgresql://me:hun@ter2@db/x", "cannot resolve ter2@db", "cannot resolve ***@db"),
        ("postgresql://db/x?password=hunter%32&user=me", "hunter2 is wrong", "*** is wrong"),
    ],
)
def test_no_piece_of_a_password_stays_in_a_message(url, message, expected):
    assert without_password(message, url) == expected


def test_a_silent_workers_trial_is_run_again(tmp_path):
    url = f"sqlite:///{tmp_path}/shared.db"
    abandoned = ask(Ledger(connect(url, heartbeat=1), "s"), SPACE, 3, seed=0)
    with shared(url, "s", heartbeat=1) as ledger:
        search(ledger, Problem(SPACE, parabola), 3, seed=0)
        assert abandoned.params["x"] in trial_table(ledger.study)["x"].tolist()
        assert ledger.study.trials[0].state == TrialState.FAIL


def test_a_slow_trial_is_kept_alive(tmp_path):
    slow, other = (Ledger(connect(f"sqlite:///{tmp_path}/shared.db", heartbeat=1), "s") for _ in range(2))

    def losses(trials):
        time.sleep(4.5)
        other.revive()
        return [0.0]

    search(slow, Problem(SPACE, losses), 1, seed=0)
    assert [trial.state for trial in other.study.trials] == [TrialState.COMPLETE]


@pytest.fixture
def postgres():
    if not os.environ.get("SSAE_TEST_POSTGRES"):
        pytest.skip("SSAE_TEST_POSTGRES does not name a server")
    return os.environ["SSAE_TEST_POSTGRES"]


def test_two_workers_finish_a_killed_ones_study_on_postgresql(samples, postgres, start, tmp_path):
    name, password = uuid.uuid4().hex, postgres.split(":")[2].partition("@")[0]
    words = ["search", *QUICK, f"--storage={postgres}", f"--study={name}", "--workdir=best"]
    words += ["--config.search.trials=8", "--config.search.heartbeat_seconds=2"]
    study = optuna.create_study(storage=connect(postgres, 2), study_name=name)
    doomed = start(*words)
    while not (running := [t for t in study.get_trials(states=[TrialState.RUNNING]) if len(t.params) == 7]):
        assert doomed.poll() is None
        time.sleep(0.05)
    doomed.kill()

    workers = [start(*words), start(*words)]
    logs = [worker.communicate(timeout=200)[1] for worker in workers]
    assert [worker.returncode for worker in workers] == [0, 0], logs
    assert sorted("Saved the model" in log for log in logs) == [False, True]
    finished = [trial.params for trial in study.get_trials(states=[TrialState.COMPLETE])]
    assert len(finished) == len(pd.read_csv(tmp_path / "best" / "trials.csv")) == 8
    assert running[0].params in finished
    saved = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(password.encode() in content for content in [*saved, *map(str.encode, logs)])


def test_a_trial_that_died_before_its_first_heartbeat_is_revived(tmp_path):
    ledger = Ledger(connect(f"sqlite:///{tmp_path}/study.db", 1), "study")
    ledger.study.ask()
    ledger.revive()
    time.sleep(5)
    ledger.revive()
    assert [trial.state for trial in ledger.study.trials] == [TrialState.FAIL, TrialState.WAITING]


def test_a_new_trial_gives_way_to_one_that_is_queued_at_that_moment(tmp_path, monkeypatch):
    ledger = Ledger.in_file(tmp_path / "study.db", "study")
    storage, study = ledger.storage, ledger.study

    def overtaken():
        study.enqueue_trial({"x": 1.0})
        return optuna.Trial(study, storage.create_new_trial(storage.get_study_id_from_name("study")))

    monkeypatch.setattr(ledger, "ask", overtaken)
    assert ask(ledger, SPACE, trials=1, seed=0) is None
    assert [trial.state for trial in study.trials] == [TrialState.WAITING, TrialState.FAIL]


def test_a_wrong_password_is_one_line_without_it(samples, postgres, ssae):
    done = ssae("search", *QUICK, "--storage=" + postgres.replace("@", "opensesame@"))
    assert "--storage" in done.error and "authentication failed" in done.error
    assert "opensesame" not in done.error + done.log


@pytest.mark.parametrize("sizes", [(3, 5, 3, 4), (6, 6, 6, 6), (2, 11, 10, 9)])
def test_weights_have_the_shapes_that_flax_gives_them(sizes):
    network = SSAE(*sizes)
    own = initial_weights(network, 6, np.random.default_rng(0))
    flax = network.init(jax.random.key(0), np.zeros((1, 6)))
    assert jax.tree.map(np.shape, own) == jax.tree.map(np.shape, flax)


def test_on_an_accelerator_all_trials_share_one_program(samples, tmp_path, monkeypatch):
    changes = {"train.epochs": 3, "search.together": 3, "search.encoder_dropout": (0.0, 0.0)}
    config = configs.changed(configs.load("ftir_paper"), changes | {"search.head_dropout": (0.0, 0.0)})
    problem = CrossValidation.of(config, samples.layout, numbered(samples)[1]).problem()
    traces, loss, ledger = [], JointLoss.__call__, Ledger.in_file(tmp_path / "study.db", "s")
    with monkeypatch.context() as patch:
        patch.setattr(JointLoss, "__call__", lambda *args: traces.append(1) or loss(*args))
        for module in ("study.networks", "model.devices"):
            patch.setattr(f"ssae_jax.{module}.on_one_cpu", lambda: False)
        search(ledger, problem, 7, seed=0)
    assert len(traces) == 1
    last = ledger.study.trials[-1]
    assert problem.losses([last.params]) == pytest.approx([last.value], rel=0.01)


def test_a_search_ends_well_if_its_last_fit_keeps_checkpoints(samples, ssae, tmp_path):
    pacing = [
        "--config.search.trials=1",
        "--config.train.epoch_steps=60",
        "--config.train.checkpoint_seconds=0",
    ]
    assert not ssae("search", *QUICK, *pacing, "--workdir=my runs/a%20b?").error
    assert [path.name for path in (tmp_path / "my runs").iterdir()] == ["a%20b?"]
    assert len(pd.read_csv("my runs/a%20b?/trials.csv")) == 1
