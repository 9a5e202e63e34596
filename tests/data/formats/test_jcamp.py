from itertools import groupby, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ssae_jax.data.formats import read_spectra
from ssae_jax.errors import InputError


def letter(number, zero, positive, negative):
    digits = str(abs(number))
    return (zero + (positive if number > 0 else negative))[int(digits[0])] + digits[1:]


def line(values, form):
    """An encoder written from the standard."""
    if form in ("AFFN", "PAC", "exponent"):
        return "".join(map({"AFFN": " {}", "PAC": "{:+}", "exponent": " {:.7E}"}[form].format, values))
    tokens = [letter(value, "@", "ABCDEFGHI", "abcdefghi") for value in values]
    if "DIF" in form:
        tokens[1:] = [letter(b - a, "%", "JKLMNOPQR", "jklmnopqr") for a, b in pairwise(values)]
    if "DUP" in form:
        runs = [(token, len(list(run))) for token, run in groupby(tokens)]
        tokens = [token + (letter(count, " ", "STUVWXYZs", "") if count > 1 else "") for token, count in runs]
    return "".join(tokens)


def block(values, form="AFFN", each=4):
    overlap = "DIF" in form  # the Y check
    lines = [
        f"{900 - at}{line(values[at : at + each + overlap], form)}" for at in range(0, len(values), each)
    ]
    if overlap and (len(values) - 1) % each:
        lines.append(f"{901 - len(values)}{line(values[-1:], form)}")
    return (
        "##TITLE=test $$ a comment\n##JCAMP-DX=4.24\n##XUNITS=1/CM\n##YUNITS=ABSORBANCE\n##YFACTOR=0.5\n"
        f"##FIRSTX=900\n##LASTX={901 - len(values)}\n##NPOINTS={len(values)}\n##XYDATA=(X++(Y..Y))\n"
        + "\n".join(lines)
        + "\n##END=\n"
    )


@settings(max_examples=250, deadline=None, derandomize=True)
@given(
    st.lists(st.integers(-99_999, 99_999) | st.sampled_from([0, 5, -5, 55]), min_size=2, max_size=40),
    st.sampled_from(["AFFN", "PAC", "exponent", "SQZ", "SQZDUP", "DIF", "DIFDUP"]),
    st.integers(1, 15),
)
def test_every_compression_gives_back_the_values(tmp_path_factory, values, form, each):
    path = tmp_path_factory.getbasetemp() / "a.jdx"
    path.write_text(block(values, form, each))
    (spectrum,) = read_spectra(path)
    assert spectrum.values.tolist() == [value / 2 for value in values[::-1]]
    np.testing.assert_allclose(spectrum.axis, np.arange(901 - len(values), 901))
    assert (spectrum.unit, spectrum.header["TITLE"]) == ("absorbance", "test")


PLAIN = block(list(range(12)))
LINKED = f"##TITLE=all\n##DATA TYPE=LINK\n##BLOCKS=2\n{PLAIN}"


def test_blocks_and_pairs(tmp_path):
    pairs = (
        "##TITLE=b\n##XUNITS=MICROMETERS\n##YUNITS=TRANSMITTANCE\n##XYPOINTS=(XY..XY)\n8,90; 10,80\n##END=\n"
    )
    (tmp_path / "a.dx").write_text(f"{LINKED}{pairs}##END=\n")
    first, second = read_spectra(tmp_path / "a.dx")
    assert len(first.axis) == 12
    assert (second.axis.tolist(), second.values.tolist(), second.unit) == ([1000, 1250], [80, 90], "percent")


def one(tmp_path, text, encoding="utf-8"):
    (tmp_path / "a.jdx").write_text(text, encoding=encoding)
    (spectrum,) = read_spectra(tmp_path / "a.jdx")
    return spectrum


def starting(first, second, third):
    """`PLAIN` with other x at the start of its lines."""
    for old, new in (("900 0", first), ("896 4", second), ("892 8", third)):
        yield f"\n{old}", f"\n{new} {old[-1]}"


def changed(*changes, text=PLAIN):
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    return text


SWAPPED = ("FIRSTX=900\n##LASTX=889", "FIRSTX=889\n##LASTX=900")
HALVED = ("##FIRSTX", "##XFACTOR=0.5\n##FIRSTX")


@pytest.mark.parametrize(
    "text",
    [
        changed(SWAPPED),
        changed(SWAPPED, text=block(list(range(12)), "DIF")),
        changed(HALVED, SWAPPED, *starting(1800, 1792, 1784)),
        changed(HALVED),
        changed(*starting("900.00", "897.00", "893.00")),
    ],
    ids=["swapped", "swapped DIF", "XFACTOR", "unused XFACTOR", "a step behind"],
)
def test_each_value_lands_at_its_own_x(tmp_path, text):
    spectrum = one(tmp_path, text)
    assert dict(zip(spectrum.axis, spectrum.values, strict=True)) == {900 - at: at / 2 for at in range(12)}


def test_a_gap_between_lines(tmp_path):
    text = changed(("LASTX=885", "LASTX=797"), ("\n888", "\n800"), text=block(list(range(16))))
    spectrum = one(tmp_path, text)
    assert spectrum.axis.tolist() == [*range(797, 801), *range(889, 901)]
    assert spectrum.values.tolist() == [at / 2 for at in reversed(range(16))]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_missing_point_is_left_out(tmp_path, encoding):
    text = "##TITLE=b\n##XUNITS=1/CM\n##NPOINTS=3\n##XYPOINTS=(XY..XY)\n700, 1\n710, ?\n720, 3\n##END=\n"
    spectrum = one(tmp_path, text, encoding)
    assert (spectrum.axis.tolist(), spectrum.values.tolist()) == ([700, 720], [1, 3])


def test_an_absorbance_to_base_e(tmp_path):
    spectrum = one(tmp_path, changed(("ABSORBANCE", "(micromol/mol)-1m-1 (base e)")))
    np.testing.assert_allclose(10**-spectrum.values, np.exp(-np.arange(12)[::-1] / 2))
    assert spectrum.unit == "absorbance" and spectrum.header["YUNITS"].endswith("(base 10)")


@pytest.mark.parametrize("unit", ["EMISSION", "2nd derivative of absorbance"])
def test_another_quantity_is_no_absorbance(tmp_path, unit):
    assert one(tmp_path, changed(("ABSORBANCE", unit))).unit == "other"


@pytest.mark.parametrize(
    "text, cause",
    [
        (PLAIN[:-12], "cut"),
        (LINKED, "cut"),
        (changed(*starting(950, 946, 942)), "x value 950, where ##FIRSTX and ##LASTX give 900"),
        (changed(*starting(900, 869, 892)), "line 2 .*x value 869"),
        (changed(("XYDATA=(X++(Y..Y))", "XYPOINTS=(XYW..XYW)")), "not pairs"),
        (PLAIN.replace("896 4 5 6 7\n", ""), "12 points are announced and 8"),
        (PLAIN.replace("NPOINTS=12", "NPOINTS=9e9"), "beyond the limit"),
        (PLAIN.replace(" 4 5 6 7", "Ds99999999999"), "more values than"),
        (block(list(range(12)), "DIF").replace("896D", "896I"), "Y check"),
        (PLAIN.replace("1/CM", "SECONDS"), "no wavenumber axis"),
        (PLAIN.replace("##XUNITS", "##DATA TYPE=INFRARED INTERFEROGRAM\n##XUNITS"), "interferogram"),
    ],
    ids=lambda text: text[-15:],
)
def test_refusals(tmp_path, text, cause):
    (tmp_path / "a.jdx").write_text(text)
    with pytest.raises(InputError, match=f"a.jdx.*{cause}"):
        read_spectra(tmp_path / "a.jdx")
