"""Bring one engine file up to date. The previous engine stays until a whole new one is there."""

from __future__ import annotations

import glob
import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from nox_native.base import file_locks, files, limits, report
from nox_native.base.errors import UsageError
from nox_native.diagnose.compatibility import engine_targets
from nox_native.engine_cache import caches, machine_parts
from nox_native.engine_cache.digests import Digests
from nox_native.engines import onnx_file
from nox_native.engines.builder import Builder
from nox_native.engines.targets import Engine
from nox_native.host import hardware, platforms

_MANIFEST_VERSION = 1
_MANIFEST_KEYS = {"version", "inputs", "size", "sha256", "portable", "gpu"}
_OLDEST_DEFAULT_TARGET = 80

Manifest = dict[str, Any]


def make(
    engine: Engine, library: str, get_builder: Callable[[], Builder], *, force: bool = False
) -> bool:
    """Build an engine unless it is up to date, and return whether it was built.

    `library` names the TensorRT-RTX build. `get_builder` installs it, and is called only if needed.
    """
    manifest_path = engine.path.with_name(engine.path.name + ".json")
    with _wait_for_lock(engine.path):
        digests = Digests(str(caches.record_folder()), str(engine.path))
        inputs = _inputs(engine, library, digests)
        manifest = _read_manifest(manifest_path)
        must_build = force or not _is_up_to_date(manifest, inputs, engine.path, digests)
        if must_build:
            result = _build(engine, get_builder())
            manifest = {"version": _MANIFEST_VERSION, "inputs": inputs, **result}
            files.write_atomically(manifest_path, json.dumps(manifest, indent=2) + "\n")
        digests.save()
    if manifest["portable"]:
        _warn_of_gpus_left_out(engine)
    elif not engine.is_for_this_gpu:
        report.warn(
            f"{engine.path} is not portable: it was built for this machine's GPU alone ({manifest['gpu']})"
        )
    return must_build


def _wait_for_lock(engine_path: Path) -> file_locks.FileLock:
    real_path = os.path.normcase(os.path.realpath(engine_path))
    name = hashlib.sha256(os.fsencode(real_path)).hexdigest()[:16]
    path = caches.record_folder() / f"{name}.building"
    if held := file_locks.try_acquire(path):
        return held
    report.say(f"waiting for another run to build {engine_path}")
    return file_locks.acquire(path)


def _inputs(engine: Engine, library: str, digests: Digests) -> dict[str, Any]:
    """Describe what an engine is built from. Its own bytes vary with the machine that builds it."""
    weights = {}
    for name in onnx_file.weight_files(engine.model):
        weights[name] = digests.of(str(engine.model.parent / name))
    shapes = {}
    for name, shape_range in sorted(engine.shapes.items()):
        shapes[name] = [list(shape) for shape in shape_range]
    return {
        "tensorrt-rtx": library,
        "platform": platforms.host().name,
        "model": digests.of(str(engine.model)),
        "weights": weights,
        "sm": list(engine.sm),
        "shapes": shapes,
    }


def _read_manifest(path: Path) -> Manifest:
    """Read a manifest. One that is missing or damaged reads as {}; other JSON is refused."""
    try:
        manifest = limits.read_json(path)
    except limits.LimitError:
        raise
    except (OSError, ValueError):
        return {}
    if not manifest:
        return {}
    if not (
        isinstance(manifest, dict) and "version" in manifest and set(manifest) <= _MANIFEST_KEYS
    ):
        problem = f"{path} is in the way of the engine's manifest, and nox-native did not write it"
        raise UsageError(problem, "move it away, or choose another folder with --out")
    return manifest if manifest["version"] == _MANIFEST_VERSION else {}


def _is_up_to_date(
    manifest: Manifest, inputs: dict[str, Any], path: Path, digests: Digests
) -> bool:
    if manifest.get("inputs") != inputs:
        return False
    if not path.is_file() or manifest.get("sha256") != digests.of(str(path)):
        return False
    if manifest.get("portable") is False:
        return manifest.get("gpu") == machine_parts.gpus()
    return manifest.get("portable") is True


def _build(engine: Engine, builder: Builder) -> Manifest:
    """Build an engine aside and move it into place. Returns the manifest's fields about it."""
    folder, name = engine.path.parent, engine.path.name
    folder.mkdir(parents=True, exist_ok=True)
    for left_by_a_killed_run in folder.glob(f".{glob.escape(name)}.????????.tmp"):
        left_by_a_killed_run.unlink()
    scratch = folder / f".{name}.{os.urandom(4).hex()}.tmp"
    report.say(f"building {engine.path} with {builder.label}")
    try:
        portable = builder.build(engine, scratch)
        result: Manifest = {
            "size": scratch.stat().st_size,
            "sha256": files.sha256_of(scratch),
            "portable": portable,
        }
        files.replace(scratch, engine.path)
    finally:
        scratch.unlink(missing_ok=True)
    if not portable:
        result["gpu"] = machine_parts.gpus()
    return result


def _warn_of_gpus_left_out(engine: Engine) -> None:
    driver = hardware.detect()
    if driver is None:
        return
    if engine.sm:
        targets = list(engine.sm)
        which = f"the targets {', '.join(map(str, targets))}"
    else:
        targets = [sm for sm in engine_targets() if sm >= _OLDEST_DEFAULT_TARGET]
        which = "the default targets"
    for gpu in dict.fromkeys(driver.gpus):
        if gpu.sm in targets:
            continue
        advice = "TensorRT-RTX has no target for it"
        if gpu.sm in engine_targets():
            advice = f"pass --sm {','.join(map(str, sorted([*targets, gpu.sm])))}"
        report.warn(
            f"{which} of {engine.path.name} leave out this machine's {gpu.name} (sm {gpu.sm}): {advice}"
        )
