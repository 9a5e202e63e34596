"""`ssae export`"""

import logging
from argparse import Namespace

from ssae_jax.commands.outputs import refuse_input
from ssae_jax.data.write import atomic, local
from ssae_jax.errors import InputError
from ssae_jax.pipeline.export import export, is_export
from ssae_jax.pipeline.folder.store import load

log = logging.getLogger(__name__)


def main(args: Namespace) -> None:
    model = load(args.model)
    out = local(args.out or f"{local(args.model).resolve().name}.onnx")
    refuse_input(out, args, "--out")
    if out.is_dir() or out.suffix.lower() != ".onnx":
        raise InputError(f"{out}: is no name for an ONNX file; use one like --out=model.onnx")
    if out.is_file() and out.stat().st_size and not (args.overwrite or is_export(out)):
        raise InputError(
            f"{out}: exists, and `ssae export` did not write it; choose another --out, or pass --overwrite"
        )
    log.info("Converting the model, and checking the result")
    content = export(model)
    with atomic(out) as draft:
        draft.write_bytes(content)
    log.info(
        "Saved %s (%.1f MB), which takes rows of %s values", out, len(content) / 1e6, model.params.columns
    )
    if model.layout.channels:
        log.info("Those are the features of a recording, as its metadata names them, and not the time series")
