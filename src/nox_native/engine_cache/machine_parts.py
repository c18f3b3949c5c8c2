"""Describe this machine's driver and GPUs, as parts of a cache's fingerprint."""

from __future__ import annotations

from nox_native.engine_cache.fingerprint import Fingerprint, printable
from nox_native.host import hardware
from nox_native.host.stamps import driver_stamp


def read() -> Fingerprint:
    driver = hardware.detect()
    return {"the driver": printable(driver.version) if driver else "none", "the GPU": gpus()}


def gpus() -> str:
    driver = hardware.detect()
    if driver is None or not driver.gpus:
        return "none"
    return ", ".join(printable(f"{gpu.name} (sm {gpu.sm})") for gpu in driver.gpus)


def driver_is_silent() -> bool:
    """Tell whether a driver is installed but does not answer, as after an upgrade until reboot."""
    return bool(driver_stamp()) and hardware.detect() is None
