"""The sessions that run one cargo command. On the warm path."""

import os

from nox_native.base import report
from nox_native.project import selection
from nox_native.run import launch, saved_result


def run_cargo(subcommand: str, arguments: list[str]) -> tuple[int, str]:
    """Run `cargo SUBCOMMAND ARGUMENTS`, and return its exit code and the end of its output."""
    environment = saved_result.prepare(os.getcwd(), selection.of_cargo(subcommand, arguments))
    command = ["cargo", subcommand, *environment.cargo_arguments, *arguments]
    report.say(" ".join(command))
    return launch.run(environment, command)


def build(arguments: list[str]) -> int:
    code, _ = run_cargo("build", arguments)
    return code


def check(arguments: list[str]) -> int:
    code, _ = run_cargo("check", arguments)
    return code


def test(arguments: list[str]) -> int:
    code, _ = run_cargo("test", arguments)
    return code


def run(arguments: list[str]) -> int:
    code, _ = run_cargo("run", arguments)
    return code
