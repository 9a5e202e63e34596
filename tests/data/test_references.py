"""References' amounts, known amounts in tables, and radiances."""

import numpy as np
import pandas as pd
import pytest
from netCDF4 import Dataset
from scipy import constants

from ssae_jax.data.amounts import amounts_of
from ssae_jax.data.formats import Spectrum
from ssae_jax.data.read import read
from ssae_jax.data.references import amount, read_references
from ssae_jax.data.samples import Layout, Samples
from ssae_jax.errors import InputError

AXIS = np.arange(700.0, 1300, 4)


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ({"YUNITS": "(micromol/mol)-1m-1 (base 10)", "PRESSURE": "101.3 Pa"}, 1),
        ({"PARTIAL_PRESSURE": "76 mmHg", "PATH LENGTH": "5 CM", "PRESSURE": "600 mmHg"}, 5000),
        ({"PARTIAL_PRESSURE": "40 PPM", "PATH LENGTH": "1000 CM"}, 400),
        ({"TITLE": "m-cresol_e 300ppm 11.3m"}, 3390),
        ({"TITLE": "2,4-toluene 100 ppm, 3 m, 592 K, 0.5 cm-1"}, 150),
        ({"TITLE": "toluene 250 ppm-m"}, 250),
        ({"TITLE": "Bromoform, 20 ppm m"}, None),
        ({"TITLE": "10 ppm in 5 ppm water, 2 m"}, None),
        ({"PATH LENGTH": "5 CM"}, None),
    ],
)
def test_a_files_own_amount(header, expected):
    assert amount(Spectrum(AXIS, AXIS, "absorbance", header), {}) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        ("file,ppm_m\ngas,25", 25),
        ("path,ppm,path length\ngas.jdx,10,2.5", 25),
        ('file;ppb;path_cm\ngas;2000;"12,5"', 0.25),
        ("file,concentration,path,temperature,pressure\ngas,1%,10 cm,22.85 °C,380 torr", 500),
        ("file,ppm,path,temperature (K)\ngas,10,1,592", 5),
        ("file,ppm,path\ngas,,", None),
        ("file,ppm,path,temperature\ngas,10,1,25", "temperature is '25'"),
        ('file,ppm,path\ngas,"1,250",1', "thousands"),
        ("file;ppm;path\ngas;1.250;0,5", "thousands"),
        ("file;ppm;path\ngas;1,250;0,5", 0.625),
        ("file,ppm,path\ngas,-3,1", "ppm is '-3'"),
    ],
)
def test_an_index_gives_the_amount(tmp_path, write_reference, index, expected):
    write_reference(tmp_path / "gas.jdx", 900, "ABSORBANCE")
    (tmp_path / "index.csv").write_text(index, encoding="utf-8")
    references = read_references(tmp_path, str(tmp_path / "index.csv"))
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            list(references)
    else:
        assert [own.amount for own in references] == [pytest.approx(expected)]


def test_cross_sections_are_taken_near_room_temperature_in_each_range(tmp_path):
    def one(low, kelvin, size):
        header = f"{'SF6':>20}{low:10.4f}{low + 9:10.4f}{10:7d}{kelvin:7.2f}{760:6.1f}{size:10.3E}{0.03:5.2f}"
        return f"{header}\n{f'{size:10.3E}' * 10}\n"

    (tmp_path / "sf6.xsc").write_text(one(940, 200, 9e-18) + one(940, 295, 2e-18) + one(800, 250, 1e-18))
    (reference,) = read_references(tmp_path)
    found = np.interp([804, 870, 944], reference.spectrum.axis, reference.spectrum.values)
    per_ppm_m = constants.atm / (constants.k * 296) * 1e-6 * 1e-4 / np.log(10)
    np.testing.assert_allclose(found, np.array([1e-18, 0, 2e-18]) * per_ppm_m, rtol=1e-3)
    assert reference.amount == 1


def rows(label, text):
    return amounts_of(Samples.of([[0]], Layout(("x",)), "lab.csv", label, ppm=text), "ppm")[0]


@pytest.mark.parametrize(
    ("label", "text", "expected"),
    [
        ("a + b", "1e+3 + 2,5", {"a": 1000, "b": 2.5}),
        ("a+b", "N/A", {"a": np.nan, "b": np.nan}),
        ("Na+", "0,125", {"Na+": 0.125}),
        ("a+unknown", "7", {"a": 7}),
        ("none", "-", {}),
    ],
)
def test_known_amounts(label, text, expected):
    assert rows(label, text) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("label", "text"), [("a+b", "5"), ("a", "-1"), ("a", "5 ppb"), ("a", "1,200"), ("a", "inf")]
)
def test_a_doubtful_amount_is_refused(label, text):
    with pytest.raises(InputError, match="lab.csv: row 1 has"):
        rows(label, text)


def black_body(kelvin):
    """In W/(m² sr cm⁻¹)."""
    h, c, per_metre = constants.h, constants.c, 100 * AXIS
    return 200 * h * c**2 * per_metre**3 / np.expm1(h * c * per_metre / (constants.k * kelvin))


@pytest.mark.parametrize(
    ("unit", "factor"),
    [
        ("mW/(m^2 sr cm^-1)", 1e3),
        ("W m-2 sr-1 (cm-1)-1", 1),
        ("Radiance (µW/(cm² sr cm⁻¹))", 1e2),
        ("W/cm2/sr/cm-1", 1e-4),
        ("W/(m2 sr um)", AXIS**2 / 1e4),
    ],
)
def test_radiance_becomes_brightness_temperature(tmp_path, unit, factor):
    table = pd.DataFrame([black_body(250) * factor, black_body(300) * factor], columns=AXIS)
    table.assign(spectrum_unit=unit).to_csv(tmp_path / "rows.csv", index=False)
    pd.DataFrame({"wavenumber": AXIS, unit: table.iloc[1]}).to_csv(tmp_path / "column.csv", index=False)
    samples = read(tmp_path / "rows.csv")
    assert samples.layout.unit == "kelvin"
    np.testing.assert_allclose(samples.values, np.broadcast_to([[250], [300]], table.shape), rtol=1e-6)
    np.testing.assert_allclose(read(tmp_path / "column.csv", layout=samples.layout).values, 300, rtol=1e-6)


def test_radiance_of_no_scale_is_refused_by_a_model_of_temperatures(tmp_path):
    pd.DataFrame([black_body(250)], columns=AXIS).assign(unit="radiance").to_csv(
        tmp_path / "a.csv", index=False
    )
    own = read(tmp_path / "a.csv")
    np.testing.assert_array_equal(read(tmp_path / "a.csv", layout=own.layout).values, own.values)
    with pytest.raises(InputError, match="no stated scale"):
        read(tmp_path / "a.csv", layout=Layout(axis=own.layout.axis, unit="kelvin"))


@pytest.mark.parametrize("kind", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_netcdf_without_the_records_of_a_closed_hatch(tmp_path, kind):
    with Dataset(tmp_path / "sky.nc", "w", format=kind) as file:
        file.createDimension("time", 3), file.createDimension("wnum", len(AXIS))
        for name, dimensions, unit, values in (
            ("wnum", ["wnum"], "cm^-1", AXIS),
            ("hatchOpen", ["time"], "unitless", [0, 1, 1]),
            (
                "mean_rad",
                ["time", "wnum"],
                "mW/(m^2 sr cm^-1)",
                [1e3 * black_body(k) for k in (300, 250, 260)],
            ),
        ):
            file.createVariable(name, "f8", dimensions).units = unit
            file[name][:] = values
    np.testing.assert_allclose(read(tmp_path / "sky.nc").values.mean(axis=1), [250, 260])
    (tmp_path / "cut.nc").write_bytes((tmp_path / "sky.nc").read_bytes()[:600])
    with pytest.raises(InputError, match="cut.nc"):
        read(tmp_path / "cut.nc")
