"""Simulated streams of spectra, whose releases are known."""

from dataclasses import replace
from functools import partial

import jax
import numpy as np
import pandas as pd
import pytest
from flax.serialization import msgpack_restore, msgpack_serialize
from scipy.ndimage import uniform_filter1d

from ssae_jax import config as configs
from ssae_jax.errors import InputError
from ssae_jax.monitor import Monitor, Watch, init, update
from ssae_jax.pipeline.fit import fit_samples
from ssae_jax.pipeline.predict import predict
from ssae_jax.spectra.gases import built_in
from ssae_jax.spectra.releases import stream
from ssae_jax.spectra.simulator import Settings

GASES, STRANGER = ["acetone", "ammonia", "ethanol"], "chloroform"
RIPPLE = np.sin(np.arange(164) / 2)


@pytest.fixture(scope="module")
def model(chamber):
    config = configs.load("ftir", ["--config.train.epochs=30", "--config.data.amount=amount"])
    return fit_samples(config, chamber(GASES, (0.01, 0.03, 0.1, 0.3), 0, runs=6))


def spectra(rows, *releases, seed=1, **changes):
    """Each release is (gas, first row from 0, row after the last, dose)."""
    settings = replace(Settings(**configs.load("ftir").simulate), step=3.2, **changes)
    library = built_in(settings)
    plan = np.zeros((rows, len(library.gases)))
    for gas, start, stop, dose in releases:
        plan[start:stop, list(library.gases).index(gas)] += dose
    return stream(library, settings, plan, seed).values


def events(model, values, seconds=np.nan, **settings):
    watch = Watch(model, **{"interval": 0.5} | settings)
    return watch.table(watch.feed(values, seconds))


def spans(table):
    names = table.label.where(table.label != "fault", table.reason)
    return list(zip(names, table.start_row, table.end_row.fillna(0), strict=True))


def test_a_release_is_one_event_with_its_rows_times_and_amount(model):
    found = events(model, spectra(600, ("ammonia", 300, 380, 0.05)), 100 + np.arange(600) / 2)
    assert spans(found) == [("ammonia", 301, 380)] and found.raised_row[0] == 302
    assert list(found.loc[0, ["start_time", "raised_time", "end_time"]]) == ["250", "250.5", "289.5"]
    assert found.amount_ammonia[0] == pytest.approx(0.05, rel=0.2) and found.amount_acetone.isna().all()


def test_a_gas_too_faint_for_one_spectrum_is_named_and_measured(model):
    values = spectra(900, ("acetone", 600, 750, 0.002))
    assert np.mean(predict(model, values[600:750]).label == "acetone") < 0.2
    found = events(model, values)
    assert list(found.label) == ["acetone"] and 600 < found.raised_row[0] < 640
    assert found.amount_acetone[0] == pytest.approx(0.002, rel=0.5)


@pytest.mark.parametrize(
    ("start", "dose", "latest"),
    [(300, 0.005, 310), (0, 0.02, 10), (4, 0.02, 20), (300, np.linspace(0, 0.02, 3700), 1500)],
    ids=["lasting", "from the first row", "while warming up", "rising slowly"],
)
def test_a_release_is_not_absorbed(model, start, dose, latest):
    found = events(model, spectra(4500, ("acetone", start, 4000, dose)))
    assert list(found.label) == ["acetone"] and found.raised_row[0] < latest
    assert found.end_row[0] == pytest.approx(4000, abs=10)


def test_puffs_are_one_event_and_one_that_lasts_has_no_end(model):
    puffs = 0.05 * np.sin(np.arange(600) / 5).clip(0) ** 2
    found = events(model, spectra(1500, ("acetone", 300, 900, puffs), ("ethanol", 1200, 1500, 0.02)))
    assert list(found.label) == ["acetone", "ethanol"] and list(found.end_row.isna()) == [False, True]


def test_gases_that_come_together_are_one_event_and_a_later_one_has_its_own(model):
    releases = [("acetone", 300, 1500, 0.03), ("ammonia", 300, 1500, 0.03), ("ethanol", 800, 900, 0.03)]
    found = events(model, spectra(1700, *releases))
    assert list(found.label) == ["acetone+ammonia", "ethanol"] and 800 < found.raised_row[1] < 810
    np.testing.assert_allclose(found.end_row.astype(int), [1500, 900], atol=15)


def test_an_unknown_gas_is_an_event_even_from_the_first_row_and_hides_no_other(model):
    values = spectra(
        2000, (STRANGER, 0, 900, 0.05), ("acetone", 400, 480, 0.005), (STRANGER, 1500, 1580, 0.02)
    )
    found = events(model, values)
    assert list(found.label) == ["unknown", "acetone", "unknown"] and list(found.start_row) == [1, 401, 1501]
    assert (
        list(found.reason.fillna("")) == ["unexplained", "", "unexplained"] and 900 <= found.end_row[0] < 1100
    )


@pytest.mark.parametrize("kind", ["plain", "noisier", "overlapping frames"])
def test_an_hour_of_clean_air_raises_nothing(model, kind):
    values = spectra(
        7200, seed=2, **{"noisier": {"noise": 0.009}, "overlapping frames": {"frames": 1}}.get(kind, {})
    )
    if kind == "overlapping frames":
        values = uniform_filter1d(values, 16, axis=0)[16:-16]
    assert events(model, values).empty


def test_more_false_alarms_are_allowed_and_come_only_if_asked_for(model):
    assert 0 < len(events(model, spectra(7200, seed=2), false_alarms=60)) <= 60


def test_a_gas_is_reported_from_its_level(model):
    values = spectra(
        2000,
        ("acetone", 300, 400, 0.01),
        ("ammonia", 600, 700, 0.01),
        ("acetone", 900, 1900, np.linspace(0.01, 0.09, 1000)),
    )
    found = events(model, values, levels={"Acetone": 0.05})
    assert list(found.label) == ["ammonia", "acetone"] and found.start_row[1] == 901
    assert found.raised_row[1] == pytest.approx(1400, abs=100)


def test_faults_are_events_and_a_spike_or_a_bad_row_is_none(model):
    values, rng = spectra(2400, ("acetone", 2100, 2200, 0.01)), np.random.default_rng(0)
    values[300] += rng.normal(0, 5, values.shape[1])
    values[350, 5], values[400, 7] = 1e20, np.nan
    values[500:520] = np.nan
    values[700:750] = values[699]
    values[900:930] = values[900:930].clip(max=np.median(values[900]))
    values[1100:1130] = rng.normal(0, 0.05, values[:30].shape)
    values[1300:1400] += rng.normal(0, 2, values[:100].shape)
    seconds = np.arange(2400) / 2 + 600 * (np.arange(2400) >= 1600) - 3600 * (np.arange(2400) >= 1800)
    found = spans(events(model, values, seconds))
    assert found.pop(4) == ("noisy", pytest.approx(1301, abs=10), pytest.approx(1400, abs=10))
    assert found == [
        ("unreadable", 501, 520),
        ("stuck", 701, 750),
        ("unusable", 901, 930),
        ("unusable", 1101, 1130),
        ("gap", 1601, 1601),
        ("clock", 1801, 1801),
        ("acetone", 2101, 2200),
    ]


def test_a_release_outlasts_a_fault(model):
    values = spectra(900, ("acetone", 300, 700, 0.02))
    values[400:500] = np.nan
    assert spans(events(model, values)) == [("acetone", 301, 700), ("unreadable", 401, 500)]


def test_drift_calls_for_calibration_and_gases_are_still_named(model):
    values = spectra(5000, ("ammonia", 4500, 4580, 0.01)) + np.linspace(0, 0.3, 5000)[:, None] * RIPPLE
    (name, _, end), release = spans(events(model, values))
    assert (name, end) == ("drifted", 0) and release == ("ammonia", 4501, 4580)


@pytest.mark.parametrize("seed", range(2))
def test_neither_chunks_nor_a_restart_change_anything(model, seed):
    values = spectra(
        3000, ("acetone", 300, 2600, 0.004), ("ammonia", 800, 860, 0.03), (STRANGER, 2800, 2850, 0.02)
    )
    values[1000:1005], seconds = np.nan, np.arange(3000) / 2
    whole, changes, saved = Watch(model), [], None
    for rows in np.split(np.arange(3000), np.sort(np.random.default_rng(seed).integers(0, 3000, 40))):
        watch = Watch(model)
        if saved:
            watch.restore(msgpack_restore(saved))
        changes += watch.feed(values[rows], seconds[rows])
        saved = msgpack_serialize(watch.saved())
    expected = whole.feed(values, seconds)
    assert [own.line(GASES) for own in changes] == [own.line(GASES) for own in expected] and len(
        expected
    ) >= 8
    pd.testing.assert_frame_equal(watch.table(changes), whole.table(expected))


@pytest.mark.slow
def test_the_pure_functions_can_be_scanned_in_single_precision(model):
    monitor, values = Monitor.of(model), spectra(500, ("ethanol", 300, 380, 0.03))
    _, verdicts = jax.lax.scan(partial(update, monitor), init(monitor), values)
    assert list(np.flatnonzero(verdicts.on.any(axis=0))) == [monitor.gases.index("ethanol")]
    assert np.argmax(verdicts.on.any(axis=1)) == 301 and verdicts.until[-1, 2] == 380
    assert spans(events(model, values)) == [("ethanol", 301, 380)]


def test_what_cannot_be_monitored_is_refused(model):
    without_air = replace(model, buffer=model.buffer.take(model.buffer.labels >= 0))
    for words, call in [
        ("no test for clean air", partial(Monitor.of, without_air)),
        (
            "whole recordings",
            partial(Monitor.of, replace(model, layout=replace(model.layout, channels=("a",)))),
        ),
        ("gases are acetone, ammonia", partial(Monitor.of, model, levels={"benzene": 1})),
        (
            "knows amounts",
            partial(
                Monitor.of, replace(model, params=model.params.replace(gauge=None)), levels={"acetone": 1}
            ),
        ),
        ("above zero", partial(Monitor.of, model, false_alarms=0)),
        ("rows of 164 values", partial(Watch(model).feed, np.ones((2, 5)))),
    ]:
        with pytest.raises(InputError, match=words):
            call()
