"""Simulated inputs of any size, for timing. They owe nothing to the product's own simulators."""

import numpy as np
import pandas as pd

RUN = 20  # rows


def bands(axis, gases):
    """(gases, points): five Lorentzian bands each, of height one at most."""
    rng = np.random.default_rng(gases)
    centres, widths, heights = rng.uniform((720, 4, 0.2), (1280, 15, 1), (gases, 5, 3)).T[..., None]
    return (heights / (1 + ((axis - centres) / widths) ** 2)).sum(axis=0)


def kinds(rows, classes):
    """Each row's run, class and name. One run in ten is clean air, whose class is -1."""
    run = np.arange(rows) // min(RUN, max(rows // (3 * classes), 1))
    gas = np.where(run % 10 == 9, -1, (run - run // 10) % classes)
    return run, gas, np.where(gas < 0, "none", np.char.add("gas", gas.astype(str)))


def spectra(rows, points, classes, seed, drift=0.0):
    """Absorbances on baselines that differ by run. `drift` moves the axis, by so many 2 cm⁻¹."""
    rng, axis = np.random.default_rng(seed), np.linspace(700, 1300, points).round(3)
    run, gas, names = kinds(rows, classes)
    values = (
        10 ** rng.uniform(-2, -0.7, (rows, 1)) * (gas[:, None] >= 0) * bands(axis + 2 * drift, classes)[gas]
    )
    values += (
        rng.normal(0, 0.003, (run[-1] + 1, 4))[run] @ np.linspace(-1, 1, points) ** np.arange(4)[:, None]
    )
    table = pd.DataFrame((values + rng.normal(0, 0.001, values.shape)).round(5), columns=map(str, axis))
    return pd.concat([pd.DataFrame({"gas": names, "run": run}), table], axis=1)


def array(rows, features, classes, seed, drift=0.0):
    """Responses that are a power of the dose. `drift` gives each feature a new gain."""
    fixed, rng = np.random.default_rng(classes), np.random.default_rng(seed)
    run, gas, names = kinds(rows, classes)
    logs = fixed.normal(0, 0.4, (classes, features))[gas] + drift * fixed.normal(-0.1, 0.25, features)
    logs += rng.normal(0, 0.6, (rows, 1)) * fixed.uniform(0.5, 0.7, features)
    values = np.exp(logs + rng.normal(0, 0.08, logs.shape)) * (gas[:, None] >= 0)
    table = pd.DataFrame((values + rng.normal(0, 0.005, logs.shape)).round(5)).add_prefix("s")
    return pd.concat([pd.DataFrame({"gas": names, "run": run}), table], axis=1)


def library(folder, gases):
    """A JCAMP-DX file for each gas, in absorbance per ppm·m."""
    axis = np.arange(650, 1350, 0.5)
    header = "##TITLE=t\n##JCAMP-DX=4.24\n##DATA TYPE=INFRARED SPECTRUM\n##XUNITS=1/CM\n"
    header += f"##YUNITS=(micromol/mol)-1m-1 (base 10)\n##FIRSTX={axis[0]}\n##LASTX={axis[-1]}\n"
    header += f"##NPOINTS={len(axis)}\n##XYDATA=(X++(Y..Y))\n"
    folder.mkdir()
    for number, own in enumerate(bands(axis, gases) / 1000):
        lines = "".join(f"{x} {y:.9f}\n" for x, y in zip(axis, own, strict=True))
        (folder / f"gas{number}.jdx").write_text(f"{header}{lines}##END=\n")


def files(folder, table):
    """Each spectrum of `table` as a file of two columns, in a sub-folder for its class."""
    axis = table.columns[2:]
    for number, (gas, _, *values) in enumerate(table.itertuples(index=False)):
        (folder / gas).mkdir(parents=True, exist_ok=True)
        lines = "".join(f"{x},{y}\n" for x, y in zip(axis, values, strict=True))
        (folder / gas / f"{number}.csv").write_text(f"Wavenumber,Absorbance\n{lines}")
