"""The arrays of a format 1 folder, as today's format has them.

Format 1 took some numbers from the code. They stand here as they were, and must not follow the defaults.
"""

from typing import Any

import numpy as np

from ssae_jax.data.layouts.levels import apparent_unit
from ssae_jax.data.rows import Rows
from ssae_jax.pipeline.folder.trees import as_tree, rebuilt
from ssae_jax.spectra.preparation import Preparation, savgol_kernel
from ssae_jax.spectra.unmixing.labelled import from_rows, step_of
from ssae_jax.spectra.unmixing.verdict import Thresholds
from ssae_jax.spectra.whitening import Whitening

Tree = dict[str, Any]
SATURATION = {"absorbance": {"ceiling": 2.5}, "transmittance": {"floor": 0.003}, "percent": {"floor": 0.3}}
THRESHOLDS = Thresholds(
    named=6.0,
    beside_unknown=8.0,
    interferent=1.5,
    faint=None,
    floor=0.03,
    residual=7.0,
    rival=0.2,
    band=0.55,
    minor=0.1,
    trace=0.03,
    sketched=0.6,
    major=0.15,
    alike=-1.0,
)


def from_format_1(front: str, description: Tree, tree: Tree) -> tuple[Tree, Tree]:
    """The contents of `model.json` and the tree of arrays. `front` is the config's."""
    layout, saturation = description["layout"], None
    if layout["axis"]:
        saturation = {"share": 0.2} | SATURATION.get(layout["unit"] or layout["looks"], {})
    elif front in ("spectra", "minmax"):
        saturation = {"share": 0.2} | SATURATION.get(apparent_unit(tree["memory"]["values"]), {})
    arrays = tree.get("front", {})
    if front == "spectra":
        arrays = spectra(arrays, Rows(**tree["memory"]), layout["axis"])
    elif front == "sensors":
        arrays = sensors(arrays)
    params = {
        "columns": tree["memory"]["values"].shape[1],
        "front": arrays,
        "saturation": saturation,
        "weights": tree["weights"],
        "temperature": description["temperature"],
        "statistics": tree["statistics"],
        "min_confidence": 0.0,
        "confusion": np.eye(len(description["classes"])),
        "coverage": 0.9,
        "max_input": 1e6,
        "max_novelty": 1e3,
    }
    ancestry = [renamed(step, strange="outliers") for step in description["ancestry"]]
    arrays = {"params": params, "buffer": tree["memory"], "losses": tree["losses"]}
    return description | {"ancestry": ancestry}, arrays


def renamed(tree: Tree, **names: str) -> Tree:
    return {names.get(name, name): value for name, value in tree.items()}


def spectra(front: Tree, buffer: Rows, axis: list[float]) -> Tree:
    """The unmixer is built from the replay buffer. It leaves alone every row that is like one class."""
    old, window = front["preparation"], int(front["preparation"]["window"])
    preparation = {
        "full_scale": old["full_scale"] or None,
        "binned": old["binned"],
        "kernel": savgol_kernel(window, int(old["derivative"])) if window else None,
        "snv": old["snv"],
        "opaque": 6.0,
    }
    detector = renamed(front["detector"], misfit="residual", quiet="air")
    if not np.any(detector["air"]):
        del detector["air"]
    prepare, whitening = rebuilt(Preparation, preparation), rebuilt(Whitening, front["whitening"])
    rows = buffer._replace(values=prepare(buffer.values))
    return front | {
        "unmixer": as_tree(from_rows(rows, whitening, step_of(axis, prepare), THRESHOLDS, tolerance=0.3)),
        "preparation": preparation,
        "detector": detector,
        "mirror_share": 0.2,
        "mirror_novelty": 1.5,
    }


def sensors(front: Tree) -> Tree:
    live = front["live"]
    scaling = np.zeros((live.sum(), len(live)))
    scaling[:, live] = front["scaling"]
    return {
        "columns": np.flatnonzero(live),
        "knee": front["knee"][live],
        "mean": front["mean"],
        "scaling": scaling,
        "faintest": front["faintest"],
        "classes": regions(front["classes"]),
        "air": regions(front["air"]) if "air" in front else None,
        "silent": 0.25,
    }


def regions(old: Tree) -> Tree:
    means = np.linalg.solve(old["whitener"].T, old["centres"].T).T
    return renamed(old, centres="means", limits="thresholds") | {"means": means}
