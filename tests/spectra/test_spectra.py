from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import nnls
from scipy.signal import savgol_filter
from sklearn.metrics import f1_score
from sklearn.preprocessing import scale

from ssae_jax import config as configs
from ssae_jax.data.read import Options, read
from ssae_jax.data.rows import numbered
from ssae_jax.data.samples import Layout, Samples, concatenate
from ssae_jax.errors import InputError
from ssae_jax.pipeline.fit import fit_samples
from ssae_jax.pipeline.predict import predict, reconstruct
from ssae_jax.spectra.matching import explained_by_two
from ssae_jax.spectra.preparation import Preparation
from ssae_jax.spectra.whitening import Whitening

GASES = ["acetone", "ammonia", "ethanol", "isopropanol"]
STRONG = (0.03, 0.1)


def config(**changes):
    changes = {key.replace("__", "."): value for key, value in changes.items()}
    return configs.changed(configs.load("ftir"), {"train.members": 2, "train.epochs": 40} | changes)


def gases_of(samples):
    return samples[samples.labels != "none"]


def mirrored(values):
    return 2 * np.median(values, axis=1, keepdims=True) - values


def named(model, samples):
    return np.mean(predict(model, samples.values).label == samples.labels)


@pytest.fixture(scope="module")
def model(chamber):
    return fit_samples(config(), chamber(GASES, STRONG, 0))


def test_a_dose_five_times_fainter_than_any_trained_is_named(model, chamber):
    faint = gases_of(chamber(GASES, (0.006,), 1))
    assert named(model, faint) > 0.85
    own = np.array(model.classes) == faint.labels[:, None]
    assert np.mean(model.front.inspect(faint.values).novelty[own] > 1) < 0.05


@pytest.mark.parametrize("rate", [0.02, 0.2])
def test_clean_air_raises_alarms_at_about_the_stated_rate(chamber, rate):
    model = fit_samples(config(answers__false_alarms=rate), chamber(GASES, STRONG, 0, runs=16))
    assert rate / 4 < 1 - named(model, chamber([], (1,), 2, runs=200)) < 2 * rate


def test_another_gas_is_unknown_and_gets_no_confidence(model, chamber):
    answers = predict(model, gases_of(chamber(["chloroform", "methanol", "ethylene"], STRONG, 3)).values)
    assert np.mean(answers.label == "unknown") > 0.95
    assert np.median(answers.probabilities.max(axis=1)) < 0.7


def test_two_gases_are_both_named(model, chamber):
    weak, strong = (gases_of(chamber(["acetone"], (dose,), 4)).values for dose in (1e-9, 0.03))
    answers = predict(model, gases_of(chamber(["ethanol"], (0.03,), 5)).values + strong - weak).label
    assert set(answers) <= {"acetone+ethanol", "unknown"}
    assert np.mean(answers == "acetone+ethanol") > 0.7


def test_a_cold_gas_is_that_gas(model, chamber):
    assert named(model, gases_of(chamber(GASES, STRONG, 5, contrasts=(-10.0,)))) > 0.95


def test_training_on_both_signs(chamber):
    both = {"contrasts": (10.0, -10.0)}
    training = replace(samples := chamber(GASES, STRONG, 0, **both), layout=replace(samples.layout, unit=""))
    assert named(fit_samples(config(), training), chamber(GASES, (0.01,), 1, **both)) > 0.9


def test_a_cell_without_clean_air_or_groups_names_neither_air_nor_mirror_images(chamber):
    training = gases_of(chamber(GASES, STRONG, 0, mode="absorbance"))
    model = fit_samples(config(), replace(training, groups=np.full(len(training), "", object)))
    test = chamber(GASES, STRONG, 1, mode="absorbance")
    assert named(model, gases_of(test)) > 0.95
    assert set(predict(model, mirrored(gases_of(test).values)).label) == {"unknown"}
    assert np.mean(predict(model, test.values[test.labels == "none"]).label == "unknown") > 0.7


def test_flat_saturated_and_huge_spectra_are_unknown_without_nan(model, chamber):
    spectrum = chamber(GASES, STRONG, 1).values[0]
    answers = predict(
        model, np.array([spectrum * 0 + 303, spectrum.clip(max=np.median(spectrum)), spectrum * 1e30])
    )
    assert set(answers.label) == {"unknown"}
    assert np.isfinite(answers.probabilities).all() and answers.probabilities.max() < 0.5


def test_no_size_of_spectrum_overflows_into_a_wrong_name(model, chamber):
    spectrum = chamber(["ammonia"], STRONG, 1).values[0]
    labels = predict(model, np.logspace(0, 300, 601)[:, None] * spectrum).label
    assert {"ammonia", "unknown"} <= set(labels) <= {"ammonia", "ammonia+unknown", "unknown"}


def test_a_rows_answer_does_not_depend_on_its_neighbours(model, chamber):
    values = chamber(GASES, (0.005,), 6).values
    together, alone = predict(model, values), predict(model, values[7:8])
    np.testing.assert_allclose(alone.probabilities[0], together.probabilities[7], atol=1e-4)


def test_many_chunks_come_back_in_order(model, chamber):
    values = chamber(GASES, STRONG, 3).values[::3]
    rows = np.random.default_rng(0).integers(len(values), size=3500)
    assert np.array_equal(predict(model, values[rows]).label, predict(model, values).label[rows])


def test_the_decoder_denoises(model, chamber):
    noisy, clean = (gases_of(chamber(GASES, (0.02,), 7, noise=noise)).values for noise in (0.003, 0))
    assert np.std(reconstruct(model, noisy) - clean) < 0.7 * np.std(noisy - clean)


def test_whitening_removes_baselines_and_evens_the_noise(chamber):
    whitening = Whitening.fit(numbered(chamber(GASES, STRONG, 0, runs=8))[1], degree=2)
    air = chamber([], (1,), 1, runs=30).values
    tilted = air + np.polyval([3, -2, 5], np.linspace(-1, 1, air.shape[1]))
    np.testing.assert_allclose(whitening(tilted), whitening(air), atol=1e-2)
    np.testing.assert_allclose((whitening(air) @ whitening.signatures.T).std(axis=0), 1.2, atol=0.5)


@pytest.mark.parametrize("seed", range(20))
def test_a_pair_explains_what_non_negative_least_squares_does(seed):
    rng = np.random.default_rng(seed)
    pair = rng.normal(size=(2, 8))
    pair /= np.linalg.norm(pair, axis=1, keepdims=True)
    row = rng.normal(0.5, 1, 2) @ pair + rng.normal(0, 0.1, 8)
    doses, residual = nnls(pair.T, row)
    expected = row @ row - residual**2 if doses.all() else 0
    assert explained_by_two(*(pair @ row), pair[0] @ pair[1]) == pytest.approx(expected)


def test_preparation_matches_scipy():
    passed = np.random.default_rng(0).uniform(20, 90, (5, 64))
    settings = config(spectra__points=32, spectra__window=7, spectra__derivative=1, spectra__snv=True)
    prepare = Preparation.of(settings, Layout(axis=tuple(range(64)), unit="percent"))
    binned = (2 - np.log10(passed)).reshape(5, 32, 2).mean(axis=2)
    np.testing.assert_allclose(
        prepare(passed), scale(savgol_filter(binned, 7, 2, deriv=1), axis=1), atol=1e-12
    )


@pytest.mark.parametrize(("window", "derivative"), [(3, 0), (4, 1), (9, 2), (20, 0), (21, 1)])
def test_the_filter_is_scipys_up_to_both_ends(window, derivative):
    values = np.random.default_rng(0).normal(size=(3, 62))
    settings = config(spectra__points=21, spectra__window=window, spectra__derivative=derivative)
    binned = np.column_stack([part.mean(axis=1) for part in np.split(values, range(3, 62, 3), axis=1)])
    prepared = Preparation.of(settings, Layout(axis=tuple(range(62))))(values)
    np.testing.assert_allclose(prepared, savgol_filter(binned, window, 2, deriv=derivative), atol=1e-12)


def test_one_spectrum_a_class_is_refused():
    samples = Samples.of(np.eye(3, 40), Layout(axis=tuple(range(40))), "library", ["a", "b", "c"])
    with pytest.raises(InputError, match="--references"):
        fit_samples(config(), samples)


@pytest.mark.slow
def test_sixty_measured_olive_oils_are_enough(data_folder):
    oils = read(data_folder / "olive-oil", Options(label="Wavenumbers"))
    held = np.arange(len(oils)) // 2 % 2 == 1  # each oil was measured twice
    assert named(fit_samples(config(), oils[~held]), oils[held]) > 0.8


@pytest.mark.slow
def test_many_unlabelled_spectra_do_not_swamp_a_few_labelled_ones(data_folder):
    folder = data_folder / "microplastics"
    cleaned, fouled = (
        read(folder / f"{name}.csv", Options(label="polymer")) for name in ("cleaned", "fouled")
    )
    few = np.arange(len(cleaned)) % 20 == 0
    both = replace(cleaned, labels=np.where(few, cleaned.labels, ""))
    models = [fit_samples(config(), samples) for samples in (both[few], both)]
    alone, together = (
        np.mean(np.array(m.classes)[predict(m, fouled.values).nearest] == fouled.labels) for m in models
    )
    assert together > alone - 0.03


@pytest.mark.slow
def test_a_class_with_hardly_a_band_does_not_take_in_a_stranger(data_folder):
    cleaned = read(data_folder / "microplastics" / "cleaned.csv", Options(label="polymer"))
    stranger = cleaned.labels == "PP"
    labels = predict(fit_samples(config(), cleaned[~stranger]), cleaned.values).label
    assert np.mean(labels[stranger] == "unknown") > 0.8 and np.mean(labels[~stranger] == "unknown") < 0.05


def test_the_simulated_chamber_set(data_folder):
    parts = ("train", "blank_train", "test", "blank_test", "unknown")
    train, air, test, later_air, others = (
        read(data_folder / "chamber" / f"{part}.csv", Options(label="gas", group="run")) for part in parts
    )
    model = fit_samples(configs.load("ftir"), concatenate([train, air]))
    nearest = np.array(model.classes)[predict(model, test.values).nearest]
    assert f1_score(test.labels, nearest, average="weighted") > 0.95
    assert named(model, test) > 0.8 and named(model, later_air) > 0.95
    assert np.mean(predict(model, others.values).label == "unknown") > 0.8
