"""`doctor --library`: scan a file or folder, then try it for real if asked."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from nox_native.base.errors import UsageError
from nox_native.diagnose.catalog import identify
from nox_native.diagnose.probes import probe_load, probe_ort
from nox_native.diagnose.render import Check
from nox_native.diagnose.scan.scanner import Scan
from nox_native.host import platforms


def live_checks(
    target: Path,
    scanned: Scan,
    search: Sequence[Path],
    *,
    load: bool,
    providers: Sequence[str],
    timeout: float,
) -> list[Check]:
    if foreign := [each.root for each in scanned.loads if not each.machine.local]:
        raise UsageError(
            f"{foreign[0].path.name} is for {foreign[0].system} on {foreign[0].arch}, and cannot be run here",
            "leave out --load and --provider",
        )
    variable = platforms.host().loader_variable
    folders = [*(str(each.absolute()) for each in search), os.environ.get(variable, "")]
    env = {**os.environ, variable: os.pathsep.join(filter(None, folders))}
    checks = []
    if load:
        libraries = [each.root.path for each in scanned.loads if not each.root.program]
        checks += [probe_load(each, env=env, timeout=timeout) for each in libraries]
    if providers:
        runtime = _runtime(target, scanned)
        checks += [probe_ort(runtime, each, env=env, timeout=timeout) for each in providers]
    return checks


def _runtime(target: Path, scanned: Scan) -> Path:
    """ONNX Runtime's C library: the file named, one that it loads, or the one beside the provider named."""
    paths = [target, *(binary.path for load in scanned.loads for binary in load.binaries)]
    for path in [*paths, *sorted(target.absolute().parent.iterdir() if target.is_file() else ())]:
        if identify(path.name).role == "ort" and path.is_file():
            return path
    raise UsageError(
        f"--provider needs ONNX Runtime's C library, and none is at or beside {target}",
        "name onnxruntime.dll or libonnxruntime.so with --library (wheels have it from 1.20.1 on)",
    )
