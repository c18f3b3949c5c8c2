"""Make virtual environments, and install into them, with uv."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from nox_native.base import processes, settings
from nox_native.base.errors import UsageError
from nox_native.sources import uv
from nox_native.sources.network import network_for
from nox_native.store import ownership
from nox_native.wheels.job import WheelJob
from nox_native.wheels.portable.wheel_file import WheelError

_PYTHONS = ("bin/python", "Scripts/python.exe", "python.exe")  # the last is conda's


def require_python(folder: Path) -> Path:
    for relative in _PYTHONS:
        if (folder / relative).is_file():
            return folder / relative
    raise UsageError(f"there is no Python in {folder}", "make that environment again")


def create(job: WheelJob, python: str, folder: Path) -> Path:
    """Make a virtual environment, and return its Python."""
    arguments = ["venv", "--no-project", "--no-python-downloads", f"--python={python}", str(folder)]
    _run_uv(job, arguments)
    return require_python(folder)


def install(job: WheelJob, python: Path, arguments: Sequence[str]) -> None:
    _run_uv(job, ["pip", "install", f"--python={python}", *arguments])


def first_on_path(python: Path, path: str) -> str:
    """Put an environment's programs before the others, as activating it does."""
    return os.pathsep.join([str(python.parent), path])


def _run_uv(job: WheelJob, arguments: list[str]) -> None:
    cache = ownership.make_uv_cache()
    os.utime(cache)  # `prune` goes by this
    options = ["--quiet", f"--cache-dir={cache}"]
    fix = "check its dependencies, its `requires-python` and the package index"
    if settings.offline():
        options.append("--offline")
        fix = "run this once without NOX_NATIVE_OFFLINE, to download its dependencies"
    network = network_for(job.plan.project.working_folder)
    with uv.environment(network, job.subject.requirements) as env:
        finished = processes.capture([job.program("uv"), *arguments, *options], env=env)
    if not finished.ok:
        raise WheelError(f"the wheel cannot be installed:\n{finished.errors.strip()}", fix)
