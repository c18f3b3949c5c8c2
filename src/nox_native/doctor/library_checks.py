"""Load and use the files that `doctor --library` has scanned."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from nox_native.base.errors import UsageError
from nox_native.diagnose.catalog import identify
from nox_native.diagnose.probes.load import probe_load
from nox_native.diagnose.probes.ort import probe_ort
from nox_native.diagnose.scan.scanner import Scan
from nox_native.host import platforms
from nox_native.model.findings import Check


def try_for_real(
    target: Path,
    scanned: Scan,
    search: Sequence[Path],
    *,
    load: bool,
    providers: Sequence[str],
    timeout: float,
) -> list[Check]:
    """With `load`, load each scanned library. Run a convolution on each of `providers`."""
    _refuse_foreign_files(scanned)
    env = _with_search_folders(search)
    checks = []
    if load:
        for loaded in scanned.loads:
            if not loaded.root.program:
                checks.append(probe_load(loaded.root.path, env=env, timeout=timeout))
    for provider in providers:
        checks.append(probe_ort(_find_runtime(target, scanned), provider, env=env, timeout=timeout))
    return checks


def _refuse_foreign_files(scanned: Scan) -> None:
    for load in scanned.loads:
        if not load.loader.local:
            file = load.root
            raise UsageError(
                f"{file.path.name} is for {file.system} on {file.arch}, and cannot be run here",
                "leave out --load and --provider",
            )


def _with_search_folders(search: Sequence[Path]) -> dict[str, str]:
    variable = platforms.host().loader_variable
    folders = [str(folder.absolute()) for folder in search]
    if inherited := os.environ.get(variable):
        folders.append(inherited)
    return {**os.environ, variable: os.pathsep.join(folders)}


def _find_runtime(target: Path, scanned: Scan) -> Path:
    """Find the inference runtime: the named file, one that it loads, or one beside it."""
    paths = [target]
    for load in scanned.loads:
        paths += [binary.path for binary in load.binaries]
    if target.is_file():
        paths += sorted(target.absolute().parent.iterdir())
    for path in paths:
        if identify(path.name).role == "inference-runtime" and path.is_file():
            return path
    raise UsageError(
        f"--provider needs ONNX Runtime's C library, and none is at or beside {target}",
        "name onnxruntime.dll or libonnxruntime.so with --library (wheels have it from 1.20.1 on)",
    )
