"""A machine's NVIDIA driver and GPUs: this one's, or those that the user describes."""

from __future__ import annotations

import re

from msgspec import Struct

from nox_native.base.errors import UsageError
from nox_native.diagnose import knowledge
from nox_native.host import hardware
from nox_native.host.hardware import Gpu


class GpuSetup(Struct, frozen=True):
    driver: str | None = None
    """The driver's version. None if it is unknown, and empty if there is no driver."""
    gpus: tuple[Gpu, ...] | None = None
    """None if they are unknown."""

    @staticmethod
    def of_this_machine() -> GpuSetup:
        driver = hardware.detect()
        return GpuSetup(driver.version, driver.gpus) if driver else GpuSetup("")

    def __str__(self) -> str:
        parts = []
        if self.driver is not None:
            parts.append(f"driver {self.driver}" if self.driver else "no NVIDIA driver")
        parts += [describe_gpu(gpu) for gpu in self.gpus or ()]
        return ", ".join(parts)


def parse_gpu_setup(gpus: list[str], driver: str | None) -> GpuSetup | None:
    """Read the machine that `--gpu` and `--driver` describe. Returns None if neither is given."""
    if driver is not None and not re.fullmatch(r"none|\d{3,4}(\.\d{1,3}){0,2}", driver):
        fix = "give the one that `nvidia-smi` shows, as 576.02, or `none`"
        raise UsageError(f"`{driver}` is no driver version", fix)
    if not gpus and driver is None:
        return None
    parsed_gpus = tuple(_parse_gpu(text) for text in gpus)
    return GpuSetup("" if driver == "none" else driver, parsed_gpus or None)


def _parse_gpu(text: str) -> Gpu:
    if match := re.fullmatch(r"(?:sm_?)?([3-9]|1\d)\.?(\d)", text.strip()):
        return Gpu("", int(match[1] + match[2]))
    for pattern, sm in knowledge.load("cuda")["gpus"].items():
        # Spaces are optional, as in "rtx4070ti".
        if re.search(rf"\b(?:{pattern.replace(' ', ' ?')})(?:\b|(?=ti))", text, re.IGNORECASE):
            return Gpu(text, sm)
    raise UsageError(
        f"`{text}` is no GPU that we know",
        "give its compute capability, as 8.9: `nvidia-smi --query-gpu=compute_cap --format=csv` shows it",
    )


def dotted(sm: int) -> str:
    """Write a compute capability as NVIDIA does: 7.5 for 75."""
    return f"{sm // 10}.{sm % 10}"


def describe_gpu(gpu: Gpu) -> str:
    capability = f"compute capability {dotted(gpu.sm)}"
    return f"{gpu.name} ({capability})" if gpu.name else capability
