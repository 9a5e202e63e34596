"""What the command line sets for its whole process. The library sets none of it."""

import io
import logging
import os
import re
import sys
import time
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs

from ssae_jax import steps

log = logging.getLogger("ssae_jax")
SILENCE = 10  # seconds
CACHE = "JAX_COMPILATION_CACHE_DIR"
CACHE_FAULT = re.compile(r"Error (reading|writing) persistent compilation cache entry for '([\w.-]+)'")


class Sparingly(logging.Filter):
    """Lets a step of a long loop through only after a `SILENCE`."""

    def __init__(self) -> None:
        self.last = time.time()

    def filter(self, record: logging.LogRecord) -> bool:
        if shown := record.levelno > logging.DEBUG or record.created > self.last + SILENCE:
            self.last = record.created
        return shown


def prepare_process() -> None:
    """Plain log lines on stderr, text that any encoding can show, and compiled programs kept between runs."""
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(message)s"))
    handler.addFilter(Sparingly())
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)
    steps.log.setLevel(logging.DEBUG)
    logging.getLogger().setLevel(logging.CRITICAL)
    logging.getLogger("absl").setLevel(logging.CRITICAL)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    os.environ.setdefault(CACHE, str(platformdirs.user_cache_path("ssae_jax") / "jax"))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    warnings.filterwarnings("always", CACHE_FAULT.pattern)
    warnings.showwarning = show_warning


def show_warning(
    message: Warning | str, category: type[Warning], filename: str, lineno: int, *_: Any, **__: Any
) -> None:
    """JAX warns of a damaged entry in its cache and compiles again, but saves only if the entry is gone."""
    fault = CACHE_FAULT.match(str(message))
    if not fault:
        sys.stderr.write(warnings.formatwarning(message, category, filename, lineno))
    elif fault[1] == "reading":
        for entry in Path(os.environ[CACHE]).glob(f"{fault[2]}-*-cache"):
            with suppress(OSError):
                entry.unlink()
