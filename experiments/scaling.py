"""The time and memory of each command and method, for docs/speed.md. Let nothing else run meanwhile.

    python experiments/scaling.py FOLDER [PATTERN]

FOLDER keeps the inputs and the timings, so a run that is cut off goes on. PATTERN picks cells to time again,
such as 'array.*train'. Each case starts with no compiled programs, and its commands share them. For Linux.
"""

import json
import os
import re
import subprocess
import sys
import time
from multiprocessing import get_context
from pathlib import Path

import generated
import pandas as pd

PATIENCE = 120  # seconds
CASES = {  # rows, columns, classes
    "spectra": (2800, 330, 9),
    "spectra, rows": (28000, 330, 9),
    "spectra, points": (2800, 3300, 9),
    "spectra, classes": (2800, 330, 90),
    "array": (1000, 128, 6),
    "array, rows": (10000, 128, 6),
    "array, features": (1000, 1280, 6),
    "array, classes": (1000, 128, 60),
    "array, wide": (300, 10000, 6),
    "library": (2800, 330, 20),
    "library, gases": (2800, 330, 200),
    "files": (500, 330, 9),
    "files, files": (5000, 330, 9),
}
LEARN, WRITE = "--data=train.csv --label=gas --group=run", "--overwrite --out"
TABLE = {
    "train": f"--config=CONFIG {LEARN} --overwrite --workdir=model",
    "predict": f"--model=model --data=test.csv {WRITE}=answers.csv",
    "evaluate": "--model=model --data=test.csv",
    "explain": f"--model=model --data=test.csv --row=1 {WRITE}=row.html",
    "monitor": f"--model=model --data=test.csv {WRITE}=events.csv",
    "export": f"--model=model {WRITE}=model.onnx",
    "suggest": f"--model=model --data=later.csv {WRITE}=picks.csv",
    "calibrate": "--model=model --data=later.csv --overwrite --workdir=later",
    "convert": f"--data=test.csv {WRITE}=table.csv",
    "search": f"--config=CONFIG {LEARN} --config.search.trials=2 --overwrite --workdir=search",
}
COMMANDS = {
    "spectra": TABLE
    | {
        "compare": f"{LEARN} --test=test.csv --config.compare.seeds=1 --config.compare.trials=1 "
        "--config.train.epochs=10 --overwrite --workdir=compare"
    },
    "array": TABLE,
    "library": {
        "train": "--config=ftir --references=library --background=air.csv --overwrite --workdir=model",
        **{name: TABLE[name] for name in ("predict", "explain", "monitor")},
        "simulate": f"--references=library --mode=absorbance {WRITE}=simulated.csv",
    },
    "files": {
        "train": "--config=ftir --data=files --overwrite --workdir=model",
        "predict": f"--model=model --data=files {WRITE}=answers.csv",
        "convert": f"--data=files {WRITE}=table.csv",
    },
}


def prepare(kind, size):
    """The inputs of one case, in the working folder. Later rows have drifted."""
    make = generated.array if kind == "array" else generated.spectra
    for seed, name in enumerate(("train", "test", "later")):
        table = make(*size, seed, drift=name == "later")
        table.to_csv(f"{name}.csv", index=False)
    if kind == "library":
        generated.library(Path("library"), size[2])
        table[table.gas == "none"][:100].to_csv("air.csv", index=False)
    if kind == "files":
        generated.files(Path("files"), table)


def command(words):
    """Its seconds and its peak memory in MB."""
    with Path(f"{words[0]}.log").open("w") as log:
        words = ["timeout", str(PATIENCE), sys.executable, "-m", "ssae_jax.main", *words]
        start, environment = time.perf_counter(), os.environ | {"JAX_COMPILATION_CACHE_DIR": "compiled"}
        _, status, usage = os.wait4(subprocess.Popen(words, env=environment, stdout=log, stderr=log).pid, 0)
    seconds = time.perf_counter() - start
    if status:
        return f"over {PATIENCE}" if seconds > PATIENCE else "fails"
    return f"{seconds:.1f} ({usage.ru_maxrss / 2**20:.1f})"


def methods(kind):
    """Each method's seconds. Those that are quick run a second time, and that counts."""
    from ssae_jax import SSAEClassifier

    (X, y, runs), (test, truth, _), (later, *_) = (
        (table.iloc[:, 2:], table.gas, table.run)
        for table in map(pd.read_csv, ("train.csv", "test.csv", "later.csv"))
    )
    model, seconds = SSAEClassifier("enose" if kind == "array" else "ftir"), {}
    slow = {"fit": lambda: model.fit(X, y, runs)}
    if kind == "library":
        slow = {"fit_references": lambda: model.fit_references("library", X[y == "none"][:100])}
    else:
        slow |= {"suggest": lambda: model.suggest(later), "calibrate": lambda: model.calibrate(later)}
    quick = {
        name: lambda name=name: getattr(model, name)(test)
        for name in ("identify", "predict", "predict_proba", "transform", "reconstruct")
    } | {
        "score": lambda: model.score(test, truth),
        "explain": lambda: model.explain(test[:1], "row-of-python.html"),
        "save": lambda: model.save("saved", overwrite=True),
        "load": lambda: SSAEClassifier.load("saved"),
    }
    for name, call in [*slow.items(), *quick.items(), *quick.items()]:
        start = time.perf_counter()
        call()
        seconds[f".{name}"] = f"{time.perf_counter() - start:.2f}"
    return seconds


def show(cells):
    table = pd.DataFrame(cells, dtype=object).fillna("")
    for kinds in (("spectra", "library"), ("array", "files")):
        part = table.loc[:, table.columns.str.startswith(kinds)]
        lines = [["", *part], ["---"] * (len(part.columns) + 1)]
        lines += [[f"`{name}`", *row] for name, row in part.iterrows() if any(row)]
        print(*(f"| {' | '.join(line)} |" for line in lines), "", sep="\n")


if __name__ == "__main__":
    folder, pattern = Path(sys.argv[1]).resolve(), "".join(sys.argv[2:])
    record = folder / "timings.json"
    cells = {case: {} for case in CASES} | (json.loads(record.read_text()) if record.exists() else {})
    for case, size in CASES.items():
        kind, place = case.partition(",")[0], folder / case.replace(", ", "-")
        for name in [*COMMANDS[kind], *([] if kind == "files" else [".load"])]:
            if not (re.search(pattern, f"{case} {name}") if pattern else name not in cells[case]):
                continue
            place.mkdir(parents=True, exist_ok=True)
            os.chdir(place)
            with get_context("spawn").Pool(1) as process:  # whose memory no command inherits
                if not Path("later.csv").exists():
                    process.apply(prepare, (kind, size))
                if name == ".load":
                    new = process.apply(methods, (kind,))
                else:
                    flags = COMMANDS[kind][name].replace("CONFIG", "enose" if kind == "array" else "ftir")
                    new = {name: command([name, *flags.split()])}
            print(case, new, file=sys.stderr)
            cells[case] |= new
            record.write_text(json.dumps(cells))
    show(cells)
