"""Build a wheel with the project's own backend, such as setuptools-rust, in the toolchain."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

import pyproject_hooks

from nox_native.base import report
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.project import selection
from nox_native.run import launch
from nox_native.wheels import environments
from nox_native.wheels.job import WheelJob
from nox_native.wheels.subject import LEGACY_BACKEND

_LEGACY_REQUIREMENTS = ("setuptools", "setuptools-rust")
_PROFILE_VARIABLE = "SETUPTOOLS_RUST_CARGO_PROFILE"
_FOR_MATURIN = "to have maturin build the crate, add a [tool.maturin] table to pyproject.toml"


def build(job: WheelJob, python: str, users_arguments: list[str]) -> list[Path]:
    """Build an unrepaired wheel for `python`, in an environment of its own, as pip would."""
    subject = job.subject
    # Each build has a new environment, and PyO3 would compile again if it saw that one's path.
    variables = {"PYO3_PYTHON": python, **_variables_for(job, users_arguments)}
    system = subject.settings.table("build-system")
    report.say(f"building with {subject.own_backend}")
    builder = environments.create(job, python, job.scratch / "backend")
    is_legacy = "requires" not in system.values and subject.own_backend == LEGACY_BACKEND
    _install(job, builder, _LEGACY_REQUIREMENTS if is_legacy else system.list_of("requires", str))

    def run(
        cmd: Sequence[str], cwd: str | None = None, extra_environ: Mapping[str, str] | None = None
    ) -> None:
        path = environments.first_on_path(builder, job.environment.variables()["PATH"])
        env = {**variables, "PATH": path, **(extra_environ or {})}
        code, _ = launch.run(job.environment, list(cmd), extra_env=env, cwd=cwd)
        if code:
            problem = f"{subject.own_backend} could not build the wheel"
            raise NoxNativeError(problem, "see its message above")

    out = job.scratch / "built"
    out.mkdir()
    try:
        backend_path = list(system.list_of("backend-path", str))
        hooks = pyproject_hooks.BuildBackendHookCaller(
            str(subject.folder), subject.own_backend, backend_path, run, str(builder)
        )
        if job.request.editable:
            _install(job, builder, hooks.get_requires_for_build_editable())
            return [out / hooks.build_editable(str(out))]
        _install(job, builder, hooks.get_requires_for_build_wheel())
        wheel = out / hooks.build_wheel(str(out))
    except (pyproject_hooks.BackendUnavailable, pyproject_hooks.HookMissing, ValueError) as error:
        problem = f"{subject.own_backend} cannot build this: {error}"
        raise UsageError(problem, "correct [build-system] in pyproject.toml") from None
    if wheel.name.endswith("-none-any.whl"):
        raise UsageError(f"{subject.own_backend} has put no crate into the wheel", _FOR_MATURIN)
    return [wheel]


def _variables_for(job: WheelJob, users_arguments: list[str]) -> dict[str, str]:
    """Pass on the profile. Whatever else the user asks for would be silently lost."""
    backend = job.subject.own_backend
    options = selection.Arguments(users_arguments, stop_at_word=False)
    profile = ""
    refused = [
        flag for flag in job.request.selection.flags if flag.startswith(selection.FEATURE_FLAGS)
    ]
    for option in (*options.graph_flags, *options.other_options, *options.rest):
        if option in ("--release", "-r") or option.startswith("--profile="):
            profile = option.partition("=")[2] or "release"
        else:
            refused.append(option)
    if refused:
        fix = f"set that in the backend's own configuration; or, {_FOR_MATURIN}"
        raise UsageError(f"the build-backend is {backend}, which cannot be given {refused[0]}", fix)
    return {_PROFILE_VARIABLE: profile} if profile else {}


def _install(job: WheelJob, builder: Path, requirements: Sequence[str]) -> None:
    if requirements:
        environments.install(job, builder, requirements)
