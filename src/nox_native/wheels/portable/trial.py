"""Use an installed wheel as its user would: import its modules and start its programs."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from . import contents
from .wheel_file import WheelError, support_name, unpack

_SECONDS_TO_IMPORT, _SECONDS_TO_RUN = 300, 20
_PANIC, _NOT_STARTED = 101, (126, 127)
_KEPT = (
    "HOME",
    "USERPROFILE",
    "LANG",
    "LC_ALL",
    "TMPDIR",
    "TEMP",
    "TMP",
    "SYSTEMROOT",
    "LOCALAPPDATA",
    "APPDATA",
)


def clean_environment(python: Path) -> dict[str, str]:
    """No toolchain, and nothing else that the builder's shell has put on a search path."""
    env = {name: os.environ[name] for name in _KEPT if name in os.environ}
    system = os.path.join(env["SYSTEMROOT"], "System32") if sys.platform == "win32" else os.defpath
    return {**env, "PATH": os.pathsep.join([str(python.parent), system])}


def try_out(wheel: Path, python: Path, arguments: list[str] | None) -> dict[str, str]:
    """Returns, by each program's name, the output of those that refused `--help`, which a program is free to do.

    With `arguments`, programs get those instead, and must succeed.
    """
    support, refusals = support_name(wheel), {}
    with tempfile.TemporaryDirectory() as scratch:
        root, empty = Path(scratch, "wheel"), Path(scratch, "empty")
        unpack(wheel, root)
        empty.mkdir()
        modules, programs = contents.extensions(root, support), contents.programs(root, support)
        if not modules and not programs:
            raise WheelError(
                "it holds no extension module and no program",
                "check `bindings` under [tool.maturin]",
            )
        checks = {f"`import {name}`": [f"import {name}"] for name in modules}
        if (root / support).exists():
            checks["loading its run-time libraries"] = [f"import {support}; {support}.load()"]
        for what, code in checks.items():
            status, output = _run(
                [str(python), "-I", "-c", *code], python, empty, _SECONDS_TO_IMPORT
            )
            if status != 0:
                raise _failure(
                    what, status, output.replace("Traceback (most recent call last):\n", "")
                )
        for program in programs:
            words = ["--help"] if arguments is None else arguments
            limit = _SECONDS_TO_RUN if arguments is None else _SECONDS_TO_IMPORT
            status, output = _run([str(python.parent / program.name), *words], python, empty, limit)
            if status != 0 and (arguments is not None or _crashed(status)):
                raise _failure(f"`{' '.join([program.name, *words])}`", status, output)
            if status != 0:
                refusals[program.name] = output
    return refusals


def _crashed(status: int | None) -> bool:
    """A signal is negative, and a Windows exception is huge. A program that is still running has started."""
    return status is not None and (status in (_PANIC, *_NOT_STARTED) or not 0 <= status <= 255)


def _run(command: list[str], python: Path, cwd: Path, seconds: int) -> tuple[int | None, str]:
    with tempfile.TemporaryFile() as log:  # unlike a pipe, a file cannot be held open against us
        try:
            status: int | None = subprocess.call(
                command,
                env=clean_environment(python),
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                timeout=seconds,
            )
        except subprocess.TimeoutExpired:
            status = None
        log.seek(max(log.seek(0, os.SEEK_END) - 8000, 0))
        return status, log.read().decode(errors="replace").replace("\r\n", "\n").strip()


def _failure(what: str, status: int | None, output: str) -> WheelError:
    how = "did not end" if status is None else f"ended with status {status}"
    fix = "make it work with no toolchain and no variable set; for a program, see --try-with"
    return WheelError(
        f"{what} {how} in a clean environment" + (f":\n{output}" if output else ""), fix
    )
