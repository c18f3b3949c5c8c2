"""A build backend (PEP 517 and 660): maturin's, with the toolchain and the wheel's loader.

It never writes the lock.
"""

from __future__ import annotations

import contextlib
import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from nox_native.base import report
from nox_native.base.errors import EXPECTED_ERRORS, NoxNativeError, for_user
from nox_native.base.records import replace
from nox_native.base.toml_files import dig, read_toml
from nox_native.cli import options, wheel_options
from nox_native.wheels import build, editable, job, metadata, sdist
from nox_native.wheels.portable import wheel_file

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]

_Settings = Mapping[str, str | list[str]] | None


def get_requires_for_build_wheel(config_settings: _Settings = None) -> list[str]:
    """maturin and Rust come from the lock, so only cffi can be missing."""
    with _errors_as_messages():
        bindings = dig(read_toml(Path("pyproject.toml")), "tool", "maturin", "bindings", default="")
    return ["cffi"] if bindings == "cffi" and sys.implementation.name != "pypy" else []


def get_requires_for_build_sdist(config_settings: _Settings = None) -> list[str]:
    return []


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: _Settings = None
) -> str:
    with _errors_as_messages(), tempfile.TemporaryDirectory() as scratch:
        planned = job.plan_wheel(_request(scratch, config_settings)[0])
        if planned.subject.is_program(planned.plan.graph):  # its entry points come with the loader
            wheel = Path(scratch, build_wheel(scratch, config_settings))
            wheel_file.unpack(wheel, Path(scratch))
            info = wheel_file.dist_info(Path(scratch))
        else:
            info = metadata.write(planned, sys.executable, Path(scratch))
        (info / "RECORD").unlink(missing_ok=True)
        shutil.copytree(info, Path(metadata_directory, info.name), dirs_exist_ok=True)
        return info.name


def build_wheel(
    wheel_directory: str, config_settings: _Settings = None, metadata_directory: str | None = None
) -> str:
    with _errors_as_messages():
        request, for_maturin = _request(wheel_directory, config_settings)
        with job.prepare(request) as wheel_job:
            (wheel,) = build.build(wheel_job, sys.executable, for_maturin)
            _warn_if_uv_would_miss_dependencies(wheel_job)
            return _deliver(wheel, wheel_directory)


def build_editable(
    wheel_directory: str, config_settings: _Settings = None, metadata_directory: str | None = None
) -> str:
    with _errors_as_messages():
        request, for_maturin = _request(wheel_directory, config_settings)
        with job.prepare(replace(request, editable=True)) as wheel_job:
            wheel = editable.build(wheel_job, sys.executable, for_maturin, lasts_with=Path.cwd())
            return _deliver(wheel, wheel_directory)


def build_sdist(sdist_directory: str, config_settings: _Settings = None) -> str:
    with _errors_as_messages(), tempfile.TemporaryDirectory() as scratch:
        planned = job.plan_wheel(_request(sdist_directory, config_settings)[0])
        return _deliver(sdist.make(planned, Path(scratch).resolve()), sdist_directory)


get_requires_for_build_editable = get_requires_for_build_wheel
prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel


def _request(out: str, config_settings: _Settings) -> tuple[job.WheelRequest, list[str]]:
    """Read the arguments as the wheel session does. Also returns those that are for maturin."""
    given, for_maturin = wheel_options.parse_for_maturin(
        wheel_options.parser("wheel", None), _build_arguments(config_settings or {})
    )
    project = sdist.project_of(Path.cwd())
    request = job.WheelRequest(
        project,
        options.selection(given),
        given.bundle,
        out=Path(out),
        pyproject=Path.cwd() / "pyproject.toml",
    )
    return request, for_maturin


def _build_arguments(config_settings: Mapping[str, str | list[str]]) -> list[str]:
    """Look where maturin's own backend does."""
    text = config_settings.get("maturin.build-args", config_settings.get("build-args"))
    if text is None:
        text = os.environ.get("MATURIN_PEP517_ARGS", "")
    try:
        return shlex.split(text) if isinstance(text, str) else text
    except ValueError as error:
        problem = f"the build's arguments cannot be split: {error}"
        raise NoxNativeError(problem, "quote them as for a shell") from None


def _warn_if_uv_would_miss_dependencies(wheel_job: job.WheelJob) -> None:
    added = [text for runtime in wheel_job.runtimes for text in runtime["requirements"]]
    dynamic = wheel_job.subject.settings.table("project").list_of("dynamic", str)
    if added and "dependencies" not in dynamic:
        report.warn(
            f"uv reads dependencies from pyproject.toml alone, so add there: {', '.join(added)}"
        )


def _deliver(file: Path, folder: str) -> str:
    os.makedirs(folder, exist_ok=True)
    shutil.copyfile(file, Path(folder, file.name))
    return file.name


@contextlib.contextmanager
def _errors_as_messages() -> Iterator[None]:
    try:
        yield
    except EXPECTED_ERRORS as error:
        if os.environ.get("NOX_NATIVE_DEBUG"):
            raise
        shown = for_user(error)
        report.say(f"error: {shown}")
        raise SystemExit(shown.exit_code) from None
