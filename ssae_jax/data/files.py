"""The files behind `--data`, and what their folders and an index say about them."""

import glob
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, takewhile
from pathlib import Path, PurePosixPath
from typing import Self

from ssae_jax.data import formats
from ssae_jax.data.formats import bosch, unread
from ssae_jax.data.options import listed
from ssae_jax.data.samples import canonical
from ssae_jax.data.tables import cells, containers
from ssae_jax.data.tables.by_row import read_table
from ssae_jax.data.tables.shape import Head
from ssae_jax.errors import InputError

TEXT = {".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".dpt", ".prn", ".asc", ".xy", ".svm", ".libsvm"}
NOT_DATA = re.compile(r"(?i)[.~]|__macosx|thumbs\.db|(read_?me|licen[cs]e|copying|changelog|sha\d+sums)\b")


Data = str | Path | Sequence[str]  # files, folders and globs


def places(data: Data) -> Sequence[str | Path]:
    return [data] if isinstance(data, str | Path) else data


def title(data: Data) -> str:
    """`data` in a message."""
    return ", ".join(map(str, places(data)))


@dataclass(frozen=True)
class Files:
    roots: dict[Path, Path | None]  # for each file, the folder that was searched; None if it was named
    strays: list[Path]
    foreign: dict[str, list[str]] = field(default_factory=dict)  # the strays in each format that is not read

    @cached_property
    def paths(self) -> list[Path]:
        return list(self.roots)

    @classmethod
    def find(cls, data: Data, index: str = "") -> Self:
        """The files of each place in turn. One that an earlier place holds too is read once."""
        found, *others = (cls.at(place, index) for place in places(data))
        for part in others:
            seen = {path.resolve() for path in found.roots}
            found.roots.update(
                {path: root for path, root in part.roots.items() if path.resolve() not in seen}
            )
            found.strays.extend(part.strays)
            for kind, names in part.foreign.items():
                found.foreign.setdefault(kind, []).extend(names)
        return found

    @classmethod
    def at(cls, data: str | Path, index: str) -> Self:
        path = Path(data).expanduser()
        if not str(data):
            raise InputError("--data is empty: name a file, a folder or a glob")
        if path.is_file():
            return cls({path: None}, [])
        if path.exists() and not path.is_dir():
            raise InputError(f"{data}: is not a regular file; save the data first")
        if path.is_dir():
            root, matches = path, [path]
        else:
            root = Path(*takewhile(lambda part: not glob.has_magic(part), path.parts))
            matches = [Path(name) for name in glob.glob(str(path), recursive=True)]  # noqa: PTH207
        if not matches:
            raise InputError(f"{data}: " + ("matches no file" if root != path else "no such file or folder"))
        found = sorted({file for match in matches for file in walk(match)}, key=natural)
        skipped = Path(index).resolve() if index else None
        wanted = [
            file for file in found if may_be_data(file, root) and not (skipped and file.resolve() == skipped)
        ]
        data_files = list(filter(has_reader, wanted))
        foreign: dict[str, list[str]] = {}
        for file in sorted(set(wanted) - set(data_files)):
            if file.exists() and (kind := unread.name(file)):
                foreign.setdefault(kind, []).append(file.name)
        if not data_files:
            names = [f"{listed(names, 3)} ({kind}, which is not read)" for kind, names in foreign.items()]
            names = names or [listed(file.name for file in found)]
            raise InputError(f"{data}: holds no data files" + (f", only {', '.join(names)}" if found else ""))
        return cls(dict.fromkeys(data_files, root), sorted(set(found) - set(data_files)), foreign)

    def folder(self, path: Path) -> str:
        """The sub-folder that `path` lies in, or ""."""
        parts = path.relative_to(root).parts if (root := self.roots[path]) else ()
        return parts[0] if len(parts) > 1 else ""

    @cached_property
    def names(self) -> set[str]:
        return {
            canonical(name) for path in self.paths for name in (path.name, path.stem) if not name.isdecimal()
        }

    def are_listed_in(self, head: Head) -> bool:
        """Whether a table is an index of the files around it, or our own answers for them."""
        texts = {cells.text(cell) for p in head.body for cell in compress(head.rows[p].cells, ~head.numeric)}
        named = {spelling(text).name for text in texts} & self.names - {canonical(head.path.stem)}
        with_suffix = any(PurePosixPath(name).suffix for name in named)
        return 2 * len(named) >= len(head.body) > 1 or (
            with_suffix and canonical(head.path.name) not in named
        )


def walk(path: Path) -> list[Path]:
    """Linked folders are followed, each once."""
    files, seen = ([path] if path.is_file() else []), set()
    for folder, inner, names in os.walk(path, followlinks=True):
        seen.add(Path(folder).resolve())
        inner[:] = [name for name in inner if Path(folder, name).resolve() not in seen and name[0] != "."]
        files += [Path(folder, name) for name in names]
    return files


def natural(path: Path) -> list[list[str | int]]:
    """Orders batch2 before batch10."""
    return [[int(bit) if bit.isdecimal() else bit for bit in re.split(r"(\d+)", part)] for part in path.parts]


def may_be_data(path: Path, root: Path) -> bool:
    if any(map(NOT_DATA.match, path.relative_to(root).parts)) or path.suffix.lower() in bosch.COMPANIONS:
        return False
    return path.is_file() or not path.exists()  # a broken link is a fault


def has_reader(path: Path) -> bool:
    known = {*TEXT, *containers.SUFFIXES, *formats.SUFFIXES, bosch.SUFFIX}
    return path.suffix.lower() in known or bool(path.exists() and formats.instrument(path))


def has_text(path: Path) -> bool:
    """Whether a file is read as a table of text, and not by a format of its own."""
    known = {*formats.SUFFIXES, bosch.SUFFIX}
    return not (containers.kind(path) or path.suffix.lower() in known or formats.instrument(path))


def spelling(name: str) -> PurePosixPath:
    return PurePosixPath(canonical(name).replace("\\", "/"))


class Index:
    """A table with a row for each file, which it names by path, by name, or by name without the extension."""

    def __init__(self, path: str, files: Files) -> None:
        self.path, table = path, read_table(path)
        wanted = {name for file in files.paths for name in self.spellings(file)}
        hits = {column: len({spelling(name).name for name in table[column]} & wanted) for column in table}
        if not any(hits.values()):
            raise InputError(
                f"{path}: no column names a file such as {files.paths[0].name}; it has {listed(table)}"
            )
        column = max(hits, key=lambda name: (hits[name], "file" in name.lower()))
        self.rows: dict[str, list[tuple[PurePosixPath, dict[str, str]]]] = {}
        for row in table.to_dict("records"):
            self.rows.setdefault(spelling(row[column]).name, []).append((spelling(row[column]), row))
        self.columns = list(table)

    @staticmethod
    def spellings(file: Path) -> tuple[str, str]:
        return canonical(file.name), canonical(file.stem)

    def row(self, file: Path) -> dict[str, str] | None:
        """Of the rows with the file's name, the one whose folders agree best with its own."""
        folders = spelling(str(file.absolute())).parent.parts[::-1]
        name, stem = self.spellings(file)
        found: dict[int, list[dict[str, str]]] = {}
        for spelt, row in self.rows.get(name) or self.rows.get(stem, []):
            same = [one == other for one, other in zip(spelt.parent.parts[::-1], folders, strict=False)]
            found.setdefault([*same, False].index(False), []).append(row)
        best = found[max(found)] if found else [None]
        if any(row != best[0] for row in best):
            raise InputError(f"{self.path}: has rows that differ for {file.name}; keep one")
        return best[0]
