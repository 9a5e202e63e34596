"""`ssae monitor`, on simulated logs of a slow sensor array."""

import io
import json
import os
import signal
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ssae_jax import config as configs
from ssae_jax.commands import monitor
from ssae_jax.commands.inputs import read_training
from ssae_jax.pipeline.fit import fit_samples
from ssae_jax.pipeline.folder.store import load, write_model
from ssae_jax.pipeline.predict import predict

AIR = ("none", 0, 100)
DAY = [AIR, ("a", 1, 80), AIR, ("b", 1.5, 60), ("a+b", 1, 80), ("a", 1, 60), AIR, ("c", 1, 80), AIR]
FORMULA = "=a"  # the first gas's name in the model


@pytest.fixture(scope="module")
def model(nose, tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("nose"), np.random.default_rng(0)
    stretches = [
        own for gas in ["a", "b", "a+b"] * 8 for own in (("air", 0, 70), (gas, rng.uniform(0.6, 1.8), 60))
    ]
    log = nose(stretches).replace({"a": FORMULA, "a+b": f"{FORMULA}+b"})
    log.assign(ppm=log.ppm.where(~log.gas.str.contains("+", regex=False))).to_csv(
        folder / "log.csv", index=False
    )
    changes = {"data.train": str(folder / "log.csv"), "data.amount": "ppm", "train.epochs": 30}
    config = configs.changed(configs.load("enose"), changes)
    write_model(fit_samples(config, read_training(config)), folder)
    return folder


@pytest.fixture
def run(ssae, model, nose):
    """Monitors `table`, by default the `DAY`, as the file day.csv."""

    def run(*flags, table=None):
        (nose(DAY, 1) if table is None else table).to_csv("day.csv", index=False)
        return ssae("monitor", f"--model={model}", "--data=day.csv", *flags)

    return run


def parsed(text):
    table = pd.read_csv(io.StringIO(text), dtype={"end_row": "Int64"})
    return table.assign(label=table.label.replace({f"'{FORMULA}": "a"}))


def until(condition):
    for _ in range(2400):
        if condition():
            return
        time.sleep(0.05)
    raise AssertionError("it never happened")


def text(path):
    return Path(path).read_text() if Path(path).exists() else ""


def test_each_exposure_of_a_log_is_an_event(run):
    done = run("--time=time")
    found = parsed(done.out)
    assert list(found.label) == ["a", "b", "a", "unknown"] and "760 rows, 0 bad; 4 events" in done.log
    assert (found.raised_row - [101, 281, 341, 581]).between(0, 12).all()
    assert (found.end_row - [180, 420, 480, 660]).between(0, 30).all()
    assert list(found.raised_time) == list(2 * (found.raised_row - 1))
    assert found[f"amount_{FORMULA}"][0] == pytest.approx(10, rel=0.2)


def test_a_level_and_json_lines(run):
    assert not run("--out=events.jsonl", "--level=b=30").error
    lines = [json.loads(line) for line in text("events.jsonl").splitlines()]
    assert [line["label"] for line in lines] == [FORMULA, "b", FORMULA, "unknown"]
    assert lines[1]["raised_row"] > 340  # b alone is under its level, and in a mixture it cannot be measured
    assert lines[0]["raised_row"] < 115 and lines[0]["reason"] is None


def test_ageing_is_followed_and_then_called_a_fault(run, nose, model):
    table = nose([("none", 0, 3000), ("a", 1, 80), AIR], 2)
    sensors = table.filter(regex="^s").columns
    table[sensors] *= np.exp(np.linspace(0, 1, len(table))[:, None] * [0.3, -0.3, 0.2, -0.3, -0.2, 0.3])
    found = parsed(run(table=table).out)
    assert list(found.label) == ["fault", "a"] and found.reason[0] == "drifted"
    assert "none" not in set(predict(load(model), table[sensors].to_numpy()[2500:3000]).label)


@pytest.mark.parametrize(
    "stretches",
    [[("b", 1, 3000)], [AIR, *(("b", dose, 29) for dose in np.linspace(0, 1.2, 100))]],
    ids=["from the first row", "rising slowly"],
)
def test_an_exposure_is_not_absorbed(run, nose, stretches):
    found = parsed(run(table=nose([*stretches, ("none", 0, 400)])).out)
    below_the_trained_doses = found.label.isin(["unknown", "fault"]) & (found.raised_row < 1500)
    assert list(found.label[~below_the_trained_doses]) == ["b"] and found.end_row.notna().all()
    assert 3000 <= found.end_row[found.label == "b"].item() < 3030


def test_one_stuck_sensor_is_named_and_a_dead_array_is_not_clean_air(run, nose):
    table = nose([("none", 0, 900)])
    table.loc[100, "s1"] = 65535
    table.loc[200:399, "s3"] = 100
    table.loc[600:699, table.filter(regex="^s").columns] = 0
    found = parsed(run(table=table).out)
    assert list(found.loc[0, ["label", "reason", "candidates", "start_row", "end_row"]]) == [
        "fault",
        "stuck",
        "s3",
        202,
        400,
    ]
    assert list(found.label[1:]) == ["fault"] and 601 <= found.raised_row[1] < 610 and found.end_row[1] == 700


def test_a_coarse_converter_at_rest_is_not_stuck(run, nose):
    table = nose([("none", 0, 600)])
    table = table.loc[table.index.repeat(3)].assign(time=lambda own: 2 * np.arange(len(own)))
    assert parsed(run(table=table).out).empty


def test_only_its_own_table_is_replaced(run):
    assert not run("--out=events.csv").error and not run("--out=events.csv").error
    assert sorted(path.name for path in Path().iterdir()) == ["day.csv", "events.csv"]
    Path("events.csv").write_text(kept := text("events.csv") + "my note\n")
    assert "would be lost" in run("--out=events.csv").error
    assert (
        "lacks"
        in run("--out=events.csv", "--overwrite", table=pd.DataFrame({"x": [1, 2], "y": [3, 4]})).error
    )
    assert "is an input" in run("--out=day.csv").error and "no state" in run("--state=events.csv").error
    assert "not part of a report" in run("--report=events.csv").error and text("events.csv") == kept


def test_a_saved_state_goes_on_with_a_longer_log_and_guards_its_events(run, nose):
    whole, flags = run().out, ("--out=events.csv", "--state=state")
    for rows in (120, 350, 760, 760):
        assert not run(*flags, table=nose(DAY, 1)[:rows]).error
    assert text("events.csv") == whole
    assert "another model, --data or --format" in run(*flags, "--format=jsonl").error
    Path("events.csv").write_text(whole.replace("unknown", "paint"))
    assert "has changed since" in run(*flags).error


def test_the_report_lists_the_events_as_text(run, nose):
    table = nose(DAY, 1).assign(time=lambda own: "<b>" + pd.to_datetime(own.time, unit="s").dt.strftime("%X"))
    assert not run("--report", table=table).error
    page = text("report.html")
    assert "4 events in 760 rows" in page and page.count(f"<th>{FORMULA}</th>") == 2 and "<img" in page
    assert "&lt;b&gt;00:03:" in page and "<b>" not in page


def test_a_pipe_gets_each_change_at_once_and_silence_is_a_fault(ssae, model, nose, monkeypatch):
    lines = (
        nose(DAY[:3], 1).assign(time=lambda own: own.time / 200).to_csv(index=False).splitlines(keepends=True)
    )
    source, sink = os.pipe()
    out, status = io.TextIOWrapper(io.BytesIO()), io.StringIO()
    status.isatty = lambda: True

    def write():
        with os.fdopen(sink, "w") as pipe:
            print(*lines[:150], sep="", end="", file=pipe, flush=True)
            until(lambda: b"silent" in out.buffer.getvalue())
            print(*lines[150:], sep="", end="", file=pipe)

    with os.fdopen(source) as pipe, monkeypatch.context() as patch:
        for name, own in (("stdin", pipe), ("stdout", out), ("stderr", status)):
            patch.setattr(sys, name, own)
        patch.setattr(monitor, "QUIET", 0.3)
        threading.Thread(target=write).start()
        assert not ssae("monitor", f"--model={model}", "--data=-").error
    found = parsed(out.buffer.getvalue().decode())
    found = found[found.label != "unknown"]
    assert list(found.label) == ["a", "fault", "fault", "a"] and list(found.end_row.notna()) == [
        False,
        False,
        True,
        True,
    ]
    assert list(found.loc[found.index[2], ["reason", "start_row", "end_row"]]) == ["silent", 149, 150]
    assert f"\x1b[K{FORMULA}, FAULT: silent | row 149" in status.getvalue()


def test_a_kill_loses_and_repeats_nothing_and_ctrl_c_closes_what_is_open(
    run, ssae, start, model, nose, tmp_path
):
    table = nose(DAY, 1)[:630]
    expected, log = parsed(run(table=table).out), table.to_csv(index=False)
    flags = ["monitor", f"--model={model}", "--data=day.csv", "--follow", "--out=events.csv"]
    Path("day.csv").write_text(log[: log.index("\n640,") + 12])
    process = start(*flags)
    until(lambda: "\nb," in text("events.csv") or process.poll())
    assert "another monitor" in ssae(*flags).error
    process.kill()
    process.wait()

    Path("day.csv").write_text(log)
    stop = threading.Thread(
        target=lambda: (
            until(lambda: "\nunknown," in text("events.csv")),
            os.kill(os.getpid(), signal.SIGINT),
        )
    )
    stop.start()
    assert not ssae(*flags).error
    expected.loc[3, ["end_row", "end_time"]] = 630, 1258
    pd.testing.assert_frame_equal(parsed(text("events.csv")), expected, check_dtype=False)
