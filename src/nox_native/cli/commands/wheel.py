"""Build one wheel for this machine, and verify it. Other options go to `maturin build`."""

import sys

from nox_native.base.errors import UsageError
from nox_native.cli import wheel_options
from nox_native.host import programs
from nox_native.wheels import build, job

# Options of maturin that would undo our own repair, or make more than one wheel.
_REFUSED_OPTIONS = (
    *("--auditwheel", "--skip-auditwheel", "--compatibility", "--manylinux"),
    *("--find-interpreter", "-f", "--sdist", "--bindings", "-b"),
)


def main(arguments: list[str]) -> int:
    parser = wheel_options.parser("wheel", __doc__)
    parser.add_argument(
        "-i", "--interpreter", default=sys.executable, metavar="PYTHON", help="default: this one"
    )
    end = arguments.index("--") if "--" in arguments else len(arguments)
    given, for_maturin = parser.parse_known_args(arguments[:end])
    for word in for_maturin:
        if word.partition("=")[0] in _REFUSED_OPTIONS:
            raise UsageError(
                f"the wheel session does not take {word}",
                "set `bindings` or `compatibility` under [tool.maturin]; for several Pythons, use cibuildwheel",
            )
    python = programs.find(given.interpreter)
    if python is None:
        problem = f"there is no Python called {given.interpreter}"
        raise UsageError(problem, "give --interpreter its path")
    with job.prepare(wheel_options.request(given)) as wheel_job:
        build.build_and_publish(wheel_job, python, [*for_maturin, *arguments[end:]])
    return 0
