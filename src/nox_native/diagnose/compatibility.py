"""Whether a driver and its GPUs can run what a library asks of them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from nox_native.base.errors import UsageError
from nox_native.diagnose.binaries.fatbin import Target
from nox_native.diagnose.binaries.reader import numbers
from nox_native.diagnose.codes import finding
from nox_native.diagnose.knowledge import table
from nox_native.host import hardware
from nox_native.host.hardware import Gpu
from nox_native.model.findings import Finding, Severity


@dataclass(frozen=True)
class Graphics:
    """A machine's driver and GPUs, as far as they are known."""

    driver: str | None = None
    """None if unknown, empty if there is none."""
    gpus: tuple[Gpu, ...] | None = None

    @staticmethod
    def here() -> Graphics:
        driver = hardware.detect()
        return Graphics(driver.version, driver.gpus) if driver else Graphics("")

    def __str__(self) -> str:
        driver = {None: "", "": "no NVIDIA driver"}.get(self.driver, f"driver {self.driver}")
        return ", ".join(filter(None, [driver, *map(_label, self.gpus or ())]))


@dataclass(frozen=True)
class Demand:
    """What one library asks for."""

    name: str
    system: str
    cuda: str = ""
    """The CUDA major version, if known."""
    libraries: tuple[str, ...] = ()
    kernels: Counter[frozenset[Target]] = field(default_factory=Counter)
    rtx: bool = False
    """TensorRT-RTX compiles its kernels on the machine, for a fixed list of GPUs."""


def stated(gpus: list[str], driver: str | None) -> Graphics | None:
    """The machine that `--gpu` and `--driver` describe."""
    if driver is not None and not re.fullmatch(r"none|\d{3,4}(\.\d{1,3}){0,2}", driver):
        raise UsageError(
            f"`{driver}` is no driver version",
            "give the one that `nvidia-smi` shows, as 576.02, or `none`",
        )
    if not gpus and driver is None:
        return None
    return Graphics("" if driver == "none" else driver, tuple(map(_parse_gpu, gpus)) or None)


def _parse_gpu(text: str) -> Gpu:
    if match := re.fullmatch(r"(?:sm_?)?([3-9]|1\d)\.?(\d)", text.strip()):
        return Gpu("", int(match[1] + match[2]))
    for pattern, sm in table("cuda")["gpus"].items():
        if re.search(rf"\b(?:{pattern.replace(' ', ' ?')})(?:\b|(?=ti))", text, re.IGNORECASE):
            return Gpu(text, sm)
    raise UsageError(
        f"`{text}` is no GPU that we know",
        "give its compute capability, as 8.9: `nvidia-smi --query-gpu=compute_cap --format=csv` shows it",
    )


def gpu_findings(
    demand: Demand, graphics: Graphics, *, no_driver: Severity = "error"
) -> list[Finding]:
    """What stands between `demand` and `graphics`. `no_driver` is the severity of having no driver at all."""
    problems = [*_driver(demand, graphics, no_driver)]
    for gpu in graphics.gpus or ():
        problems += _architecture(demand, gpu, graphics)
    if (
        problems
        and demand.system == "windows"
        and not _fitting("windows", graphics.driver, graphics.gpus or ())
    ):
        problems.append(
            finding(
                "directml-suggested",
                f"no CUDA version fits this machine ({graphics}); DirectML may",
            )
        )
    return problems


def requirements(demand: Demand) -> Finding:
    needs = list(demand.libraries or ([f"CUDA {demand.cuda}"] if demand.cuda else []))
    least = _least_driver(demand)
    message = f"{demand.name} needs {', '.join([*needs, f'driver {least} or newer' if least else 'an NVIDIA driver'])}"
    return finding(
        "gpu-stack",
        f"{message}; it has kernels for {_compiled(demand)}" if demand.kernels else message,
    )


def _least_driver(demand: Demand) -> str:
    return str(table("cuda")["cuda"].get(demand.cuda, {}).get("driver", {}).get(demand.system, ""))


def _driver(demand: Demand, graphics: Graphics, no_driver: Severity) -> Iterator[Finding]:
    least = _least_driver(demand)
    if graphics.driver == "":
        yield finding(
            "driver-missing",
            "no NVIDIA driver is installed, so nothing can run on the GPU",
            "",
            no_driver,
        )
    elif graphics.driver and numbers(graphics.driver) < numbers(least):
        message = f"{demand.name} is built for CUDA {demand.cuda}, which needs driver {least}, not {graphics.driver}"
        older = _fitting(demand.system, graphics.driver, graphics.gpus or ())
        fix = f"update the NVIDIA driver to {least} or newer"
        yield finding(
            "driver-too-old",
            message,
            f"{fix}, or use a build for CUDA {older[-1]}" if older else fix,
        )
    elif graphics.gpus == ():
        yield finding("gpu-missing", f"driver {graphics.driver} shows no GPU", "", no_driver)


def _architecture(demand: Demand, gpu: Gpu, graphics: Graphics) -> Iterator[Finding]:
    oldest, newest = table("cuda")["cuda"].get(demand.cuda, {}).get("sm", (0, gpu.sm))
    # Some source files are compiled for a few GPUs on purpose, so the majority decides.
    served = sum(
        count
        for targets, count in demand.kernels.items()
        if any(each.serves(gpu.sm) for each in targets)
    )
    supported = table("cuda")["tensorrt-rtx"]["sm"]
    severity: Severity = "error"
    fix = _other_build(demand, gpu, graphics)
    if demand.rtx and gpu.sm not in supported:
        message = f"TensorRT-RTX builds engines for {', '.join(map(_capability, supported))}, not for {_label(gpu)}"
        fix, severity = (
            "use ONNX Runtime's CUDA provider on this GPU",
            "error" if gpu.sm < supported[0] else "warning",
        )
    elif served * 2 < demand.kernels.total():
        message = f"{demand.name} has no kernels for {_label(gpu)}, only for {_compiled(demand)}"
        message += ', so it will fail with "no kernel image is available"'
    elif gpu.sm < oldest:
        message = f"{demand.name} is built for CUDA {demand.cuda}, which has dropped {_label(gpu)}"
    elif gpu.sm > newest:
        message = (
            f"{demand.name} is built for CUDA {demand.cuda}, which is older than {_label(gpu)}"
        )
        message, severity = (
            message + ": at best its kernels are compiled at every first use",
            "warning",
        )
    else:
        return
    yield finding("gpu-arch-unsupported", message, fix, severity)


def _other_build(demand: Demand, gpu: Gpu, graphics: Graphics) -> str:
    majors = _fitting(demand.system, graphics.driver, (gpu,)) or _fitting(
        demand.system, None, (gpu,)
    )
    if not majors:
        return "use another provider than CUDA on this GPU"
    major = demand.cuda if demand.cuda in majors else majors[-1]
    if "onnxruntime" not in demand.name:
        return f"use a CUDA {major} build that has kernels for sm_{gpu.sm}"
    portable = table("cuda")["ort-with-ptx"]
    if gpu.sm >= portable["sm"]:
        return f"use an ONNX Runtime with kernels for sm_{gpu.sm}; those of {portable['release']} serve it"
    releases = table("cuda")["cuda"][major]["ort"]
    return f"use an ONNX Runtime for CUDA {major} ({releases}) that `--gpu {_capability(gpu.sm)}` finds kernels in"


def _fitting(system: str, driver: str | None, gpus: tuple[Gpu, ...]) -> list[str]:
    """The CUDA major versions that this driver runs and that serve these GPUs."""
    return [
        major
        for major, row in table("cuda")["cuda"].items()
        if (driver is None or numbers(driver) >= numbers(row["driver"][system]))
        and all(row["sm"][0] <= gpu.sm <= row["sm"][1] for gpu in gpus)
    ]


def _compiled(demand: Demand) -> str:
    total = demand.kernels.total()
    counts = Counter[Target]()
    for targets, count in demand.kernels.items():
        counts.update(dict.fromkeys(targets, count))
    return " ".join(
        str(each)
        for each in sorted(counts)
        if counts[each] * 2 >= min(total, 2 * max(counts.values()))
    )


def _capability(sm: int) -> str:
    return f"{sm // 10}.{sm % 10}"


def _label(gpu: Gpu) -> str:
    capability = f"compute capability {_capability(gpu.sm)}"
    return f"{gpu.name} ({capability})" if gpu.name else capability
