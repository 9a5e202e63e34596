"""Exported models, on simulated data. What the released ones answered is saved beside them."""

import json
import os
import sys
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest

from ssae_jax.data.read import read
from ssae_jax.errors import InputError
from ssae_jax.pipeline import export_check
from ssae_jax.pipeline.export import export
from ssae_jax.pipeline.export_check import check, run, screened
from ssae_jax.pipeline.folder.store import load
from ssae_jax.pipeline.gauge import Gauge
from ssae_jax.pipeline.predict import predict

RELEASED = Path(__file__).parent / "format-1"


def changed(model, **fields):
    return replace(model, params=model.params.replace(**fields))


def described(content):
    import onnx

    return {entry.key: json.loads(entry.value) for entry in onnx.load_from_string(content).metadata_props}


@pytest.fixture(scope="module")
def nose():
    """It knows clean air, and was calibrated to a dead sensor."""
    model = load(RELEASED / "enose_dead")
    return model, export(model)


def test_a_sensor_model_gives_the_released_answers(nose):
    (model, content), saved = nose, pd.read_csv(RELEASED / "enose_dead.csv")
    found, about = run(content, np.float32(read(RELEASED / "dead.csv").values)), described(content)
    assert list(found) == ["probabilities", "answer", "gases", "reason"]
    assert list(np.array([*about["classes"], "none", "unknown"])[found["answer"]]) == list(saved.label)
    np.testing.assert_allclose(found["probabilities"], saved.filter(regex="^p_"), atol=2e-3)
    assert about["features"] == list(model.layout.names) and "wavenumbers" not in about
    assert bytes(Path(__file__).parents[2]) not in content and b".py" not in content


def test_spectra_give_mixtures_and_amounts(monkeypatch):
    monkeypatch.setattr(export_check, "DRAWN", 15)
    model = changed(load(RELEASED / "ftir_filtered"), gauge=Gauge.proportional(np.arange(1, 4), np.zeros(3)))
    rows = read(RELEASED / "percent.csv", layout=model.layout).values
    content, expected = export(model), predict(model, np.resize(rows, (200, rows.shape[1])))
    found, about, count = run(content, np.float32(rows)), described(content), len(rows)
    named = [{*label.split("+")} - {"none", "unknown"} for label in expected.label[:count]]
    assert [{*np.array(about["classes"])[own]} for own in found["gases"]] == named
    assert [about["reasons"][reason] for reason in found["reason"]] == list(expected.reason[:count])
    assert {*map(len, named)} == {0, 1, 2} and "unusable" in expected.reason
    np.testing.assert_allclose(found["amounts"], expected.amounts[:count], rtol=1e-2)
    np.testing.assert_allclose(found["sigmas"], expected.sigmas[:count], rtol=1e-2)
    assert np.isfinite(found["amounts"]).any()
    assert (about["wavenumbers"], about["unit"]) == (list(model.layout.axis), "percent")


def test_a_dead_or_incomplete_row_is_never_named_nor_clean_air(nose):
    paper = load(RELEASED / "enose_paper")
    for model, content in (nose, (paper, export(paper))):
        row = model.buffer.values[model.buffer.labels == 0][0]
        gaps = [np.where(np.eye(len(row)), gap, row) for gap in (np.nan, np.inf)]
        found = run(content, np.vstack([row, 0 * row, np.full(len(row), 1023), *gaps], dtype=np.float32))
        assert found["answer"][0] == 0 and (found["answer"][1:] == -1).all() and not found["gases"][1:].any()
        assert {described(content)["reasons"][reason] for reason in found["reason"][1:]} == {"unusable"}


def test_two_sensors_may_read_the_same():
    np.testing.assert_array_equal(screened(np.array([[7.0, 7], [0, 0]])), [[7, 7], [np.nan, np.nan]])


def test_exporting_leaves_the_process_and_the_model_as_they_were(nose):
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1" and not jax.enable_x64.value
    assert nose[0].device_params.front.knee.dtype == np.float64


def test_a_file_that_differs_only_away_from_the_stored_rows_is_refused(nose):
    model, content = nose
    gas = replace(model, buffer=model.buffer.take(model.buffer.labels >= 0))
    check(gas, content)
    other = changed(gas, front=model.front.replace(silent=1e-3))
    with pytest.raises(InputError, match=r"cannot be exported: .* `\w+` differs on \d+ of 100 faint rows"):
        check(other, content)


def test_one_answer_for_a_dead_row_is_too_many(nose, monkeypatch):
    def lax(content, rows):
        found = run(content, rows)
        found["answer"][np.isnan(rows).any(axis=1).argmax()] = -2
        return found

    monkeypatch.setattr(export_check, "run", lax)
    with pytest.raises(InputError, match="a dead row would get an answer"):
        check(*nose)


def test_a_fault_of_the_converter_is_one_line(nose, monkeypatch):
    def fails(*_, **__):
        raise NotImplementedError("no plugin for 'erf'\nand much more")

    monkeypatch.setattr("jax2onnx.to_onnx", fails)
    with pytest.raises(InputError, match=r"cannot be exported \(NotImplementedError: no plugin for 'erf'\)$"):
        export(nose[0])


def test_without_the_extra_it_says_what_to_install(nose, monkeypatch):
    monkeypatch.setitem(sys.modules, "jax2onnx", None)
    with pytest.raises(InputError, match=r"pip install 'ssae-jax\[export\]'"):
        export(nose[0])
