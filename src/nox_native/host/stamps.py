"""Notice that a file or the NVIDIA driver has changed, without opening it.

Imported on a cache hit.
"""

import os
import sys

Stamp = tuple[int, int, int] | None
"""A file's modification time, change time and size. None if there is no such file."""
Trial = tuple[tuple[str, ...], tuple[Stamp, ...], tuple[str, ...]]
"""A test of a compiler: the files that decide it, their stamps, and the flags."""

_LINUX_FOLDERS = (
    "/usr/lib/x86_64-linux-gnu",
    "/usr/lib/aarch64-linux-gnu",
    "/usr/lib64",
    "/usr/lib",
    "/usr/lib/wsl/lib",
    "/usr/local/nvidia/lib64",
    "/run/opengl-driver/lib",
)
_LINUX_GPUS = "/proc/driver/nvidia/gpus"


def stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size


def driver_stamp() -> str:
    """Return text that changes when the driver does, or "" if there is no driver.

    On Linux it also changes when a card does.
    """
    for path in _places_of_nvml():
        try:
            status = os.stat(path)
        except OSError:
            continue
        return f"{path} {status.st_size} {status.st_mtime_ns} {_card_models()}"
    return ""


def _places_of_nvml() -> list[str]:
    if sys.platform == "win32":
        return [os.path.join(os.environ.get("SYSTEMROOT", "C:\\Windows"), "System32", "nvml.dll")]
    folders = [*os.environ.get("LD_LIBRARY_PATH", "").split(":"), *_LINUX_FOLDERS]
    return [f"{folder}/libnvidia-ml.so.1" for folder in folders if folder]


def _card_models() -> list[str]:
    models = []
    try:
        for slot in sorted(os.listdir(_LINUX_GPUS)):
            with open(f"{_LINUX_GPUS}/{slot}/information") as file:
                models.append(file.readline())
    except OSError:
        return []
    return models
