"""Open your shell with the toolchain's environment. `exit` leaves it."""

import os
import sys

from nox_native.base import report
from nox_native.cli import options
from nox_native.host import programs
from nox_native.project import exec_line, guesses
from nox_native.run import cache, launch


def main(arguments: list[str]) -> int:
    given = options.selecting_parser("shell", __doc__).parse_args(arguments)
    folder = os.getcwd()
    tools = exec_line.tools_to_add([exec_line.MATURIN]) if guesses.uses_maturin(folder) else ()
    environment = cache.prepare(folder, options.selection(given), extra_tools=tools)
    environment.engine_caches = None  # checking them would hold them for as long as the shell lives
    report.say(f"this shell has the toolchain of {environment.project_root}; `exit` leaves it")
    return launch.replace_process(environment, [_users_shell()])


def _users_shell() -> str:
    usual = ("pwsh", "powershell", "cmd") if sys.platform == "win32" else ()
    for name in (os.environ.get("SHELL", ""), *usual):
        if name and programs.find(name):
            return name
    return "sh"
