"""`ssae suggest`"""

import logging
from argparse import Namespace
from pathlib import Path

import pandas as pd

from ssae_jax.commands.inputs import reading_options
from ssae_jax.commands.outputs import output_path
from ssae_jax.data.columns import find
from ssae_jax.data.read import read
from ssae_jax.data.tables import read_table
from ssae_jax.data.write import write_csv
from ssae_jax.drift.suggest import suggest
from ssae_jax.errors import InputError
from ssae_jax.model.predict import with_metadata
from ssae_jax.model.store import load

log = logging.getLogger(__name__)


def main(args: Namespace) -> None:
    model, out = load(args.model), output_path(args)
    if out and out.is_file() and holds_labels(out):
        raise InputError(f"{out}: holds labels, which would be lost; choose another --out")
    samples = read(args.data, reading_options(args), model.layout)
    picked = samples[suggest(model, samples.values, args.count)]
    table = pd.DataFrame({"source": picked.source, "row": picked.row, "label": ""})
    write_csv(with_metadata(table, picked.metadata), out)
    log.info(
        "Fill in the label column of these %d rows, then pass the table to `ssae calibrate --labels`.",
        len(table),
    )


def holds_labels(path: Path) -> bool:
    try:
        table = read_table(path)
    except InputError:
        return False
    return bool((name := find("label", table)) and table[name].str.strip().any())
