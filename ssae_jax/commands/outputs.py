"""Where a command's table goes. It replaces only an earlier table of the same command."""

import hashlib
import io
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import pandas as pd
import platformdirs

from ssae_jax.data import formats
from ssae_jax.data.files import Files
from ssae_jax.data.tables import containers
from ssae_jax.data.write import checksum, local, write_csv
from ssae_jax.errors import InputError
from ssae_jax.pipeline.folder import manifest

NOT_CSV = {*containers.SUFFIXES, *formats.SUFFIXES, ".tsv", ".json", ".html", ".pdf", ".gz", ".zip"}


class Output:
    """`--out`, checked before the work begins. `is_earlier` knows a table that was written elsewhere."""

    def __init__(self, args: Namespace, is_earlier: Callable[[Path], bool] = lambda path: False) -> None:
        self.command, self.path = args.command, local(args.out) if args.out else None
        if not (out := self.path):
            return
        refuse_input(out, args, "--out")
        if out.suffix.lower() in NOT_CSV:
            raise InputError(f"{out}: tables are written as CSV; use --out={out.with_suffix('.csv')}")
        if out.is_file() and out.stat().st_size and not (args.overwrite or self.is_own(out, is_earlier)):
            raise InputError(
                f"{out}: exists, and is not as `ssae {self.command}` wrote it, so it would be lost; "
                "choose another --out, or pass --overwrite"
            )

    def write(self, tables: pd.DataFrame | Iterable[pd.DataFrame]) -> None:
        if not self.path and isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # as in a file
        write_csv(tables, self.path)
        if self.path and self.path.is_file():
            remember(self.path, self.command)

    def is_own(self, path: Path, is_earlier: Callable[[Path], bool]) -> bool:
        """A table does not show all that was typed into it, so what was written is noted in the cache."""
        noted = receipt(path)
        return noted.read_text() == note(path, self.command) if noted.is_file() else is_earlier(path)


def note(path: Path, command: str) -> str:
    return f"{command} {checksum(path)}"


def remember(path: Path, command: str) -> None:
    with suppress(OSError):  # the worst that comes of it is a refusal next time
        receipt(path).parent.mkdir(parents=True, exist_ok=True)
        receipt(path).write_text(note(path, command))


def receipt(path: Path) -> Path:
    name = hashlib.sha256(bytes(path.resolve())).hexdigest()
    return platformdirs.user_cache_path("ssae_jax") / "written" / name


def refuse_input(out: Path, args: Namespace, flag: str) -> None:
    """No flag lets a command write over what it reads, or over any part of its model."""
    if not out.is_file():
        return
    named = [Path(path) for path in (args.metadata, args.config, args.model) if path]
    inputs = [*named, *(folder / name for folder in named for name in manifest.listed(folder))]
    for data in filter(None, (args.data, args.background, args.blank, args.references)):
        with suppress(InputError):  # a pipe, or a folder that is yet to fill
            inputs += Files.find(data).paths
    if any(path.is_file() and out.samefile(path) for path in inputs):
        raise InputError(f"{out}: is an input of this command, or part of its model; choose another {flag}")


def earlier_table(path: Path, columns: list[str]) -> pd.DataFrame | None:
    """The first `columns` of a CSV file, as text, if it begins with those."""
    with suppress(ValueError):
        if list(pd.read_csv(path, nrows=0))[: len(columns)] == columns:
            return pd.read_csv(path, usecols=columns, dtype=str, keep_default_na=False)
    return None
