import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from ssae_jax.errors import InputError

ROOT = Path(__file__).parents[2]
RELEASED = ROOT / "tests" / "pipeline" / "format-1"


@pytest.fixture(autouse=True)
def faint(tmp_path):
    """In place of conftest's, which trains: lays out the model nose."""
    shutil.copytree(RELEASED / "enose_dead", tmp_path / "nose")


@pytest.fixture
def converter(monkeypatch):
    """Puts a function in the place of the slow conversion."""
    return lambda function: monkeypatch.setattr("ssae_jax.commands.export.export", function)


def test_the_manuals_ten_lines_run_an_export(ssae, converter):
    done = ssae("export", "--model=nose")
    assert not done.error and not done.out and len(done.log.splitlines()) == 3
    shutil.copy(RELEASED / "dead.csv", "today.csv")
    lines = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "export.md").read_text("utf-8"), re.DOTALL)[0]
    bare = "import sys; sys.modules.update(ssae_jax=None, jax=None, onnx=None)\n"
    quiet = os.environ | {"ORT_DISABLE_TELEMETRY": "1"}
    ran = subprocess.run([sys.executable, "-c", bare + lines], env=quiet, capture_output=True, text=True)
    assert len(lines.splitlines()) == 10 and ran.stderr == ""
    saved = pd.read_csv(RELEASED / "enose_dead.csv")
    assert [line.split()[0] for line in ran.stdout.splitlines()] == list(saved.label)

    converter(lambda model: b"newer")
    assert not ssae("export", "--model=nose").error and Path("nose.onnx").read_bytes() == b"newer"


def test_another_file_is_replaced_only_when_asked(ssae, converter):
    converter(lambda model: b"ours")
    Path("theirs.onnx").write_bytes(b"theirs")
    assert "--overwrite" in ssae("export", "--model=nose", "--out=theirs.onnx").error
    assert Path("theirs.onnx").read_bytes() == b"theirs"
    assert not ssae("export", "--model=nose", "--out=theirs.onnx", "--overwrite").error
    assert Path("theirs.onnx").read_bytes() == b"ours"


@pytest.mark.parametrize(
    ("out", "cause"),
    [
        ("nose/model.json", "part of its model"),
        ("nose", "no name for an ONNX file"),
        ("nose.csv", "no name for an ONNX file"),
        ("earlier.onnx", "differs"),
    ],
)
def test_a_refusal_loses_nothing(ssae, converter, files, out, cause):
    def refuses(model):
        raise InputError("differs")

    converter(refuses)
    Path("earlier.onnx").write_bytes(b"earlier")
    before = files()
    assert cause in ssae("export", "--model=nose", f"--out={out}", "--overwrite").error
    assert files() == before
