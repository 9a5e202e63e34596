"""The size, memory, time and agreement of exported models, for docs/export.md. For Linux.

    python experiments/export.py UCI_FOLDER CHAMBER_FOLDER CELL_FOLDER REFERENCES_FOLDER

Each file runs on one thread, in a process that imports only NumPy and ONNX Runtime. The rows are new to the
model, and go in one a call. `predict` gets them as they were read, in float64.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def peak_megabytes():
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def run_alone():
    """Runs model.onnx on rows.npy, and saves its outputs and its costs."""
    import onnxruntime

    rows, options = np.load("rows.npy"), onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    before, start = peak_megabytes(), time.thread_time()
    session = onnxruntime.InferenceSession("model.onnx", options)
    loading, times = time.thread_time() - start, []
    for row in rows:
        start = time.thread_time()
        session.run(None, {"values": row[None]})
        times.append(time.thread_time() - start)
    costs = before, peak_megabytes(), loading, np.median(times)
    names = [output.name for output in session.get_outputs()]
    np.savez("found.npz", costs=costs, **dict(zip(names, session.run(None, {"values": rows}), strict=True)))


def ssae(*words):
    subprocess.run([sys.executable, "-m", "ssae_jax.main", *words], check=True, capture_output=True)


def measure(name, data, *training):
    from ssae_jax.data.read import read
    from ssae_jax.pipeline.folder.store import load
    from ssae_jax.pipeline.predict import scores_of

    ssae("train", *training, "--workdir=model", "--overwrite")
    ssae("export", "--model=model", "--out=model.onnx")
    model = load("model")
    rows = read(data, layout=model.layout).values
    np.save("rows.npy", rows.astype(np.float32))
    subprocess.run([sys.executable, __file__, "--alone"], check=True)
    found, expected = np.load("found.npz"), scores_of(model, rows)
    before, peak, loading, each = found["costs"]
    same = (found["gases"] == expected.gases).all(axis=1)
    same &= (found["answer"] == expected.answer) & (found["reason"] == expected.reason)
    print(
        f"| {name} | {rows.shape[1]} | {Path('model.onnx').stat().st_size / 1e6:.2f} "
        f"| {peak:.0f} | {peak - before:.0f} | {loading:.2f} | {1000 * each:.2f} "
        f"| {same.sum():,} of {len(same):,} "
        f"| {np.abs(found['probabilities'] - expected.probabilities).max():.0e} |",
        flush=True,
    )
    if "amounts" in found:
        errors = np.abs(found["amounts"] / expected.amounts - 1)
        print("Amounts differ by, at the median, 99% and most:", np.nanquantile(errors, [0.5, 0.99, 1]))


def main(uci, chamber, cell, references):
    Path("library").mkdir()
    for name in (cell / "library.txt").read_text().split():
        shutil.copy(references / f"{name}.jdx", "library")
    spectra = f"--data={chamber}/train.csv", "--label=gas", "--group=run"
    print("| Model | Values | File, MB | Process, MB | Model's, MB | Loading, s | A row, ms | Same | Δp |")
    for config in ("enose_uci", "enose_paper"):
        measure(f"`{config}`", uci / "batch2.dat", f"--config={config}", f"--data={uci}/batch1.dat")
    measure("`ftir_paper`", chamber / "test.csv", "--config=ftir_paper", *spectra)
    measure(
        "`ftir`", chamber / "test.csv", "--config=ftir", *spectra, f"--background={chamber}/blank_train.csv"
    )
    library = "--references=library", "--mode=absorbance", "--config.simulate.resolution=2"
    measure(
        "`ftir`, from references",
        cell / "test.csv",
        "--config=ftir",
        *library,
        f"--background={cell}/air.csv",
    )


if __name__ == "__main__" and sys.argv[1:] == ["--alone"]:
    run_alone()
elif __name__ == "__main__":
    folders = [Path(folder).resolve() for folder in sys.argv[1:]]
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main(*folders)
