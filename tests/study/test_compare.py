import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, silhouette_score
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC

from ssae_jax import config as configs
from ssae_jax.data.write import to_table
from ssae_jax.model.losses import Examples, JointLoss
from ssae_jax.model.network import SSAE, initial_weights
from ssae_jax.pipeline.jobs import build_job
from ssae_jax.study.baselines import Svm
from ssae_jax.study.networks import train_in_stages


@pytest.mark.slow
def test_the_tables_hold_ten_models_and_agree_with_scikit_learn(chamber, ssae):
    gases = ["acetone", "ammonia", "ethanol"]
    parts = [chamber(gases, (dose,), seed, step=8.0) for seed, dose in enumerate((0.1, 0.008))]
    for name, part in zip(("train.csv", "test.csv"), parts, strict=True):
        to_table(part).to_csv(name, index=False)
    sizes = ["compare.seeds=2", "compare.trials=1", "train.epochs=5", "network.batch_norm=False"]
    sizes += ["search.hidden=(16,16)", "search.latent=(4,4)", "search.head=(4,4)"]
    files = ["--data=train.csv", "--test=test.csv", "--label=gas", "--group=run", "--workdir=out"]
    done = ssae("compare", *files, *(f"--config.{size}" for size in sizes))
    assert not done.error and "±" in done.out

    table = pd.read_csv("out/comparison.csv", index_col="model")
    assert " ".join(table.index) == "GNB KNN SVM RF MLP MLP-AE SSAE PLS-DA Logistic ftir raw"
    assert list(table["silhouette_mean"].dropna().index) == ["MLP", "MLP-AE", "SSAE", "ftir", "raw"]
    train, test = (part[part.labels != "none"] for part in parts)
    inputs, test_inputs = (
        x - x.mean(axis=1)[:, None] for x in (minmax_scale(p.values, axis=1) for p in (train, test))
    )
    nearest = GaussianNB().fit(inputs, train.labels).predict(test_inputs)
    assert table["f1_mean"]["GNB"] == pytest.approx(
        f1_score(test.labels, nearest, average="weighted"), abs=1e-4
    )
    assert table["silhouette_mean"]["raw"] == pytest.approx(
        silhouette_score(test_inputs, test.labels), abs=1e-4
    )
    by_class = pd.read_csv("out/by_class.csv").query("model == 'GNB'")
    np.testing.assert_allclose(by_class["f1_mean"], f1_score(test.labels, nearest, average=None), atol=1e-4)


def test_mlp_aes_encoder_never_sees_a_label():
    rng, network = np.random.default_rng(0), SSAE(classes=2, hidden=4, latent=2, head=3, batch_norm=False)
    inputs, config = rng.normal(size=(20, 5)).astype(np.float32), configs.load("ftir_paper")
    job = build_job(config, initial_weights(network, 5, rng), np.ones(20), (10, 10), rng)
    one, other = (
        train_in_stages(network, JointLoss(), Examples(inputs, labels), [job]).weights["params"]
        for labels in rng.integers(2, size=(2, 20))
    )
    np.testing.assert_array_equal(one["encoder"]["kernel"], other["encoder"]["kernel"])
    assert not np.array_equal(one["encoder"]["kernel"][0], job.weights["params"]["encoder"]["kernel"])
    assert not np.array_equal(one["logits"]["kernel"], other["logits"]["kernel"])


def test_the_precomputed_svm_is_scikit_learns():
    rng = np.random.default_rng(0)
    inputs, test = rng.normal(size=(2, 300, 2))
    labels = (np.linalg.norm(inputs, axis=1) > 1.2).astype(int)
    ours = Svm(0, cost=10, gamma=0.5).fit(inputs, labels).predict_proba(test).argmax(axis=1)
    assert np.mean(ours == SVC(C=10, gamma=0.5).fit(inputs, labels).predict(test)) > 0.98
