"""Finds a config, applies `--config.x.y=` overrides, and refuses values that make no sense."""

import difflib
import json
import math
import runpy
from collections.abc import Iterator, Sequence
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import Any

from absl import flags
from ml_collections import ConfigDict, config_flags

from ssae_jax.configs.base import CHOICES, RANGES, defaults
from ssae_jax.configs.drift import RETIRED
from ssae_jax.errors import InputError

PACKAGED = ("ftir", "ftir_paper", "ftir_study", "enose", "enose_uci", "enose_paper")
PATHS = (
    "data.train",
    "data.test",
    "data.background",
    "data.unlabelled",
    "data.references",
)  # each one text, or a tuple of them
OF_ONE_RUN = (*PATHS, "data.metadata", "data.skip_bad_rows", "workdir")


def leaves(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from leaves(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


KEYS = [key for key, _ in leaves(defaults().to_dict())]


def load(name: str | Path, overrides: Sequence[str] = ()) -> ConfigDict:
    """A packaged config, a Python file with `get_config()`, or a model folder's `config.json`."""
    path = Path(name)
    if name not in PACKAGED and not path.exists():
        raise InputError(f"{name}: no such config; give a file, or one of {', '.join(PACKAGED)}")
    try:
        if name in PACKAGED:
            settings = import_module(f"ssae_jax.configs.{name}").get_config().to_dict()
        elif path.suffix == ".py":
            settings = runpy.run_path(str(path))["get_config"]().to_dict()
        else:
            settings = json.loads((path / "config.json" if path.is_dir() else path).read_bytes())
            settings = {key: value for key, value in leaves(settings) if key not in RETIRED}
        return override(changed(defaults(), dict(leaves(with_tuples(settings)))), overrides)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except Exception as error:  # a config file is the user's own program
        raise InputError(f"{name}: cannot be loaded as a config ({type(error).__name__}: {error})") from error


def changed(config: ConfigDict, changes: dict[str, Any]) -> ConfigDict:
    """A checked copy of `config` with `changes`, which are keyed like `train.epochs`."""
    config = ConfigDict(config.to_dict())
    for key, value in changes.items():
        require_known(key)
        if key in PATHS and isinstance(value, str | tuple):
            del config.data[key.removeprefix("data.")]  # and with it its type
        try:
            config.update_from_flattened_dict({key: value})
        except TypeError:
            raise InputError(
                f"config.{key} must be of type {type(attrgetter(key)(config)).__name__}, not {value!r}"
            ) from None
    return checked(config)


def override(config: ConfigDict, arguments: Sequence[str]) -> ConfigDict:
    """A checked copy of `config` with command-line `arguments` such as `--config.train.epochs=5`."""
    for argument in arguments:
        if argument.startswith("--"):
            require_known(argument.partition(".")[2].partition("=")[0])
    values, argv = flags.FlagValues(), ["ssae", *arguments]
    config_flags.DEFINE_config_dict("config", ConfigDict(config.to_dict()), flag_values=values, sys_argv=argv)
    try:
        values(argv)
    except (flags.Error, TypeError, ValueError, SyntaxError) as error:
        raise InputError(str(error)) from None
    return checked(values.config)


def method_of(config: ConfigDict) -> ConfigDict:
    """`config` less the files of this run, which a model should neither reveal nor hand on."""
    return changed(config, {key: attrgetter(key)(defaults()) for key in OF_ONE_RUN})


def require_known(key: str) -> None:
    if key not in KEYS:
        close = difflib.get_close_matches(key, KEYS, n=1, cutoff=0.5)
        raise InputError(
            f"there is no setting config.{key}" + "".join(f"; did you mean config.{c}?" for c in close)
        )


def checked(config: ConfigDict) -> ConfigDict:
    for key, value in leaves(config.to_dict()):
        if key in CHOICES and value not in CHOICES[key]:
            raise InputError(f"config.{key} is {value!r}; choose from {', '.join(CHOICES[key])}")
        low, high = RANGES.get(key, (0, math.inf))
        if value is None or (
            isinstance(value, int | float) and not (math.isfinite(value) and low <= value <= high)
        ):
            raise InputError(f"config.{key} is {value}; it must lie between {low:g} and {high:g}")
    return config.lock()


def with_tuples(value: Any) -> Any:
    """JSON's lists as the tuples that they were."""
    if isinstance(value, dict):
        return {key: with_tuples(item) for key, item in value.items()}
    return tuple(map(with_tuples, value)) if isinstance(value, list | tuple) else value
