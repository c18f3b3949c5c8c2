"""Run a command in the toolchain's environment. Imported on a cache hit."""

import os
import sys

from nox_native.base import report
from nox_native.base.file_locks import FileLock
from nox_native.env.edits import merge
from nox_native.host import programs
from nox_native.run.environment import Environment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import IO

_ONLY_COMPILE = ("build", "check", "clippy", "doc", "fmt")


def place_dlls(environment: Environment, command: "list[str] | None" = None) -> None:
    """Copy DLLs next to cargo's programs. Runs before every command: `cargo clean` deletes them."""
    if environment.dll_placement:
        from nox_native.windows import beside

        beside.place(environment.dll_placement, command or [], environment.working_folder)


def replace_process(environment: Environment, command: list[str]) -> int:
    """Hand this process over to the command, with its streams, signals and exit code."""
    place_dlls(environment, command)
    _note_installation(environment, command)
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
    extra_env: "Mapping[str, str | None] | None" = None,
    cwd: "str | None" = None,
    success_codes: tuple[int, ...] = (0,),
    stdout: "IO[bytes] | None" = None,
) -> tuple[int, str]:
    """Run a command as a session does: its output passes through, and a failure is explained.

    Returns its exit code, and the end of its output where that could be seen.
    """
    from nox_native.base import processes

    env = merge(environment.variables(), dict(extra_env or {}))
    program = programs.require(command[0], env.get("PATH", ""))
    # Any program but cargo may be interactive, and then needs the real terminal.
    keep_output = command[0] == "cargo" or not sys.stderr.isatty()
    if keep_output and sys.platform == "win32":
        from nox_native.windows import console

        env = console.cargo_display_variables() | env

    interactive = _cargos_subcommand(command) not in (*_ONLY_COMPILE, "test", "bench")
    cache_locks = get_ready(environment, command)
    try:
        code, output = processes.run_visibly(
            [program, *command[1:]],
            env,
            keep_output=keep_output,
            interactive=interactive,
            cwd=cwd,
            stdout=stdout,
        )
    finally:
        for held in cache_locks:
            held.release()
    if code not in success_codes:
        from nox_native.run import failures

        failures.explain(output, environment.tools)
    return code, output


def get_ready(environment: Environment, command: list[str]) -> list[FileLock]:
    """Place DLLs and check caches. Release the returned file locks when the command has ended."""
    place_dlls(environment, command)
    _note_installation(environment, command)
    _check_compiler_cache(environment)
    return [] if _cargos_subcommand(command) in _ONLY_COMPILE else _check_engine_caches(environment)


def _cargos_subcommand(command: list[str]) -> str:
    return command[1] if len(command) > 1 and command[0] == "cargo" else ""


def _note_installation(environment: Environment, command: list[str]) -> None:
    """Let `prune` find the programs of a `cargo install`, which may be in a shell's script."""
    words = [*command, *" ".join(command).split()]
    if environment.usage_locks and "install" in words and any("cargo" in word for word in words):
        from pathlib import Path

        from nox_native.store import dependents

        folder = Path(environment.working_folder)
        dependents.note_cargo_install(words, environment.variables(), folder)


def _check_compiler_cache(environment: Environment) -> None:
    if "sccache" in environment.programs:
        from nox_native.run import sccache

        sccache.check(environment)


def _check_engine_caches(environment: Environment) -> list[FileLock]:
    """Empty the stale caches. The returned file locks keep others from emptying them meanwhile."""
    if not environment.engine_caches:
        return []
    from nox_native.engine_cache import guard

    return guard.ensure_fresh(environment.engine_caches)
