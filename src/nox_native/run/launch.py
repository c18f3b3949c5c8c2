"""Run a command in the toolchain's environment. On the warm path."""

import os
import sys

from nox_native.base import report
from nox_native.base.mutex import Mutex
from nox_native.host import programs
from nox_native.run.environment import Environment


def place_dlls(environment: Environment, command: "list[str] | None" = None) -> None:
    """Copy DLLs next to cargo's programs. Runs before every command: `cargo clean` deletes them."""
    if environment.dll_placement:
        from nox_native.windows import beside

        beside.place(environment.dll_placement, command or [], environment.working_folder)


def replace_process(environment: Environment, command: list[str]) -> int:
    """Hand this process over to the command, with its streams, signals and exit code."""
    place_dlls(environment, command)
    env = environment.variables()
    program = programs.require(command[0], env["PATH"])
    _check_compiler_cache(environment)
    for held in _check_engine_caches(environment):
        held.pass_to_children()
    sys.stdout.flush()

    if sys.platform == "win32":  # which has no exec, so stay and wait
        from nox_native.base import processes

        code, _ = processes.run_visibly([program, *command[1:]], env, keep_output=False)
        return code

    import _signal  # type: ignore[import-not-found]  # `signal` would import enum

    # Python ignores these two signals, and the command would inherit that.
    _signal.signal(_signal.SIGPIPE, _signal.SIG_DFL)
    _signal.signal(_signal.SIGXFSZ, _signal.SIG_DFL)
    report.running([program, *command[1:]])
    return os.execve(program, command, env)


def run(
    environment: Environment,
    command: list[str],
    *,
    extra_env: "dict[str, str] | None" = None,
    cwd: "str | None" = None,
) -> tuple[int, str]:
    """Run a command as a session does: its output passes through, and a failure is explained.

    Returns its exit code, and the end of its output where that could be seen.
    """
    from nox_native.base import processes

    place_dlls(environment, command)
    env = environment.variables() | (extra_env or {})
    program = programs.require(command[0], env["PATH"])
    # Any program but cargo may be interactive, and then needs the real terminal.
    keep_output = command[0] == "cargo" or not sys.stderr.isatty()
    if keep_output and sys.platform == "win32":
        from nox_native.windows import console

        env = console.cargo_display_variables() | env

    _check_compiler_cache(environment)
    only_compiles = command[:2] in (["cargo", "build"], ["cargo", "check"])
    interactive = not only_compiles and command[:2] != ["cargo", "test"]
    cache_mutexes = [] if only_compiles else _check_engine_caches(environment)
    try:
        code, output = processes.run_visibly(
            [program, *command[1:]], env, keep_output=keep_output, interactive=interactive, cwd=cwd
        )
    finally:
        for held in cache_mutexes:
            held.release()
    if code:
        from nox_native.run import failures

        failures.explain(output)
    return code, output


def _check_compiler_cache(environment: Environment) -> None:
    if "sccache" in environment.programs:
        from nox_native.run import sccache

        sccache.check(environment)


def _check_engine_caches(environment: Environment) -> list[Mutex]:
    """Empty the stale caches. The returned mutexes keep others from emptying them meanwhile."""
    if not environment.engine_caches:
        return []
    from nox_native.engine_cache import guard

    return guard.ensure_fresh(environment.engine_caches)
