"""Detect this machine's NVIDIA driver and GPUs."""

from __future__ import annotations

import functools
from pathlib import Path

from msgspec import Struct

from nox_native.host.isolated import run_isolated
from nox_native.host.stamps import driver_stamp


class Gpu(Struct, frozen=True):
    name: str
    sm: int
    """Compute capability times ten: 75 for 7.5."""


class Driver(Struct, frozen=True):
    version: str
    cuda: int
    """The newest CUDA major version that this driver runs."""
    gpus: tuple[Gpu, ...]


@functools.cache
def detect() -> Driver | None:
    """Ask NVML, the driver's management library. Returns None if no driver answers."""
    if not driver_stamp():
        return None
    found = run_isolated(Path(__file__).with_name("nvml_child.py"), None, timeout=20).value
    if not found:
        return None
    gpus = tuple(Gpu(name, sm) for name, sm in found["gpus"])
    return Driver(found["version"], found["cuda"], gpus)
