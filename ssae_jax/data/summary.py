"""The line that says what was read, and which columns are the features."""

import logging
import math
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from ssae_jax.data.classes import class_column
from ssae_jax.data.layouts.conform import span
from ssae_jax.data.options import Options, listed
from ssae_jax.data.samples import Layout, Samples
from ssae_jax.data.tables import cells, columns

log = logging.getLogger(__name__)


@dataclass
class Summary:
    data: str | Path
    options: Options
    count: int = 0
    found: Layout | None = None  # of the first file, as it came
    files: set[str] = field(default_factory=set)
    strays: list[Path] = field(default_factory=list)
    folders: Counter[str] = field(default_factory=Counter)  # those that became classes
    unlisted: list[Path] = field(default_factory=list)  # files that `--metadata` lacks
    metadata: dict[str, bool] = field(default_factory=dict)  # for each column, whether it is numeric
    label: str | None = None
    chosen: bool = False  # the features were picked from a table, and not given by a model

    def add(self, samples: Samples) -> None:
        self.count += len(samples)
        self.files.update(samples.source)
        self.label = self.label or class_column(samples, self.options)
        for name in samples.metadata:
            self.metadata.setdefault(name, math.isfinite(cells.any_number(samples.metadata[name].iloc[0])))

    def say(self, layout: Layout) -> None:
        nouns = (
            ("spectrum", "spectra")
            if layout.axis
            else ("recording", "recordings")
            if layout.channels
            else ("row", "rows")
        )
        files = f"{len(self.files):,} files in " if len(self.files) > 1 else ""
        parts = [
            f"Read {self.count:,} {nouns[self.count > 1]} from {files}{self.data}: {self.features(layout)}"
        ]
        if self.folders:
            counts = (f"{name} ({count:,})" for name, count in self.folders.items())
            parts.append(f"classes from folders: {listed(counts, 100)}")
        elif self.label:
            parts.append(f"classes from {self.label!r}")
        if others := [name for name in self.metadata if name != self.label]:
            parts.append(f"not features: {listed(others, 20)}")
        if self.strays:
            parts.append(
                f"{len(self.strays):,} passed over ({listed((path.name for path in self.strays), 5)})"
            )
        log.info("%s", "; ".join(parts))
        named = (self.label or "", self.options.group, self.options.amount, *self.options.ignore)
        left = [name for name in others if self.metadata[name] and not columns.find(name, named)]
        if left and self.chosen and layout.names and not layout.channels:
            log.warning(
                "Left out as an index, a time or a dose: %s; --keep makes a feature of one", listed(left, 20)
            )
        if self.unlisted:
            names = listed((path.name for path in self.unlisted), 5)
            log.warning(
                "%s: has no row for %d of the files: %s", self.options.metadata, len(self.unlisted), names
            )

    def features(self, layout: Layout) -> str:
        if layout.channels:
            return f"{len(layout.names)} features of the channels {listed(layout.channels, 40)}"
        if layout.names:
            # Every name that is not one of a numbered set is shown, since a stray column would be among them.
            numbered = columns.families(layout.names)
            ends = (0, len(layout.names) - 1)
            shown = [
                name if not numbered[at] or at in ends or len(numbered) <= 12 else "…"
                for at, name in enumerate(layout.names)
            ]
            shown = [name for name, before in zip(shown, ["", *shown], strict=False) if name != before]
            return f"{len(layout.names):,} features ({listed(shown, 40)})"
        found = self.found if self.found and self.found.axis else layout
        text = f"{len(found.axis):,} points, {span(found.axis)}" + (f", {found.unit}" if found.unit else "")
        unit = layout.unit or layout.looks
        if found.axis != layout.axis:
            text = ("the first with " if len(self.files) > 1 else "") + text
            text += f", resampled to {len(layout.axis):,} points over {span(layout.axis)}"
        return text + (f", as {unit}" if unit and found.unit not in ("", unit) else "")
