"""Print the toolchain's environment, installing what is missing first."""

import json
import os
import sys

from nox_native.base.errors import UsageError
from nox_native.cli import options
from nox_native.plan import shells
from nox_native.run import launch
from nox_native.run import saved_result as warm


def main(arguments: list[str]) -> int:
    parser = options.parser("env", __doc__)
    form = parser.add_mutually_exclusive_group()
    form.add_argument(
        "--json", action="store_true", help="each variable's final value, or null to unset it"
    )
    form.add_argument(
        "--shell",
        choices=(*shells.SHELLS, "github"),
        help="a script for this shell (default: yours); github appends to the runner's files instead",
    )
    given = parser.parse_args(arguments)
    if given.shell == "github" and not (
        os.environ.get("GITHUB_ENV") and os.environ.get("GITHUB_PATH")
    ):
        raise UsageError(
            "GITHUB_ENV and GITHUB_PATH are not set", "run this in a step of GitHub Actions"
        )
    ready = warm.prepare(options.selection(given))
    launch.stage(ready)
    changes = ready.changes()
    if given.json:
        print(json.dumps({"version": 1, "env": changes}, indent=2))
    elif given.shell == "github":
        for variable, text in zip(
            ("GITHUB_ENV", "GITHUB_PATH"), shells.github(ready.edits, changes), strict=True
        ):
            with open(os.environ[variable], "ab") as file:
                file.write(os.fsencode(text))
    else:
        script = shells.script(
            given.shell or _own_shell(), ready.edits, changes, windows=sys.platform == "win32"
        )
        if given.shell == "cmd" and sys.platform == "win32":
            from nox_native.windows import system

            sys.stdout.buffer.write(shells.batch_file(script, system.code_page()))
        else:
            sys.stdout.buffer.write(os.fsencode(script))
        sys.stdout.flush()
    return 0


def _own_shell() -> str:
    if sys.platform == "win32":
        return "git-bash" if os.environ.get("MSYSTEM") else "powershell"
    name = os.path.basename(os.environ.get("SHELL", ""))
    return name if name in shells.SHELLS else "sh"
