"""What the libraries of a load ask of CUDA, the driver and the GPU, read from the libraries themselves."""

from __future__ import annotations

from collections.abc import Iterator

from nox_native.diagnose.binaries.constants import search_constants
from nox_native.diagnose.binaries.fatbin import read_targets
from nox_native.diagnose.binaries.reader import Binary
from nox_native.diagnose.catalog import identify
from nox_native.diagnose.codes import finding
from nox_native.diagnose.compatibility import Demand
from nox_native.diagnose.scan.walk import Load
from nox_native.model.findings import Finding

_STACK = ("cuda", "cudnn", "tensorrt", "tensorrt-rtx")
_BUILT_FOR = r"Cuda compilation tools, release (\d+)"


def demands(load: Load) -> Iterator[Demand]:
    for binary in load.binaries:
        own = identify(binary.path.name)
        needs = [identify(edge.name) for edge in load.edges if edge.importer is binary]
        titles = tuple(sorted({each.title for each in needs if each.role in _STACK}))
        if own.role == "tensorrt-rtx":
            if any(each.role == "driver" for each in needs):
                yield Demand(
                    binary.path.name, binary.system, search_constants(binary, _BUILT_FOR), rtx=True
                )
        elif own.role in (*_STACK, "cuda-any"):
            # NVIDIA's libraries pack or generate most kernels in ways of their own, so only their version counts.
            if binary is load.root and own.role == "cuda" and own.version:
                yield Demand(binary.path.name, binary.system, own.version)
        elif titles or binary.kernels:
            cuda = max((each.version for each in needs if each.role == "cuda"), default="")
            with binary.path.open("rb") as file:
                yield Demand(
                    binary.path.name,
                    binary.system,
                    cuda,
                    titles,
                    read_targets(file, binary.kernels),
                )


def mixture_findings(load: Load) -> Iterator[Finding]:
    """Parts of one process that were built for different releases."""
    cuda: dict[str, str] = {}
    cudnn: dict[str, Binary] = {}
    for edge in load.edges:
        known, library = identify(edge.name), edge.found.binary
        if known.role == "cuda" and known.version:
            cuda.setdefault(known.version, edge.importer.path.name)
        elif known.role == "cudnn" and library and edge.first:
            if library.version.count("."):
                cudnn.setdefault(library.version, library)
            if "graph" in edge.name and (major := search_constants(library, _BUILT_FOR)):
                cuda.setdefault(major, str(library.path))
    if len(cuda) > 1:
        parts = ", ".join(f"{name} for CUDA {major}" for major, name in cuda.items())
        fix = f"use builds for CUDA {next(iter(cuda))} throughout"
        yield finding("cuda-major-mismatch", f"one process would mix {parts}", fix)
    if len(cudnn) > 1:
        parts = ", ".join(f"{library.path} is {version}" for version, library in cudnn.items())
        yield finding("cudnn-mismatch", f"the parts of cuDNN differ: {parts}")
