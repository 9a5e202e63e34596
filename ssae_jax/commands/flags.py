"""The commands and their flags. A flag that is not given is `None`, and the config's default holds."""

import argparse
import math
import os
from collections import Counter
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

from absl.flags import argparse_flags


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)


def above_zero(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number above zero")


def level(text: str) -> tuple[str, float]:
    gas, _, amount = text.rpartition("=")
    if not gas.strip():
        raise argparse.ArgumentTypeError(f"{text!r} is not like acetone=5")
    return gas.strip(), above_zero(amount)


def value(metavar: str, help: str, **more: Any) -> dict[str, Any]:
    return {"metavar": metavar, "help": help, **more}


def path(metavar: str, help: str, **more: Any) -> dict[str, Any]:
    """A shell leaves the `~` of `--flag=~/name` as it is."""
    return value(metavar, help, type=os.path.expanduser, **more)


def paths(help: str) -> dict[str, Any]:
    return path("PATH", f"{help}; may be repeated", action="append")


def listing(metavar: str, help: str) -> dict[str, Any]:
    return value(metavar, f"{help}; separate several with commas", type=names, action="extend")


def switch(help: str) -> dict[str, Any]:
    return {"help": help, "action": "store_true", "default": None}


FLAGS = {
    "config": path(
        "NAME", "ftir, enose, enose_uci, ftir_paper, enose_paper, a config file or a model folder"
    ),
    "model": path("FOLDER", "a model folder"),
    "data": paths("a file, a folder or a quoted glob"),
    "test": paths("labelled data to score on"),
    "background": paths("clean air, whose right answer is `none`"),
    "unlabelled": paths("further rows without labels; a model of spectra labels them itself"),
    "label": value("COLUMN", "the class column; a file in a sub-folder takes the folder's name"),
    "amount": value(
        "COLUMN", "the column of amounts, which the model then gives in its unit; for a+b, as 10+2.5"
    ),
    "blank": paths("today's clean measurement, which divides single beams and is subtracted from the rest"),
    "path-length": value("LENGTH", "in metres, or like 10cm; amounts are then in ppm, and not ppm·m"),
    "temperature": value("VALUE", "the gas's, like 25C or 298K, or a column; corrects the amounts"),
    "pressure": value("VALUE", "the gas's, like 990hPa or 750torr, or a column; corrects the amounts"),
    "row": value("N", "the row to draw, from 1, where --data has several", type=positive),
    "group": value("COLUMN", "the column whose rows belong together; validation never splits a group"),
    "ignore": listing("COLUMNS", "columns that are not features"),
    "keep": listing("COLUMNS", "features that look like an index, a time or a dose"),
    "metadata": path("FILE", "a table of classes, groups and amounts, joined by file name"),
    "recordings": switch("each file is a sensor recording of one exposure"),
    "ambient": switch("use the recordings' temperature, humidity and such as features"),
    "skip-bad-rows": switch("list faulty rows and go on without them"),
    "workdir": path("FOLDER", "where the result goes; by default a fresh folder under runs/"),
    "overwrite": switch("replace an existing --workdir or --out"),
    "out": path("FILE", "the file to write; without it a table goes to standard output"),
    "by": value("COLUMN", "also give the recall for each value of this column, such as the dose"),
    "json": switch("print the scores as JSON"),
    "report": path("FILE", "write an HTML report, by default report.html", nargs="?", const="report.html"),
    "labels": path("FILE", "the table from `suggest`, with its label column filled in"),
    "pairs": paths("the samples of --data, in the same order, as the model's own instrument measured them"),
    "new-class": listing("NAMES", "gases in --labels that the model is to learn"),
    "count": value("N", "how many rows to ask for (default: 10)", type=positive, default=10),
    "average": value("N", "the moving average over N frames of each group", type=positive),
    "references": path("FOLDER", "reference spectra, a file for each gas"),
    "mode": {
        "choices": ("standoff", "absorbance"),
        "help": "a stand-off instrument (the default) or a gas cell",
    },
    "minutes": value(
        "N", "a stream of this length with releases of gas, and no training table", type=positive
    ),
    "follow": switch("go on as the file grows, or as files arrive in the folder"),
    "time": value("COLUMN", "the rows' times, as seconds or as dates; by default a column named like that"),
    "interval": value(
        "SECONDS", "between rows that have no times (default: 1)", type=above_zero, default=1.0
    ),
    "false-alarms": value("RATE", "that are allowed in an hour of clean air (default: 0.2)", type=above_zero),
    "level": value(
        "GAS=AMOUNT", "report this gas only from that amount on; may be repeated", type=level, action="append"
    ),
    "format": {"choices": ("csv", "jsonl"), "help": "of the events; by default as --out ends, or else csv"},
    "state": path("FILE", "where the monitor saves how far it is; by default beside --out"),
    "storage": value("URL", "the database in which several workers share a search; by default a local file"),
    "study": value("NAME", "the search's name in --storage; by default a digest of the config and the data"),
}
READING = "metadata recordings skip-bad-rows"
COLUMNS = f"label group ignore keep ambient {READING}"
TODAY = "blank path-length temperature pressure"
RESULT = "workdir overwrite"


class Command(NamedTuple):
    summary: str
    example: str
    flags: str  # a star marks those that are required


COMMANDS = {
    "train": Command(
        "train a model on labelled spectra or sensor readings, or from reference spectra",
        "--config=ftir --data=lab.csv --label=gas --group=run --background=air.csv --workdir=runs/jan",
        f"*config data references mode background unlabelled amount {COLUMNS} {RESULT}",
    ),
    "evaluate": Command(
        "score a model on labelled data",
        "--model=runs/jan --data=test.csv --by=amount",
        f"*model *data background label amount by json report {TODAY} {READING}",
    ),
    "predict": Command(
        "say which gases each sample holds, and how much of each",
        "--model=runs/jan --data='today/*.spc' --out=today.csv",
        f"*model *data out overwrite {TODAY} {READING}",
    ),
    "explain": Command(
        "draw one sample, with the reasons for its answer",
        "--model=runs/jan --data=today/17.spc --out=17.html",
        f"*model *data row out overwrite {TODAY} {READING}",
    ),
    "monitor": Command(
        "turn a stream of rows into events: a finished log, a growing one, or standard input (--data=-)",
        "--model=runs/jan --data=log.csv --time=time --follow --out=events.csv",
        "*model *data follow time interval false-alarms level out format state overwrite report "
        "blank path-length",
    ),
    "export": Command(
        "write a model as one ONNX file, which runs without this package",
        "--model=runs/nose --out=nose.onnx",
        "*model out overwrite",
    ),
    "calibrate": Command(
        "adapt a model to drifted data or a second instrument, with a few labels or none",
        "--model=runs/jan --data=june.csv --labels=picks.csv --workdir=runs/jun",
        f"*model *data labels new-class pairs {READING} {RESULT}",
    ),
    "suggest": Command(
        "pick the rows that are most worth labelling",
        "--model=runs/jan --data=june.csv --count=10 --out=picks.csv",
        f"*model *data count out overwrite {READING}",
    ),
    "convert": Command(
        "show what is read from some files, as one table",
        "--data=spectra/ --out=table.csv",
        f"*data out overwrite average {COLUMNS}",
    ),
    "simulate": Command(
        "make a training table from reference spectra, or from nine built-in sketches",
        "--references=library/ --mode=absorbance --out=simulated.csv",
        "references metadata mode minutes out overwrite config",
    ),
    "search": Command(
        "find the network's sizes and rates by Bayesian search, and train the best",
        "--config=ftir_paper --data=lab.csv --label=gas --workdir=runs/search",
        f"*config data background unlabelled storage study amount {COLUMNS} {RESULT}",
    ),
    "compare": Command(
        "score the FTIR paper's seven models and three more, side by side",
        "--data=train.csv --test=test.csv --label=gas --group=run --workdir=runs/compare",
        f"config data test {COLUMNS} {RESULT}",
    ),
    "experiment": Command(
        "run a config from data to report; `ssae --config=NAME` does the same",
        "--config=ftir",
        f"*config data test background unlabelled amount {COLUMNS} {RESULT}",
    ),
}
# Nothing in a config could change their results.
FIXED = ("evaluate", "predict", "explain", "monitor", "export", "suggest", "convert")
OVERRIDES = ("--config.", "--noconfig.")
SETTINGS = "Any setting of the config can be changed like this: --config.train.epochs=50"


class Parser(argparse_flags.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message} (see `{self.prog} --help`)\n")


def build_parser() -> Parser:
    style: dict[str, Any] = {
        "allow_abbrev": False,
        "formatter_class": argparse.RawDescriptionHelpFormatter,
        "inherited_absl_flags": None,
    }
    parser = Parser(
        prog="ssae",
        description="Tell which gases are in the air, and how much, from an FTIR spectrum or a sensor array.",
        epilog="Try it with no data:  ssae --config=ftir\nA command's flags:    ssae train --help",
        **style,
    )
    parser.set_defaults(**{name.replace("-", "_"): None for name in FLAGS})
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, (summary, example, flags) in COMMANDS.items():
        epilog = f"Example:\n  ssae {name} {example}" + (f"\n\n{SETTINGS}" if name not in FIXED else "")
        command = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", epilog=epilog, **style
        )
        for flag in flags.split():
            command.add_argument(f"--{flag.strip('*')}", required="*" in flag, **FLAGS[flag.strip("*")])
    return parser


def parse(argv: list[str]) -> argparse.Namespace:
    """The flags in `argv`. Those that change the config are in `overrides`, each as one word."""
    parser, words = build_parser(), argv[1:] or ["--help"]
    if words[0].startswith("-") and words[0] not in ("-h", "--help"):
        words = ["experiment", *words]
    words = with_values(words)
    args, overrides = parser.parse_known_args(words)
    parser.prog += f" {args.command}"
    for word in overrides:
        if not word.startswith(OVERRIDES) or args.command in FIXED:
            hint = "" if word.startswith("-") else "; put a glob in quotes, and give a switch no value"
            parser.error(f"{args.command} does not take {word.partition('=')[0]}{hint}")
    given = (word.partition("=")[0].replace("--noconfig.", "--config.") for word in words)
    for flag, times in Counter(given).items():
        if times > 1 and flag.startswith("--") and "action" not in FLAGS.get(flag[2:], {}):
            parser.error(f"{flag} takes one value, and is given {times} times")
    args.overrides = overrides
    return args


def with_values(words: list[str]) -> list[str]:
    """`--config.x value` as `--config.x=value`. Apart, a switch would be set whatever its value."""
    joined: list[str] = []
    for word in words:
        if joined and joined[-1].startswith(OVERRIDES) and "=" not in joined[-1] and word[:1] != "-":
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined
