"""Parse the options that the `wheel` and `cibuildwheel` sessions share."""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path

from nox_native.cli import here, options
from nox_native.wheels.job import WheelRequest


def parser(name: str, description: str | None) -> argparse.ArgumentParser:
    result = options.selecting_parser(name, description)
    result.add_argument(
        "--bundle",
        action=argparse.BooleanOptionalAction,
        help="put ONNX Runtime inside the wheel, rather than depend on Microsoft's (default: only for a program)",
    )
    result.add_argument(
        "--try-with",
        type=shlex.split,
        metavar="ARGUMENTS",
        help="verify each program with these arguments and require success (default: start it with --help)",
    )
    result.add_argument(
        "-o", "--out", "--output-dir", type=Path, metavar="DIR", help="default: the project's dist"
    )
    return result


def request(given: argparse.Namespace) -> WheelRequest:
    selection = options.selection(given)
    return WheelRequest(here.project(selection), selection, given.bundle, given.try_with, given.out)
