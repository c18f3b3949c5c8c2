"""Open your shell with the toolchain's environment. `exit` leaves it."""

import argparse
import json
import os
import sys
from pathlib import Path

from nox_native.base import report
from nox_native.base.records import replace
from nox_native.cli import options
from nox_native.cli.commands import env
from nox_native.env import shells
from nox_native.env.edits import UnsetVariable
from nox_native.host import programs
from nox_native.model import scripts
from nox_native.project import exec_line, guesses
from nox_native.project.selection import Selection
from nox_native.run import cache, launch
from nox_native.run.environment import Environment
from nox_native.store import scripts as stored_scripts

_REQUEST = "NOX_NATIVE_SHELL"
"""Holds the folder and the flags until the shell has started."""
_POSIX_SHELLS = ("sh", "dash", "ash", "ksh", "mksh")


def main(arguments: list[str]) -> int:
    parser = options.selecting_parser("shell", __doc__)
    parser.add_argument("--after-startup", help=argparse.SUPPRESS)
    given = parser.parse_args(arguments)
    if given.after_startup:
        folder, *flags = json.loads(os.environ[_REQUEST])
        environment = _prepare(folder, Selection(flags))
        environment.edits.append(UnsetVariable(_REQUEST))
        env.print_script(environment, given.after_startup)
        return 0

    selection = options.selection(given)
    environment = _prepare(os.getcwd(), selection)
    environment.engine_caches = None  # checking them would hold them for as long as the shell lives
    os.environ[_REQUEST] = json.dumps([os.getcwd(), *selection.flags])
    report.say(f"this shell has the toolchain of {environment.project_root}; `exit` leaves it")
    shell = _users_shell()
    return launch.replace_process(environment, [shell, *_activating_last(shell)])


def _prepare(folder: str, selection: Selection) -> Environment:
    tools = exec_line.tools_to_add([exec_line.MATURIN]) if guesses.uses_maturin(folder) else ()
    return cache.prepare(folder, selection, extra_tools=tools)


def _users_shell() -> str:
    usual = ("pwsh", "powershell", "cmd") if sys.platform == "win32" else ()
    for name in (os.environ.get("SHELL", ""), *usual):
        if name and programs.find(name):
            return name
    return "sh"


def _activating_last(shell: str) -> list[str]:
    """Have a shell activate the toolchain again after its start-up files. Returns its arguments."""
    name = Path(shell).stem.lower()
    syntax = "sh" if name in _POSIX_SHELLS else name
    if syntax not in shells.SHELLS or syntax == "cmd":
        report.warn(f"what {name}'s start-up files set wins over the toolchain")
        return []
    command = [sys.executable, "-P", "-m", "nox_native", "shell", f"--after-startup={syntax}"]
    line = shells.evaluating(syntax, command)
    if syntax == "fish":
        return ["--init-command", line]
    if syntax in ("pwsh", "powershell"):
        return ["-NoExit", "-Command", line]

    script = scripts.shipped(f"startup.{syntax}", {"activate": line})
    if syntax == "zsh":
        script = replace(script, name=".zshenv")
    path = stored_scripts.path_of(script)
    stored_scripts.write(script, path)
    if syntax == "bash":
        return ["--rcfile", str(path)]
    variable = "ZDOTDIR" if syntax == "zsh" else "ENV"
    os.environ["NOX_NATIVE_USERS_STARTUP"] = os.environ.get(variable, "")
    if syntax == "zsh":
        os.environ[variable] = str(path.parent)
    else:  # the shell expands this variable's text, so that must not be a path
        os.environ.update({variable: "$NOX_NATIVE_STARTUP", "NOX_NATIVE_STARTUP": str(path)})
    return []
