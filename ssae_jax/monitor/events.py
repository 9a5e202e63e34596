"""From the verdicts on rows to events, each with a start, a moment of alarm and an end."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ssae_jax.data.samples import UNKNOWN
from ssae_jax.model.devices import pick
from ssae_jax.monitor.core import FAULTS, Verdict
from ssae_jax.pipeline.predict import REASONS, rounded

FAULT, SILENT = "fault", "silent"
RECENT = 1024  # rows whose times are kept, for the events that turn out to have begun on them


@dataclass
class Event:
    number: int
    label: str = ""
    reason: str = ""
    candidates: str = ""
    rows: dict[str, int] = field(default_factory=dict)  # start, raised and, once it is over, end
    times: dict[str, str] = field(default_factory=dict)
    source: str = ""  # the file in which it was raised
    amounts: dict[str, float] = field(default_factory=dict)  # the peak of each gas
    flags: list[int] = field(default_factory=list)  # the places in `Verdict.on` that keep it open
    tentative: bool = False

    @property
    def over(self) -> bool:
        return "end" in self.rows

    def line(self, measured: Sequence[str]) -> dict[str, Any]:
        """As it is written, with an amount for each of the `measured` gases."""
        moments = ("start", "raised", "end")
        peaks = rounded(np.array([self.amounts.get(gas, np.nan) for gas in measured])).tolist()
        return {
            "label": self.label,
            **{f"{moment}_row": self.rows.get(moment) for moment in moments},
            **{f"{moment}_time": self.times.get(moment) or None for moment in moments},
            **{
                f"amount_{gas}": None if np.isnan(peak) else peak
                for gas, peak in zip(measured, peaks, strict=True)
            },
            "reason": self.reason or None,
            "candidates": self.candidates or None,
            "source": self.source or None,
            "event": self.number,
        }


@dataclass
class Ledger:
    """The events that are open. Its methods give a copy of each that they raise, rename or end, in order."""

    gases: Sequence[str]
    columns: Sequence[str]
    row: int = 0
    count: int = 0  # of events
    open: list[Event] = field(default_factory=list)
    times: dict[int, str] = field(default_factory=dict)

    def add(self, verdicts: Verdict, times: Sequence[str], source: str) -> list[Event]:
        """`verdicts` are those of the next rows. Most of them change nothing, and are passed over in bulk."""
        first, changed = self.row + 1, []
        self.times.update(enumerate(times, first))
        signs = np.column_stack([verdicts.on, verdicts.tentative, verdicts.reason, verdicts.candidates])
        turns = [0, *np.flatnonzero((signs[1:] != signs[:-1]).any(axis=1)) + 1, len(signs)]
        for start, stop in zip(turns, turns[1:], strict=False):
            self.row = first + int(start)
            changed += deepcopy(self.turn(pick(verdicts, start), source))
            for event in self.open:
                for flag in filter(len(self.gases).__gt__, event.flags):
                    gas, amounts = self.gases[flag], verdicts.amounts[start:stop, flag]
                    event.amounts[gas] = float(
                        np.fmax.reduce(amounts, initial=event.amounts.get(gas, np.nan))
                    )
        self.row = first + len(signs) - 1
        if len(self.times) > 2 * RECENT:
            needed = {*verdicts.since[-1].tolist(), *verdicts.until[-1].tolist()}
            self.times = {
                row: time for row, time in self.times.items() if row > self.row - RECENT or row in needed
            }
        return changed

    def turn(self, verdict: Verdict, source: str) -> list[Event]:
        unknown, on = len(self.gases), np.flatnonzero(verdict.on).tolist()
        new = [flag for flag in on if not any(flag in event.flags for event in self.open)]
        changed, before = [], list(self.open)
        for event in before:
            left = [flag for flag in event.flags if flag in on]
            if event.tentative and (names := left + [flag for flag in new if flag <= unknown]):
                new, left = [flag for flag in new if flag > unknown], sorted(names)
                changed += self.named(event, left, verdict)
            elif left == [unknown] and event.label == UNKNOWN:
                changed += self.named(event, left, verdict)
            if not left:
                changed.append(self.ended(event, int(verdict.until[event.flags].max(initial=0)) or self.row))
            event.flags, event.tentative = left, event.tentative and bool(verdict.tentative)

        together = [flag for flag in new if flag <= unknown and verdict.tentative]
        for flags in filter(None, [together, *([flag] for flag in new if flag not in together)]):
            if flags == [unknown + 1 + list(FAULTS).index("gap")] and any(
                own.reason == SILENT for own in before
            ):
                continue  # the silence has told of it
            event = self.raised(int(verdict.since[flags].min()), source)
            event.flags, event.tentative = flags, flags is together
            self.named(event, flags, verdict)
            changed.append(event)
        return changed

    def named(self, event: Event, flags: list[int], verdict: Verdict) -> list[Event]:
        """Give `event` the label of these `flags`. It is in the result if that is news."""
        names, before = [*self.gases, UNKNOWN], event.label
        event.reason = event.candidates = ""
        if flags[0] < len(names):
            event.label = "+".join(names[flag] for flag in flags)
            now = {names[flag]: verdict.amounts[flag] for flag in flags if flag < len(self.gases)}
            event.amounts = {
                gas: float(np.fmax(own, event.amounts.get(gas, own))) for gas, own in now.items()
            }
            if len(self.gases) in flags:
                event.reason = REASONS[verdict.reason]
                event.candidates = "|".join(np.array(self.gases, object)[verdict.candidates])
        elif (fault := list(FAULTS)[flags[0] - len(names)]) == "drifted" and not verdict.proven:
            event.label, event.reason = UNKNOWN, "unexplained"  # there from the start, so it has not drifted
            event.rows["start"], event.times["start"] = 1, self.times.get(1, "")
        else:
            event.label, event.reason = FAULT, fault
            event.candidates = (
                self.columns[verdict.channel] if fault == "stuck" and verdict.channel >= 0 else ""
            )
        return [event] if event.label != before else []

    def raised(self, start: int, source: str) -> Event:
        self.count += 1
        rows = {"start": start, "raised": self.row}
        times = {moment: self.times.get(row, "") for moment, row in rows.items()}
        self.open.append(Event(self.count, rows=rows, times=times, source=source))
        return self.open[-1]

    def ended(self, event: Event, row: int) -> Event:
        event.rows["end"] = row = max(row, event.rows["raised"])
        event.times["end"] = self.times.get(row, "")
        self.open.remove(event)
        return event

    def silence(self, time: str) -> list[Event]:
        """No row has come for too long. The next one ends that."""
        if any(event.reason == SILENT for event in self.open):
            return []
        event = self.raised(self.row, "")
        event.label, event.reason, event.times["raised"] = FAULT, SILENT, time
        return [deepcopy(event)]

    def close(self) -> list[Event]:
        return [self.ended(event, self.row) for event in list(self.open)]
