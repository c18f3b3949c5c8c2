"""Start a program. This stands in for `base.processes`, which a container does not have."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path

_MOST_BYTES_KEPT = 8000


def run(
    command: list[str],
    *,
    env: dict[str, str] | None = None,
    cwd: Path | None = None,
    timeout: float | None = None,
) -> tuple[int | None, str]:
    """Run a program quietly. Returns its exit status (None at the time limit) and last output."""
    _announce(command)
    with tempfile.TemporaryFile() as log:  # a daemon would hold a pipe open for ever
        status: int | None
        try:
            status = subprocess.call(
                command,
                env=env,
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                timeout=timeout,
            )
        except subprocess.TimeoutExpired:
            status = None
        length = log.seek(0, os.SEEK_END)
        log.seek(max(0, length - _MOST_BYTES_KEPT))
        return status, log.read().decode(errors="replace").replace("\r\n", "\n").strip()


def ask(command: list[str]) -> str:
    """Return a program's standard output, whether or not it succeeds."""
    _announce(command)
    return subprocess.run(command, capture_output=True, text=True, errors="replace").stdout


def run_visibly(command: list[str]) -> int:
    _announce(command)
    return subprocess.call(command)


def _announce(command: list[str]) -> None:
    if os.environ.get("NOX_NATIVE_VERBOSE", "").strip().lower() in ("1", "true", "yes", "on"):
        print("verbose: running", *command, file=sys.stderr)
