"""Start other programs. NOX_NATIVE_VERBOSE=1 shows each command."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO, NamedTuple

from nox_native.base import batch_files, patience, report
from nox_native.base.errors import NoxNativeError
from nox_native.base.relay import start_relays
from nox_native.base.signals import SignalForwarder

_MOST_LOG_BYTES = 1 << 20

Command = Sequence[str | Path]


class Finished(NamedTuple):  # a dataclass would cost a session a millisecond
    """How a program ended."""

    code: int | None
    """None if it was stopped at its time limit."""
    output: str
    errors: str = ""
    """Standard error, where it was kept apart from `output`."""

    @property
    def ok(self) -> bool:
        return self.code == 0


def capture(
    command: Command,
    *,
    env: Mapping[str, str] | None = None,
    cwd: str | Path | None = None,
    stdin: str = "",
    timeout: float | None = None,
) -> Finished:
    """Run a program quietly, and return its standard output and standard error apart."""
    try:
        with _waiting_for(command):
            done = subprocess.run(
                _announce(command),
                env=env,
                cwd=cwd,
                input=stdin.encode(),
                capture_output=True,
                timeout=timeout,
            )
    except subprocess.TimeoutExpired:
        return Finished(None, "")
    output = done.stdout.decode(errors="replace")
    return Finished(done.returncode, output, done.stderr.decode(errors="replace"))


def capture_log(
    command: Command,
    *,
    env: Mapping[str, str] | None = None,
    cwd: str | Path | None = None,
    stdin: str = "",
    timeout: float | None = None,
    known_as: str = "",
) -> Finished:
    """Run a program quietly, and return the last megabyte of both its streams, merged.

    They go to a file. A daemon that the program starts would hold a pipe open for ever.
    """
    with tempfile.TemporaryFile() as log, _waiting_for(command, known_as):
        code: int | None
        try:
            code = subprocess.run(
                _announce(command),
                env=env,
                cwd=cwd,
                input=stdin.encode(),
                stdout=log,
                stderr=log,
                timeout=timeout,
            ).returncode
        except subprocess.TimeoutExpired:
            code = None
        length = log.seek(0, os.SEEK_END)
        log.seek(max(0, length - _MOST_LOG_BYTES))
        return Finished(code, log.read().decode(errors="replace"))


def run_visibly(
    command: Command,
    env: Mapping[str, str],
    *,
    keep_output: bool,
    interactive: bool = True,
    cwd: str | Path | None = None,
    stdout: IO[bytes] | None = None,
) -> tuple[int, str]:
    """Run a program whose output the user sees, and return its exit code as a shell would.

    With `keep_output`, this also returns the end of what it printed. A file in `stdout` takes
    the standard output away from the user.
    """
    words = _announce(command)
    line = batch_files.command_line(words) if sys.platform == "win32" else words
    sys.stdout.flush()
    output, errors = start_relays(interactive=interactive) if keep_output else (None, None)
    relays = [relay for relay in dict.fromkeys((output, errors)) if relay]
    with SignalForwarder() as signals:
        try:
            child = subprocess.Popen(
                line,
                env=env,
                cwd=cwd,
                stdout=stdout or (output.child_end if output else None),
                stderr=errors.child_end if errors else None,
                close_fds=sys.platform == "win32",  # on POSIX, the child inherits our shared locks
            )
        finally:
            for relay in relays:
                os.close(relay.child_end)
        signals.forward_to(child.send_signal)
        code = child.wait()
    printed = b"\n".join([relay.drain(hurry=bool(signals.requests_to_end)) for relay in relays])

    for number in signals.requests_to_end:
        signal.raise_signal(number)  # now that the child has ended, so do we
    if signals.was_interrupted(code):
        raise KeyboardInterrupt
    for relay in relays:
        if relay.failure:
            problem = f"the output of {Path(words[0]).name} was lost: {relay.failure.strerror}"
            raise NoxNativeError(problem, "check the file or the pipe that it goes to")
    if code < 0:  # killed by that signal
        code = 128 - code
    return code, printed.decode(errors="replace")


def _waiting_for(command: Command, known_as: str = "") -> AbstractContextManager[None]:
    name = known_as or Path(command[0]).name
    return patience.announce_if_slow(f"waiting for {name}", is_detail=True)


def _announce(command: Command) -> list[str]:
    words = [str(word) for word in command]
    report.running(words)
    return words
