"""`ssae monitor`"""

import logging
import os
import shutil
import signal
import sys
import threading
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import jax
import numpy as np

from ssae_jax.commands.journal import Journal
from ssae_jax.commands.outputs import refuse_input
from ssae_jax.commands.today import conditions, todays_blank
from ssae_jax.data.options import listed
from ssae_jax.data.streams import source
from ssae_jax.data.streams.chunk import Chunk, Place, Wanted
from ssae_jax.data.write import local
from ssae_jax.errors import InputError
from ssae_jax.monitor.core import FALSE_ALARMS
from ssae_jax.monitor.events import FAULT, Event
from ssae_jax.monitor.health import GAP
from ssae_jax.monitor.history import History
from ssae_jax.monitor.watch import Watch
from ssae_jax.pipeline.folder.store import digest, load, seal
from ssae_jax.pipeline.model import Model
from ssae_jax.report.text import coverage

log = logging.getLogger(__name__)
TICK = 0.2  # seconds between looks at the clock, and between status lines
SAVE = 2.0  # seconds between saves, while no event changes
QUIET = 5.0  # seconds without a row that are never a fault


def main(args: Namespace) -> None:
    share_cores()
    model = load(args.model)
    wanted = Wanted(model.layout, todays_blank(args, model), args.time or "")
    stream, report = source.chunks(args.data, bool(args.follow), wanted), report_path(args)
    watch = Watch(
        model,
        false_alarms=args.false_alarms or FALSE_ALARMS,
        levels=dict(args.level or ()),
        interval=args.interval,
        scale=float(conditions(args).factor(model)[0, 0]),
    )
    live = source.is_live(args.data, bool(args.follow))
    with (
        Journal(args, list(Event(0).line(watch.measured)), live, identity(model, watch, args)) as journal,
        stopping() as stop,
    ):
        run = Run(watch, journal)
        wanted.done.update(run.places)
        if live:
            log.info(
                "Watching %s%s",
                named(args.data),
                f", from row {watch.ledger.row + 1:,}" if journal.saved else "",
            )
        run.through(source.ahead(stream, TICK), stop)
    log.info(
        "%s rows, %s bad; %s events", *(f"{n:,}" for n in (watch.ledger.row, wanted.bad, watch.ledger.count))
    )
    if model.params.gauge:
        log.info("The unit of the amounts: %s", conditions(args).unit(model))
    log.info(coverage(model))
    if report:
        write_report(report, model, run, args)


def share_cores() -> None:
    """One core judges and another reads. XLA's further threads would gain nothing, and a GPU is left free."""
    sys.setswitchinterval(1e-4)  # or a verdict would wait for the reader, 5 ms at a time
    jax.config.update("jax_platforms", "cpu")
    os.environ.setdefault("PJRT_NPROC", "1")


def named(data: list[str]) -> str:
    return listed("standard input" if own == source.PIPE else Path(own).absolute().name for own in data)


def identity(model: Model, watch: Watch, args: Namespace) -> str:
    """What must be the same for a run to go on from a saved state."""
    shapes = [np.shape(own) for own in jax.tree.leaves(watch.state)]
    data = [str(Path(own).resolve()) for own in args.data if own != source.PIPE]
    return seal([digest(model.params), model.classes, shapes, data])


def report_path(args: Namespace) -> Path | None:
    """Checked now, and not when a day's monitoring ends."""
    if not args.report:
        return None
    from ssae_jax.report.page import require_free

    path = local(args.report)
    refuse_input(path, args, "--report")
    require_free(path)
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: a report is a web page; use --report={path.with_suffix('.html')}")
    return path


def write_report(path: Path, model: Model, run: Run, args: Namespace) -> None:
    from ssae_jax.report.timeline import timeline_page

    run.history.keep(run.journal.written.pending)
    data = named(args.data)
    timeline_page(model, run.history, run.watch.ledger.count, data, conditions(args).unit(model)).write_alone(
        path
    )
    log.info("Saved the timeline as %s", path)


@contextmanager
def stopping() -> Iterator[threading.Event]:
    """Ctrl-C, or a service manager's stop, sets this, and interrupts no write."""
    stop = threading.Event()
    before = {
        number: signal.signal(number, lambda *_: stop.set()) for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class Run:
    def __init__(self, watch: Watch, journal: Journal) -> None:
        self.watch, self.journal, saved = watch, journal, journal.saved
        self.places = {name: Place(*place) for name, place in saved.get("places", {}).items()}
        self.history = History(**saved.get("history", {}))
        self.history.strengths = self.history.strengths.copy()
        self.heard, self.saved, self.shown = time.monotonic(), -np.inf, -np.inf
        self.wait = 0.0  # the usual seconds from one chunk to the next, where a writer holds rows back
        self.start = 0  # the rows of earlier runs
        if saved:
            watch.restore(saved["watch"])
            self.start = watch.ledger.row

    @property
    def patience(self) -> float:
        """The seconds without a row that make a silence."""
        return max(QUIET, GAP * self.watch.step, 3 * self.wait)

    def through(self, chunks: Iterator[Chunk | None], stop: threading.Event) -> None:
        ledger, journal = self.watch.ledger, self.journal
        for chunk in chunks:
            now, changed = time.monotonic(), []
            if chunk:
                changed, self.places[chunk.source] = self.judge(chunk), chunk.place
                if ledger.row > self.start + len(chunk.values):
                    self.wait = max(min(now - self.heard, self.patience), 0.9 * self.wait)
                self.heard = now
            elif journal.live and now - self.heard > self.patience:
                changed = ledger.silence(wall_clock())
            journal.note(self.lines(changed))
            if changed and (journal.live or now - self.saved > TICK) or chunk and now - self.saved > SAVE:
                self.record(changed)
            if sys.stderr.isatty() and (changed or now - self.shown > TICK):
                self.show()
            if stop.is_set():
                break
        self.status("")
        if stop.is_set():
            self.record([])
            ended = ledger.close()  # not saved, so a later run finds them open, and goes on
            journal.note(self.lines(ended))
            self.write(ended, last=True)
        else:
            self.record([], last=True)
            journal.finish()

    def judge(self, chunk: Chunk) -> list[Event]:
        times = chunk.times or ([wall_clock()] * len(chunk.values) if self.journal.live else [])
        changed = self.watch.feed(chunk.values, chunk.seconds, times, Path(chunk.source).name)
        if len(chunk.values):
            self.history.add(self.watch.strengths)
        return changed

    def lines(self, events: list[Event]) -> list[dict[str, Any]]:
        return [event.line(self.watch.measured) for event in events]

    def record(self, changed: list[Event], last: bool = False) -> None:
        """The state is saved first: what a kill then keeps from being written, the next run writes."""
        self.journal.note(self.lines(self.watch.ledger.open))
        if self.journal.file is None:
            self.journal.open()
        places = {name: list(place) for name, place in self.places.items()}
        self.journal.save(watch=self.watch.saved(), places=places, history=vars(self.history))
        self.write(changed, last)
        self.saved = time.monotonic()

    def write(self, changed: list[Event], last: bool) -> None:
        self.status("")
        self.history.keep(self.journal.write(self.lines(changed), last))

    def show(self) -> None:
        ledger, self.shown = self.watch.ledger, time.monotonic()
        now = [f"FAULT: {own.reason}" if own.label == FAULT else own.label for own in ledger.open]
        state = listed(now) or ("nothing stands out" if ledger.row > self.start else "waiting for rows")
        when = listed([ledger.times.get(ledger.row, "")])
        self.status(f"{state} | row {ledger.row:,} {when} | {ledger.count:,} events")

    def status(self, text: str) -> None:
        """The cursor stays at the start, so that any other line takes this one's place."""
        if sys.stderr.isatty():
            print(
                f"\x1b[K{text[: shutil.get_terminal_size().columns - 1]}",
                end="\r",
                file=sys.stderr,
                flush=True,
            )


def wall_clock() -> str:
    return datetime.now().astimezone().isoformat(timespec="milliseconds")
