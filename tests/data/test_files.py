import logging

import numpy as np
import pytest

from ssae_jax.data.read import Options, read
from ssae_jax.errors import InputError

AXIS = np.arange(700, 800.0)


def export(path, axis=AXIS, header="", percent=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    values = axis / 10_000
    np.savetxt(path, np.c_[axis, 100 * 10**-values if percent else values], header=header, comments="")


@pytest.fixture
def folder(tmp_path):
    root = tmp_path / "lab [1]"
    for name in ("acetone/a10.dpt", "acetone/a2.txt", "ethanol/a2.txt"):
        export(root / name)
    for name in ("README.txt", "acetone/.DS_Store", "acetone/._a2.txt", "photo.png", "ethanol/notes.txt"):
        (root / name).write_text("Taken on 3 May\nwith 16 scans each\n")
    (root / "index.csv").write_text("File;Kind;ppm\nA10.dpt;x;\nacetone\\a2.txt;y;1\nethanol/a2.txt;z;2\n")
    return root


def test_folders_are_classes_and_strays_are_counted(folder, caplog):
    caplog.set_level(logging.INFO, "ssae_jax")
    samples = read(folder)
    assert list(samples.labels) == ["acetone", "acetone", "ethanol"]
    assert [source[-6:] for source in samples.source] == ["a2.txt", "10.dpt", "a2.txt"]
    assert "classes from folders: acetone (2), ethanol (1)" in caplog.text and "6 passed over" in caplog.text


def test_a_format_that_is_not_read_is_named_in_a_warning(folder, caplog):
    (folder / "ethanol" / "run.srs").write_bytes(b"Spectral Exte File\r\n" + bytes(99))
    assert len(read(folder)) == 3
    assert "Passed over run.srs: an OMNIC series or map is not read" in caplog.messages
    with pytest.raises(InputError, match=r"only run.srs \(an OMNIC series"):
        read(folder.parent / "*" / "*" / "*.srs")


def test_another_format_under_a_known_extension_is_a_fault(folder):
    (folder / "ethanol" / "uv.spc").write_bytes(bytes.fromhex("d0cf11e0a1b11ae1") + bytes(99))
    with pytest.raises(InputError, match="uv.spc: .*Shimadzu.*not in Galactic SPC format"):
        read(folder)
    assert len(read(folder, Options(skip_bad_rows=True))) == 3


def test_a_glob(folder):
    assert list(read(folder.parent / "*" / "eth*" / "a*").source) == [str(folder / "ethanol" / "a2.txt")]
    with pytest.raises(InputError, match="matches no file"):
        read(folder.parent / "*.spc")


def test_an_index_is_joined_by_file_name(folder, caplog):
    export(folder / "new.txt")
    samples = read(folder, Options(label="kind", group="PPM", metadata=str(folder / "index.csv")))
    assert list(samples.labels) == ["y", "x", "z", ""] and list(samples.groups) == ["1", "", "2", ""]
    assert "has no row for 1 of the files: new.txt" in caplog.text


@pytest.mark.parametrize(
    "text, cause", [("file,gas\nb,x\n", "no column names"), ("file,gas\na2,x\na2,y\n", "differ")]
)
def test_a_useless_index_is_refused(folder, text, cause):
    (folder / "index.csv").write_text(text)
    with pytest.raises(InputError, match=f"index.csv.*{cause}"):
        read(folder, Options(metadata=str(folder / "index.csv")))


def test_files_meet_on_one_axis_and_in_one_unit(tmp_path, caplog):
    export(tmp_path / "a.txt", header="cm-1 Absorbance")
    export(tmp_path / "b.txt", np.arange(900, 719, -1.5), "cm-1 %T", percent=True)
    samples = read(tmp_path)
    assert samples.layout.axis == tuple(AXIS[20:]) and samples.layout.unit == "absorbance"
    np.testing.assert_allclose(samples.values, [AXIS[20:] / 10_000] * 2)
    assert "Only 720–799 cm⁻¹ is in every file" in caplog.text


def test_a_file_in_another_unit_or_an_empty_one_is_refused_by_name(folder):
    export(folder / "ethanol" / "odd.txt", percent=True)
    with pytest.raises(InputError, match="odd.txt: spectra in absorbance are needed"):
        read(folder)
    (folder / "ethanol" / "odd.txt").unlink()
    (folder / "ethanol" / "lost.csv").touch()
    with pytest.raises(InputError, match="lost.csv: is empty"):
        read(folder)
    assert len(read(folder, Options(skip_bad_rows=True))) == 3
