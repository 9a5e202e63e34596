"""The quick ways to read give what the plain ones give."""

import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ssae_jax.data.layouts.levels import percentiles
from ssae_jax.data.read import Options, read
from ssae_jax.data.tables.delimited import lazy_rows
from ssae_jax.errors import InputError

X = np.arange(700.0, 1301, 4)
SPECTRA = (0.02 + 0.4 * np.exp(-(((X - np.array([[900], [1000], [1100]])) / 20) ** 2))).round(5)
CELLS = st.sampled_from(["1.5", " 2", "a b", '"x"', '"x,y"', '"two\nlines"', '"say ""a"""', 'in"ch', ""])


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(CELLS, min_size=2, max_size=20), min_size=1, max_size=4))
def test_lines_have_the_cells_that_the_csv_module_finds(rows):
    lines = "".join(",".join(row) + "\n" for row in rows).splitlines(keepends=True)
    found = [row.cells for row in lazy_rows("table", iter(lines), ",")]
    for own, cells in zip(found, csv.reader(lines, skipinitialspace=True), strict=True):
        assert list(own) == cells
        assert [own[place] for place in range(-len(cells), len(cells))] == 2 * cells


def test_percentiles_are_those_of_numpy():
    assert percentiles(SPECTRA, [2, 50, 98]) == pytest.approx(np.percentile(SPECTRA, [2, 50, 98], axis=1))


def in_columns(y, unit="Absorbance", x=X):
    return f"Wavenumber,{unit}\n" + "".join(f"{a},{b}\n" for a, b in zip(x, y, strict=True))


def in_a_row(y):
    return f"gas,{','.join(map(str, X))}\nSF6,{','.join(map(str, y))}\n"


@pytest.mark.parametrize(
    ("usual", "last"),
    [
        (in_columns, in_columns(SPECTRA[2])),
        (in_columns, in_columns(100 * 10 ** -SPECTRA[2], "%T")),
        (in_columns, in_columns(SPECTRA[2, ::-1], x=X[::-1])),
        (in_columns, in_columns(SPECTRA[2]).replace(",", ";").replace(".", ",")),
        (in_a_row, in_a_row(SPECTRA[2])),
        (in_a_row, in_a_row(f'"{y}"' for y in SPECTRA[2])),
    ],
    ids=range(6),
)
def test_a_file_that_follows_others_is_read_on_its_own_terms(tmp_path, usual, last):
    for number, text in enumerate([*map(usual, SPECTRA[:2]), last]):
        (tmp_path / f"{number}.csv").write_text(text)
    assert read(tmp_path, Options()).values == pytest.approx(SPECTRA)


@pytest.mark.parametrize("form", [in_columns, in_a_row])
def test_a_fault_in_a_later_file_is_named(tmp_path, form):
    for number, y in enumerate([*SPECTRA[:2], [*SPECTRA[2, :70], "0.1x", *SPECTRA[2, 71:]]]):
        (tmp_path / f"{number}.csv").write_text(form(y))
    with pytest.raises(InputError, match=r"2\.csv"):
        read(tmp_path, Options())


def test_quoted_positions_cost_a_later_file_no_points(tmp_path):
    for number, y in enumerate(SPECTRA):
        (tmp_path / f"{number}.csv").write_text(in_columns(y, x=[f'"{x:,}"' if x > 999 else x for x in X]))
    assert read(tmp_path, Options()).values == pytest.approx(SPECTRA)
