"""The pure function, on the released models of every front end. All were trained on simulated data."""

import pickle
from dataclasses import replace
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime

from ssae_jax import config as configs
from ssae_jax.data.read import read
from ssae_jax.data.sensor_array import simulate_batches
from ssae_jax.pipeline.apply import NONE_CODE, UNKNOWN_CODE, apply
from ssae_jax.pipeline.fit import fit_samples
from ssae_jax.pipeline.folder.store import load
from ssae_jax.pipeline.predict import predict

FOLDER = Path(__file__).parent / "format-1"
DATA = {"ftir_filtered": "percent", "ftir_paper": "spectra", "enose_dead": "dead", "enose_paper": "array"}


@pytest.fixture(scope="module", params=DATA)
def case(request):
    """A model, some rows, and the table that the release answered them with."""
    model = load(FOLDER / request.param)
    values = read(FOLDER / f"{DATA[request.param]}.csv", layout=model.layout).values
    return model, values, pd.read_csv(FOLDER / f"{request.param}.csv")


def test_mapped_over_single_rows_in_float32_it_gives_the_released_answers(case):
    model, values, released = case
    scores = jax.jit(jax.vmap(apply, in_axes=(None, 0)))(model.params, values)
    names = dict(enumerate(model.classes)) | {NONE_CODE: "none", UNKNOWN_CODE: "unknown"}
    gases = ["+".join(np.array(model.classes)[own]) for own in np.asarray(scores.gases)]
    labels = [own or names[answer] for own, answer in zip(gases, scores.answer.tolist(), strict=True)]
    assert labels == list(released.label)
    assert scores.probabilities.dtype == np.float32
    np.testing.assert_allclose(scores.probabilities, released.filter(regex="^p_"), atol=2e-3)


def test_it_never_calls_back_to_the_host(case):
    model, values, _ = case
    exported = jax.export.export(jax.jit(apply), platforms=["cpu", "cuda", "tpu"])(model.params, values)
    assert "dot_general" in exported.mlir_module() and "custom_call" not in exported.mlir_module()


def test_its_gradient_is_that_of_finite_differences(case):
    model, values, _ = case

    @jax.jit
    def evidence(row):
        scores = apply(model.params, row)
        return jnp.log(scores.probabilities[0]) + scores.novelty + scores.distances[0]

    with jax.enable_x64(True):
        gradient = np.asarray(jax.grad(evidence)(values[0]))
        step = 3e-4 * np.ptp(values[0])
        expected = np.mean([approx_fprime(values[0], evidence, h) for h in (step, -step)], axis=0)
    assert np.linalg.norm(gradient - expected) < 0.1 * np.linalg.norm(expected)


def test_it_has_a_finite_gradient_in_every_parameter(case):
    model, values, _ = case
    likelihood = lambda params: jnp.log(apply(params, values[:4]).probabilities[:, 0]).sum()  # noqa: E731
    gradient = jax.jit(jax.grad(likelihood, allow_int=True))(model.params)
    assert all(np.isfinite(x).all() for x in jax.tree.leaves(gradient) if x.dtype != jax.dtypes.float0)
    assert np.any(gradient.weights["params"]["encoder"]["kernel"]) and gradient.temperature != 0


def test_a_row_that_is_not_finite_is_unknown(case):
    model, values, _ = case
    rows = values[:2].copy()
    rows[:, 0] = np.nan, np.inf
    scores = jax.jit(apply)(model.params, rows)
    assert scores.answer.tolist() == [UNKNOWN_CODE] * 2 and np.isfinite(scores.probabilities).all()


def test_rows_of_another_width_are_refused(case):
    model, values, _ = case
    with pytest.raises(ValueError, match=f"rows of {values.shape[1]} values"):
        apply(model.params, values[:, :-1])


def test_it_maps_over_models():
    model = load(FOLDER / "enose_dead")
    values, front = read(FOLDER / "dead.csv", layout=model.layout).values, model.front
    variants = [model.params.replace(front=front.replace(silent=silent)) for silent in (0.25, 100.0)]
    stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *variants)
    usual, deaf = jax.jit(jax.vmap(partial(apply, values=values)))(stacked).answer
    assert np.sum(usual >= 0) == 8 and not np.any(deaf >= 0)


def test_a_large_offset_costs_prediction_no_digits():
    batch = simulate_batches(batches=1)[0]
    hertz = replace(batch, values=batch.values / 100 + 1e7)  # finer than float32's step of 1
    config = configs.changed(configs.load("enose_paper"), {"sensors.use": (), "train.epochs": 30})
    model = fit_samples(config, hertz)
    assert np.mean(predict(model, hertz.values).label == hertz.labels) > 0.95
    assert np.mean(predict(pickle.loads(pickle.dumps(model)), hertz.values).label == hertz.labels) > 0.95
    assert not jax.config.jax_enable_x64
