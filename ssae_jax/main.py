"""The command line: flags in, one call out. Nothing heavy is imported until a command is chosen."""

import gc
import os
from argparse import Namespace
from functools import cache
from importlib import import_module
from types import ModuleType

from absl import app, flags

from ssae_jax.commands.flags import parse
from ssae_jax.commands.process import prepare_process
from ssae_jax.errors import InputError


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
