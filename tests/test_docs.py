"""The manual's commands and snippets run as they stand, and do what it says."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ssae_jax import config as configs
from ssae_jax.pipeline.folder.store import load

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture
def follow(ssae):
    """Runs a page's blocks in order. Gives the names that its snippets left, and what its commands logged."""

    def follow(page):
        names, log, text = {}, "", (ROOT / "docs" / page).read_text(encoding="utf-8")
        for language, block in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL):
            if language == "python":
                exec(block, names)
                continue
            for program, *words in map(shlex.split, block.replace("\\\n", "").splitlines()):
                done = ssae(*words)
                assert program == "ssae" and not done.error, done.error
                log += done.log
        return names, log

    return follow


@pytest.mark.slow
def test_the_tutorial_on_spectra(follow, write_reference):
    Path("references").mkdir()
    for name, centre in (("first", 900), ("second", 1100)):
        write_reference(Path("references", f"{name}.jdx"), centre, "TRANSMITTANCE")
    answers, measured = follow("spectra.md")[0]["answers"], pd.read_csv("measured.csv").loc[299]
    assert measured.label == measured.gas and "+" in measured.gas and Path("300.html").exists()
    amounts = [measured[f"amount_{gas}"] for gas in measured.gas.split("+")]
    np.testing.assert_allclose(amounts, np.array(measured.amount.split("+"), float), rtol=0.2)
    assert (answers.label == answers.gas).groupby(answers.gas == "none").mean().min() > 0.8
    assert Path("faint.html").exists() and load("runs/second").layout.axis[0] >= 760
    assert load("runs/cell").classes == ("first", "second")


def test_the_tutorial_on_sensors(follow):
    _, log = follow("sensors.md")
    before, after = pd.read_csv("before.csv"), pd.read_csv("after.csv")
    assert (before.label == "unknown").mean() > 0.5 and "alibration is due" in log
    assert (after.label == after.gas).mean() > 0.9


@pytest.mark.slow
def test_the_tutorial_on_monitoring(follow):
    names, _ = follow("monitor.md")
    events, gas = pd.read_csv("events.csv"), pd.read_csv("stream.csv").gas
    starts = gas[(gas != gas.shift()) & (gas != "none")]
    assert len(starts) >= 3 and list(events.label) == list(starts)
    assert ((events.raised_row - starts.index).between(1, 20)).all()
    assert all(f"<th>{name}</th>" in Path("timeline.html").read_text("utf-8") for name in starts)
    assert list(names["events"].raised_row) == list(events.raised_row)


def test_the_page_on_python(follow):
    names, _ = follow("python.md")
    assert names["calibrated"].score(names["new"], names["truth"]) > 0.9
    assert np.mean(np.array(names["model"].model_.classes)[names["scores"].answer] == names["y"]) > 0.9
    assert names["saliency"].shape == names["rows"].shape and np.abs(names["saliency"]).sum(axis=1).min() > 0
    assert np.mean(names["distances"].argmin(axis=1) == names["labels"]) > 0.9


def test_the_config_file_of_the_page_on_commands(follow):
    assert configs.checked(follow("commands.md")[0]["get_config"]()).train.members == 8


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
