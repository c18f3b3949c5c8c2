"""Build one wheel for this machine, and verify it. Options that are not listed here go to `maturin build`."""

import os
import sys

from nox_native.base.errors import UsageError
from nox_native.host.programs import find
from nox_native.wheels import build, job
from nox_native.wheels.portable import fitting
from nox_native.wheels.publish import publish
from nox_native.wheels.repair import repair
from nox_native.wheels.verify import verify

_DECIDED = (
    "--auditwheel",
    "--skip-auditwheel",
    "--compatibility",
    "--manylinux",
    "--find-interpreter",
    "-f",
    "--sdist",
    "--bindings",
    "-b",
)


def main(arguments: list[str]) -> int:
    parser = job.parser("wheel", __doc__)
    parser.add_argument(
        "-i", "--interpreter", default=sys.executable, metavar="PYTHON", help="default: this one"
    )
    end = arguments.index("--") if "--" in arguments else len(arguments)
    given, more = parser.parse_known_args(arguments[:end])
    for word in more:
        if word.partition("=")[0] in _DECIDED:
            raise UsageError(
                f"the wheel session does not take {word}",
                "set `bindings` or `compatibility` under [tool.maturin]; for several Pythons, use cibuildwheel",
            )
    python = find(given.interpreter, os.environ.get("PATH", ""))
    if python is None:
        raise UsageError(
            f"there is no Python called {given.interpreter}", "give --interpreter its path"
        )
    more += arguments[end:]
    with job.prepared(given, ()) as work:
        wheels = []
        for built in build.build(work, python, more):
            fitting.before_repair(built, work.runtimes)
            wheels.append(repair(work, built, build.linked_folders(work, more)))
            fitting.after_repair(wheels[-1], work.runtimes, work.patchelf)
            verify(work, wheels[-1], python)
        publish(wheels, work.dist)
    return 0
