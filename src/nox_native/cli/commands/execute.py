"""Run any command in the toolchain's environment. Imported on a cache hit."""

import os

from nox_native.base import report
from nox_native.project import exec_line
from nox_native.run import cache, launch

_HELP = """usage: nox-native exec [FLAGS] -- COMMAND...

Run a command in the toolchain's environment, installing what is missing first. The exit code is the command's.
FLAGS are cargo's: --features, -F, --all-features, --no-default-features, -p, --workspace, --manifest-path, --target.
Those that are not given are read from the command, if it is cargo or maturin."""


def main(arguments: list[str], *, as_session: bool = False) -> int:
    if arguments[:1] in (["-h"], ["--help"]):
        report.show(_HELP)
        return 0
    selection, guess, command = exec_line.parse(arguments)
    environment = cache.prepare(os.getcwd(), selection, guess, exec_line.tools_to_add(command))
    if as_session:
        code, _ = launch.run(environment, command)
        return code
    return launch.replace_process(environment, command)


def session(arguments: list[str]) -> int:
    return main(arguments, as_session=True)
