"""`ssae explain`"""

import logging
from argparse import Namespace

from ssae_jax.commands.inputs import reading_options
from ssae_jax.commands.outputs import refuse_input
from ssae_jax.commands.today import conditions, todays_blank
from ssae_jax.data.files import title
from ssae_jax.data.read import read
from ssae_jax.data.write import local
from ssae_jax.errors import InputError
from ssae_jax.pipeline.folder.store import load
from ssae_jax.report.explanation import explanation_page

log = logging.getLogger(__name__)


def main(args: Namespace) -> None:
    model, out = load(args.model), local(args.out or "explain.html")
    refuse_input(out, args, "--out")
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{out}: an explanation is a web page; use --out={out.with_suffix('.html')}")
    samples = read(args.data, reading_options(args), model.layout, todays_blank(args, model))
    picked = samples[samples.row == args.row] if args.row else samples
    if len(picked) != 1:
        held = f"{len(picked):,} samples" + (f" in row {args.row}" if args.row else "")
        raise InputError(f"{title(args.data)}: holds {held}; name one file, and one of its rows with --row")
    page = explanation_page(model, picked, conditions(args))
    page.write_alone(out, args.overwrite)
    print(page.verdict)
    log.info("Saved the explanation as %s", out)
