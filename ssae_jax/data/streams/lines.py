"""Whole lines of text, a batch at a time, from bytes that come in any pieces."""

import codecs
import io
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from ssae_jax.data.limits import check_size
from ssae_jax.data.text import encoding_of

PIECE = 1 << 20  # bytes
POLL = 0.001  # seconds between looks at a file that has nothing new


def batches(path: Path, pieces: Iterable[bytes]) -> Iterator[list[str]]:
    """A line waits for its end, or for that of the `pieces`."""
    decoder, rest = None, ""
    for piece in pieces:
        decoder = decoder or io.IncrementalNewlineDecoder(
            codecs.getincrementaldecoder(encoding_of(piece[:65536]) or "utf-8")("replace"), translate=True
        )
        *lines, rest = (rest + decoder.decode(piece)).replace("\x1a", "").replace("\0", "").split("\n")
        check_size(path, len(rest), "characters in a line")
        if lines:
            yield lines
    if rest:
        yield [rest]


def piped(descriptor: int) -> Iterator[bytes]:
    return iter(partial(os.read, descriptor, PIECE), b"")


def finished(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, PIECE), b"")


def growing(path: Path) -> Iterator[bytes]:
    """Until the file is cut short, or another takes its name, as when a log is rotated."""
    with path.open("rb", buffering=0) as file:
        while True:
            gone = is_replaced(path, file)  # asked first, so that its last lines are still read
            if piece := file.read(PIECE):
                yield piece
            elif gone:
                return
            else:
                time.sleep(POLL)


def is_replaced(path: Path, file: io.FileIO) -> bool:
    with suppress(FileNotFoundError):
        now = path.stat()
        return not os.path.samestat(now, os.fstat(file.fileno())) or now.st_size < file.tell()
    return False
