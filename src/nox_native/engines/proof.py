"""Find out whether a GPU can be used here, and whether a command did use it."""

from __future__ import annotations

import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from msgspec import Struct

from nox_native.base import report
from nox_native.base.errors import NoxNativeError
from nox_native.host.isolated import run_isolated

_MARK_VARIABLE = "NOX_NATIVE_GPU_RUN"
_OBSERVER = Path(__file__).with_name("observer_child.py")
_SECONDS_TO_START = 60
_SECONDS_TO_WATCH = 7 * 86400


class Trial(Struct, frozen=True):
    """What the driver showed when we opened the GPU. The tests should show the same."""

    error: str
    listed: bool = False
    """Whether the driver listed that process. Not every driver lists them."""
    memory: int = 0
    """The GPU memory that it took."""


def try_gpu() -> Trial:
    script = Path(__file__).with_name("cuda_child.py")
    outcome = run_isolated(script, {"observer": str(_OBSERVER)}, timeout=_SECONDS_TO_START)
    if outcome.failure:
        return Trial(f"a program that opened it {outcome.failure}")
    return Trial(**outcome.value)


def observe(trial: Trial, run: Callable[[dict[str, str]], int]) -> tuple[int, str]:
    """Watch the GPU while `run` runs. It must pass the variables that it gets on to its command.

    Returns its exit code, and the evidence of GPU use, which is empty if there is none.
    """
    mark = os.urandom(8).hex()
    # Leaving the block deletes the flag file, which ends the watch.
    with ThreadPoolExecutor(1) as pool, tempfile.TemporaryDirectory() as scratch:
        flag = Path(scratch, "watching")
        request = {"flag": str(flag), "mark": f"{_MARK_VARIABLE}={mark}"}
        watching = pool.submit(run_isolated, _OBSERVER, request, timeout=_SECONDS_TO_WATCH)
        while not (flag.exists() or watching.done()):
            time.sleep(0.01)
        code = 0 if watching.done() else run({_MARK_VARIABLE: mark})
    outcome = watching.result()
    if outcome.failure:
        raise NoxNativeError(
            f"the process that watches the GPU {outcome.failure}", "check that `nvidia-smi` works"
        )
    return code, _evidence(trial, **outcome.value)


def _evidence(trial: Trial, ours: list[int], untraced: list[int], memory: int) -> str:
    if ours:
        return f"the driver listed process {ours[0]} of the tests on the GPU"
    if untraced:
        return f"the driver listed a new process, {untraced[0]}, on the GPU while the tests ran"
    rose_enough = trial.memory > 0 and memory >= trial.memory / 2
    if not trial.listed and rose_enough:
        return f"GPU memory in use rose by {report.size(memory)} while the tests ran (this driver lists no processes)"
    return ""
