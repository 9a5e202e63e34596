"""Result folders that appear whole or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from secrets import token_hex

from filelock import FileLock, Timeout

from ssae_jax.errors import InputError

MARKS = ("model.json", "comparison.csv")  # by which a folder is known to be ours
PRODUCTS = (
    "arrays",
    "figures",
    "config.json",
    "report.html",
    "scores.json",
    "trials.csv",
    "by_class.csv",
    *MARKS,
)
CHECKPOINT = "checkpoint"


class Taken(InputError):
    """Another run has made the folder, or is making it."""


def fresh(name: str) -> Path:
    return Path("runs", f"{name}-{datetime.now():%Y%m%d-%H%M%S}-{token_hex(2)}")


def sibling(folder: Path, suffix: str) -> Path:
    return folder.with_name(f"{folder.name}.{suffix}")


def refuse_existing(folder: Path, overwrite: bool) -> None:
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not any((folder / mark).exists() for mark in MARKS):
        raise InputError(f"{folder}: exists and is not a result folder; choose another --workdir")
    if not overwrite:
        raise Taken(f"{folder}: exists; choose another --workdir, or pass --overwrite")


@contextmanager
def building(workdir: str | Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield `<workdir>.partial`, and rename it to `workdir` if the block succeeds.

    A failure removes it, unless it holds a checkpoint from which the same command can go on.
    """
    folder = Path(workdir).resolve()
    partial = sibling(folder, "partial")
    with alone(folder):
        refuse_existing(Path(workdir), overwrite)
        partial.mkdir(exist_ok=True)
        try:
            remove(partial, PRODUCTS)
            yield partial
        except BaseException:
            if not (partial / CHECKPOINT).exists():
                shutil.rmtree(partial)
            raise
        remove(partial, (CHECKPOINT,))
        publish(partial, folder)


@contextmanager
def alone(folder: Path) -> Iterator[None]:
    """Keep other runs away from `folder`."""
    path = sibling(folder, "partial.lock")
    try:
        lock = FileLock(path, timeout=0).acquire()
    except Timeout:
        raise Taken(f"{folder}: another run is writing it") from None
    try:
        with lock:
            yield
    finally:
        path.unlink(missing_ok=True)


def remove(folder: Path, names: tuple[str, ...]) -> None:
    for path in (folder / name for name in names):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def publish(partial: Path, folder: Path) -> None:
    """Put `partial` in the place of `folder`. Files that the user kept there stay."""
    if not folder.exists():
        partial.rename(folder)
        return
    previous = folder.rename(sibling(folder, f"previous-{token_hex(2)}"))
    partial.rename(folder)
    for path in previous.iterdir():
        if path.name not in PRODUCTS and not (folder / path.name).exists():
            path.rename(folder / path.name)
    shutil.rmtree(previous)
