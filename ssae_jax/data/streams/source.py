"""From `--data` to a stream, and its reading in a thread of its own."""

import queue
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ssae_jax.data.files import Files, has_text
from ssae_jax.data.options import Notes, Options
from ssae_jax.data.streams import files, lines, table
from ssae_jax.data.streams.chunk import Chunk, Wanted
from ssae_jax.data.tables import by_row, libsvm, shape
from ssae_jax.errors import InputError

PIPE = "-"


def is_live(data: Sequence[str], follow: bool) -> bool:
    return follow or PIPE in data


def chunks(data: Sequence[str], follow: bool, wanted: Wanted) -> Iterator[Chunk]:
    """A mistake in `data` is refused at once, and not when the first row is asked for."""
    if is_live(data, follow) and len(data) > 1:
        raise InputError("a live stream has one --data")
    path = Path(data[0])
    if data[0] == PIPE:
        name = Path("standard input")
        return table.chunks(name, lines.batches(name, lines.piped(sys.stdin.fileno())), wanted, lasting=False)
    if follow and path.is_file() and has_text(path):
        return rotating(path, wanted)
    if follow:
        if not (path.is_dir() or "*" in path.name and path.parent.is_dir()):
            Files.find(data)
        return files.arriving(data, wanted)
    paths = Files.find(data).paths
    if len(paths) == 1 and is_log(paths[0], wanted):
        return table.chunks(paths[0], lines.batches(paths[0], lines.finished(paths[0])), wanted, lasting=True)
    return files.finished(paths, wanted)


def rotating(path: Path, wanted: Wanted) -> Iterator[Chunk]:
    while True:
        yield from table.chunks(path, lines.batches(path, lines.growing(path)), wanted, lasting=True)


def is_log(path: Path, wanted: Wanted) -> bool:
    """Whether this is text with a line for each moment."""
    if not has_text(path) or libsvm.is_libsvm(path):
        return False
    head = by_row.open_table(path, Notes())[0]
    return (
        head.rows[:1] != []
        and head.rows[0].line > 0
        and shape.axis_column(head, Options(), wanted.layout) is None
    )


def ahead(stream: Iterator[Chunk], patience: float) -> Iterator[Chunk | None]:
    """`stream`, read while the last chunk is being judged. None comes after each `patience` without one."""
    waiting: queue.Queue[Chunk | BaseException] = queue.Queue(2)

    def read() -> None:
        try:
            for chunk in stream:
                waiting.put(chunk)
            waiting.put(StopIteration())
        except BaseException as error:
            waiting.put(error)

    threading.Thread(target=read, daemon=True).start()
    while True:
        arrived = None
        with suppress(queue.Empty):
            arrived = waiting.get(timeout=patience)
        if isinstance(arrived, StopIteration):
            return
        if isinstance(arrived, BaseException):
            raise arrived
        yield arrived
