import hashlib
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from ssae_jax.data import uci
from ssae_jax.errors import InputError

CONTENTS = {f"batch{i}.dat": f"1 1:{i}\n".encode() for i in range(1, 11)}


@pytest.fixture
def archive(tmp_path, monkeypatch):
    """A stand-in for UCI's archive, served on loopback."""
    with zipfile.ZipFile(tmp_path / "uci.zip", "w") as file:
        for name, content in CONTENTS.items():
            file.writestr(f"Dataset/{name}", content)
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setattr(uci, "URL", f"http://127.0.0.1:{server.server_port}/uci.zip")
    monkeypatch.setattr(
        uci, "CHECKSUMS", {name: hashlib.sha256(c).hexdigest() for name, c in CONTENTS.items()}
    )
    yield tmp_path / "uci.zip"
    server.shutdown()
    server.server_close()


def test_the_download_is_cached_and_a_damaged_copy_is_replaced(archive):
    uci.batches()[3].write_text("damaged")
    paths = uci.batches()
    archive.unlink()
    assert uci.batches() == paths and [path.read_bytes() for path in paths] == list(CONTENTS.values())


def test_a_wrong_member_is_not_kept(archive):
    uci.CHECKSUMS["batch2.dat"] = "0" * 64
    with pytest.raises(InputError, match="batch2.dat fails its checksum"):
        uci.batches()
    assert not list(archive.parent.rglob("batch2.dat"))


def test_a_failed_download_says_where_to_put_the_files(archive):
    archive.unlink()
    with pytest.raises(InputError, match="put batch1.dat … batch10.dat in .*cache"):
        uci.batches()


def test_a_folder_is_taken_in_numeric_order(tmp_path):
    with pytest.raises(InputError, match="holds no files named batch1"):
        uci.batches(str(tmp_path))
    for name in [*CONTENTS, "SHA256SUMS"]:
        (tmp_path / name).touch()
    assert [path.name for path in uci.batches(str(tmp_path))] == list(CONTENTS)
