"""Watch, through NVML, who uses the GPUs. Runs in a child process: see `isolated`."""

import contextlib
import functools
import os
import sys
import time
from pathlib import Path
from typing import Any

import pynvml

_INTERVAL = 0.01


def main(request: dict[str, str]) -> dict[str, Any]:
    """Create the file `request["flag"]` once the GPUs' present users are known, and watch until it is deleted."""
    parent, flag = os.getppid(), Path(request["flag"])
    before, least = look()
    seen: dict[int, bool | None] = {}
    rise = 0
    flag.touch()
    while flag.exists() and os.getppid() == parent:
        processes, used = look()
        for pid in processes - before:
            if pid not in seen:
                seen[pid] = _has_variable(pid, request["mark"])
        least = min(least, used)
        rise = max(rise, used - least)
        time.sleep(_INTERVAL)
    return {
        "ours": [pid for pid, ours in seen.items() if ours],
        "untraced": [pid for pid, ours in seen.items() if ours is None],
        "memory": rise,
    }


def look() -> tuple[set[int], int]:
    """The processes that have a CUDA context, and the memory in use, as far as this driver tells."""
    processes, used = set(), 0
    for device in _devices():
        with contextlib.suppress(pynvml.NVMLError):
            processes |= {
                process.pid for process in pynvml.nvmlDeviceGetComputeRunningProcesses(device)
            }
        with contextlib.suppress(pynvml.NVMLError):
            used += pynvml.nvmlDeviceGetMemoryInfo(device).used
    return processes, used


@functools.cache
def _devices() -> list[Any]:
    pynvml.nvmlInit()
    return [
        pynvml.nvmlDeviceGetHandleByIndex(index) for index in range(pynvml.nvmlDeviceGetCount())
    ]


def _has_variable(pid: int, mark: str) -> bool | None:
    """None where that cannot be told: on Windows, and in a container, whose driver gives the host's numbers."""
    if sys.platform != "linux":
        return None
    try:
        environment = Path(f"/proc/{pid}/environ").read_bytes()
    except PermissionError:
        return False
    except OSError:
        return None
    return mark.encode() in environment.split(b"\0") if environment else None
