"""The sessions that are one cargo command."""

from nox_native.base import report
from nox_native.project import selection
from nox_native.run import launch
from nox_native.run import saved_result as warm


def cargo(subcommand: str, arguments: list[str]) -> int:
    ready = warm.prepare(selection.of_cargo(subcommand, arguments))
    command = ["cargo", subcommand, *ready.cargo_arguments, *arguments]
    report.say(" ".join(command))
    return launch.run(ready, command)


def build(arguments: list[str]) -> int:
    return cargo("build", arguments)


def check(arguments: list[str]) -> int:
    return cargo("check", arguments)


def test(arguments: list[str]) -> int:
    return cargo("test", arguments)


def run(arguments: list[str]) -> int:
    return cargo("run", arguments)
