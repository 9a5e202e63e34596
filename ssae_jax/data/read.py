"""Every command's way to its data: a file, a folder or a glob in, `Samples` out."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from ssae_jax.data import classes, formats
from ssae_jax.data.files import Data, Files, Index, title
from ssae_jax.data.formats import bosch
from ssae_jax.data.formats.spectrum import from_instrument
from ssae_jax.data.layouts.blank import Blank
from ssae_jax.data.layouts.conform import conform
from ssae_jax.data.layouts.merge import merge
from ssae_jax.data.limits import check_size
from ssae_jax.data.options import FaultError, NoDataError, Notes, Options, listed
from ssae_jax.data.recordings import channels, exposures, response
from ssae_jax.data.samples import Layout, Samples, concatenate
from ssae_jax.data.summary import Summary
from ssae_jax.data.tables import by_column, by_row, columns, libsvm, shape
from ssae_jax.data.tables.features import without_bookkeeping
from ssae_jax.data.tables.series import InColumns, InRows, Series
from ssae_jax.errors import InputError
from ssae_jax.steps import counted

__all__ = ["Options", "read", "read_chunks"]

CHUNK = 400_000  # values that `read_chunks` gathers from small files


def read(
    data: Data, options: Options | None = None, layout: Layout | None = None, blank: Blank | None = None
) -> Samples:
    """All of `data`, in a model's `layout` and less today's `blank`, or else in its own layout."""
    reading = Reading(data, options or Options(), layout, blank)
    parts, size = [], 0
    for part in reading.parts():
        parts.append(part)
        check_size(reading.data, size := size + part.values.size, "values in memory")
    samples = reading.finish(concatenate(parts) if layout else reading.join(parts))
    reading.summary.say(samples.layout)
    return samples


def quietly(data: Data) -> Samples:
    """`data` in its own layout, with no summary."""
    reading = Reading(data, Options(), None)
    return reading.join(list(reading.parts()))


def read_chunks(
    data: Data, options: Options, layout: Layout, blank: Blank | None = None
) -> Iterator[Samples]:
    """`data` in a model's `layout`, in order, a few megabytes at a time."""
    reading = Reading(data, options, layout, blank)
    parts, size = [], 0
    for part in reading.parts():
        parts.append(part)
        if (size := size + part.values.size) > CHUNK / 2:
            yield reading.finish(concatenate(parts))
            parts, size = [], 0
    if parts:
        yield reading.finish(concatenate(parts))
    reading.summary.say(layout)


class Reading:
    """One pass over the files of `data`."""

    def __init__(
        self,
        data: Data,
        options: Options,
        layout: Layout | None,
        blank: Blank | None = None,
        notes: Notes | None = None,
    ) -> None:
        self.conform = blank.conform if blank else conform
        self.data, self.options, self.layout = title(data), options, layout
        self.files = Files.find(data, options.metadata)
        self.index = Index(options.metadata, self.files) if options.metadata else None
        self.notes = notes or Notes(options.skip_bad_rows)
        self.summary = Summary(self.data, options, strays=list(self.files.strays))
        self.libsvm = libsvm.Reader(self.files.paths, layout, self.notes)
        self.recipe = layout if layout and layout.channels else None
        self.spellings: tuple[dict[str, str], dict[str, str]] = ({}, {})
        self.unnamed = False  # a table without a header was read
        self.series: Series | None = None  # that the last file may begin
        self.last: tuple[pd.DataFrame, str, pd.DataFrame] | None = None  # of `with_folder`

    def parts(self) -> Iterator[Samples]:
        empty = True
        for kind, names in self.files.foreign.items():
            self.notes.once(kind, f"Passed over {listed(names, 5)}: {kind} is not read")
        for path in counted(self.files.paths, "Reading: file", len(self.files.paths)):
            try:
                for part in counted(self.open(path), f"Reading {path.name}: part"):
                    self.summary.found = self.summary.found or part.layout
                    part = self.describe(part, path)
                    yield self.conform(part, self.layout, self.notes) if self.layout else part
                    empty = False
            except NoDataError as error:
                if len(self.files.paths) == 1:
                    raise
                if not path.stat().st_size and path.suffix.lower() != ".txt":  # a failed export
                    self.notes.fault(str(error))
                self.summary.strays.append(path)
            except FaultError as error:
                if len(self.files.paths) == 1 or not self.options.skip_bad_rows:
                    raise
                self.notes.fault(str(error))
        if empty:
            raise InputError(f"{self.data}: has no sound rows of data")

    def open(self, path: Path) -> Iterator[Samples]:
        """One file's samples, with their own columns as metadata."""
        if self.series and (samples := self.series.read(path)):
            return samples
        self.series = None
        if formats.instrument(path) or path.suffix.lower() in formats.SUFFIXES:
            return from_instrument(path, formats.read_spectra(path))
        if bosch.is_log(path):
            return iter([bosch.read(path, self.options, self.notes)])
        if libsvm.is_libsvm(path):
            return self.libsvm.read(path)
        head, rest = by_row.open_table(path, self.notes)
        if len(self.files.paths) > 1 and (
            self.files.are_listed_in(head) or (path.suffix.lower() == ".txt" and head.is_prose())
        ):
            raise NoDataError(f"{path}: is about other files")
        options = self.options
        if self.recipe:  # a table of ready features is welcome too
            ready = any(columns.find(self.recipe.names[0], head.texts(place)) for place in range(head.first))
            options = replace(options, recordings=not ready)
        if (axis := shape.axis_column(head, options, self.layout)) is not None:
            spectra = list(by_column.from_columns(head, rest, axis, self.notes))
            if spectra and (axis, head.width) == (0, 2):
                self.series = InColumns(head, self.notes, spectra[0].values.shape[1])
            return iter(spectra)
        self.summary.chosen = not self.layout
        self.unnamed |= shape.header_row(head, options) is None
        table, start = by_row.Table.of(head, options, self.recipe or self.layout, self.notes)
        parts = table.parts(chain(head.rows[start:], rest), self.notes)
        if options.recordings:
            return iter([self.recording(path, list(parts), options)])
        if table.choice.layout.axis and head.aside is None:
            self.series = InRows(head, self.notes, table)
        return parts

    def recording(self, path: Path, moments: list[Samples], options: Options) -> Samples:
        """The one sample that a file's `moments` make."""
        if not moments:
            raise FaultError(f"{path}: has no sound rows")
        series = concatenate(moments)
        channels.check_not_interleaved(series)
        exposures.check_columns(series, options.label)
        if not (self.recipe or self.layout):
            channels.check_no_reading_in_text(series, options)
        if not self.recipe:
            classes.check_named([series], options)
            series = without_bookkeeping(series, options, self.unnamed)
        sample = response.summarise(series, self.recipe or self.layout, self.notes)
        self.recipe = self.recipe or sample.layout
        return sample

    def describe(self, part: Samples, path: Path) -> Samples:
        """`part` with what the index and the folder say about its file."""
        if self.index:
            row = self.index.row(path)
            if row is None and path not in self.summary.unlisted[-1:]:
                self.summary.unlisted.append(path)
            own = part.metadata.drop(
                columns=[name for name in part.metadata if columns.find(name, self.index.columns)]
            )
            part = replace(part, metadata=own.assign(**(row or dict.fromkeys(self.index.columns, ""))))
        folder = self.files.folder(path)
        # A missing --label column is a mistake in a table or an index; a file of one sample has no columns.
        lacking = self.options.label and (self.index or len(part) > 1)
        if folder and not lacking and not classes.class_column(part, self.options):
            self.summary.folders[folder] += len(part)
            part = replace(part, metadata=self.with_folder(part.metadata, folder))
        return classes.assign(part, self.options) if self.layout else part

    def with_folder(self, metadata: pd.DataFrame, folder: str) -> pd.DataFrame:
        """Files that share their `metadata` share the result too."""
        if not (self.last and self.last[0] is metadata and self.last[1] == folder):
            self.last = metadata, folder, metadata.assign(**{self.options.label or "label": folder})
        return self.last[2]

    def join(self, parts: list[Samples]) -> Samples:
        """Parts that came with no model's layout, in one that they can share."""
        if not self.recipe:
            classes.check_named(parts, self.options)
        parts = [classes.assign(part, self.options) for part in parts]
        if tabled := [part for part in parts if not bosch.is_log(part.source[0])]:  # cycles are samples
            self.check_not_recorded(tabled)
        samples = merge(parts, self.notes)
        if samples.layout.axis or samples.layout.channels:
            return samples
        return without_bookkeeping(samples, self.options, self.unnamed)

    def check_not_recorded(self, parts: list[Samples]) -> None:
        """Files of one class each, whose rows follow one another smoothly, are recordings."""
        recorded = [len(set(part.labels)) == 1 and response.looks_recorded(part) for part in parts]
        if len(self.files.paths) == 1 or np.mean(recorded) <= 0.3:
            return
        message = (
            f"{self.data}: these files look like sensor recordings, a row for each moment; add --recordings"
        )
        if self.summary.folders or not self.options.label:
            raise InputError(
                f"{message}. If each row is a sample, add a class column and name it with --label"
            )
        self.notes.once("recordings", message)

    def finish(self, samples: Samples) -> Samples:
        labels, groups = map(classes.unify, (samples.labels, samples.groups), self.spellings, strict=True)
        self.summary.add(samples)
        return replace(samples, labels=labels, groups=groups)
