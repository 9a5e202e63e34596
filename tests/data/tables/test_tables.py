import csv
import io
import logging

import numpy as np
import openpyxl
import pytest

from ssae_jax.data.read import Options, read, read_chunks
from ssae_jax.data.samples import Layout
from ssae_jax.data.tables import by_row
from ssae_jax.data.tables.by_row import read_table
from ssae_jax.errors import InputError

RNG = np.random.default_rng(0)
AXIS = np.round(739 + 1.6 * np.arange(40), 1)
GASES = ["éthanol", "acetone"] * 12
SPECTRA = (0.05 + RNG.random((24, 40)) ** 4).round(4)
READINGS = RNG.normal(0, 900, (24, 3)).round(3)
SENSORS = ["MQ2", "alcohol", "NO"]


def grid(kind):
    if kind == "spectra":
        return [["gas", *AXIS], *([gas, *row] for gas, row in zip(GASES, SPECTRA, strict=True))]
    if kind == "transposed":
        return [list(column) for column in zip(*grid("spectra"), strict=True)]
    if kind == "export":
        return [["cm-1", "A"], *map(list, zip(AXIS[::-1], SPECTRA[0, ::-1], strict=True))]
    return [["gas", *SENSORS], *([gas, *row] for gas, row in zip(GASES, READINGS, strict=True))]


def saved(path, rows, mark=",", comma=False, encoding="utf-8", top="", end="\n", **more):
    text = io.StringIO()
    rows = [[str(cell).replace(".", "," if comma else ".") for cell in row] for row in rows]
    csv.writer(text, delimiter=mark, lineterminator="\n", **more).writerows(rows)
    path.write_bytes((top + text.getvalue().replace("\n", end)).encode(encoding))
    return path


@pytest.fixture
def file(tmp_path):
    return tmp_path / "table.csv"


def check(samples, kind):
    expected = {"export": SPECTRA[:1], "sensors": READINGS}.get(kind, SPECTRA)
    order = [samples.layout.names.index(name) for name in SENSORS] if kind == "sensors" else slice(None)
    np.testing.assert_array_equal(samples.values[:, order], expected)
    assert samples.layout.axis == (() if kind == "sensors" else tuple(AXIS))
    assert list(samples.labels) == ([""] if kind == "export" else GASES)
    assert list(samples.row) == list(range(1, len(expected) + 1))
    assert samples.layout.unit == ("absorbance" if kind == "export" else "")


KINDS = pytest.mark.parametrize("kind", ["spectra", "transposed", "export", "sensors"])


@KINDS
@pytest.mark.parametrize(
    "way",
    [
        {},
        {"mark": ";", "comma": True, "encoding": "cp1252", "end": "\r\n"},
        {"mark": "\t", "comma": True, "encoding": "utf-16"},
        {"mark": " "},
        {"mark": " ", "comma": True},
        {"comma": True},
        {"quoting": csv.QUOTE_ALL, "encoding": "utf-8-sig", "end": "\n\n"},
        {"top": "Results, lab 3\nRows,24\n\n", "end": "\r"},
        {"mark": ";", "top": "sep=;\n", "end": ";\n"},
    ],
    ids=str,
)
def test_a_resaved_table_reads_as_the_clean_one(file, kind, way):
    check(read(saved(file, grid(kind), **way)), kind)


@KINDS
def test_reversed_columns_and_a_pandas_index_change_nothing(file, kind):
    rows = grid(kind)
    check(read(saved(file, [[at - 1 if at else "", *row] for at, row in enumerate(rows)])), kind)
    if kind != "transposed":
        check(read(saved(file, [row[::-1] for row in rows])), kind)


@KINDS
def test_a_spreadsheet(tmp_path, kind):
    book = openpyxl.Workbook()
    book.active.append(["The data is on the next sheet"])
    sheet = book.create_sheet()
    for row in (["A title"], [], *grid(kind)):
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    check(read(tmp_path / "t.xlsx"), kind)


def test_numpy_files(tmp_path):
    np.savez(tmp_path / "a.npz", X=SPECTRA, wavenumbers=AXIS, gas=GASES)
    check(read(tmp_path / "a.npz"), "spectra")
    for matrix in (np.vstack([AXIS, SPECTRA]), np.vstack([AXIS, SPECTRA]).T):
        np.save(tmp_path / "b.npy", matrix)
        samples = read(tmp_path / "b.npy")
        assert samples.layout.axis == tuple(AXIS) and (samples.values == SPECTRA).all()
    np.save(tmp_path / "c.npy", SPECTRA)
    assert (read(tmp_path / "c.npy", layout=Layout(axis=tuple(AXIS))).values == SPECTRA).all()
    np.save(tmp_path / "d.npy", np.array([{}], dtype=object))
    with pytest.raises(InputError, match="d.npy"):
        read(tmp_path / "d.npy")


@pytest.mark.parametrize(
    "header",
    [
        [[""] + list(range(24))],
        [["Wavenumber"] + list(range(101, 125))],
        [["Wavenumber"] + list(range(500, 2900, 100))],
        [["sample"] + [f"s{i}" for i in range(24)]],
        [["Sample Number:"] + [i // 2 for i in range(24)], ["Wavenumbers", *GASES]],
        [["gas", *GASES], ["amount"] + [2.5, 4] * 12, ["run"] + ["a"] * 24],
        [list(range(25))],
        [[""] + list(range(1001, 1025))],
        [],
    ],
)
def test_headers_of_a_table_with_a_column_for_each_spectrum(file, header):
    samples = read(saved(file, header + grid("transposed")[1:]))
    assert samples.layout.axis == tuple(AXIS)
    np.testing.assert_array_equal(samples.values, SPECTRA)


@pytest.mark.parametrize("corner", ["", "id", "Wavenumber", "time (s)"])
@pytest.mark.parametrize("ids", [range(24), range(101, 125), range(1001, 1025)], ids=str)
def test_sample_numbers_beside_spectra_are_not_an_axis(file, corner, ids):
    rows = [[corner, *AXIS], *([number, *row] for number, row in zip(ids, SPECTRA, strict=True))]
    if corner == "Wavenumber" and ids[0] > 1000:
        with pytest.raises(InputError, match="either"):
            read(saved(file, rows))
    else:
        np.testing.assert_array_equal(read(saved(file, rows)).values, SPECTRA)


def test_each_spectrum_may_bring_its_own_axis(file):
    columns = [AXIS, SPECTRA[0], AXIS, SPECTRA[1]]
    samples = read(saved(file, [["Wavenumber", "Abs"] * 2, *np.transpose(columns).tolist()]))
    assert (samples.values == SPECTRA[:2]).all() and list(samples.row) == [1, 2]


@pytest.mark.parametrize(
    "name, x",
    [("µm", 1e4 / AXIS), ("Wavelength (nm)", 1e7 / AXIS), ("wavelength", 1e7 / AXIS), ("x", 1e4 / AXIS)],
)
def test_wavelengths_become_wavenumbers(file, name, x):
    for rows in ([[name, "y"], *zip(x, SPECTRA[0], strict=True)], [["id", *x], ["a", *SPECTRA[0]]]):
        samples = read(saved(file, rows))
        np.testing.assert_allclose(samples.layout.axis, AXIS)
        np.testing.assert_array_equal(samples.values, SPECTRA[:1])


@pytest.mark.parametrize("form", ["{} cm-1", "X{}", "wn_{}"])
def test_wavenumbers_dressed_as_names(file, form):
    check(read(saved(file, [["gas", *map(form.format, AXIS)], *grid("spectra")[1:]])), "spectra")


def test_a_preamble_states_the_unit_and_a_footer_is_passed_over(file):
    top = "TITLE\tfilm\nXUNITS\t1/CM\nYUNITS\t%T\nFIRSTX\t739.0\nNPOINTS\t40\nXYDATA\n"
    rows = [*zip(AXIS, 90 - SPECTRA[0], strict=True), ["##### Extended"], ["Accumulation", 16]]
    samples = read(saved(file, rows, mark="\t", top=top))
    assert samples.layout == Layout(axis=tuple(AXIS), unit="percent")
    np.testing.assert_array_equal(samples.values[0], 90 - SPECTRA[0])


@pytest.mark.parametrize(
    "name, column",
    [
        ("Unnamed: 0", np.arange(24)),
        ("sampleID", RNG.integers(1000, size=24)),
        ("Time (s)", RNG.random(24)),
        ("ethanol_ppm", RNG.random(24)),
        ("Messung", RNG.permutation(24) + 101),
        ("uhr", 0.5 * np.arange(24)),
        ("Menge", np.tile([10, 20, 50], 8)),
    ],
)
def test_an_index_a_time_or_a_dose_is_no_feature_unless_kept(file, caplog, name, column):
    saved(file, [[first, *row] for first, row in zip([name, *column], grid("sensors"), strict=True)])
    samples = read(file)
    assert samples.layout.names == tuple(SENSORS) and name in samples.metadata
    assert name in caplog.text and "--keep" in caplog.text
    kept = read(file, Options(keep=(name,)))
    assert kept.layout.names == (name, *SENSORS)
    assert (read(file, layout=kept.layout).values == kept.values).all()


def test_features_of_each_sensor_may_be_times(file):
    names = [f"s{i}_rise_time" for i in range(3)]
    assert read(saved(file, [["gas", *names], *grid("sensors")[1:]])).layout.names == tuple(names)


def test_a_table_without_a_header_loses_no_row(file):
    rows = [[*row, 1 + at % 2] for at, row in enumerate(READINGS)]
    samples = read(saved(file, rows), Options(label="f4"))
    assert (samples.values == READINGS).all() and list(samples.labels) == ["1", "2"] * 12
    assert (read(file, layout=samples.layout).values == READINGS).all()


@pytest.mark.parametrize("mark", [",", " "])
@pytest.mark.parametrize("names, values", [(SENSORS, READINGS), (AXIS, SPECTRA)])
def test_a_header_as_numpy_writes_it(file, mark, names, values):
    np.savetxt(file, values, delimiter=mark, header=mark.join(map(str, names)))
    samples = read(file)
    assert (samples.layout.names or samples.layout.axis) == tuple(names) and (samples.values == values).all()


@pytest.mark.parametrize("form", ["{}", "x{}"])
def test_numbered_features_are_not_an_axis(file, form):
    names = tuple(form.format(number) for number in range(1, 42) if number != 7)
    assert read(saved(file, [["gas", *names], *grid("spectra")[1:]])).layout.names == names


@pytest.mark.parametrize("first", [101, 1001])
def test_a_pandas_index_beside_features_is_not_an_axis(file, first):
    rows = grid("sensors")[1:]
    saved(file, [["", "kind", *SENSORS], *([at, *row] for at, row in enumerate(rows, first))])
    assert (read(file).values == READINGS).all()


def test_numbered_columns_go_to_a_model_in_the_order_of_their_numbers(file):
    saved(file, [["gas", 3, 2, 1], *([gas, *row[::-1]] for gas, row in zip(GASES, READINGS, strict=True))])
    assert (read(file, layout=Layout(("f1", "f2", "f3"))).values == READINGS).all()


def test_row_names_as_r_writes_them(file):
    header, *rows = grid("sensors")
    check(read(saved(file, [header, *([at, *row] for at, row in enumerate(rows, 1))], mark="\t")), "sensors")


def test_names_match_whatever_their_case_and_spaces(file):
    rows = grid("sensors")
    rows[0], rows[2][0], rows[3][0] = [" GAS ", "mq2 ", "Alcohol", "no"], " Acetone ", "NA"
    samples = read(saved(file, rows), Options(label="gas"), Layout(("NO", "MQ2")))
    assert (samples.values == READINGS[:, [2, 0]]).all()
    assert list(samples.labels) == [*GASES[:2], "", *GASES[3:]]
    assert list(samples.metadata) == ["GAS", "Alcohol"]


@pytest.mark.parametrize("kind", ["spectra", "sensors"])
@pytest.mark.parametrize("at", [1, 7, 24])
@pytest.mark.parametrize("cell", ["", "nan", "inf", "high", "1,234", None])
def test_a_faulty_row_is_refused_or_listed(file, caplog, kind, at, cell):
    rows = grid(kind)
    rows[at] = rows[at][:2] + ([] if cell is None else [cell, *rows[at][3:]])
    with pytest.raises(InputError, match=rf"table.csv: row {at} .*column (3|'{rows[0][2]}')"):
        read(saved(file, rows))
    samples = read(file, Options(skip_bad_rows=True))
    assert list(samples.row) == [row for row in range(1, 25) if row != at] and f"row {at} " in caplog.text
    assert list(samples.labels) == GASES[: at - 1] + GASES[at:]


@pytest.mark.parametrize("at", [1, 20, 40])
@pytest.mark.parametrize("column", [0, 1])
def test_a_gap_in_an_export_is_refused_or_costs_one_point(file, at, column):
    rows = grid("export")
    rows[at][column] = ""
    with pytest.raises(InputError, match=f"row {at + 1}, column {column + 1}"):
        read(saved(file, rows))
    assert read(file, Options(skip_bad_rows=True)).values.shape == (1, 39)


def test_a_gap_in_one_column_costs_that_spectrum(file):
    rows = grid("transposed")
    rows[9][3] = "x"
    samples = read(saved(file, rows), Options(skip_bad_rows=True))
    assert (samples.values == np.delete(SPECTRA, 2, axis=0)).all() and list(samples.row[:3]) == [1, 2, 4]


@pytest.mark.parametrize(
    "text, cause",
    [
        ("", "is empty"),
        ("gas,a,b\n", "no rows"),
        ("gas,739,740,741,742\n", "no rows"),
        ("gas,a,a\nx,1,2\ny,3,5\n", "more than one column"),
        ("gas,a,b\nx,1,2,5\ny,3,5\nz,4,1\n", "row 1"),
        ("gas,a,b\nx,1,5,2,5\ny,3,1,5,2\nz,4,7,1,1\n", "row 1"),
        ("gas,a,b\nx,1,2\ny,3,5\nTotal,4,7\n", "summary"),
        ("gas,a,b\nx,1,2.50\ny,3,5.25\nx,4,1.75\ny,2,3.1", "cut inside a number"),
        ('gas,a,b\n"x,1,2\n' + "y,3,5\n" * 30, "line 2"),
        ("".join(f"{4000 - i},5,0,{i}\n" for i in range(50)), "decimal mark"),
        ("".join(f"{i},{(-0.9) ** i}\n" for i in range(50)), "no wavenumber axis"),
        ("x;y\n" + "".join(f"1.{i:03};0,5\n" for i in range(50)), "thousands"),
    ],
    ids=lambda text: text[:20],
)
def test_refusals_name_the_file_and_the_cause(file, text, cause):
    file.write_text(text)
    with pytest.raises(InputError, match=f"table.csv.*{cause}"):
        read(file)


def test_a_repeated_header_is_not_a_spectrum(file):
    rows = grid("spectra")
    check(read(saved(file, [*rows[:9], rows[0], *rows[9:]])), "spectra")


@pytest.mark.parametrize("option", [{"label": "kind"}, {"group": "kind"}, {"ignore": ("kind",)}])
def test_a_missing_column_is_refused_with_those_there_are(file, option):
    with pytest.raises(InputError, match="no column 'kind'.*gas, MQ2"):
        read(saved(file, grid("sensors")), Options(**option))


def test_one_line_says_what_was_read(file, caplog):
    caplog.set_level(logging.INFO, "ssae_jax")
    read(saved(file, grid("sensors")))
    assert caplog.messages == [f"Read 24 rows from {file}: 3 features (MQ2, alcohol, NO); classes from 'gas'"]


def test_chunks_come_before_the_file_is_read_through(file, monkeypatch):
    monkeypatch.setattr(by_row, "CHUNK", 200)
    monkeypatch.setattr("ssae_jax.data.read.CHUNK", 200)
    layout = Layout(axis=tuple(AXIS))
    chunks = list(read_chunks(saved(file, grid("spectra")), Options(), layout))
    assert len(chunks) == 5 and (np.vstack([chunk.values for chunk in chunks]) == SPECTRA).all()
    chunks = read_chunks(saved(file, [*grid("spectra"), ["cut"]]), Options(), layout)
    assert list(next(chunks).row) == [1, 2, 3, 4, 5]
    with pytest.raises(InputError, match="row 25"):
        list(chunks)


@pytest.mark.parametrize("way", [{}, {"mark": ";", "encoding": "cp1252", "top": "Picks\n\n"}, {"mark": "\t"}])
def test_read_table_keeps_text(file, way):
    rows = [["source", "row", "label"], ["my file", "007", ""], ["'=é", "2", "NA"]]
    table = read_table(saved(file, rows, **way))
    assert table.to_dict("list") == {"source": ["my file", "=é"], "row": ["007", "2"], "label": ["", "NA"]}


def test_read_table_with_a_pandas_index(file):
    assert list(read_table(saved(file, [["", "a", "b"], [0, "x", "y"], [1, "z", "w"]]))["b"]) == ["y", "w"]


def test_the_olive_oil_file(data_folder):
    path = data_folder / "olive-oil" / "FTIR_Spectra_olive_oils.csv"
    samples = read(path, Options(label="wavenumbers", group="Sample Number"))
    np.testing.assert_array_equal(samples.values, np.loadtxt(path, delimiter=",", skiprows=3)[:, 1:].T)
    assert set(samples.labels) == {"Greece", "Italy", "Portugal", "Spain"} and len(set(samples.groups)) == 60
