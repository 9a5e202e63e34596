import os
import subprocess
import sys
from dataclasses import replace

import jax
import numpy as np
import pytest
from sklearn.metrics import calinski_harabasz_score

from ssae_jax import config as configs
from ssae_jax.data.rows import NEVER, Rows, folds
from ssae_jax.data.samples import Layout, Samples
from ssae_jax.errors import InputError
from ssae_jax.model.losses import JointLoss
from ssae_jax.model.training import plan_batches
from ssae_jax.pipeline.fit import fit_samples
from ssae_jax.pipeline.folder.checkpoint import Checkpoints
from ssae_jax.pipeline.predict import predict, reconstruct

SMALL = {"front": "standard", "network.hidden": 16, "network.latent": 4, "network.head": 8}
SMALL |= {"train.epochs": 30, "train.members": 1, "train.batch_size": 32, "loss.statistic": 0.01}


def blobs(seed=0, rows=150, centres=(0, 1, 2)):
    rng = np.random.default_rng(seed)
    labels = rng.choice(centres, rows)
    values = 4 * np.eye(6)[labels] + rng.normal(size=(rows, 6))
    return Samples.of(values, Layout(tuple("abcdef")), "blobs", labels.astype(str))


def small(**changes):
    changes = {key.replace("__", "."): value for key, value in changes.items()}
    return configs.changed(configs.load("ftir"), SMALL | {"train.learning_rate": 0.01} | changes)


def same(one, other):
    return all(jax.tree.leaves(jax.tree.map(np.array_equal, one.params.weights, other.params.weights)))


def test_the_seed_decides_the_model():
    first, again, other = (fit_samples(small(seed=seed), blobs()) for seed in (3, 3, 4))
    assert same(first, again) and not same(first, other)
    test = blobs(1)
    assert np.mean(predict(first, test.values).nearest.astype(str) == test.labels) > 0.95


def test_the_statistic_term_tightens_the_clusters():
    test = blobs(1, 1000)

    def tightness(weight, seed):
        model = fit_samples(small(loss__statistic=weight, seed=seed), blobs(0, 1000))
        return calinski_harabasz_score(predict(model, test.values).latent, test.labels)

    loose, tight = (np.mean([tightness(weight, seed) for seed in range(3)]) for weight in (1e-9, 3.0))
    assert tight > 1.2 * loose


def test_unlabelled_rows_teach_the_decoder_and_no_class():
    both, strangers = blobs(centres=(0, 1, 2, 5), rows=200), blobs(1, centres=(5,)).values
    both = replace(both, labels=np.where(both.labels == "5", "", both.labels))
    models = [fit_samples(small(), samples) for samples in (both[both.labels != ""], both)]
    without, with_them = (np.mean((reconstruct(model, strangers) - strangers) ** 2) for model in models)
    assert with_them < without / 2
    assert models[1].classes == ("0", "1", "2")


def test_other_rows_seeds_and_rates_trace_nothing_again(monkeypatch):
    fit_samples(small(), blobs())
    traces, loss = [], JointLoss.__call__
    monkeypatch.setattr(JointLoss, "__call__", lambda *args: traces.append(1) or loss(*args))
    changes = {"seed": 9, "loss__alpha": 0.3, "train__learning_rate": 0.02, "train__encoder_dropout": 0.1}
    fit_samples(small(**changes), blobs(2, rows=333))
    assert not traces
    fit_samples(small(network__hidden=17), blobs())
    assert len(traces) == 1  # 300 steps, and no Python loop over them


def test_a_fit_that_is_cut_off_goes_on_to_the_same_model(tmp_path, caplog):
    class Cut(Checkpoints):
        def update(self, state, done, total):
            super().update(state, done, total)
            if done == 200:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit_samples(small(), blobs(), Cut(tmp_path, seconds=0))
    with caplog.at_level("INFO", "ssae_jax"):
        fit_samples(small(seed=1), blobs(), Checkpoints(tmp_path, seconds=1e9))
        assert "checkpoint" not in caplog.text  # it is that of another fit
        resumed = fit_samples(small(), blobs(), Checkpoints(tmp_path, seconds=1e9))
    assert "checkpoint at step 200" in caplog.text
    assert same(resumed, fit_samples(small(), blobs()))


@pytest.mark.slow
def test_several_devices_give_one_devices_result(tmp_path):
    script = (
        "import runpy, sys, jax, numpy as np; own = runpy.run_path(sys.argv[1]);"
        "assert jax.device_count() == int(sys.argv[3]);"
        "model = own['fit_samples'](own['small'](train__members=3, train__epochs=5), own['blobs']());"
        "np.save(sys.argv[2], own['predict'](model, own['blobs'](1).values).latent)"
    )

    def latent(devices):
        forced = {"XLA_FLAGS": f"--xla_force_host_platform_device_count={devices}", "JAX_PLATFORMS": "cpu"}
        words = [sys.executable, "-c", script, __file__, tmp_path / "latent.npy", str(devices)]
        subprocess.run(words, env=os.environ | forced, check=True)
        return np.load(tmp_path / "latent.npy")

    np.testing.assert_allclose(latent(2), latent(1), atol=1e-3)


def test_a_loss_that_diverges_is_refused():
    with pytest.raises(InputError, match="diverged"):
        fit_samples(small(train__epochs=1, train__learning_rate=1.0), blobs())


def test_batch_norm_copes_with_spectra_that_are_much_alike():
    rng, axis = np.random.default_rng(0), np.arange(40.0)
    labels = np.arange(80) % 2
    values = np.sin(axis / 4) + 0.01 * labels[:, None] * np.cos(axis) + rng.normal(0, 0.002, (80, 40))
    model = fit_samples(configs.load("ftir_paper"), Samples.of(values, Layout(axis=tuple(axis)), "", labels))
    assert np.array_equal(predict(model, values).nearest, labels)


@pytest.mark.parametrize("seed", range(5))
def test_batches_follow_the_weights(seed):
    weights = np.array([1, 1, 0, 2, 4.0])
    planned = plan_batches(weights, 200, 40, np.random.default_rng(seed))
    np.testing.assert_allclose(
        np.bincount(planned.ravel(), minlength=5) / planned.size, weights / 8, atol=0.02
    )
    assert 2 not in planned
    assert sorted(plan_batches(np.ones(12), 3, 4, np.random.default_rng(seed)).ravel()) == list(range(12))


@pytest.mark.parametrize("seed", range(5))
def test_folds_keep_groups_whole_and_every_class_in_training(seed):
    groups = np.random.default_rng(seed).permutation(np.arange(12).repeat(5))
    labels = np.array([0] * 6 + [1] * 5 + [2])[groups]
    fold = folds(Rows(np.zeros((60, 1)), labels, groups, np.ones(60)), 3, seed)
    assert all(len(set(fold[groups == group])) == 1 for group in range(12))
    assert set(fold[labels == 2]) == {NEVER}
    assert set(fold[labels == 0]) == set(fold[labels == 1]) == {0, 1, 2}
