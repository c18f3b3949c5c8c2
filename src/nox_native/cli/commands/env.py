"""Print the toolchain's environment, installing what is missing first."""

import json
import os
import sys

from nox_native.base import report
from nox_native.base.errors import UsageError
from nox_native.cli import options
from nox_native.env import shells
from nox_native.host import activation
from nox_native.run import cache, launch
from nox_native.run.environment import Environment

if sys.platform == "win32":
    from nox_native.windows import system


def main(arguments: list[str]) -> int:
    parser = options.selecting_parser("env", __doc__)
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
    in_github = os.environ.get("GITHUB_ENV") and os.environ.get("GITHUB_PATH")
    if given.shell == "github" and not in_github:
        fix = "run this in a step of GitHub Actions"
        raise UsageError("GITHUB_ENV and GITHUB_PATH are not set", fix)

    environment = cache.prepare(os.getcwd(), options.selection(given))
    launch.place_dlls(environment)
    if given.json:
        _print_json(environment)
    elif given.shell == "github":
        _append_to_github_files(environment)
    else:
        print_script(environment, given.shell or _users_shell())
    return 0


def _print_json(environment: Environment) -> None:
    changes = environment.changes()
    # The record of an activation names the checkout, and this output is the same in every one.
    changes.pop(activation.VARIABLE, None)
    if activation.VARIABLE in os.environ:
        changes[activation.VARIABLE] = None
    print(json.dumps({"version": 1, "env": changes}, indent=2))


def _append_to_github_files(environment: Environment) -> None:
    changes = environment.changes()
    for name in shells.cannot_unset_in_github(environment.edits, changes):
        report.warn(
            f"later steps keep {name}, which overrides the toolchain, since GitHub cannot unset a variable; "
            "remove it from the job or the runner, or run those steps through `nox-native exec`"
        )
    assignments, folders = shells.github(environment.edits, changes)
    for variable, text in (("GITHUB_ENV", assignments), ("GITHUB_PATH", folders)):
        with open(os.environ[variable], "ab") as file:
            file.write(os.fsencode(text))


def print_script(environment: Environment, shell: str) -> None:
    windows = sys.platform == "win32"
    script = shells.script(
        shell, environment.edits, environment.changes(), os.environ, windows=windows
    )
    if sys.platform == "win32" and shell == "cmd":
        sys.stdout.buffer.write(shells.batch_file(script, system.code_page()))
    else:
        sys.stdout.buffer.write(os.fsencode(script))
    sys.stdout.flush()


def _users_shell() -> str:
    if sys.platform == "win32":
        return "git-bash" if os.environ.get("MSYSTEM") else "powershell"
    name = os.path.basename(os.environ.get("SHELL", ""))
    return name if name in shells.SHELLS else "sh"
