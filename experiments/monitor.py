"""The figures of docs/monitor-results.md:  python experiments/monitor.py DATA [PART ...]

DATA is the folder of data sets. The parts are spectra, alarms, sky, sensors, parts, weather and speed.
"""

import logging
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest.mock import patch

import jax
import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ssae_jax import config as configs
from ssae_jax.data.read import Options, read
from ssae_jax.data.streams import table as tables
from ssae_jax.data.streams.chunk import Wanted
from ssae_jax.data.streams.lines import batches, piped
from ssae_jax.data.streams.source import ahead
from ssae_jax.monitor import Watch
from ssae_jax.pipeline.folder.store import load
from ssae_jax.pipeline.model import Model
from ssae_jax.pipeline.predict import predict
from ssae_jax.sensors import follower
from ssae_jax.spectra.gases import built_in
from ssae_jax.spectra.references import load_references
from ssae_jax.spectra.releases import schedule, stream
from ssae_jax.spectra.simulator import Library, Settings

DATA = Path(sys.argv[1]).absolute()
WORK = Path(tempfile.gettempdir(), "ssae-monitor")  # models are kept here from run to run
SSAE = [sys.executable, "-m", "ssae_jax.main"]
HOUR = 7200  # rows


@cache
def trained(name: str, *flags: str) -> Model:
    if not (WORK / name).exists():
        subprocess.run([*SSAE, "train", *flags, f"--workdir={WORK / name}"], check=True, capture_output=True)
    return load(WORK / name)


def spans(labels: np.ndarray) -> pd.DataFrame:
    """Each run of rows, from 1, whose label holds one gas."""
    found = []
    for gas in sorted({gas for label in set(labels) for gas in label.split("+")} - {"none"}):
        edges = np.flatnonzero(np.diff([False, *(gas in label.split("+") for label in labels), False]))
        found += [(gas, start + 1, end) for start, end in edges.reshape(-1, 2)]
    return pd.DataFrame(found, columns=["gas", "start", "end"]).sort_values("start", ignore_index=True)


def watched(model: Model, values: np.ndarray, step: float, **settings: float) -> pd.DataFrame:
    """The events, each also with the label that it was raised under, and the row of its last naming."""
    watch, events, first, named = Watch(model, interval=step, **settings), {}, {}, {}
    for number, row in enumerate(values, 1):
        for event in watch.feed(row):
            first.setdefault(event.number, event.label)
            named.setdefault((event.number, event.label), number)
            events[event.number] = event
    table = watch.table(list(events.values()))
    return table.assign(first=first.values(), named_row=[named[n, own.label] for n, own in events.items()])


def by_rows(labels: np.ndarray, need: int = 3, of: int = 5) -> pd.DataFrame:
    """Events from answers row by row: a gas is on while `need` of the last `of` rows name it."""
    voted = np.full(len(labels), "none", object)
    for gas in {gas for label in set(labels) for gas in label.split("+")} - {"none"}:
        named = np.array([gas in label.split("+") for label in labels], int)
        voted[np.convolve(named, np.ones(of))[: len(labels)] >= need] += f"+{gas}"
    found = spans(voted)
    return pd.DataFrame(
        {"label": found.gas, "first": found.gas, "raised_row": found.start, "named_row": found.start}
    )


def scored(events: pd.DataFrame, releases: pd.DataFrame, late: int = 10) -> dict[str, object]:
    """An event is a release's if it is raised while that lasts, or up to `late` rows after."""
    faults, events = events[events.label == "fault"], events[events.label != "fault"]
    delays, named, right, during, first_right = {}, [], set(), set(), set()
    for number, release in releases.iterrows():
        near = events[events.raised_row.between(release.start, release.end + late)]
        own = near[[release.gas in label.split("+") and label.count("+") < 2 for label in near.label]]
        during |= set(near.index)
        right |= set(own.index[:1])
        first_right |= set(near.index[near["first"] == release.gas])
        if len(own):
            delays[number] = own.raised_row.min() - release.start
            named.append(own.named_row.min() - release.start)
    hit, stranger = releases.index.isin(list(delays)), releases.gas == "unknown"
    others = events.loc[sorted(during - right)]
    repeats = [
        ((releases.gas == label) & (releases.start <= row) & (releases.end + late >= row)).any()
        for label, row in zip(others.label, others.raised_row, strict=True)
    ]
    others = others[~np.array(repeats, bool)]
    return {
        "named": f"{(hit & ~stranger).sum()}/{(~stranger).sum()}",
        "strangers": f"{(hit & stranger).sum()}/{stranger.sum()}",
        "unnamed": int((others.label == "unknown").sum()),
        "wrong": int((others.label != "unknown").sum()),
        "wrong at first": int((events.drop(index=list(first_right))["first"] != "unknown").sum()),
        "repeated": int(sum(repeats)),
        "false": len(events) - len(during),
        "faults": len(faults),
        "delay": np.median(list(delays.values()) or [np.nan]),
        "to name": np.median(named or [np.nan]),
    }


def chamber() -> tuple[Model, np.ndarray, pd.DataFrame]:
    folder = DATA / "chamber"
    flags = f"--data={folder / 'train.csv'}", f"--background={folder / 'blank_train.csv'}", "--group=run"
    values = 303 + np.load(folder / "stream.npz")["millikelvin_above_303"] / 1000
    return trained("chamber", "--config=ftir", *flags), values, pd.read_csv(folder / "releases.csv")


def built_in_model() -> tuple[Model, Library, Settings]:
    """It knows all the built-in gases but the last two."""
    settings, table = Settings(**configs.load("ftir").simulate), WORK / "simulated.csv"
    library = built_in(settings)
    if not table.exists():
        subprocess.run([*SSAE, "simulate", f"--out={table}"], check=True, capture_output=True)
        rows = pd.read_csv(table)
        rows[~rows.gas.isin(list(library.gases)[-2:])].to_csv(table, index=False)
    return trained("built-in", "--config=ftir", f"--data={table}", "--group=run"), library, settings


def cell_model() -> tuple[Model, Library, Settings]:
    """From references. Its stream also has four gases that are not among them."""
    names, folder = (DATA / "cell" / "library.txt").read_text().split(), WORK / "references"
    folder.mkdir(parents=True, exist_ok=True)
    files = [next((DATA / "gas-references").glob(f"{name}*")) for name in names]
    for file in files[4:]:
        (folder / file.name).write_bytes(file.read_bytes())
    model = trained("cell", "--config=ftir", f"--references={folder}", "--mode=absorbance")
    settings = Settings(**model.config.simulate)
    return model, load_references(list(map(str, files)), settings), settings


def simulated_streams(seed: int) -> Iterator[tuple[str, Model, np.ndarray, pd.DataFrame, float]]:
    for name, (model, library, settings), doses, changes in (
        ("stand-off", built_in_model(), (0.002, 0.03), {}),
        ("three times the noise", built_in_model(), (0.006, 0.09), {"noise": 0.009}),
        ("overlapping frames", built_in_model(), (0.004, 0.06), {"frames": 1}),
        ("gas cell", cell_model(), (0.0003, 0.01), {}),
    ):
        plan = schedule(2 * HOUR, len(library.gases), doses, np.random.default_rng(seed))
        samples, step = stream(library, replace(settings, **changes), plan, seed), 0.5
        values, releases = samples.values, spans(samples.labels)
        if changes == {"frames": 1}:  # the moving average of 16, at 35 frames a second
            values, step = (
                sliding_window_view(np.pad(values, ((15, 0), (0, 0)), "reflect"), 16, 0).mean(-1),
                1 / 35,
            )
        yield (
            name,
            model,
            values,
            releases.assign(gas=releases.gas.where(releases.gas.isin(model.classes), "unknown")),
            step,
        )


def spectra(seed: int = 4) -> None:
    results = {}
    for name, model, values, releases, step in [("chamber", *chamber(), 0.5), *simulated_streams(seed)]:
        late = 10 if step == 0.5 else 26
        results[name, "monitor"] = scored(watched(model, values, step), releases, late)
        results[name, "3 of 5"] = scored(by_rows(predict(model, values).label), releases, late)
    print(pd.DataFrame(results).T.to_string())


def alarms(hours: int = 48) -> None:
    """False events in clean air, beside the rate that was set."""
    for name, (model, library, settings) in (("stand-off", built_in_model()), ("gas cell", cell_model())):
        counts = dict.fromkeys((0.2, 2, 20), 0)
        for seed in range(hours // 4):
            values = stream(library, settings, np.zeros((4 * HOUR, len(library.gases))), 200 + seed).values
            for rate in counts:
                watch = Watch(model, false_alarms=rate, interval=0.5)
                counts[rate] += len(watch.table(watch.feed(values)))
        print(name, {rate: round(count / hours, 2) for rate, count in counts.items()}, "an hour")


def exposures() -> pd.DataFrame:
    log = pd.read_csv(DATA / "logs" / "co-ethylene.csv")
    gas = np.array(["none", "CO", "ethylene", "CO+ethylene"])[(log.CO_set > 0) + 2 * (log.ethylene_set > 0)]
    return log.drop(columns=["CO_set", "ethylene_set"]).assign(gas=gas)


def aged(values: np.ndarray) -> np.ndarray:
    """Each sensor's gain drifts steadily, by 10% in the end as a standard deviation."""
    gains = np.random.default_rng(0).normal(0, 0.1, values.shape[1])
    return values * np.exp(np.linspace(0, 1, len(values))[:, None] * gains)


def sensors(split: int = 6250, end: int = 12500, seeds: int = 3) -> None:
    """Trained on the log's first rows, and scored on the next."""
    log, table, results = exposures(), WORK / f"log-{split}.csv", {}
    log[:split].to_csv(table, index=False)
    known, values = (part.filter(regex=r"^s\d").to_numpy() for part in (log[:split], log[split:end]))
    releases = spans(log.gas[split:end].to_numpy())
    releases = releases[releases.end - releases.start >= 10]
    for name, rows in (("as measured", values), ("aged", aged(values))):
        for seed in range(seeds):
            model = trained(
                f"log-{split}-{seed}", "--config=enose", f"--data={table}", f"--config.seed={seed}"
            )
            results[name, f"monitor {seed}"] = scored(watched(model, rows, 2), releases, 25)
        results[name, "predict"] = scored(by_rows(predict(model, rows).label, 1, 1), releases, 25)
        results[name, "predict, 3 of 5"] = scored(by_rows(predict(model, rows).label), releases, 25)
        for lag in (0, model.layout.lag):
            peer = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
            peer.fit(np.log(known[lag:].clip(1)), log.gas[: split - lag])
            answers = peer.predict(np.log(rows.clip(1)))
            results[name, f"logistic, lag {lag}"] = scored(by_rows(answers, 1, 1), releases, 25)
            results[name, f"logistic, lag {lag}, 3 of 5"] = scored(by_rows(answers), releases, 25)
    print(pd.DataFrame(results).T.to_string())


def parts() -> None:
    """The array's monitor without its look ahead or its baseline, on the first half of the log alone."""
    log, results = exposures()[:6250], {}
    log[:4000].to_csv(table := WORK / "log-4000.csv", index=False)
    model, values = (
        trained("log-4000", "--config=enose", f"--data={table}"),
        log.filter(regex=r"^s\d").to_numpy(),
    )
    releases = spans(log.gas.to_numpy()).query("end - start >= 10")
    for name, changes in {
        "whole": {},
        "no look ahead": {"AHEAD": 0},
        "no baseline": {"MEMORY": np.inf},
    }.items():
        with patch.dict(vars(follower), changes):
            jax.clear_caches()
            for kind, rows in (("as measured", values), ("aged", aged(values))):
                results[kind, name] = scored(watched(model, rows, 2), releases, 25)
    jax.clear_caches()
    print(pd.DataFrame(results).T.to_string())


def sky() -> None:
    """Measured sky radiance with no known release. The first third is the model's clean air."""
    table = pd.read_csv(DATA / "logs" / "aeri-sky-kelvin.csv")
    table[:20].to_csv(WORK / "sky.csv", index=False)
    model = trained(
        "sky", "--config=ftir", f"--references={DATA / 'gas-references'}", f"--background={WORK / 'sky.csv'}"
    )
    values = read(DATA / "logs" / "aeri-sky-kelvin.csv", Options(), model.layout).values[20:]
    print(watched(model, values, 18)[["label", "start_row", "end_row", "reason"]])
    print("row by row:", pd.Series(predict(model, values).label).value_counts().to_dict())


def weather() -> None:
    """Arrays that logged their humidity and temperature: trained on the first batch, scored on the others.

    `regressed` takes from each feature what those explain of it within the first batch's classes.
    """
    results = {}
    for folder in sorted((DATA / "arrays").iterdir()):
        tables = [pd.read_csv(path) for path in sorted(folder.glob("*.csv"), key=lambda path: int(path.stem))]
        if not (ambient := sorted({"rh", "temp"} & set(tables[0]))):
            continue
        first = tables[0]
        features = [name for name in first if name not in ("gas", "run", "amount", *ambient)]
        within = first[[*features, *ambient]] - first.groupby("gas")[[*features, *ambient]].transform("mean")
        slopes = np.linalg.lstsq(within[ambient], within[features])[0]
        for use in ("left out", "features", "regressed"):
            batches = [table.copy() for table in tables]
            for batch in batches if use == "regressed" else ():
                batch[features] -= (batch[ambient] - first[ambient].mean()).to_numpy() @ slopes
            batches[0].to_csv(WORK / "first.csv", index=False)
            flags = (
                f"--data={WORK / 'first.csv'}",
                f"--{'keep' if use == 'features' else 'ignore'}={','.join(ambient)}",
            )
            model, shares = trained(f"{folder.name} {use}", "--config=enose", "--group=run", *flags), []
            for batch in batches[1:]:
                label = predict(model, batch[list(model.layout.names)].to_numpy(float)).label
                right = label == batch.gas.astype(str)
                shares.append([right.mean(), np.mean(~right & (label != "unknown"))])
            results[folder.name, use] = 100 * np.mean(shares, axis=0)
    print(pd.DataFrame(results, index=["right", "wrong"]).T.round(1))


def speed() -> None:
    """The chamber's hour: from Python, replayed by the command, and fed to that a line at a time."""
    model, values, _ = chamber()
    watch, began = Watch(model), time.perf_counter()
    for _ in range(10):
        watch.feed(values)
    print(f"Python: {10 * len(values) / (time.perf_counter() - began):,.0f} spectra a second")

    header = "time," + ",".join(model.layout.columns) + "\n"
    lines = [",".join(f"{value:.3f}" for value in row) + "\n" for row in values]
    command = [
        *SSAE,
        "monitor",
        f"--model={WORK / 'chamber'}",
        "--data=-",
        f"--out={WORK / 'events.csv'}",
        "--overwrite",
    ]
    taken = {}
    for rows in (10, 10, 1_000_000):  # the first fills the cache of compiled programs
        log = WORK / "log.csv"
        with log.open("w") as file:
            file.writelines([header])
            file.writelines(f"{row / 2},{lines[row % len(lines)]}" for row in range(rows))
        began, peaks = time.perf_counter(), []
        process = subprocess.Popen([*command[:-3], f"--data={log}", *command[-2:]], stderr=subprocess.DEVNULL)
        while process.poll() is None:
            peaks += re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            time.sleep(0.1)
        taken[rows] = time.perf_counter() - began
    log.unlink()
    megabytes = [int(peaks[int(share * len(peaks))]) // 1024 for share in (0.25, 0.5, 0.95)]
    print(
        f"replay: {taken[10]:.1f} s to start, then {rows / (taken[rows] - taken[10]):,.0f} spectra a second"
    )
    print(f"memory after a quarter, half and nearly all of {rows:,} rows: {megabytes} MB")

    source, sink = os.pipe()
    stream = ahead(tables.chunks(log, batches(log, piped(source)), Wanted(model.layout), False), 1)
    watch, waits = Watch(model), []
    os.write(sink, header.encode())
    for row, line in enumerate(lines):
        time.sleep(0.002)
        began = time.perf_counter()
        os.write(sink, f"{row / 2},{line}".encode())
        chunk = next(filter(None, stream))
        watch.feed(chunk.values, chunk.seconds, chunk.times)
        waits.append(1000 * (time.perf_counter() - began))
    print(
        "live, ms from a line's arrival to its verdict: median {:.2f}, 99% {:.2f}".format(
            *np.percentile(waits, [50, 99])
        )
    )


if __name__ == "__main__":
    logging.disable()
    WORK.mkdir(exist_ok=True)
    for part in sys.argv[2:] or ("spectra", "alarms", "sky", "sensors", "parts", "weather", "speed"):
        globals()[part]()
