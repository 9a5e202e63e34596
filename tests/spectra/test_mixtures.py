"""Mixtures and amounts, on simulated spectra that are made here from Beer–Lambert's law alone."""

import json
import re
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter1d

from ssae_jax import SSAEClassifier
from ssae_jax import config as configs
from ssae_jax.data.read import Options, read
from ssae_jax.errors import InputError
from ssae_jax.pipeline.apply import apply
from ssae_jax.pipeline.predict import predict
from ssae_jax.pipeline.references import fit_references, for_blanks
from ssae_jax.report.amounts import detection_limits

FINE, AXIS = np.arange(700, 1300, 0.25), np.arange(760, 1240, 2.0)
BANDS = {  # centre, standard deviation, and absorbance of 1,000 ppm·m
    "alder": [(820, 9, 0.5), (1010, 3, 0.3)],
    "birch": [(900, 1.5, 1.0), (930, 12, 0.2), (1180, 6, 0.15)],
    "cedar": [(1020, 14, 0.4), (1100, 4, 0.3)],
    "elm": [(960, 5, 0.6), (1140, 10, 0.5)],
    "fir": [(1070, 6, 0.8), (790, 4, 0.2)],
}
OTHERS = {
    "stranger": [(860, 7, 0.6), (1205, 5, 0.4)],
    "half of elm": [(1140, 10, 0.5)],
    "damp": [(1220, 1, 1), (1192, 1, 0.6)],
}
QUICK = {"train.members": 1, "train.epochs": 15, "simulate.resolution": 4.0}


def absorbance(**amounts):
    bands = [
        (c, s, h * amount / 1000) for gas, amount in amounts.items() for c, s, h in (BANDS | OTHERS)[gas]
    ]
    return sum(
        (height * np.exp(-0.5 * ((FINE - centre) / width) ** 2) for centre, width, height in bands), 0 * FINE
    )


def measured(rows, seed=0, noise=3e-4):
    """A frame with a spectrum for each dict of ppm·m, on a baseline and in air of its own."""
    rng = np.random.default_rng(seed)
    light = [
        gaussian_filter1d(10 ** -absorbance(**own, damp=rng.uniform(0, 50)), 4 / 2.355 / 0.25) for own in rows
    ]
    values = np.array([-np.log10(np.interp(AXIS, FINE, own)) for own in light])
    values += rng.normal(0, 3e-3, (len(rows), 3)) @ np.vander(np.linspace(-1, 1, len(AXIS)), 3).T
    return pd.DataFrame(values + rng.normal(0, noise, values.shape), columns=AXIS)


def mixtures(count, seed, sizes=(1, 2, 3, 4, 5)):
    rng = np.random.default_rng(seed)
    gases = (sorted(rng.choice(list(BANDS), rng.choice(sizes), replace=False).tolist()) for _ in range(count))
    return [{gas: round(10 ** rng.uniform(1.5, 2.7)) for gas in own} for own in gases]


def labels(rows):
    return ["+".join(own) or "none" for own in rows]


def ratios(table, rows):
    """Each amount and its uncertainty, over the truth."""
    found = [
        table.loc[place, [f"amount_{gas}", f"sigma_{gas}"]] / ppm
        for place, own in enumerate(rows)
        for gas, ppm in own.items()
    ]
    return np.array(found, float).T


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """References of 50 ppm over 2 m. The amount of fir is not known."""
    folder = tmp_path_factory.mktemp("cell")
    (folder / "library").mkdir()
    for gas in BANDS:
        spectrum = pd.DataFrame({"wavenumber": FINE, "absorbance": absorbance(**{gas: 100}) + 0.01})
        spectrum.to_csv(folder / "library" / f"{gas}.csv", index=False)
    pd.DataFrame({"file": list(BANDS)[:4], "ppm": 50, "path (cm)": 200}).to_csv(
        folder / "index.csv", index=False
    )
    measured([{}] * 30, seed=9).to_csv(folder / "air.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def cell(folder):
    model = SSAEClassifier(overrides=QUICK).fit_references(
        folder / "library", pd.read_csv(folder / "air.csv"), folder / "index.csv"
    )
    model.save(folder / "model")
    return model


def test_any_number_of_gases_are_named_and_measured(cell):
    table = cell.identify(measured(rows := mixtures(60, 1)))
    assert np.mean(table.label == labels(rows)) > 0.95
    assert table.amount_fir.isna().all() and table.amount_elm.notna().equals(table.label.str.contains("elm"))
    amount, sigma = ratios(table, [{gas: own[gas] for gas in own if gas != "fir"} for own in rows])
    assert np.nanmedian(np.abs(amount - 1)) < 0.02 and np.mean(np.abs(amount - 1) < 2 * sigma) > 0.9
    assert np.nanmedian(sigma) < 0.05 and all(own.nearest in own.label for own in table.itertuples())


def test_a_saturated_band_is_measured_in_full(cell):
    spectra = measured([{"birch": ppm} for ppm in np.linspace(2000, 4000, 20)])
    assert (
        spectra.max(axis=1) < 0.9 * 0.66e-3 * np.linspace(2000, 4000, 20)
    ).all()  # 0.66: by the line shape
    table = cell.identify(spectra)
    assert set(table.label) == {"birch"}
    np.testing.assert_allclose(table.amount_birch, np.linspace(2000, 4000, 20), rtol=0.03)
    alone = [cell.identify(spectra[row : row + 1]).amount_birch.item() for row in range(20)]
    np.testing.assert_allclose(alone, table.amount_birch, rtol=1e-3)


@pytest.mark.parametrize(
    ("held", "label"),
    [
        ({}, "none"),
        ({"stranger": 200}, "unknown"),
        ({"half of elm": 200}, "unknown"),
        ({"alder": -100}, "unknown"),
        ({"elm": 200, "stranger": 100}, "elm+unknown"),
        ({"cedar": 1000, "birch": 20}, "birch+cedar"),
    ],
)
def test_no_name_soaks_up_what_is_left_over(cell, held, label):
    table = cell.identify(measured([held] * 20))
    assert set(table.label) == {label}
    assert set(table.reason) == {"unexplained" if "unknown" in label else ""}


def test_half_are_named_at_the_detection_limit(cell):
    limit = detection_limits(cell.model_, cell.model_.front)[1][0]
    named = [
        np.mean(cell.identify(measured([{"alder": k * limit}] * 60)).label == "alder") for k in (0.4, 1, 2)
    ]
    assert named[0] < 0.05 and 0.2 < named[1] < 0.8 and named[2] > 0.95


def test_a_noisier_day_widens_the_uncertainty_and_raises_no_alarm(cell):
    quiet, noisy = (cell.identify(measured([{"alder": 60}, {}] * 10, noise=own)) for own in (3e-4, 1.5e-3))
    assert list(noisy.label) == ["alder", "none"] * 10
    assert noisy.sigma_alder.median() > 1.3 * quiet.sigma_alder.median()


def test_no_size_of_spectrum_gives_a_wrong_name(cell):
    spectra = np.logspace(0, 300, 61)[:, None] * measured([{"elm": 200}]).to_numpy()
    found = predict(cell.model_, spectra)
    assert set(found.label) <= {"elm", "elm+unknown", "unknown"} and np.isfinite(found.probabilities).all()


def test_path_temperature_and_pressure_scale_the_amounts(cell):
    spectra = measured([{"elm": 200}] * 20)
    plain = cell.identify(spectra).amount_elm
    table = cell.identify(
        spectra.assign(T_C=[22.85, 318.85] * 10), path_length="50 cm", temperature="T_C", pressure="380torr"
    )
    np.testing.assert_allclose(table.amount_elm, plain * np.array([4, 8] * 10), rtol=2e-4)
    for wrong in ({"temperature": 25}, {"pressure": "high"}, {"path_length": 0}, {"temperature": "-300C"}):
        with pytest.raises(InputError, match="above zero with a unit"):
            cell.identify(spectra, **wrong)


@pytest.mark.parametrize("lamp", [0.3, 1, 300, 40_000])
def test_single_beams_over_a_blank_give_their_absorbance(cell, lamp):
    spectra, beam = measured(mixtures(20, 2)), lamp * np.exp(-(((AXIS - 1100) / 500) ** 2))
    direct, ratioed = cell.identify(spectra), cell.identify(10**-spectra * beam, blank=beam)
    assert list(ratioed.label) == list(direct.label)
    np.testing.assert_allclose(ratioed.amount_elm, direct.amount_elm, rtol=0.01)


def test_a_blank_takes_a_dirty_window_out_of_absorbances(cell):
    spectra, blanks = measured([{"elm": 100, "stranger": 50}] * 20), measured([{"stranger": 50}] * 5, seed=1)
    assert set(cell.identify(spectra).label) == {"elm+unknown"}
    assert set(cell.identify(spectra, blank=blanks).label) == {"elm"}


def test_a_dark_blank_is_refused(cell):
    with pytest.raises(InputError, match="no light at 800"):
        cell.identify(900 * 10 ** -measured([{}]), blank=np.where(AXIS == 800, 0, 900))


def test_the_pure_function_gives_the_same_in_float32(cell):
    values = measured(mixtures(20, 3)).to_numpy()
    scores, found = jax.jit(apply)(cell.model_.params, values), predict(cell.model_, values)
    np.testing.assert_allclose(scores.amounts, found.amounts, rtol=5e-3)


def test_the_commands_measure_score_and_explain(ssae, cell, folder):
    rows, model = (
        [{"alder": 100, "elm": 50}] * 10 + [{"birch": 80, "stranger": 80}] * 10,
        f"--model={folder / 'model'}",
    )
    truth = {"gas": ["alder+elm"] * 10 + ["birch+x"] * 10, "ppm": ["50+25"] * 10 + ["40+40"] * 10}
    measured(rows).assign(**truth).to_csv("today.csv", index=False)
    assert not ssae("predict", model, "--data=today.csv", "--path-length=2", "--out=out.csv").error
    table = pd.read_csv("out.csv")
    assert (
        list(table)[11:15] == ["reason", "candidates", "amount_alder", "sigma_alder"]
        and list(table)[-1] == "ppm"
    )
    np.testing.assert_allclose(table.amount_alder[:10], 50, rtol=0.05)

    done = ssae(
        "evaluate", model, "--data=today.csv", "--amount=ppm", "--path-length=2", "--json", "--report"
    )
    scores = json.loads(done.out)
    assert (scores["mixtures_named"], scores["unseen_flagged"], scores["amounts"]["measured"]) == (1, 1, 30)
    assert scores["amounts"]["gases"]["alder"]["median_error"] == pytest.approx(
        (table.amount_alder / 50 - 1).abs().median(), abs=1e-4
    )
    assert (
        Path("report-figures/parity.svg").exists()
        and "The detection limit is" in Path("report.html").read_text()
    )

    said = ssae("explain", model, "--data=today.csv", "--row=11", "--out=11.html").out
    assert re.fullmatch(
        r"This sample holds birch \([78]\d\.\d ± \d\.\d ppm·m\)\. Something is left over.*\n", said
    )
    page = Path("11.html").read_text()
    assert "<img" in page and re.search(r"Nothing is left over.*<td>below 7</td><td>no</td>", page)
    assert "holds 20 samples" in ssae("explain", model, "--data=today.csv").error
    Path("mine.html").write_text("mine")
    assert "--overwrite" in ssae("explain", model, "--data=today.csv", "--row=1", "--out=mine.html").error
    assert "today's --blank" in ssae("calibrate", model, "--data=today.csv").error


def test_ranges_can_be_left_out_and_twins_are_ambiguous(ssae, folder):
    Path("library").mkdir()
    for name, gas in {"elm": "elm", "twin": "elm", "alder": "alder"}.items():
        Path("library", f"{name}.csv").write_bytes((folder / "library" / f"{gas}.csv").read_bytes())
    (900 * 10 ** -measured([{}] * 12)).to_csv("beams.csv", index=False)
    settings = [
        f"--config.{key}={value}"
        for key, value in (QUICK | {"spectra.exclude": "((830,890),(1180,1240))"}).items()
    ]
    assert not ssae(
        "train", "--config=ftir", "--references=library", "--background=beams.csv", "--workdir=run", *settings
    ).error
    table = SSAEClassifier.load("run").identify(
        measured([{"alder": 99, "stranger": 900}, {"elm": 99, "alder": 99}])
    )
    assert list(table.label) == ["alder", "alder+unknown"] and list(table.reason) == ["", "ambiguous"]
    assert set(table.candidates[1].split("|")) == {"elm", "twin"}
    assert "Detection limits" in Path("run/report.html").read_text()


def test_one_reference_is_a_model(folder):
    model = SSAEClassifier(
        overrides=QUICK | {"simulate.mode": "absorbance", "simulate.low": 760, "simulate.high": 1160}
    )
    table = model.fit_references(folder / "library" / "elm.csv").identify(
        measured([{"elm": 99}, {"fir": 99}, {}])
    )
    assert list(table.label) == ["elm", "unknown", "none"]


@pytest.mark.slow
def test_mixtures_alone_teach_each_gas_and_its_amount():
    rows = [*mixtures(80, 4, sizes=(2, 3)), *[{}] * 20]
    amounts = ["+".join(map(str, own.values())) for own in rows]
    model = SSAEClassifier(overrides=QUICK).fit(measured(rows), labels(rows), amounts=amounts)
    table = model.identify(measured(tests := mixtures(60, 5), seed=1))
    amount, sigma = ratios(table, tests)
    assert list(model.classes_) == list(BANDS) and np.mean(table.label == labels(tests)) > 0.9
    assert np.nanmedian(np.abs(amount - 1)) < 0.02 and np.mean(np.abs(amount - 1) < 2 * sigma) > 0.85
    with pytest.raises(InputError, match="cannot tell"):
        SSAEClassifier(overrides=QUICK).fit(measured(rows), labels(rows))
    with pytest.raises(InputError, match="from references"):
        model.identify(measured(tests), path_length=2)


@pytest.mark.slow
def test_the_measured_sky_holds_no_gas(data_folder):
    sky = read(data_folder / "logs" / "aeri-sky-kelvin.csv")
    config, blanks = for_blanks(configs.changed(configs.load("ftir"), QUICK), sky[:30])
    model = fit_references(config, data_folder / "gas-references", blanks=blanks)
    radiances = read(data_folder / "logs" / "aeri-sky.nc", layout=model.layout)
    np.testing.assert_allclose(radiances.values, sky.values, atol=0.01)
    assert model.params.gauge is None and set(predict(model, radiances.values[30:]).label) <= {
        "none",
        "unknown",
    }


def test_sums_of_measured_spectra(data_folder):
    config = configs.changed(
        configs.load("ftir"), QUICK | {"simulate.mode": "absorbance", "simulate.resolution": 2.0}
    )
    model = fit_references(config, data_folder / "gas-references")
    sums = read(data_folder / "cell" / "measured.csv", Options(label="gas"), model.layout)
    named, true = (
        [set(own.split("+")) - {"none", "unknown"} for own in column]
        for column in (predict(model, sums.values).label, sums.labels)
    )
    table = sums.metadata.assign(exact=np.array(named) == np.array(true))
    assert table.groupby("part").exact.mean()[["mix", "foreign", "blank"]].min() > 0.8
