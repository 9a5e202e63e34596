import math
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ssae_jax.data.samples import Layout
from ssae_jax.data.streams import clock, files, lines, source, table
from ssae_jax.data.streams.chunk import Wanted
from ssae_jax.errors import InputError

NAMES, PATH = Layout(("s1", "s2", "s3")), Path("log.csv")
AXIS = np.arange(800, 880, 4.0)
SPECTRA = Layout(axis=tuple(AXIS), unit="absorbance")
VALUES = np.random.default_rng(0).uniform(1, 9, (12, 3)).round(2)
LOG = "time,s3,s1,s2\n" + "".join(f"{2 * at},{c},{a},{b}\n" for at, (a, b, c) in enumerate(VALUES))


def joined(chunks):
    chunks = list(chunks)
    return np.concatenate([own.values for own in chunks]), np.concatenate([own.seconds for own in chunks])


def piped(content, size=7, wanted=None, lasting=False):
    content = content.encode() if isinstance(content, str) else content
    pieces = (content[start : start + size] for start in range(0, len(content), size))
    return table.chunks(PATH, lines.batches(PATH, pieces), wanted or Wanted(NAMES), lasting)


SAVED = {
    "plain": LOG,
    "Windows": "\ufeff" + LOG.replace("\n", "\r\n"),
    "UTF-16": LOG.encode("utf-16"),
    "German": LOG.replace(",", ";").replace(".", ","),
    "tabs": LOG.replace(",", "\t"),
    "spaces": LOG.replace(",", "  "),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in LOG.splitlines()),
    "titles": "Logger 2\n# started\n\n" + LOG.replace("\n10,", "\n\n# restart\ntime,s3,s1,s2\n10,"),
    "an index, and the header again": "".join(
        f"{'' if line[0] == 't' else 7},{line}\n"
        for line in LOG.replace("\n10,", "\ntime,s3,s1,s2\n10,").splitlines()
    ),
    "no last line end": LOG.rstrip(),
    "named readings": "".join(f"time={2 * at} s1={a} s2={b} s3={c}\n" for at, (a, b, c) in enumerate(VALUES)),
}


@pytest.mark.parametrize("kind", SAVED)
@settings(max_examples=8, derandomize=True, deadline=None, database=None)
@given(size=st.integers(4, 400))
def test_a_log_as_people_save_it_in_any_pieces(kind, size):
    values, seconds = joined(piped(SAVED[kind], size))
    np.testing.assert_array_equal(values, VALUES)
    np.testing.assert_array_equal(seconds, 2 * np.arange(12))


def test_the_first_row_is_given_before_the_second_has_come():
    def pieces():
        yield "".join(LOG.splitlines(keepends=True)[:2]).encode() + b"2,3."
        raise AssertionError("it waited")

    chunk = next(table.chunks(PATH, lines.batches(PATH, pieces()), Wanted(NAMES), False))
    np.testing.assert_array_equal(chunk.values, VALUES[:1])


@pytest.mark.parametrize(
    "bad", ["10,1.5", "10,1,,3", "10,1,ovf,3", "10,1,inf,3", "10,1,2,3,4", 'a "reset', "\0\0x"]
)
def test_a_bad_row_is_named_and_keeps_its_place(bad, caplog):
    rows = LOG.splitlines()
    values, _ = joined(piped("\n".join([*rows[:6], bad, *rows[7:], ""]), 1000))
    np.testing.assert_array_equal(values, np.where(np.arange(12)[:, None] == 5, np.nan, VALUES))
    assert "log.csv: row 6 (line 7)" in caplog.text


@pytest.mark.parametrize(
    ("content", "time", "words"),
    [
        ("", "", "is empty"),
        ("time,s1,s2,s3\n", "", "no rows"),
        (LOG.replace("s3", "s4"), "", "lacks 1 of the 3"),
        (LOG, "clock", "no column 'clock'"),
        ("when,s1,s2,s3\nnow,1,2,3\n", "when", "holds no times"),
        (LOG + "time,s1,s2,s3\n24,1,2,3\n", "", "line 14 heads a second table"),
    ],
)
def test_what_is_not_this_models_log_is_refused(content, time, words):
    with pytest.raises(InputError, match=words):
        list(piped(content, wanted=Wanted(NAMES, time=time)))


def test_spectra_take_the_unit_and_axis_of_their_first_rows_however_odd_later_ones_are():
    fine = np.arange(884, 795, -2.0)
    absorbance = np.outer([1, 2, 3], np.interp(fine, [796, 884], [0.01, 0.1]))
    rows = [*(100 * 10**-absorbance), np.full(len(fine), 0.001)]
    text = "".join(
        f"{start},{','.join(map(str, row))}\n"
        for start, row in [
            ("t,spectrum_unit", fine),
            *((f"{at},percent", row) for at, row in enumerate(rows)),
        ]
    )
    values, _ = joined(piped(text, 100, Wanted(SPECTRA)))
    np.testing.assert_allclose(values[:3], np.outer([1, 2, 3], np.interp(AXIS, [796, 884], [0.01, 0.1])))
    assert (values[3] > 2).all()


@pytest.mark.parametrize(
    ("again", "lasting", "rows"),
    [
        (LOG, False, 7),
        (LOG.replace("\n0,", "\n1,"), True, 12),
        (LOG.replace("time", "id"), False, 12),
        (LOG.replace("time", "id"), True, 7),
    ],
    ids=["the same times", "another file", "a pipe without times", "a file without times"],
)
def test_rows_are_passed_over_only_where_they_are_surely_the_same(again, lasting, rows):
    *_, last = piped("".join(LOG.splitlines(keepends=True)[:6]))
    values, _ = joined(piped(again, wanted=Wanted(NAMES, done={last.source: last.place}), lasting=lasting))
    np.testing.assert_array_equal(values, VALUES[-rows:])


def test_a_growing_file_is_followed_through_a_half_written_line_and_a_rotation(tmp_path):
    path, cut = tmp_path / "log.csv", LOG.index("\n10,") + 6
    path.write_text(LOG[:cut])
    stream = source.chunks([str(path)], True, Wanted(NAMES))
    np.testing.assert_array_equal(next(stream).values, VALUES[:5])
    with path.open("a") as file:
        file.write(LOG[cut:])
    path.rename(tmp_path / "old.csv")
    path.write_text("time,s1,s2,s3\n24,1,2,3\n")
    np.testing.assert_array_equal(joined(islice(stream, 2))[0], [*VALUES[5:], [1, 2, 3]])


def spectrum(height):
    return "wavenumber,absorbance\n" + "".join(
        f"{x},{height * np.exp(-(((x - 840) / 9) ** 2)):.5f}\n" for x in AXIS
    )


def test_a_folder_waits_for_a_half_written_file_and_passes_over_a_broken_one(tmp_path, monkeypatch):
    def write(name, text):
        return lambda: (tmp_path / name).write_text(text)

    script = {
        2: write("2.csv", spectrum(0.1)[:120]),
        80: write("2.csv", spectrum(0.1)),
        90: write("9.csv", spectrum(0.2)[:100]),
        91: write("10.csv", spectrum(0.3)),
    }
    now = [0]

    class Time:
        def monotonic():
            return now[0] / 16

        def sleep(_):
            now[0] += 1
            assert now[0] < 500
            script.get(now[0], int)()

    monkeypatch.setattr(files, "time", Time)
    values, _ = joined(islice(source.chunks([str(tmp_path)], True, Wanted(SPECTRA)), 3))
    np.testing.assert_allclose(values.max(axis=1), [0.1, np.nan, 0.3])


def test_a_finished_folder_in_order_and_only_once(tmp_path):
    for number, text in ((10, spectrum(0.3)), (2, spectrum(0.1)), (3, "")):
        (tmp_path / f"{number}.csv").write_text(text)
    chunks = list(source.chunks([str(tmp_path)], False, Wanted(SPECTRA)))
    np.testing.assert_allclose(joined(chunks)[0].max(axis=1), [0.1, np.nan, 0.3])
    done = {own.source: own.place for own in chunks}
    assert list(source.chunks([str(tmp_path)], False, Wanted(SPECTRA, done=done))) == []
    with pytest.raises(InputError, match="10.csv"):
        list(source.chunks([str(tmp_path)], False, Wanted(NAMES)))


@pytest.mark.parametrize(
    ("name", "text", "seconds"),
    [
        ("time", "12,5", 12.5),
        ("Time (ms)", "1500", 1.5),
        ("t_min", "2", 120),
        ("timestamp", "1700000000500", 1700000000.5),
        ("datetime", "1970-01-02 00:00:01.5", 86401.5),
        ("datetime", "1970-01-01T02:00:00+01:00", 3600),
        ("time", "03/04/2026 1:02:03 PM", 46923),
        ("Zeit", "00:10", 600),
        ("time", "soon", math.nan),
    ],
)
def test_times(name, text, seconds):
    assert clock.time_column("log", ["temp", "t90", name], "") == name
    np.testing.assert_equal(clock.seconds(text, clock.unit_of(name, [text])), seconds)


def test_a_spreadsheets_dates_are_days_and_seconds_of_that_size_are_not():
    assert clock.unit_of("time", ["46085.41667", "46085.41669"]) == 86400
    assert clock.unit_of("time", ["46085.41667", "46085.91667"]) == 1
