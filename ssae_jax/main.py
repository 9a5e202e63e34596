"""The command line: flags in, one call out. Nothing heavy is imported until a command is chosen."""

import gc
import logging
import os
from argparse import Namespace
from functools import cache
from importlib import import_module
from types import ModuleType

import platformdirs
from absl import app, flags

from ssae_jax.commands.flags import parse
from ssae_jax.errors import InputError


def prepare_process() -> None:
    """Plain log lines on stderr, and compiled programs kept between runs. The library sets neither."""
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(message)s"))
    log = logging.getLogger("ssae_jax")
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)
    logging.getLogger().setLevel(logging.CRITICAL)
    logging.getLogger("absl").setLevel(logging.CRITICAL)
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(platformdirs.user_cache_path("ssae_jax") / "jax"))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")


@cache
def command(name: str) -> ModuleType:
    """A command's module. The libraries live as long as the process, so the garbage collector skips them."""
    gc.disable()
    try:
        return import_module(f"ssae_jax.commands.{name}")
    finally:
        gc.freeze()
        gc.enable()


def main(args: Namespace) -> int | str:
    """Run a command. A text result is printed as the cause of a failing exit status."""
    prepare_process()
    try:
        command(args.command).main(args)
    except InputError as error:
        return "error: " + " ".join(str(error).splitlines())
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return 141
    except OSError as error:
        return f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}"
    except KeyboardInterrupt:
        return 130
    return 0


def run() -> None:
    flags.FLAGS.mark_as_parsed()  # absl's own flags keep their defaults
    app.run(main, flags_parser=parse)


if __name__ == "__main__":
    run()
