"""What the user says about how to read, and what the readers say back."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ssae_jax.errors import InputError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    label: str = ""  # the class column
    group: str = ""  # the column whose rows belong together
    amount: str = ""  # the column of the gases' amounts
    ignore: tuple[str, ...] = ()  # columns that are not features
    keep: tuple[str, ...] = ()  # features that look like an index, a time or a dose
    metadata: str = ""  # a table to join by file name
    recordings: bool = False  # each file is one exposure of a sensor array
    ambient: bool = False  # a recording's temperature, humidity and such are channels too
    skip_bad_rows: bool = False
    usual_label: str = ""  # without `label`, the class column if the data has it; no flag sets this


class FaultError(InputError):
    """A row or a file that `--skip-bad-rows` would pass over."""


class NoDataError(InputError):
    """A file with no table of numbers in it. In a folder, it is a stray one."""


@dataclass
class Notes:
    """The messages of one reading, however many files and chunks it has."""

    skip_bad_rows: bool = False
    said: set[str] = field(default_factory=set)
    vetted: bool = False  # a stream's first rows have shown its unit, and later ones may be a fault's

    def once(self, topic: str, message: str) -> None:
        if topic not in self.said:
            self.said.add(topic)
            log.warning("%s", message)

    def fault(self, message: str) -> None:
        if not self.skip_bad_rows:
            raise FaultError(f"{message}; mend it, or go on without it with --skip-bad-rows")
        log.warning("Skipped %s", message)

    def faults(self, messages: Sequence[str], stray: bool) -> None:
        """Faults that are not `stray` show a file that is misunderstood, which skipping would not mend."""
        if messages and not stray and not self.skip_bad_rows:
            raise FaultError(f"{messages[0]}; {len(messages) - 1:,} more rows have faults")
        for message in messages:
            self.fault(message)


def second_table(path: object, line: int) -> FaultError:
    """No row can be skipped for this: those below would be read under the wrong header."""
    return FaultError(f"{path}: line {line} heads a second table; save each table in a file of its own")


def listed(names: Iterable[object], most: int = 12) -> str:
    """Users' names on one short line, with no control characters."""
    texts = ["".join(c if c.isprintable() else " " for c in str(name)[:60]) for name in names]
    return ", ".join(texts if len(texts) <= most else [*texts[: most - 1], "…", texts[-1]])
