"""Where the monitor's events go, and the state from which it goes on after a kill."""

import csv
import io
import json
import sys
import zlib
from argparse import Namespace
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import filelock
from flax.serialization import msgpack_restore, msgpack_serialize

from ssae_jax.commands.outputs import Output, receipt, refuse_input, remember
from ssae_jax.data.write import atomic, guard, local
from ssae_jax.errors import InputError

Line = dict[str, Any]
MARK = b"ssae_jax monitor\n"  # starts a file of state


@dataclass
class Written:
    size: int = 0  # bytes that will not change again,
    checksum: int = 0  # and their CRC
    pending: list[Line] = field(default_factory=list)  # the events after them: from the first that is open


class Journal(ExitStack):
    """A file has a line for each event, which is rewritten while that lasts.

    A pipe can take nothing back, so from a `live` stream it gets a line for each change.
    """

    def __init__(self, args: Namespace, columns: list[str], live: bool, identity: str) -> None:
        super().__init__()
        self.args, self.columns, self.live = args, columns, live
        self.path = out = local(args.out) if args.out else None
        self.json = (
            args.format == "jsonl"
            if args.format
            else bool(out and out.suffix.lower() in (".jsonl", ".ndjson"))
        )
        self.is_file = bool(out and (out.is_file() or not out.exists()))
        self.state = local(args.state) if args.state else Path(f"{out}.state") if self.is_file else None
        self.identity = f"{identity} {self.json} {self.is_file}"
        for path in filter(None, (out, self.state)):
            refuse_input(path, args, "--out" if path is out else "--state")
            if path.is_dir() or any(
                path.resolve().is_relative_to(Path(data).resolve()) for data in args.data
            ):
                raise InputError(f"{path}: is a folder, or lies in the one that is read; name another file")
        if out and self.state and out.resolve() == self.state.resolve():
            raise InputError(f"{out}: is both --out and --state")
        if self.state:
            try:
                self.enter_context(filelock.FileLock(receipt(self.state).with_suffix(".lock"), timeout=0))
            except filelock.Timeout:
                raise InputError(f"{out or self.state}: another monitor is writing it") from None
        self.saved = self.earlier()
        self.written = Written(**self.saved["written"]) if self.saved else Written()
        if not self.saved:
            Output(args)
        self.file: Any = None

    def earlier(self) -> dict[str, Any]:
        """What an earlier run saved, if this one is to go on from there."""
        if self.args.overwrite or not (self.state and self.state.exists()):
            return {}
        content, afresh = self.state.read_bytes(), "pass --overwrite to start afresh, or choose another --out"
        if (
            not content.startswith(MARK)
            or zlib.crc32(content[len(MARK) + 4 :]).to_bytes(4) != content[len(MARK) :][:4]
        ):
            raise InputError(f"{self.state}: is damaged, or is no state of a monitor; {afresh}")
        if self.is_file and self.path and not self.path.exists():
            return {}
        saved = msgpack_restore(content[len(MARK) + 4 :])
        if saved["identity"] != self.identity:
            raise InputError(f"{self.state}: was saved with another model, --data or --format; {afresh}")
        if self.is_file and self.path:
            with self.path.open("rb") as file:
                if zlib.crc32(file.read(saved["written"]["size"])) != saved["written"]["checksum"]:
                    raise InputError(f"{self.path}: has changed since the monitor wrote it; {afresh}")
        return saved

    def open(self) -> None:
        """Not before there is something to say, so that a mistake in the data costs no earlier file."""
        if not self.path:
            self.file = sys.stdout.buffer
        else:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.file = self.enter_context(self.path.open("rb+" if self.saved and self.is_file else "wb"))
        if not (self.json or self.is_file and self.written.size):
            self.settle(self.text([dict(zip(self.columns, self.columns, strict=True))]))

    def text(self, lines: Iterable[Line]) -> bytes:
        text, lines = io.StringIO(), [{name: line[name] for name in self.columns} for line in lines]
        if self.json:
            text.writelines(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
        else:
            csv.writer(text, lineterminator="\n").writerows(map(guard, line.values()) for line in lines)
        return text.getvalue().encode(errors="replace")

    def note(self, lines: list[Line]) -> None:
        """The latest of these events, for the next `save` and `write`."""
        latest = {line["event"]: line for line in [*self.written.pending, *lines]}
        self.written.pending = [latest[number] for number in sorted(latest)]

    def write(self, changes: list[Line], last: bool = False) -> list[Line]:
        """Gives the events that are now written for good. After the `last` call, no more will change."""
        pending = self.written.pending
        over = next((place for place, line in enumerate(pending) if line["end_row"] is None), len(pending))
        self.written.pending = pending[over:]
        if self.live and not self.is_file:
            self.file.write(self.text(changes))
        else:
            self.settle(self.text(pending[:over]))
            if self.is_file or last:
                self.file.write(self.text(pending[over:]))
        if self.is_file:
            self.file.truncate()
        self.file.flush()
        return pending[:over]

    def settle(self, text: bytes) -> None:
        if self.is_file:
            self.file.seek(self.written.size)
        self.file.write(text)
        self.written.size += len(text)
        self.written.checksum = zlib.crc32(text, self.written.checksum)

    def save(self, **parts: Any) -> None:
        if self.state:
            content = msgpack_serialize({"identity": self.identity, "written": vars(self.written), **parts})
            with atomic(self.state) as draft:
                draft.write_bytes(MARK + zlib.crc32(content).to_bytes(4) + content)

    def finish(self) -> None:
        """The table of a finished log can be made again, so it needs no state, and may be replaced."""
        if self.state and self.path and not (self.live or self.args.state):
            self.state.unlink(missing_ok=True)
            remember(self.path, self.args.command)
