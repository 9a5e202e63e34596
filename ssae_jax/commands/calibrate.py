"""`ssae calibrate`"""

import filecmp
import logging
import re
from argparse import Namespace
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import numpy as np

from ssae_jax.commands.inputs import reading_options
from ssae_jax.config import override
from ssae_jax.data.columns import find
from ssae_jax.data.read import read
from ssae_jax.data.samples import Samples, canonical
from ssae_jax.data.tables import read_table
from ssae_jax.drift.calibrate import calibrate
from ssae_jax.drift.labels import label_codes
from ssae_jax.drift.summary import sentences
from ssae_jax.errors import InputError
from ssae_jax.model.model import Model
from ssae_jax.model.store import load, write_model
from ssae_jax.model.workdir import building, fresh
from ssae_jax.report.pages import calibration_page

log = logging.getLogger(__name__)


def main(args: Namespace) -> None:
    workdir, new_classes = args.workdir or fresh("calibrate"), args.new_class or []
    if Path(workdir).resolve().is_relative_to(Path(args.model).resolve()):
        raise InputError(f"{workdir}: calibration never changes --model; choose a --workdir outside it")
    if new_classes and not args.labels:
        raise InputError("--new-class needs --labels, with some rows of that gas")
    model = with_settings(load(args.model), args.overrides)
    with building(workdir, args.overwrite) as folder:
        samples = read(args.data, reading_options(args), model.layout)
        given = read_labels(args.labels, samples, model, new_classes) if args.labels else None
        model, summary = calibrate(model, samples.values, given, new_classes)
        write_model(model, folder)
        calibration_page(model, samples).write_into(folder)
    for sentence in sentences(summary, dict(model.config.class_names)):
        log.info(sentence)
    log.info("Saved the %s in %s", "unchanged model" if summary.declined else "model", workdir)


def with_settings(model: Model, overrides: list[str]) -> Model:
    config = override(model.config, overrides)
    if any(config[key] != model.config[key] for key in ("front", "network", "train.members")):
        raise InputError(
            "calibration keeps a model's front, network and members; train a new model to change them"
        )
    return replace(model, config=config)


def read_labels(path: str, samples: Samples, model: Model, new_classes: list[str]) -> np.ndarray:
    """A label for each of `samples`, from a table with `source`, `row` and `label`."""
    table = read_table(path)
    source, row, label = (find(name, table) for name in ("source", "row", "label"))
    if not (row and label):
        raise InputError(f"{path}: needs the columns source, row and label, as `ssae suggest` writes them")
    table = table[table[label].str.strip() != ""]
    if table.empty:
        log.warning("%s: its label column is empty, so calibration goes on without labels", path)
    places = {key: place for place, key in enumerate(zip(samples.source, samples.row.tolist(), strict=True))}
    sources, given = list(dict.fromkeys(samples.source)), np.full(len(samples), "", object)
    try:
        files = {name: same_file(name, sources) for name in (table[source].unique() if source else [""])}
        for _, line in table.iterrows():
            file, number = (
                files[line[source] if source else ""],
                re.fullmatch(r"(\d+)(?:[.,]0+)?", line[row].strip()),
            )
            place = places.get((file, int(number[1]))) if number else None
            if place is None:
                raise InputError(f"{file} has no row {line[row]!r}")
            if given[place] and canonical(given[place]) != canonical(line[label]):
                raise InputError(
                    f"row {line[row]} of {file} is labelled both {given[place]!r} and {line[label]!r}"
                )
            given[place] = line[label]
        label_codes(model, given, new_classes)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return given


def same_file(name: str, sources: list[str]) -> str:
    """The one of `sources` that `name` means, though it was written from another folder or machine."""
    if name in sources:
        return name
    parts = PureWindowsPath(name).parts
    fitting = [source for source in sources if not name or PureWindowsPath(source).name == parts[-1]]
    if Path(name).is_file():  # then it is that very file, or a copy of it
        fitting = [s for s in sources if Path(s).is_file() and filecmp.cmp(s, name, shallow=False)]
    for depth in range(2, len(parts) + 1):
        if len(fitting) > 1:
            fitting = [
                source for source in fitting if PureWindowsPath(source).parts[-depth:] == parts[-depth:]
            ]
    if len(fitting) != 1:
        raise InputError(
            f"its source {name!r} is not one file of --data; these labels may be for another batch"
        )
    return fitting[0]
