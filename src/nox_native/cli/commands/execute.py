"""Run any command in the toolchain's environment. On the warm path."""

from nox_native.project import selection
from nox_native.run import launch
from nox_native.run import saved_result as warm

_HELP = """usage: nox-native exec [FLAGS] -- COMMAND...

Run a command in the toolchain's environment, installing what is missing first. The exit code is the command's.
FLAGS are cargo's: --features, -F, --all-features, --no-default-features, -p, --workspace, --manifest-path, --target.
With none, a cargo command's own flags are used."""


def main(arguments: list[str], *, as_session: bool = False) -> int:
    if arguments[:1] in (["-h"], ["--help"]):
        print(_HELP)
        return 0
    chosen, command = selection.of_exec(arguments)
    ready = warm.prepare(chosen)
    return launch.run(ready, command) if as_session else launch.become(ready, command)


def session(arguments: list[str]) -> int:
    return main(arguments, as_session=True)
