import struct
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ssae_jax.data.formats import read_spectra
from ssae_jax.data.read import read
from ssae_jax.errors import InputError


def old_spc(curves, exponent, count=None):
    several = len(curves) > 1
    content = struct.pack("<BBhfffBB", 4 * several, 0x4D, exponent, count or len(curves[0]), 400, 800, 1, 2)
    content = content.ljust(224, b"\0")
    for curve in curves:
        content += struct.pack("xb30x", exponent * several)
        content += b"".join(word[2:] + word[:2] for word in map(struct.Struct("<i").pack, curve))
    return content


def new_spc(values, count=None, codes=(1, 128), labels=b""):
    fields = 0x20 * bool(labels), 0x4B, 0, -128, count or len(values), 800, 400, 1, *codes
    header = struct.pack("<BBBbIddIBB", *fields).ljust(218, b"\0") + labels
    return header.ljust(544, b"\0") + np.array(values, "<f4").tobytes()


def opus(*blocks):
    """Each block is its source, its kind, its derivative, and the one value that it has at 3 points."""
    entries, data = [(13 << 10, 120, 24)], b""
    for source, kind, derivative, value in blocks:
        status = struct.pack("<4sHHi", b"NPT", 0, 2, 3) + struct.pack("<4sHH4s", b"DXU", 3, 2, b"WN")
        for name, number in ((b"FXV", 900), (b"LXV", 700), (b"CSF", 1), (b"MNY", value), (b"MXY", value)):
            status += struct.pack("<4sHHd", name, 1, 4, number)
        code = 3 | source << 2 | kind << 10 | derivative << 17
        for own, part in ((code, struct.pack("<3f", *[value] * 3)), (code | 16, status + b"END" + bytes(5))):
            entries.append((own, len(part) // 4, 504 + len(data)))
            data += part
    start = struct.pack("<4sd3I", b"\n\n\xfe\xfe", 920622, 24, 40, len(entries))
    return (start + b"".join(struct.pack("<3I", *entry) for entry in entries)).ljust(504, b"\0") + data


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.lists(st.integers(-(2**31), 2**31 - 1), min_size=5, max_size=5), min_size=1, max_size=3),
    st.integers(-20, 20),
)
def test_old_spc_gives_back_the_values(tmp_path_factory, curves, exponent):
    path = tmp_path_factory.getbasetemp() / "a.spc"
    path.write_bytes(old_spc(curves, exponent))
    spectra = read_spectra(path)
    assert [one.values.tolist() for one in spectra] == np.ldexp(curves, exponent - 32).tolist()
    assert spectra[0].axis.tolist() == [400, 500, 600, 700, 800] and spectra[0].unit == "absorbance"


def test_new_spc_and_the_hint_when_its_library_is_missing(tmp_path, monkeypatch):
    (tmp_path / "a.spc").write_bytes(new_spc([0.5, 0.25, 1]))
    (spectrum,) = read_spectra(tmp_path / "a.spc")
    assert spectrum.values.tolist() == [1, 0.25, 0.5] and spectrum.unit == "transmittance"
    monkeypatch.setitem(sys.modules, "spcfile", None)
    with pytest.raises(InputError, match=r"pip install 'ssae-jax\[formats\]'"):
        read(tmp_path / "a.spc")


@pytest.mark.parametrize(
    "codes, labels, first, unit",
    [
        ((1, 5), b"", 400, "other"),
        ((1, 131), b"", 400, "other"),
        ((1, 0), b"", 400, ""),
        ((1, 128), b"Wavelength (nm)\0Absorbance", 12_500, "absorbance"),
        ((3, 2), b"\0Volts", 12_500, "other"),
        ((3, 2), b"Wavelength\0", 12_500, "absorbance"),
        ((1, 2), b"\0Ratio", 400, ""),
    ],
)
def test_spc_codes_and_the_labels_that_outrank_them(tmp_path, codes, labels, first, unit):
    (tmp_path / "a.spc").write_bytes(new_spc([0.5, 0.25, 1], codes=codes, labels=labels))
    (spectrum,) = read_spectra(tmp_path / "a.spc")
    assert (spectrum.axis[0], spectrum.unit) == (first, unit)


def test_the_labels_of_an_old_spc(tmp_path):
    content = bytearray(old_spc([[1, 2, 3]], 0))
    content[16], content[194:202] = 15, b"nm\0%T\0\0\0"
    (tmp_path / "a.spc").write_bytes(content)
    (spectrum,) = read_spectra(tmp_path / "a.spc")
    assert (spectrum.axis[0], spectrum.unit) == (12_500, "percent")


SINGLE_BEAM, BACKGROUND = (1, 1, 0, 7), (2, 1, 0, 8)


@pytest.mark.parametrize(
    "blocks, value, unit",
    [
        ([(3, 4, 0, 0.5), (3, 4, 2, -0.25)], 0.5, "absorbance"),
        ([(3, 4, 0, 0.5), (3, 4, 0, 0.75)], 0.75, "absorbance"),
        ([(3, 19, 0, 0.5)], 0.5, "absorbance"),
        ([(3, 18, 0, 0.5)], 0.5, "transmittance"),
        ([(1, 11, 0, 0.5)], 0.5, "other"),
        ([], 7, "other"),
    ],
    ids=["beside a derivative", "the latest", "arithmetic", "arithmetic %T", "emission", "no result"],
)
def test_which_opus_block_is_read(tmp_path, blocks, value, unit):
    (tmp_path / "a.0").write_bytes(opus(SINGLE_BEAM, BACKGROUND, *blocks))
    (spectrum,) = read_spectra(tmp_path / "a.0")
    assert (spectrum.values.tolist(), spectrum.unit) == ([value] * 3, unit)


def test_an_omnic_group(tmp_path):
    entries, data = b"", b""
    for name, values in ((b"one", [1, 2, 3]), (b"two", [4, 5, 6])):
        header = struct.pack("<4xIB3xB3xff", 3, 1, 17, 900, 700).ljust(256, b"\0")
        for key, block in ((2, header), (3, struct.pack("<3f", *values)), (107, name.ljust(260, b"\0"))):
            entries += struct.pack("<BxII6x", key, 400 + len(data), len(block))
            data += block
    (tmp_path / "a.spg").write_bytes(
        b"Spectral Data File".ljust(294, b"\0") + struct.pack("<H8x", 6) + entries + data
    )
    samples = read(tmp_path / "a.spg")
    assert samples.values.tolist() == [[3, 2, 1], [6, 5, 4]] and list(samples.metadata["title"]) == [
        "one",
        "two",
    ]


@pytest.mark.parametrize(
    "content, cause",
    [
        (old_spc([[1, 2, 3]], 0)[:-2], "cut"),
        (old_spc([[1, 2, 3]], 0, count=4e9), "beyond the limit"),
        (new_spc([1, 2, 3], count=4_000_000_000), "beyond the limit"),
        (b"", "is empty"),
        (b"1 2\n", "does not begin"),
        (new_spc([1, 2, 3], labels=b"Time (s)"), r"x is in Time \(s\)"),
        (opus(SINGLE_BEAM, (3, 4, 1, 0.5)), "derivative"),
        (opus(BACKGROUND), "background"),
    ],
    ids=["cut", "old claim", "new claim", "empty", "text", "time", "derivative", "background"],
)
def test_refusals(tmp_path, content, cause):
    (tmp_path / "a.spc").write_bytes(content)
    with pytest.raises(InputError, match=f"a.spc.*{cause}"):
        read(tmp_path / "a.spc")


def test_real_files_have_the_expected_points(data_folder):
    folder = data_folder / "instrument-files"
    for case in pd.read_csv(folder / "expected.csv").itertuples():
        samples = read(folder / case.file)
        at = np.abs(np.array(samples.layout.axis) - case.x).argmin()
        found = len(samples.layout.axis), samples.layout.axis[at], samples.values[0, at]
        assert found == (case.points, pytest.approx(case.x, abs=0.05), pytest.approx(case.y, rel=5e-3)), (
            case.file
        )


@pytest.mark.parametrize(
    "name", ["opus/peach_juice.0", "omnic/sample1.spa", "spc/Ft-ir.spc", "perkinelmer/spectra.sp"]
)
def test_a_cut_real_file_is_refused_or_lost_no_point(data_folder, tmp_path, name):
    whole = data_folder / "instrument-files" / name
    content, path, refused = whole.read_bytes(), tmp_path / whole.name, 0
    for size in np.linspace(1, len(content) - 1, 30, dtype=int):
        path.write_bytes(content[:size])
        try:
            np.testing.assert_array_equal(read(path).values, read(whole).values)
        except InputError:
            refused += 1
    assert refused
