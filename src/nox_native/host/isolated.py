"""Run code that loads foreign libraries in a child process, since they can crash or hang."""

from __future__ import annotations

import json
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from nox_native.base import processes

_RUNNER = Path(__file__).with_name("runner_child.py")


class Outcome(Struct, frozen=True):
    value: Any
    """What the script's `main(request)` returned, or None if it did not return."""
    failure: str
    """How the child ended, as in "crashed (signal 11)". Empty on success."""
    timed_out: bool
    output: str
    """The end of what the child printed."""


def run_isolated(
    script: Path, request: object, *, timeout: float, env: Mapping[str, str] | None = None
) -> Outcome:
    """Call `main(request)` of the Python file `script` in a new process.

    The request and the result travel as JSON.
    """
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        result_file = Path(scratch, "result.json")
        # -P keeps the scripts' folders off sys.path, so they import nothing of ours by accident.
        command = [sys.executable, "-P", str(_RUNNER), str(script), str(result_file)]
        name = f"the {script.stem.removesuffix('_child')} process"
        child = processes.capture_log(
            command, stdin=json.dumps(request), env=env, timeout=timeout, known_as=name
        )
        if child.ok and result_file.exists():
            return Outcome(json.loads(result_file.read_text()), "", False, child.output)
    return Outcome(None, _describe_ending(child.code, timeout), child.code is None, child.output)


def _describe_ending(code: int | None, timeout: float) -> str:
    if code is None:
        return f"gave no answer within {timeout:g} s"
    if code < 0:
        return f"crashed (signal {-code})"
    if code > 255:  # a Windows exception
        return f"crashed (status {code:#x})"
    return f"stopped with exit code {code}"
