"""Where a command's table goes."""

from argparse import Namespace
from pathlib import Path

from ssae_jax.data.files import Files
from ssae_jax.errors import InputError


def output_path(args: Namespace) -> Path | None:
    """`--out`, which may not be one of the command's inputs. `None` stands for standard output."""
    if not args.out:
        return None
    out = Path(args.out)
    if out.is_file() and any(path.is_file() and out.samefile(path) for path in inputs(args)):
        raise InputError(f"{out}: is an input of this command; choose another --out")
    return out


def inputs(args: Namespace) -> list[Path]:
    named = [Path(path) for path in (args.metadata, args.config) if path]
    found = [Files.find(path).paths for path in (args.data, args.references) if path]
    return named + [path for paths in found for path in paths]
