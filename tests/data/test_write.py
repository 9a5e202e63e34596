import csv
import errno

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ssae_jax.data.frames import moving_average
from ssae_jax.data.read import Options, read
from ssae_jax.data.samples import Layout, Samples
from ssae_jax.data.write import guard, to_table, unguard, write_csv
from ssae_jax.errors import InputError


def test_formulas_are_text_and_negative_numbers_are_numbers(tmp_path):
    write_csv(
        pd.DataFrame({"=a": ["=1+1", "-2.5e-3", "-2+3", " @x", "a\r=b"], "b": -1.5}), tmp_path / "a.csv"
    )
    with (tmp_path / "a.csv").open(newline="") as file:
        first, second = zip(*csv.reader(file), strict=True)
    assert first == ("'=a", "'=1+1", "-2.5e-3", "'-2+3", "' @x", "a\n=b") and second[1] == "-1.5"


@settings(max_examples=200, derandomize=True)
@given(st.text("'=+-@\t 1.a"))
def test_the_guard_can_be_undone(text):
    assert unguard(guard(text)) == text and not guard(text).startswith(("=", "@", "\t"))


def test_a_full_disk_leaves_the_old_file(tmp_path):
    def parts():
        yield pd.DataFrame({"a": [1]})
        assert (tmp_path / "a.csv").read_text() == "old"  # as a kill would find it
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(InputError, match="a.csv.*No space"):
        write_csv(parts(), tmp_path / "a.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_later_parts_may_bring_new_columns(capsys):
    write_csv([pd.DataFrame({"a": [1], "b": "x"}), pd.DataFrame({"c": ["y"], "a": 2})], None)
    assert capsys.readouterr().out == "a,b,c\n1,x,\n2,,y\n"


@pytest.mark.parametrize(
    "layout",
    [
        Layout(names=tuple(f"f{i}" for i in range(1, 21))),
        Layout(axis=tuple(range(700, 720)), unit="percent"),
        Layout(axis=tuple(range(20, 40))),
        Layout(axis=tuple(range(20_000, 20_020)), unit="other"),
    ],
)
def test_a_written_table_reads_back_the_same(tmp_path, layout):
    values = np.random.default_rng(0).normal(50, 10, (3, 20))
    samples = Samples.of(values, layout, "", gas=["=x", "b, c", "+"], run=["007", "", "-1"])
    write_csv(to_table(samples), tmp_path / "a.csv")
    again = read(tmp_path / "a.csv", Options(label="gas"))
    assert again.layout == layout and (again.values == values).all()
    assert again.metadata.to_dict("list") == samples.metadata.to_dict("list")


def test_the_moving_average_stays_within_a_group():
    values, groups = np.random.default_rng(0).random((12, 2)), list("aabbaabbaabb")
    samples = Samples.of(values, Layout(("x", "y")), "a.csv", groups=groups)
    expected = pd.DataFrame(values).groupby(np.array(groups)).rolling(3).mean().dropna().sort_index(level=1)
    np.testing.assert_allclose(moving_average(samples, 3).values, expected)
    with pytest.raises(InputError, match="group 'a' has only 6 frames"):
        moving_average(samples, 7)
    with pytest.raises(InputError, match="differ in 'run'"):
        moving_average(Samples.of(values, samples.layout, "a.csv", run=groups), 3)
