"""Files in any format that is read, one after another, and those that an instrument goes on dropping."""

import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from ssae_jax.data.files import Data, Files, has_text
from ssae_jax.data.options import Notes, Options
from ssae_jax.data.read import Reading
from ssae_jax.data.streams import clock
from ssae_jax.data.streams.chunk import Chunk, Place, Wanted
from ssae_jax.data.tables.cells import ends_with_newline
from ssae_jax.errors import InputError

POLL = 0.05  # seconds between looks at a folder, for which a new file must also stay as it is
GRACE = 2.0  # and for which one that looks unfinished must


def stamp(path: Path) -> str:
    with suppress(OSError):
        status = path.stat()
        return f"{status.st_size} {status.st_mtime_ns}"
    return ""


def chunks(path: Path, wanted: Wanted, notes: Notes) -> Iterator[Chunk]:
    """The rows of one file that are not `wanted.done`."""
    reading = Reading(path, Options(skip_bad_rows=True), wanted.layout, wanted.blank, notes)
    done, place = wanted.done.get(str(path), Place()), Place(stamp=stamp(path))
    for part in reading.parts():
        mark = place.mark or str(zlib.crc32(part.values[0].tobytes()))
        rows = part.row - 1 - place.rows if part.row[0] > place.rows else np.arange(len(part))
        values, times = (
            np.full((rows[-1] + 1, part.values.shape[1]), np.nan),
            np.full(rows[-1] + 1, "", object),
        )
        values[rows] = part.values
        if name := clock.time_column(path, list(part.metadata), wanted.time):
            times[rows] = part.metadata[name]
        unit = clock.unit_of(name or "", times)
        seconds = np.array([clock.seconds(text, unit) for text in times])
        new = slice(max(done.rows - place.rows, 0) if done.mark == mark else 0, None)
        place = place._replace(rows=place.rows + len(values), mark=mark)
        yield Chunk(values[new], seconds[new], list(times[new]) if name else [], str(path), place)


def lost(path: Path, error: InputError, wanted: Wanted) -> Chunk:
    """A file that cannot be read is one bad row."""
    wanted.skip(str(error))
    place = wanted.done.get(str(path), Place())._replace(stamp=stamp(path))
    return Chunk(np.full((1, len(wanted.layout.columns)), np.nan), np.full(1, np.nan), [], str(path), place)


def unread(paths: list[Path], wanted: Wanted) -> list[Path]:
    return [
        path for path in paths if str(path) not in wanted.done or wanted.done[str(path)].stamp != stamp(path)
    ]


def finished(found: list[Path], wanted: Wanted) -> Iterator[Chunk]:
    """Where no file can be read, the data is not this model's, and no instrument is at fault."""
    notes, paths, faults = Notes(skip_bad_rows=True), unread(found, wanted), 0
    for path in paths:
        try:
            yield from chunks(path, wanted, notes)
        except InputError as error:
            faults += 1
            if faults == len(paths) or isinstance(error, clock.NoClockError):
                raise
            yield lost(path, error, wanted)


def arriving(data: Data, wanted: Wanted) -> Iterator[Chunk]:
    """A file that cannot be read is waited for, until it has long stood still and a later one has come."""
    notes, since = Notes(skip_bad_rows=True), dict[tuple[Path, str], float]()
    while True:
        began, paths = time.monotonic(), []
        with suppress(InputError):  # there is none yet
            paths = unread(Files.find(data).paths, wanted)
        since = {key: since.get(key, began) for key in zip(paths, map(stamp, paths), strict=True)}
        listed = time.monotonic()
        for (path, seen), first in since.items():
            still = began - first if stamp(path) == seen else 0
            if still < (GRACE if is_cut(path) else POLL):
                break
            try:
                found = list(chunks(path, wanted, notes))
            except clock.NoClockError:
                raise
            except InputError as error:
                if still < GRACE or path == paths[-1]:
                    break
                found = [lost(path, error, wanted)]
            wanted.done[str(path)] = found[-1].place._replace(stamp=seen)
            yield from found
        time.sleep(max(POLL, 2 * (listed - began)))


def is_cut(path: Path) -> bool:
    """Text that stops in a line. Some programs leave it so."""
    with suppress(OSError):
        return has_text(path) and not ends_with_newline(path)
    return False
