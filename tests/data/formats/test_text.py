import numpy as np
import pytest
from scipy import constants

from ssae_jax.data.formats import read_spectra
from ssae_jax.data.read import read
from ssae_jax.errors import InputError

SIGMAS = np.array([1, 2, -3, 4, 5, 6, 7, 8, 9, 10, 11, 12]) * 1e-20


def cross_section(first=700.0, kelvin=296.0, values=SIGMAS):
    header = f"{'CH3OH':>20}{first:10.4f}{first + 11:10.4f}{12:7}{kelvin:7.2f}{760:6.1f}{1.2e-19:10.3E}0.112"
    lines = ("".join(f"{value:10.3E}" for value in values[at : at + 10]) for at in (0, 10))
    return "\n".join([f"{header}{'methyl alcohol':>15}     N2 31", *lines, ""])


@pytest.mark.parametrize(
    "name, text, first",
    [
        ("a.xsc", cross_section(), 700),
        ("a.txt", cross_section(), 700),
        ("a.xsc", cross_section(29_000), 29_000),
        ("a.xsc", cross_section(values=np.r_[SIGMAS, np.zeros(8)]), 700),
        ("a.xsc", cross_section().lstrip().replace("0.112", " 0.112 "), 700),
    ],
    ids=["plain", "another extension", "fields touch", "padded", "out of its columns"],
)
def test_a_cross_section_becomes_absorbance_for_each_ppm_m(tmp_path, name, text, first):
    (tmp_path / name).write_text(text)
    (spectrum,) = read_spectra(tmp_path / name)
    molecules = constants.atm / (constants.k * 296) * 1e-6 / 1e4  # in a cm² of 1 ppm·m
    np.testing.assert_allclose(spectrum.values, -np.log10(np.exp(-SIGMAS * molecules)), rtol=1e-3)
    assert spectrum.axis.tolist() == list(range(first, first + 12)) and spectrum.unit == "absorbance"
    fields = [spectrum.header[name] for name in ("MOLECULE", "RESOLUTION", "BROADENER", "REFERENCE")]
    assert fields == ["CH3OH", "0.112", "N2", "31"]


def test_several_cross_sections_in_a_file(tmp_path):
    (tmp_path / "a.xsc").write_text(cross_section(kelvin=250) + cross_section())
    assert list(read(tmp_path / "a.xsc").metadata["title"]) == [
        "methyl alcohol, 250.00 K, 760.0 Torr",
        "methyl alcohol, 296.00 K, 760.0 Torr",
    ]


@pytest.mark.parametrize(
    "text, unit",
    [
        ("3\n900\n700\n1\n2\n4\n0.5\n0.25\n1\n", "absorbance"),
        ("3\r\n900,0\r\n700,0\r\n1\r\n128\r\n4\r\n0,5\r\n0,25\r\n1\r\n", "transmittance"),
        ("0,900,700,0,0,0\n'run 1.2\n0.5, 2.5E-1, 1.", ""),
    ],
    ids=["plain", "decimal commas", "free form"],
)
def test_asp(tmp_path, text, unit):
    (tmp_path / "a.ASP").write_text(text)
    samples = read(tmp_path)
    assert samples.values.tolist() == [[1, 0.25, 0.5]]
    assert (samples.layout.axis, samples.layout.unit) == ((700, 800, 900), unit)


@pytest.mark.parametrize(
    "name, text, cause",
    [
        ("a.xsc", cross_section()[:-11], "12 points are announced and 11"),
        ("a.xsc", cross_section()[:-2], "no cross-section"),
        ("a.xsc", cross_section(values=np.r_[SIGMAS, 1e-20]), "12 points are announced and 13"),
        ("a.xsc", "700 1e-20\n701 2e-20\n", "line 1 is neither"),
        ("a.asp", "3\n900\n700\n1\n2\n4\n0.5\n0.25\n", "3 points are announced and 2"),
        ("a.asp", "3\n900\n700\n1\n2\n4\n0.5\nbad\n1\n", "damaged.*bad"),
        ("a.asp", "3\n900\n", "six numbers"),
    ],
    ids=range(7),
)
def test_refusals(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(tmp_path / name)
