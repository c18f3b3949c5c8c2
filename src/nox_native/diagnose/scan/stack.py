"""Read from the libraries of a load what they ask of CUDA, the driver and the GPU."""

from __future__ import annotations

from collections.abc import Iterator

from nox_native.binaries.binary import Binary
from nox_native.binaries.constants import search_constants
from nox_native.binaries.fatbin import read_targets
from nox_native.diagnose.catalog import identify
from nox_native.diagnose.codes import finding
from nox_native.diagnose.compatibility import GpuDemand
from nox_native.diagnose.scan.walk import Load
from nox_native.model.findings import Finding

_STACK_ROLES = ("cuda", "cudnn", "tensorrt", "engine-compiler")
_CUDA_COMPILER_BANNER = r"Cuda compilation tools, release (\d+)"


def demands(load: Load) -> Iterator[GpuDemand]:
    for binary in load.binaries:
        if demand := _demand_of(binary, load):
            yield demand


def _demand_of(binary: Binary, load: Load) -> GpuDemand | None:
    name, system = binary.path.name, binary.system
    itself = identify(name)
    imports = [identify(edge.name) for edge in load.edges if edge.importer is binary]
    if itself.role == "engine-compiler":
        if not any(known.role == "driver" for known in imports):
            return None
        cuda = search_constants(binary, _CUDA_COMPILER_BANNER)
        return GpuDemand(name, system, cuda, compiles_engines=True)
    if itself.role in (*_STACK_ROLES, "cuda-any"):
        # NVIDIA's libraries pack or generate kernels in their own ways. Only the version counts.
        if binary is load.root and itself.role == "cuda" and itself.version:
            return GpuDemand(name, system, itself.version)
        return None

    libraries = tuple(sorted({known.title for known in imports if known.role in _STACK_ROLES}))
    if not libraries and not binary.kernels:
        return None
    cuda = max((known.version for known in imports if known.role == "cuda"), default="")
    with binary.path.open("rb") as file:
        return GpuDemand(name, system, cuda, libraries, read_targets(file, binary.kernels))


def mixture_findings(load: Load) -> Iterator[Finding]:
    """Report parts of one process that were built for different releases."""
    file_by_cuda_version: dict[str, str] = {}
    file_by_cudnn_version: dict[str, str] = {}
    for edge in load.edges:
        known, library = identify(edge.name), edge.found.binary
        if known.role == "cuda" and known.version:
            file_by_cuda_version.setdefault(known.version, edge.importer.path.name)
        elif known.role == "cudnn" and library and edge.first:
            if "." in library.version:
                file_by_cudnn_version.setdefault(library.version, str(library.path))
            # cuDNN's names do not tell which CUDA it is for, but its graph library's text does.
            if "graph" in edge.name and (cuda := search_constants(library, _CUDA_COMPILER_BANNER)):
                file_by_cuda_version.setdefault(cuda, str(library.path))

    if len(file_by_cuda_version) > 1:
        parts = [f"{file} for CUDA {version}" for version, file in file_by_cuda_version.items()]
        first_version, *_ = file_by_cuda_version
        fix = f"use builds for CUDA {first_version} throughout"
        yield finding("cuda-major-mismatch", f"one process would mix {', '.join(parts)}", fix)
    if len(file_by_cudnn_version) > 1:
        parts = [f"{file} is {version}" for version, file in file_by_cudnn_version.items()]
        yield finding("cudnn-mismatch", f"the parts of cuDNN differ: {', '.join(parts)}")
