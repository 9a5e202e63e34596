"""Where a command's table goes."""

from argparse import Namespace
from pathlib import Path

from ssae_jax.errors import InputError


def output_path(args: Namespace) -> Path | None:
    """`--out`, which may not be one of the command's inputs. `None` stands for standard output."""
    if not args.out:
        return None
    out = Path(args.out)
    for source in (args.data, args.metadata, args.references):
        if source and out.exists() and Path(source).exists() and out.samefile(source):
            raise InputError(f"{out}: is an input of this command; choose another --out")
    return out
