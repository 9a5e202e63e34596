"""The time and memory of whole commands, for docs/speed.md. Let nothing else run meanwhile.

    python experiments/footprint.py CHAMBER_FOLDER UCI_FOLDER

Each command starts with no compiled programs. A tenfold file is the same rows ten times. For Linux.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def measure(name, *words):
    with tempfile.TemporaryDirectory() as cache:
        start, command = time.perf_counter(), [sys.executable, "-m", "ssae_jax.main", *words]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(command, env=os.environ | {"JAX_COMPILATION_CACHE_DIR": cache}, **quiet)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise subprocess.CalledProcessError(status, command)
        print(f"| {name} | {time.perf_counter() - start:.1f} | {usage.ru_maxrss / 1024:,.0f} |", flush=True)


def tenfold(path, header):
    lines = path.read_text().splitlines(keepends=True)
    Path(path.name).write_text("".join(lines[:header] + 10 * lines[header:]))
    return path.name


if __name__ == "__main__":
    chamber, uci = (Path(folder).resolve() for folder in sys.argv[1:])
    spectra, batch = chamber / "train.csv", uci / "batch10.dat"
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for config in ("ftir", "ftir_paper", "enose"):
            measure(f"`ssae --config={config}`", f"--config={config}")
        measure("`train`, 2,800 spectra", "train", "--config=ftir", f"--data={spectra}", "--group=run")
        measure(
            "`train`, 445 rows", "train", "--config=enose_uci", f"--data={uci}/batch1.dat", "--workdir=first"
        )
        for rows, data in (("3,600", batch), ("36,000", tenfold(batch, 0))):
            measure(f"`calibrate`, {rows} rows", "calibrate", "--model=first", f"--data={data}")
        for rows, data in (("2,800", spectra), ("28,000", tenfold(spectra, 1))):
            measure(f"`convert`, {rows} spectra", "convert", f"--data={data}", "--out=table.csv")
