"""Watch, through NVML, who uses the GPUs. Runs in a child process: see `isolated`."""

import contextlib
import functools
import os
import sys
import time
from pathlib import Path
from typing import Any

import pynvml

_SECONDS_BETWEEN_LOOKS = 0.01


def main(request: dict[str, str]) -> dict[str, Any]:
    """Create the flag file once the GPUs' present users are known, and watch until it is gone."""
    parent = os.getppid()
    flag = Path(request["flag"])
    earlier_users, lowest_memory = look()
    is_ours: dict[int, bool | None] = {}
    memory_rise = 0
    flag.touch()
    while flag.exists() and os.getppid() == parent:
        users, memory = look()
        for pid in users - earlier_users:
            if pid not in is_ours:
                is_ours[pid] = _has_variable(pid, request["mark"])
        lowest_memory = min(lowest_memory, memory)
        memory_rise = max(memory_rise, memory - lowest_memory)
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    return {
        "ours": [pid for pid, ours in is_ours.items() if ours],
        "untraced": [pid for pid, ours in is_ours.items() if ours is None],
        "memory": memory_rise,
    }


def look() -> tuple[set[int], int]:
    """Return the processes with a CUDA context, and the memory in use, if the driver tells."""
    processes = set()
    used = 0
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
    """Tell whether a process has `mark` in its environment.

    Returns None where we cannot tell: on Windows, and in a container, where the driver reports
    the host's process numbers.
    """
    if sys.platform != "linux":
        return None
    try:
        environment = Path(f"/proc/{pid}/environ").read_bytes()
    except PermissionError:
        return False
    except OSError:
        return None
    return mark.encode() in environment.split(b"\0") if environment else None
