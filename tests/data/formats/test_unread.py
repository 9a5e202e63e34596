import gzip
import io
import pickle
import zipfile

import numpy as np
import pytest

from ssae_jax.data.read import read
from ssae_jax.data.tables.by_row import read_table
from ssae_jax.errors import InputError

TABLE = "gas,s1,s2\n" + "".join(f"a,{at * at},{at % 3}.5\n" for at in range(1, 7))


def zipped():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", TABLE)
    return content.getvalue()


FILES = {
    "a.srs": (b"Spectral Exte File\r\n" + bytes(400), "OMNIC series"),
    "a.fsm": (b"PEPEDataSet - 4DConst3DInterval" + bytes(400), "PerkinElmer image"),
    "a.spc": (bytes.fromhex("d0cf11e0a1b11ae1") + bytes(400), "Shimadzu.*not in Galactic SPC"),
    "a.jws": (bytes.fromhex("d0cf11e0a1b11ae1") + bytes(400), "a JASCO file"),
    "a.nc4": (b"CDF\x01" + bytes(400), "netCDF"),
    "a.mat": (b"MATLAB 7.3 MAT-file".ljust(512) + b"\x89HDF", "MATLAB 7.3.*-v7"),
    "a.tif": (b"MM\0*" + bytes(400), "a picture"),
    "a.csv": (zipped(), "zip archive.*unpack"),
    "a.csv.gz": (gzip.compress(TABLE.encode()), "archive.*unpack"),
    "a.xls": (b"<html><table><tr><td>1</td></tr></table>", "HTML"),
    "a.pkl": (pickle.dumps([1.5, 2.5]), "pickle"),
    "a.txt": (b'{\n "x": [\n' + b"  1.5, 2.5, 3.5,\n" * 30 + b"  1\n ]\n}", "JSON"),
    "a.jdx": (b"<!DOCTYPE html>\n<p>Not found</p>", "HTML.*not in JCAMP-DX"),
    "a.dat": (np.random.default_rng(0).random(200, np.float32).tobytes(), "binary file"),
}


@pytest.mark.parametrize("name", FILES)
def test_the_refusal_names_the_format_and_no_flag(tmp_path, name):
    content, kind = FILES[name]
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: is .*{kind}") as refusal:
        read(tmp_path / name)
    assert "--" not in str(refusal.value)


def test_an_index_in_such_a_format(tmp_path):
    (tmp_path / "index.pdf").write_text(f"%PDF-1.4\n{TABLE}")
    with pytest.raises(InputError, match="index.pdf: is a PDF"):
        read_table(tmp_path / "index.pdf")


def test_text_with_control_bytes_is_still_text(tmp_path):
    (tmp_path / "a.csv").write_text(TABLE.replace("a,", "аммиак,"), encoding="utf-16")
    assert set(read(tmp_path / "a.csv").labels) == {"аммиак"}
