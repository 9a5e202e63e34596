import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from ssae_jax.commands import convert
from ssae_jax.commands.flags import parse
from ssae_jax.errors import InputError


@pytest.fixture
def frames(tmp_path):
    (tmp_path / "air").mkdir()
    for frame in range(3):
        np.savetxt(
            tmp_path / "air" / f"{frame}.txt", [[x, frame] for x in range(700, 720)], header="cm-1 Abs"
        )
    return tmp_path


def test_frames_are_averaged_and_an_earlier_table_is_not_read_again(frames):
    for out in (frames / "all.csv", frames / "again.csv"):
        convert.main(parse(["ssae", "convert", f"--data={frames}", f"--out={out}", "--average=2"]))
        table = pd.read_csv(out)
        assert list(table)[:4] == ["source", "label", "spectrum_unit", "700"]
        assert table["719"].tolist() == [0.5, 1.5] and set(table["label"]) == {"air"}


def test_an_input_is_not_overwritten(frames):
    with pytest.raises(InputError, match="is an input of this command"):
        convert.main(parse(["ssae", "convert", f"--data={frames}", f"--out={frames}/air/0.txt"]))


def test_jax_is_not_imported():
    code = "import sys, ssae_jax.commands.convert; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
