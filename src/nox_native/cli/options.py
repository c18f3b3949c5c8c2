"""Argument parsing that commands share."""

from __future__ import annotations

import argparse

from nox_native.project.selection import Selection

_VALUES = {
    "--features": ("-F", "LIST", "cargo features, separated by commas or spaces"),
    "--package": ("-p", "NAME", "a package of the workspace"),
    "--exclude": ("", "NAME", "a package to leave out of --workspace"),
    "--manifest-path": ("", "FILE", "the Cargo.toml"),
    "--target": ("", "TRIPLE", "the Rust target; build tools stay this machine's"),
}
_SWITCHES = (
    "--all-features",
    "--no-default-features",
    "--workspace",
    "--locked",
    "--frozen",
    "--offline",
)


def parser(name: str, description: str | None, *, selects: bool = True) -> argparse.ArgumentParser:
    """With `selects`, it takes the flags by which cargo chooses packages, features and a target."""
    result = argparse.ArgumentParser(
        f"nox-native {name}", description=description, allow_abbrev=False
    )
    if selects:
        group = result.add_argument_group("as in cargo")
        for flag, (short, metavar, about) in _VALUES.items():
            names = filter(None, (short, flag))
            group.add_argument(
                *names, dest=flag, action="append", default=[], metavar=metavar, help=about
            )
        for flag in _SWITCHES:
            group.add_argument(flag, dest=flag, action="store_true")
    return result


def selection(options: argparse.Namespace) -> Selection:
    given = vars(options)
    values = [f"{flag}={value}" for flag in _VALUES for value in given[flag]]
    return Selection([*values, *(flag for flag in _SWITCHES if given[flag])])


def means_everything(chosen: Selection) -> bool:
    """For the commands that cover every feature unless some are named."""
    return not (chosen.names_features or chosen.values("--package") or chosen.values("--exclude"))
