"""Work out which engines to build, from the command line and the `[[engine]]` tables."""

from __future__ import annotations

import os
from pathlib import Path

from msgspec import Struct

from nox_native.base.errors import UsageError
from nox_native.base.files import refuse_link_out_of
from nox_native.host import hardware
from nox_native.project.discovery import Project
from nox_native.project.engine_config import CURRENT_GPU, EngineSetting, ShapeRange


class Engine(Struct, frozen=True):
    """One engine file, and what it is built from."""

    model: Path
    path: Path
    sm: tuple[int, ...]
    """Empty for TensorRT-RTX's default targets."""
    shapes: dict[str, ShapeRange]

    @property
    def is_for_this_gpu(self) -> bool:
        return CURRENT_GPU in self.sm


def list_engines(
    project: Project, models: list[str], *, sm: list[int], out: str, shapes: dict[str, ShapeRange]
) -> list[Engine]:
    """List the engines of the named models, or else of the configured ones.

    A named model keeps what [[engine]] says about it, except where an argument overrides that.
    """
    engines: dict[Path, Engine] = {}
    for model, setting in _models_with_settings(project, models):
        if not model.is_file():
            raise UsageError(f"there is no model file {model}", "correct its name")
        folder = model.parent
        if out:
            folder = _absolute(project.working_folder, out)
        elif setting.out:
            folder = _absolute(project.root, setting.out)
        if not out:
            refuse_link_out_of(project.root, folder, "name the folder for the engines with --out")
        path = folder / f"{model.stem}.engine"
        if path == model or path.is_dir():
            fix = "choose another folder with --out"
            raise UsageError(f"the engine of {model} would replace {path}", fix)

        engine = Engine(model, path, tuple(sorted(set(sm or setting.sm))), setting.shapes | shapes)
        if engine.is_for_this_gpu:
            _check_request_for_this_gpu(engine)
        if engines.setdefault(path, engine) != engine:
            raise UsageError(
                f"the engines of {engines[path].model} and {model} would both be {path}",
                "build them into different folders, with --out or `out` in [[engine]]",
            )
    if not engines:
        fix = "run `nox -s engines -- MODEL.onnx`, or list models under [[engine]]"
        raise UsageError("no model was named", fix)
    return list(engines.values())


def _check_request_for_this_gpu(engine: Engine) -> None:
    if len(engine.sm) > 1:
        problem = "an engine for the `current` GPU can have no other target"
        raise UsageError(problem, "give --sm either `current` or numbers")
    driver = hardware.detect()
    if not (driver and driver.gpus):
        raise UsageError(
            f"{engine.path.name} is to be built for the `current` GPU, but this machine has none",
            "run this on the machine that will use the engine, or name targets, as --sm 86,89",
        )


def _models_with_settings(project: Project, names: list[str]) -> list[tuple[Path, EngineSetting]]:
    configured = [
        (_absolute(project.root, setting.model), setting) for setting in project.config.engines
    ]
    if not names:
        return configured
    named = []
    for name in names:
        model = _absolute(project.working_folder, name)
        settings = [setting for path, setting in configured if path == model]
        named += [(model, setting) for setting in settings or [EngineSetting(str(model))]]
    return named


def _absolute(base: Path, path: str) -> Path:
    return Path(os.path.abspath(base / os.path.expanduser(path)))
