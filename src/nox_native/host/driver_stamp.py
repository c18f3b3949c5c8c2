"""Notice a change of NVIDIA driver or GPU without loading the driver. On the warm path: import only `os`."""

import os
import sys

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


def driver_stamp() -> str:
    """Text that changes when the driver does (on Linux, also when a card does). Empty where there is no driver."""
    if sys.platform == "win32":
        candidates = [
            os.path.join(os.environ.get("SYSTEMROOT", "C:\\Windows"), "System32", "nvml.dll")
        ]
    else:
        folders = [*filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":")), *_LINUX_FOLDERS]
        candidates = [folder + "/libnvidia-ml.so.1" for folder in folders]
    for path in candidates:
        try:
            status = os.stat(path)
        except OSError:
            continue
        return f"{path} {status.st_size} {status.st_mtime_ns} {_cards()}"
    return ""


def _cards() -> list[str]:
    try:
        cards = []
        for slot in sorted(os.listdir(_LINUX_GPUS)):
            with open(f"{_LINUX_GPUS}/{slot}/information") as file:
                cards.append(file.readline())
    except OSError:
        return []
    return cards
