"""The sessions that run one cargo command. Imported on a cache hit."""

import os

from nox_native.base import report
from nox_native.project import selection
from nox_native.run import cache, launch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def run_cargo(subcommand: str, arguments: list[str]) -> tuple[int, str]:
    """Run `cargo SUBCOMMAND ARGUMENTS`, and return its exit code and the end of its output."""
    environment = cache.prepare(os.getcwd(), selection.of_cargo(subcommand, arguments))
    command = ["cargo", subcommand, *environment.cargo_arguments, *arguments]
    report.say(" ".join(command))
    return launch.run(environment, command)


def _command(subcommand: str) -> "Callable[[list[str]], int]":
    def main(arguments: list[str]) -> int:
        code, _ = run_cargo(subcommand, arguments)
        return code

    return main


bench = _command("bench")
build = _command("build")
check = _command("check")
clippy = _command("clippy")
doc = _command("doc")
run = _command("run")
test = _command("test")
