"""The lines of a text file, in any of the encodings that people save."""

from collections.abc import Iterator
from pathlib import Path

import chardet

from ssae_jax.data.limits import LIMITS, check_size
from ssae_jax.errors import InputError

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
JUDGED = 1 << 24  # the bytes of a file that its encoding is judged on


def encoding_of(start: bytes) -> str | None:
    start = start.rstrip(b"\0\x1a")  # loggers and DOS programs pad the end of a file
    return chardet.detect(start, max_bytes=JUDGED, include_encodings=ENCODINGS)["encoding"]


def text_lines(path: Path) -> Iterator[str]:
    with path.open("rb") as file:
        encoding = encoding_of(file.read(JUDGED))
    if not encoding:
        raise InputError(f"{path}: not text in UTF-8, UTF-16 or Windows-1252, nor a format that is known")
    with path.open(encoding=encoding, errors="replace") as file:
        while line := file.readline(LIMITS["characters in a line"] + 1):
            check_size(path, len(line), "characters in a line")
            yield line.lstrip("\ufeff").replace("\x1a", "")
