"""Run code that loads foreign libraries in a child process, since they crash and hang."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# The script is run by path and kept off sys.path (-P), so it imports nothing of ours by accident.
_BOOTSTRAP = """
import json, os, runpy, sys
if sys.platform == "win32":
    import ctypes
    ctypes.windll.kernel32.SetErrorMode(0x8003)  # a crash must not wait behind a dialog
answer = runpy.run_path(sys.argv[1])["main"](json.load(sys.stdin))
with open(sys.argv[2], "w") as file:
    json.dump(answer, file)
sys.stdout.flush()
os._exit(0)  # foreign destructors crash too
"""
_OUTPUT_KEPT = 64 * 1024


@dataclass(frozen=True)
class Outcome:
    value: Any
    """What the script's `main(request)` returned; None if it did not return."""
    failure: str
    """Empty on success; else how the child ended, worded to follow its name: "crashed (signal 11)"."""
    timed_out: bool
    output: str
    """The end of what the child printed."""


def run_isolated(
    script: Path, request: object, *, timeout: float, env: Mapping[str, str] | None = None
) -> Outcome:
    """Call `main(request)` of the Python file `script` in a new process. Both ways, values are JSON."""
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        tempfile.TemporaryFile() as log,
    ):
        answer = Path(scratch, "answer.json")
        command = [sys.executable, "-P", "-c", _BOOTSTRAP, str(script), str(answer)]
        try:
            code: int | None = subprocess.run(
                command,
                input=json.dumps(request).encode(),
                stdout=log,
                stderr=log,
                env=env,
                timeout=timeout,
            ).returncode
        except subprocess.TimeoutExpired:
            code = None
        log.seek(max(0, log.seek(0, os.SEEK_END) - _OUTPUT_KEPT))
        output = log.read().decode(errors="replace")
        if code == 0 and answer.exists():
            return Outcome(json.loads(answer.read_text()), "", False, output)
    return Outcome(None, _ending(code, timeout), code is None, output)


def _ending(code: int | None, timeout: float) -> str:
    if code is None:
        return f"gave no answer within {timeout:g} s"
    if code < 0:
        return f"crashed (signal {-code})"
    return f"crashed (status {code:#x})" if code > 255 else f"stopped with exit code {code}"
