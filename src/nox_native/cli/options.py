"""Parse the options that several commands share."""

from __future__ import annotations

import argparse
import math

from nox_native.project.selection import GRAPH_SWITCHES, Selection

_CARGO_OPTIONS = {
    "--features": ("LIST", "cargo features, separated by commas or spaces"),
    "--package": ("NAME", "a package of the workspace"),
    "--exclude": ("NAME", "a package to leave out of --workspace"),
    "--manifest-path": ("FILE", "the Cargo.toml"),
    "--target": ("TRIPLE", "the Rust target; build tools stay this machine's"),
}
_SHORT_NAMES = {"--features": ["-F"], "--package": ["-p"]}
_MOST_SECONDS = 1_000_000


def plain_parser(name: str, description: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(
        f"nox-native {name}", description=description, allow_abbrev=False
    )


def selecting_parser(name: str, description: str | None) -> argparse.ArgumentParser:
    """Make a parser that takes cargo's flags for packages, features and the target."""
    parser = plain_parser(name, description)
    group = parser.add_argument_group("as in cargo")
    for flag, (metavar, help_text) in _CARGO_OPTIONS.items():
        names = [*_SHORT_NAMES.get(flag, []), flag]
        group.add_argument(
            *names, dest=flag, action="append", default=[], metavar=metavar, help=help_text
        )
    for flag in GRAPH_SWITCHES:
        group.add_argument(flag, dest=flag, action="store_true")
    return parser


def selection(parsed: argparse.Namespace) -> Selection:
    """Collect what a `selecting_parser` has parsed."""
    given = vars(parsed)
    flags = []
    for flag in _CARGO_OPTIONS:
        flags += [f"{flag}={value}" for value in given[flag]]
    flags += [flag for flag in GRAPH_SWITCHES if given[flag]]
    return Selection(flags)


def seconds(text: str) -> float:
    """Parse the value of a `--timeout`."""
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value <= _MOST_SECONDS:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds up to a million")
    return value
