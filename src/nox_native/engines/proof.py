"""Whether a GPU can be used here, and whether a command did use it."""

from __future__ import annotations

import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from nox_native.base import report
from nox_native.base.errors import NoxNativeError
from nox_native.host.isolated import run_isolated

VARIABLE = "NOX_NATIVE_GPU_RUN"
_OBSERVER = Path(__file__).with_name("observer_child.py")
_START_LIMIT, _WATCH_LIMIT = 60, 7 * 86400


@dataclass(frozen=True)
class Trial:
    """What happened when a process of our own opened the GPU. It shows what to look for while the tests run."""

    error: str
    listed: bool = False
    """Whether the driver listed that process. Not every driver lists them."""
    memory: int = 0
    """The GPU memory that it took."""


def try_gpu() -> Trial:
    script = Path(__file__).with_name("cuda_child.py")
    outcome = run_isolated(script, {"observer": str(_OBSERVER)}, timeout=_START_LIMIT)
    return (
        Trial(f"a program that opened it {outcome.failure}")
        if outcome.failure
        else Trial(**outcome.value)
    )


def observe(trial: Trial, run: Callable[[dict[str, str]], int]) -> tuple[int, str]:
    """Call `run` with variables to pass on. Returns its exit code, and the evidence of GPU use: empty if none."""
    mark = os.urandom(8).hex()
    with (
        ThreadPoolExecutor(1) as pool,
        tempfile.TemporaryDirectory() as scratch,
    ):  # deleting the flag ends the watch
        flag = Path(scratch, "watching")
        request = {"flag": str(flag), "mark": f"{VARIABLE}={mark}"}
        watching = pool.submit(run_isolated, _OBSERVER, request, timeout=_WATCH_LIMIT)
        while not (flag.exists() or watching.done()):
            time.sleep(0.01)
        code = 0 if watching.done() else run({VARIABLE: mark})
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
    if not trial.listed and 0 < trial.memory <= 2 * memory:
        return f"GPU memory in use rose by {report.size(memory)} while the tests ran (this driver lists no processes)"
    return ""
