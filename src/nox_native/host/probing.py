"""Ask whether this machine has something, by running a command. Imported on a cache hit."""

import os
import sys

from nox_native.base import report
from nox_native.host import activation, programs


def succeeds(command: str) -> bool:
    """Run a command quietly, as the user would with no toolchain active."""
    name, *arguments = command.split()
    env = activation.users_variables()
    program = programs.find(name, env.get("PATH", ""))
    if program is None:
        return False
    try:
        return _exit_code([program, *arguments], env) == 0
    except OSError:
        return False


def _exit_code(command: list[str], env: dict[str, str]) -> "int | None":
    if sys.platform == "win32":
        from nox_native.base import processes

        return processes.capture(command, env=env).code
    # Importing subprocess would take longer than all the rest of a warm run.
    report.running(command)
    silence = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_RDWR, 0) for number in (0, 1, 2)]
    _, status = os.waitpid(os.posix_spawn(command[0], command, env, file_actions=silence), 0)
    return os.waitstatus_to_exitcode(status)
