"""A report as files: one self-contained page, and its figures beside it."""

import base64
import logging
import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from ssae_jax.data.write import REPORT, atomic, is_report
from ssae_jax.errors import InputError
from ssae_jax.report.canvas import styled, to_svg
from ssae_jax.steps import counted

log = logging.getLogger(__name__)
CODE = re.compile(r"`((?:ssae |--)[-\w =]+|none|unknown|raw|ftir)`")  # any other backtick is the user's


class Section(NamedTuple):
    name: str  # of the figure's file
    title: str
    text: str
    draw: Callable[[], Figure] | None = None
    table: pd.DataFrame | None = None


class Page(NamedTuple):
    title: str
    verdict: str
    cautions: Sequence[str]
    details: Sequence[str]
    sections: Sequence[Section]

    def write_into(self, folder: Path) -> None:
        """As `report.html` and `figures/` of a result folder."""
        self.write(folder / "report.html", folder / "figures")

    def write(self, path: Path, folder: Path) -> None:
        """The page at `path` and the figures in `folder`. Only an earlier report's files are replaced."""
        drawn = self.drawn()
        contents = {folder / f"{name}.svg": svg for name, svg in drawn.items()}
        contents[path] = self.html(drawn).encode(errors="replace")
        for file in contents:
            require_free(file)
        stale = [file for file in folder.glob("*.svg") if file not in contents and is_report(file)]
        for file, content in contents.items():
            with atomic(file) as draft:
                draft.write_bytes(content)
        for file in stale:
            file.unlink()

    def write_alone(self, path: Path, overwrite: bool = False) -> None:
        """The page without its figures' files."""
        if not overwrite:
            require_free(path, "--out, or pass --overwrite")
        with atomic(path) as draft:
            draft.write_bytes(self.html(self.drawn()).encode(errors="replace"))

    def drawn(self) -> dict[str, bytes]:
        sections = counted(self.sections, "Drawing the report: section", len(self.sections))
        return {section.name: svg for section in sections if (svg := draw(section))}

    def html(self, drawn: dict[str, bytes]) -> str:
        source = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
        return jinja2.Template(source, autoescape=True, trim_blocks=True).render(
            self._asdict(),
            mark=REPORT,
            time=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
            images={name: base64.b64encode(svg).decode() for name, svg in drawn.items()},
            cell=cell,
            code=CODE,
        )


def draw(section: Section) -> bytes | None:
    if not section.draw:
        return None
    try:
        with styled():
            return to_svg(section.draw(), f"{REPORT}: {section.name}")
    except (ValueError, ArithmeticError) as error:  # a degenerate figure must not cost the user a model
        log.warning("The figure %r could not be drawn (%s)", section.title, error)
        return None


def cell(value: object) -> str:
    if pd.isna(value):
        return "–"
    return (
        f"{value:.3f}" if isinstance(value, float) else f"{value:,}" if isinstance(value, int) else str(value)
    )


def require_free(path: Path, flag: str = "--report") -> None:
    if path.exists() and not (path.is_file() and (not path.stat().st_size or is_report(path))):
        raise InputError(f"{path}: exists and is not part of a report; choose another {flag}")
