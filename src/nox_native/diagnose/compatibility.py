"""Check whether a driver and its GPUs can run what a library asks of them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

from msgspec import Struct, field

from nox_native.binaries.fatbin import KernelTarget
from nox_native.diagnose import knowledge
from nox_native.diagnose.codes import finding
from nox_native.diagnose.gpu_setup import GpuSetup, describe_gpu, dotted
from nox_native.host.hardware import Gpu
from nox_native.model.findings import Finding, Severity
from nox_native.model.versions import numbers


class GpuDemand(Struct, frozen=True):
    """What one library asks of the machine."""

    name: str
    system: str
    cuda: str = ""
    """The CUDA major version, if known."""
    libraries: tuple[str, ...] = ()
    kernels: Counter[frozenset[KernelTarget]] = field(default_factory=Counter)
    compiles_engines: bool = False
    """True for a library that compiles its kernels on the machine, for a fixed list of GPUs."""


def gpu_findings(
    demand: GpuDemand, setup: GpuSetup, *, no_driver: Severity = "error"
) -> list[Finding]:
    """List what keeps `setup` from meeting `demand`. `no_driver` is the severity of having none."""
    checked = [_check_driver(demand, setup, no_driver)]
    checked += [_check_gpu(demand, gpu, setup) for gpu in setup.gpus or ()]
    problems = [problem for problem in checked if problem]
    no_cuda_fits = not _usable_cuda_versions(demand.system, setup.driver, setup.gpus or ())
    if problems and demand.system == "windows" and no_cuda_fits:
        message = f"no CUDA version fits this machine ({setup}); DirectML may"
        problems.append(finding("directml-suggested", message))
    return problems


def describe_demand(demand: GpuDemand) -> Finding:
    needs = list(demand.libraries)
    if demand.cuda and not needs:
        needs.append(f"CUDA {demand.cuda}")
    oldest_driver = _oldest_driver(demand)
    needs.append(f"driver {oldest_driver} or newer" if oldest_driver else "an NVIDIA driver")
    message = f"{demand.name} needs {', '.join(needs)}"
    if demand.kernels:
        message += f"; it has kernels for {_main_targets(demand)}"
    return finding("gpu-stack", message)


def engine_targets() -> list[int]:
    """List the compute capabilities that engines can be built for."""
    targets: list[int] = knowledge.load("cuda")["engines"]["sm"]
    return targets


def _cuda_versions() -> dict[str, Any]:
    table: dict[str, Any] = knowledge.load("cuda")["cuda"]
    return table


def _oldest_driver(demand: GpuDemand) -> str:
    if demand.cuda not in _cuda_versions():
        return ""
    return str(_cuda_versions()[demand.cuda]["driver"].get(demand.system, ""))


def _check_driver(demand: GpuDemand, setup: GpuSetup, no_driver: Severity) -> Finding | None:
    if setup.driver == "":
        message = "no NVIDIA driver is installed, so nothing can run on the GPU"
        return finding("driver-missing", message, severity=no_driver)
    oldest = _oldest_driver(demand)
    if setup.driver and numbers(setup.driver) < numbers(oldest):
        message = f"{demand.name} is built for CUDA {demand.cuda}, which needs driver {oldest}, not {setup.driver}"
        fix = f"update the NVIDIA driver to {oldest} or newer"
        if usable := _usable_cuda_versions(demand.system, setup.driver, setup.gpus or ()):
            fix += f", or use a build for CUDA {usable[-1]}"
        return finding("driver-too-old", message, fix)
    if setup.gpus == ():
        return finding("gpu-missing", f"driver {setup.driver} shows no GPU", severity=no_driver)
    return None


def _check_gpu(demand: GpuDemand, gpu: Gpu, setup: GpuSetup) -> Finding | None:
    code, name = "gpu-arch-unsupported", describe_gpu(gpu)
    if demand.compiles_engines and gpu.sm not in engine_targets():
        advice = knowledge.load("cuda")["engines"]
        supported = ", ".join(dotted(sm) for sm in engine_targets())
        message = f"{advice['product']} builds engines for {supported}, not for {name}"
        is_too_old = gpu.sm < min(engine_targets())
        return finding(code, message, advice["fix"], "error" if is_too_old else "warning")

    fix = _suggest_other_build(demand, gpu, setup)
    if _lacks_kernels_for(gpu, demand):
        message = f"{demand.name} has no kernels for {name}, only for {_main_targets(demand)}"
        return finding(code, f'{message}, so it will fail with "no kernel image is available"', fix)
    if demand.cuda not in _cuda_versions():
        return None
    oldest, newest = _cuda_versions()[demand.cuda]["sm"]
    built_for = f"{demand.name} is built for CUDA {demand.cuda}"
    if gpu.sm < oldest:
        return finding(code, f"{built_for}, which has dropped {name}", fix)
    if gpu.sm > newest:
        message = f"{built_for}, which is older than {name}: at best its kernels are compiled at every first use"
        return finding(code, message, fix, "warning")
    return None


def _lacks_kernels_for(gpu: Gpu, demand: GpuDemand) -> bool:
    """Go by the majority of source files, since some are compiled for a few GPUs on purpose."""
    served = 0
    for targets, file_count in demand.kernels.items():
        if any(target.serves(gpu.sm) for target in targets):
            served += file_count
    return served * 2 < demand.kernels.total()


def _suggest_other_build(demand: GpuDemand, gpu: Gpu, setup: GpuSetup) -> str:
    usable = _usable_cuda_versions(demand.system, setup.driver, [gpu])
    usable = usable or _usable_cuda_versions(demand.system, None, [gpu])
    if not usable:
        return "use another provider than CUDA on this GPU"
    cuda = demand.cuda if demand.cuda in usable else usable[-1]
    for builds in knowledge.load("cuda")["builds"]:
        if builds["in-file-name"] not in demand.name:
            continue
        product, portable = builds["product"], builds["with-ptx"]
        if gpu.sm >= portable["sm"]:
            return f"use {product} with kernels for sm_{gpu.sm}; those of {portable['release']} serve it"
        releases = builds["releases"][cuda]
        return f"use {product} for CUDA {cuda} ({releases}) that `--gpu {dotted(gpu.sm)}` finds kernels in"
    return f"use a CUDA {cuda} build that has kernels for sm_{gpu.sm}"


def _usable_cuda_versions(system: str, driver: str | None, gpus: Sequence[Gpu]) -> list[str]:
    """List the CUDA major versions that a driver runs and that serve all these GPUs."""
    usable = []
    for version, row in _cuda_versions().items():
        oldest, newest = row["sm"]
        driver_runs_it = driver is None or numbers(driver) >= numbers(row["driver"].get(system, ""))
        if driver_runs_it and all(oldest <= gpu.sm <= newest for gpu in gpus):
            usable.append(version)
    return usable


def _main_targets(demand: GpuDemand) -> str:
    """Name the targets that half of the source files have, or else the most common ones."""
    file_counts: Counter[KernelTarget] = Counter()
    for targets, file_count in demand.kernels.items():
        for target in targets:
            file_counts[target] += file_count
    enough = min(demand.kernels.total() / 2, max(file_counts.values()))
    return " ".join(str(target) for target in sorted(file_counts) if file_counts[target] >= enough)
