"""Use an installed wheel as its user would: import its modules and start its programs."""

from __future__ import annotations

import os
import sys
import tempfile
from pathlib import Path

from . import commands, contents
from .wheel_file import WheelError, support_name, unpack

_SECONDS_TO_FINISH = 300
_SECONDS_FOR_HELP = 20
_RUST_PANIC = 101
_COULD_NOT_START = (126, 127)
_KEPT_VARIABLES = (
    *("HOME", "USERPROFILE", "LANG", "LC_ALL", "TMPDIR", "TEMP", "TMP"),
    *("SYSTEMROOT", "LOCALAPPDATA", "APPDATA"),
)


def clean_environment(python: Path) -> dict[str, str]:
    """Make an environment without the toolchain, or anything else from the builder's shell."""
    env = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
    system = os.path.join(env["SYSTEMROOT"], "System32") if sys.platform == "win32" else os.defpath
    return {**env, "PATH": os.pathsep.join([str(python.parent), system])}


def try_out(wheel: Path, python: Path, arguments: list[str] | None) -> dict[str, str]:
    """Import each module, and start each program with `--help`.

    A program is free to refuse that, so the output of those that did is returned, by name.
    With `arguments`, programs get those instead, and must succeed.
    """
    support = support_name(wheel)
    refusals = {}
    with tempfile.TemporaryDirectory() as scratch:
        root, empty_folder = Path(scratch, "wheel"), Path(scratch, "empty")
        unpack(wheel, root)
        empty_folder.mkdir()
        modules = contents.extensions(root, support)
        programs = contents.programs(root, support)
        if not modules and not programs:
            fix = "check `bindings` under [tool.maturin]"
            raise WheelError("it holds no extension module and no program", fix)

        for name in modules:
            _run_python(python, empty_folder, f"`import {name}`", f"import {name}")
        if (root / support).exists():
            code = f"import {support}; {support}.load()"
            _run_python(python, empty_folder, "loading its run-time libraries", code)
        for program in programs:
            refusal = _start_program(python, empty_folder, program.name, arguments)
            if refusal is not None:
                refusals[program.name] = refusal
    return refusals


def _run_python(python: Path, cwd: Path, activity: str, code: str) -> None:
    command = [str(python), "-I", "-c", code]
    env = clean_environment(python)
    status, output = commands.run(command, env=env, cwd=cwd, timeout=_SECONDS_TO_FINISH)
    if status != 0:
        raise _failure(activity, status, output.replace("Traceback (most recent call last):\n", ""))


def _start_program(python: Path, cwd: Path, name: str, arguments: list[str] | None) -> str | None:
    """Start a program. Returns its output if it merely refused `--help`."""
    words = ["--help"] if arguments is None else arguments
    timeout = _SECONDS_FOR_HELP if arguments is None else _SECONDS_TO_FINISH
    command = [str(python.parent / name), *words]
    status, output = commands.run(command, env=clean_environment(python), cwd=cwd, timeout=timeout)
    if status == 0:
        return None
    if arguments is not None or _crashed(status):
        raise _failure(f"`{' '.join([name, *words])}`", status, output)
    return output


def _crashed(status: int | None) -> bool:
    if status is None:
        return False  # a program that is still running has started
    is_signal_or_windows_exception = not 0 <= status <= 255
    return is_signal_or_windows_exception or status in (_RUST_PANIC, *_COULD_NOT_START)


def _failure(activity: str, status: int | None, output: str) -> WheelError:
    ending = "did not end" if status is None else f"ended with status {status}"
    problem = f"{activity} {ending} in a clean environment"
    if output:
        problem += f":\n{output}"
    fix = "make it work with no toolchain and no variable set; for a program, see --try-with"
    return WheelError(problem, fix)
