"""Bring one engine file up to date. The previous engine stays until a whole new one is there."""

from __future__ import annotations

import glob
import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from nox_native.base import files, report
from nox_native.base import mutex as locks
from nox_native.diagnose.knowledge import table
from nox_native.engine_cache import caches
from nox_native.engine_cache.digests import Digests, sha256
from nox_native.engines import onnx_file
from nox_native.engines.builder import Builder, Job
from nox_native.host import hardware, platforms

_VERSION = 1
_OLDEST_DEFAULT_TARGET = 80


def make(job: Job, library: str, builder: Callable[[], Builder], *, force: bool = False) -> bool:
    """Whether the engine had to be built. `library` names the TensorRT-RTX build; `builder` installs it."""
    manifest_path = job.engine.with_name(job.engine.name + ".json")
    with _turn(job.engine):
        digests = Digests(str(caches.record_folder()), str(job.engine))
        inputs = _inputs(job, library, digests)
        manifest = _read(manifest_path)
        needed = force or not _is_current(manifest, inputs, job.engine, digests)
        if needed:
            manifest = {"version": _VERSION, "inputs": inputs, **_build(job, builder())}
            files.write_atomically(manifest_path, json.dumps(manifest, indent=2) + "\n")
        digests.save()
    if manifest["portable"]:
        _warn_of_gpus_left_out(job)
    else:
        report.warn(
            f"{job.engine} is not portable: it was built for this machine's GPU alone ({manifest['gpu']})"
        )
    return needed


def _turn(engine: Path) -> locks.Lock:
    name = hashlib.sha256(os.fsencode(os.path.normcase(os.path.realpath(engine)))).hexdigest()[:16]
    path = caches.record_folder() / f"{name}.building"
    if held := locks.try_lock(path):
        return held
    report.say(f"waiting for another run to build {engine}")
    return locks.lock(path)


def _inputs(job: Job, library: str, digests: Digests) -> dict[str, Any]:
    """Engine bytes vary with the machine that builds them, so only inputs can tell whether one is current."""
    weights = onnx_file.weight_files(job.model)
    return {
        "tensorrt-rtx": library,
        "platform": platforms.host().name,
        "model": digests.of(str(job.model)),
        "weights": {name: digests.of(str(job.model.parent / name)) for name in weights},
        "sm": list(job.sm),
        "shapes": {
            name: [list(shape) for shape in shapes] for name, shapes in sorted(job.shapes.items())
        },
    }


def _read(path: Path) -> dict[str, Any]:
    try:
        manifest = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return manifest if isinstance(manifest, dict) and manifest.get("version") == _VERSION else {}


def _is_current(
    manifest: dict[str, Any], inputs: dict[str, Any], engine: Path, digests: Digests
) -> bool:
    if (
        manifest.get("inputs") != inputs
        or not engine.is_file()
        or manifest.get("sha256") != digests.of(str(engine))
    ):
        return False
    return manifest.get("portable") is True or (manifest.get("portable"), manifest.get("gpu")) == (
        False,
        _this_gpu(),
    )


def _build(job: Job, builder: Builder) -> dict[str, Any]:
    job.engine.parent.mkdir(parents=True, exist_ok=True)
    for left_by_a_killed_run in job.engine.parent.glob(
        f".{glob.escape(job.engine.name)}.????????.tmp"
    ):
        left_by_a_killed_run.unlink()
    scratch = job.engine.with_name(f".{job.engine.name}.{os.urandom(4).hex()}.tmp")
    report.say(f"building {job.engine} with {builder.label}")
    try:
        portable = builder.build(job, scratch)
        result = {"size": scratch.stat().st_size, "sha256": sha256(scratch), "portable": portable}
        files.replace(scratch, job.engine)
    finally:
        scratch.unlink(missing_ok=True)
    return result if portable else {**result, "gpu": _this_gpu()}


def _this_gpu() -> str:
    return caches.machine_parts()["the GPU"]


def _warn_of_gpus_left_out(job: Job) -> None:
    known: list[int] = table("cuda")["tensorrt-rtx"]["sm"]
    targets = job.sm or [sm for sm in known if sm >= _OLDEST_DEFAULT_TARGET]
    driver = hardware.detect()
    for gpu in dict.fromkeys(driver.gpus if driver else ()):
        if gpu.sm not in targets:
            which = (
                f"the targets {', '.join(map(str, job.sm))}" if job.sm else "the default targets"
            )
            wider = ",".join(map(str, sorted([*targets, gpu.sm])))
            advice = (
                f"pass --sm {wider}" if gpu.sm in known else "TensorRT-RTX has no target for it"
            )
            report.warn(
                f"{which} of {job.engine.name} leave out this machine's {gpu.name} (sm {gpu.sm}): {advice}"
            )
