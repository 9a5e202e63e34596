"""The list of what a run wrote into a result folder. Whatever else is there belongs to the user."""

import json
import os
from pathlib import Path

from ssae_jax.data.write import checksum, is_report

NAME = "written.json"


def checksums(folder: Path, pattern: str = "**/*") -> dict[str, str]:
    files = sorted(path for path in folder.glob(pattern) if path.is_file())
    return {path.relative_to(folder).as_posix(): checksum(path) for path in files}


def write(folder: Path) -> None:
    """List the files of `folder`, and see them onto the disk: they may replace the only other copy."""
    written = checksums(folder)
    (folder / NAME).write_text(json.dumps({"written by ssae": written}, indent=1))
    for name in (*written, NAME):
        with (folder / name).open("rb+") as file:
            os.fsync(file.fileno())


def listed(folder: Path) -> dict[str, str]:
    """The checksums that a result folder's files had when they were written. Empty for any other folder."""
    if written := entry(folder / NAME, "written by ssae"):
        return written | checksums(folder, NAME)
    # Format 1 lists only its arrays, and its reports carry a mark.
    written = entry(folder / "model.json", "checksums")
    if written:
        written |= checksums(folder, "model.json") | checksums(folder, "config.json")
    if written or (folder / "comparison.csv").exists():
        reports = checksums(folder, "report.html") | checksums(folder, "figures/*.svg")
        written |= {name: own for name, own in reports.items() if is_report(folder / name)}
    return written


def unchanged(folder: Path) -> set[Path]:
    """The files that are still as a run wrote them."""
    found = {folder / name: own for name, own in listed(folder).items()}
    return {path for path, own in found.items() if path.is_file() and checksum(path) == own}


def entry(path: Path, key: str) -> dict[str, str]:
    try:
        return dict(json.loads(path.read_bytes())[key])
    except OSError, ValueError, LookupError, TypeError:
        return {}
