"""The figures of docs/mixture-results.md for spectra, beside SciPy's NNLS and Spectral Python's ACE.

    pip install '.[experiments]'
    python experiments/mixtures.py DATA

DATA holds the folders cell, gas-references, epa-gas-cell, chamber and logs. Let nothing else run meanwhile.
"""

import logging
import shutil
import sys
import tempfile
import timeit
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import spectral
from scipy.optimize import nnls

from ssae_jax import config as configs
from ssae_jax.data.amounts import amounts_of
from ssae_jax.data.read import Options, read
from ssae_jax.data.samples import NONE, UNKNOWN, concatenate
from ssae_jax.model.devices import compiled, double_precision, in_blocks
from ssae_jax.pipeline.fit import fit_samples
from ssae_jax.pipeline.predict import predict
from ssae_jax.pipeline.references import fit_references, for_blanks
from ssae_jax.spectra.whitening import polynomials

DATA, GAS = Path(sys.argv[1]), Options(label="gas")
REFERENCES = {path.stem: path for path in (DATA / "gas-references").glob("*.jdx")}
PARTS = {  # thresholds that switch a part off
    "no test of the bands": {"band": 0.0},
    "no test of rivals": {"rival": 0.0},
    "no names by the outline": {"major": 2.0},
    "no stricter test beside an unknown": {"beside_unknown": 6.0, "trace": 0.0},
    "no floor under the noise": {"floor": 0.0},
}


def from_references(files, blanks=None, mode="absorbance", resolution=2.0):
    config = configs.changed(configs.load("ftir"), {"simulate.mode": mode, "simulate.resolution": resolution})
    if blanks is not None:
        config, blanks = for_blanks(config, blanks)
    with tempfile.TemporaryDirectory() as folder:
        for name, path in files.items():
            shutil.copy(path, Path(folder, name + path.suffix))
        return fit_references(config, folder, blanks=blanks)


def with_unmixer(model, **changes):
    front = model.front.replace(unmixer=model.front.unmixer.replace(**changes))
    return replace(model, params=model.params.replace(front=front))


def ours(model, values):
    """Each method gives the named gases, whether it says `unknown`, and amounts with their uncertainties."""
    found = predict(model, values)
    named = np.array([np.isin(model.classes, label.split("+")) for label in found.label])
    return named, found.reason != "", found.amounts, found.sigmas


def unproposed(front, values):
    """The fit, started from the best matched filter and not from the network's answer."""
    scores = front.upright(front.preparation(values))[0] @ front.whitening.signatures.T
    mixture = front.unmix(values, scores.argmax(axis=1))
    return mixture, front.readings(values, mixture)


def fit_alone(model, values):
    with double_precision():
        mixture, readings = in_blocks(partial(compiled(unproposed), model.device_params.front), values)
    amounts = model.params.gauge(readings) if model.params.gauge else np.full((2, 1, 1), np.nan)
    return mixture.named, mixture.leftover > 1, *np.where(mixture.named, amounts, np.nan)


def signatures(model):
    """Of 1 ppm·m of each gas, at the instrument's resolution; then water and CO₂."""
    decoder, gases = model.front.unmixer.decoder, len(model.classes)
    spectra = decoder.patterns[: len(decoder.lengths)] * decoder.lengths[:, None].astype(float)
    return spectra[:gases] / np.exp(model.params.gauge.weights[:, :1]), spectra[gases:]


def least_squares(model, blanks, share=0.0):
    """NNLS beside a baseline, water, CO₂ and the blanks' components. Names need t > 6, and a `share`."""
    gases, air = signatures(model)
    main = np.linalg.svd(blanks, full_matrices=False)[2][:8] if len(blanks) else air[:0]
    nuisance = np.linalg.qr(np.column_stack([polynomials(air.shape[1], 2), air.T, main.T]))[0]
    design = gases.T - nuisance @ (nuisance.T @ gases.T)
    gram, sizes = design.T @ design, np.linalg.norm(design, axis=0)

    def run(_, values):
        rows = values - values @ nuisance @ nuisance.T
        amounts, sigmas = np.zeros((2, len(rows), len(gram)))
        for place, row in enumerate(rows):
            amounts[place], left = nnls(design, row)
            used = np.flatnonzero(amounts[place])
            sigmas[place, used] = left * np.sqrt(np.diag(np.linalg.inv(gram[np.ix_(used, used)])) / len(row))
        named = (amounts > 6 * sigmas) & (amounts * sizes > share * np.linalg.norm(rows, axis=1)[:, None])
        return named, np.zeros(len(rows), bool), *np.where(named, [amounts, sigmas], np.nan)

    return run


def ace(model, blanks, samples):
    """Its threshold is the one that gets most of `samples` right, which flatters it."""
    gases, air = signatures(model)
    baselines = polynomials(air.shape[1], 2)
    covariance = 3e-4**2 * np.eye(len(baselines)) + baselines @ baselines.T + air.T @ air
    mean = blanks.mean(axis=0) if len(blanks) else np.zeros(len(baselines))
    background = spectral.GaussianStats(mean, covariance + (np.cov(blanks.T) if len(blanks) else 0))

    def scores(values):
        return spectral.ace(values[None], list(mean + gases), background)[0]

    found, true = scores(samples.values), truth(model, samples)
    threshold = max(np.arange(0.02, 0.9, 0.02), key=lambda own: ((found > own) == true).all(axis=1).mean())
    nothing = np.full(found.shape, np.nan)
    return lambda _, values: (scores(values) > threshold, np.zeros(len(values), bool), nothing, nothing)


def truth(model, samples):
    return np.array([np.isin(model.classes, label.split("+")) for label in samples.labels])


def scored(model, samples, answers):
    """In per cent of the rows of each part."""
    (named, flagged, amounts, sigmas), true = answers, truth(model, samples)
    part = samples.metadata.part.str.rstrip("12345").to_numpy()
    exact, false = (named == true).all(axis=1), (named & ~true).any(axis=1)
    shares = {name: exact[part == name] for name in ("mix", "minor", "strong", "otherlab", "hidden")}
    shares |= {"strangers named": false[part == "foreign"], "any false": false}
    shares |= {f"{name} flagged": flagged[part == name] for name in ("mix", "hidden")}
    figures = {name: own.mean() for name, own in shares.items() if len(own)}
    if "ppm_m" in samples.metadata and np.isfinite(amounts).any():
        for name in ("mix", "strong"):
            pairs = [
                (ppm, amounts[row, model.classes.index(gas)], sigmas[row, model.classes.index(gas)])
                for row, held in enumerate(amounts_of(samples, "ppm_m"))
                for gas, ppm in held.items()
                if part[row] == name
            ]
            ppm, amount, sigma = np.nan_to_num(pairs).T
            figures[f"{name} error"] = np.median(abs(amount / ppm - 1))
            figures[f"{name} in 2σ"] = np.mean(abs(amount - ppm) <= 2 * sigma)
    return {name: 100 * own for name, own in figures.items()}


def race(model, blanks, samples):
    limits, decoder = model.front.unmixer.thresholds, model.front.unmixer.decoder
    methods = {
        "ours": ours,
        "the fit without the encoder": fit_alone,
        "NNLS": least_squares(model, blanks),
        "NNLS, gases over 5%": least_squares(model, blanks, 0.05),
        "ACE": ace(model, blanks, samples),
    }
    many = np.resize(np.random.default_rng(0).permutation(samples.values), (4096, samples.values.shape[1]))
    rows = {}
    for name, method in methods.items():
        seconds = min(timeit.repeat(partial(method, model, many), number=1, repeat=4))
        rows[name] = scored(model, samples, method(model, samples.values)) | {"a second": len(many) / seconds}
    seconds = min(timeit.repeat(partial(predict, model, many), number=1, repeat=4))
    rows["ours"]["a second"] = len(many) / seconds  # without this script's reading of the labels
    lesser = {name: with_unmixer(model, thresholds=limits._replace(**own)) for name, own in PARTS.items()}
    lesser["no variations"] = with_unmixer(model, decoder=decoder.replace(spreads=0 * decoder.spreads))
    lesser["no saturation"] = with_unmixer(model, decoder=decoder.replace(means=0 * decoder.means))
    rows |= {name: scored(own, samples, ours(own, samples.values)) for name, own in lesser.items()}
    return pd.DataFrame(rows).T


def outcome(model, samples, method=ours):
    (named, flagged, *_), true = method(model, samples.values), truth(model, samples)
    shares = {"exact": (named == true).all(axis=1), "false": (named & ~true).any(axis=1), "flagged": flagged}
    return {"rows": len(samples)} | {name: 100 * own.mean() for name, own in shares.items()}


def elsewhere():
    """Other libraries, instruments and kinds of model."""
    files = sorted((DATA / "epa-gas-cell").glob("[0-9c]*.spc"))
    codes = ("022", "040", "044", "059", "065", "072", "103", "161", "174", "cts")
    first = {path.name[:3]: path for path in files[::-1] if path.name[:3] in codes}
    model = from_references(first)
    cell = read([str(path) for path in files if path not in first.values()], Options(), model.layout)
    cell = replace(cell, labels=np.array([Path(name).name[:3] for name in cell.source], object))
    yield "EPA library, its gases", outcome(model, cell[np.isin(cell.labels, codes)])
    yield "EPA library, others", outcome(model, cell[~np.isin(cell.labels, codes)])

    sky = read(DATA / "logs" / "aeri-sky-kelvin.csv")
    yield "sky, second half", outcome(from_references(REFERENCES, sky[:30], resolution=1.0), sky[30:])

    names = ("train", "blank_train", "test", "mixtures", "unknown")
    train, air, *tests = (read(DATA / "chamber" / f"{name}.csv", replace(GAS, group="run")) for name in names)
    library = from_references(
        {gas: REFERENCES[gas.replace(" ", "_")] for gas in set(train.labels)}, air, resolution=3.0
    )
    labelled = fit_samples(configs.load("ftir"), concatenate([train, air]))
    for name, samples in zip(names[2:], tests, strict=True):
        yield f"chamber {name}, references", outcome(library, samples)
        yield f"chamber {name}, labelled", outcome(labelled, samples)
        yield f"chamber {name}, labelled, the fit alone", outcome(labelled, samples, fit_alone)

    mixtures = read(DATA / "cell" / "test.csv", GAS)
    mixtures = mixtures[mixtures.metadata.part.str.match("mix|blank|strong").to_numpy()]
    model, held = fit_samples(configs.load("ftir"), mixtures[::2]), mixtures[1::2]
    yield "cell, labelled mixtures", outcome(model, held[~np.isin(held.labels, (NONE, UNKNOWN))])


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    air = read(DATA / "cell" / "air.csv")
    model = from_references(
        {gas: REFERENCES[gas] for gas in (DATA / "cell" / "library.txt").read_text().split()}, air
    )
    print(race(model, air.values, read(DATA / "cell" / "test.csv", GAS)).round(1).to_string(), end="\n\n")
    model = from_references(REFERENCES)
    measured = read(DATA / "cell" / "measured.csv", GAS, model.layout)
    print(race(model, measured.values[:0], measured).round(1).to_string(), end="\n\n")
    print(pd.DataFrame(dict(elsewhere())).T.round(1).to_string())
