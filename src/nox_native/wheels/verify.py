"""Prove that a wheel works without the toolchain: inspect it, install it, use it, and scan it."""

from __future__ import annotations

import json
import os
import re
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from nox_native.base import processes, report
from nox_native.base.errors import NoxNativeError
from nox_native.base.files import link_or_copy
from nox_native.base.records import replace
from nox_native.binaries.binary import file_name
from nox_native.binaries.reader import read_binary
from nox_native.bundle.runtimes import libraries_of
from nox_native.diagnose.explain.logs import explain_lines
from nox_native.diagnose.probes.ort import probe_ort
from nox_native.diagnose.render import render
from nox_native.diagnose.scan.scanner import scan
from nox_native.model.findings import Finding, errors_in
from nox_native.wheels import environments, inspection
from nox_native.wheels.job import WheelJob
from nox_native.wheels.portable import contents, trial, wheel_file
from nox_native.wheels.portable.wheel_file import WheelError

# Run by the new environment's Python, with the name of our support package.
_DESCRIBE_INSTALLATION = """
import importlib.util, json, sys, sysconfig
libraries, variables = [], {}
if importlib.util.find_spec(sys.argv[1]):
    libraries, variables = __import__(sys.argv[1]).locate()
print(json.dumps([sysconfig.get_path("platlib"), sys.base_prefix, libraries, variables]))
"""
_PYTHONS_OWN_DLL = re.compile(r"(python3|pypy)[\w.-]*\.dll", re.IGNORECASE)


def verify(job: WheelJob, wheel: Path, python: str | None) -> None:
    """Verify a wheel. With no `python` that can install it, only its files are checked."""
    report.say(f"verifying {wheel.name}")
    trials = job.scratch / "trial"
    folder = trials / str(len(list(trials.glob("*"))))  # a short name, for Windows
    unpacked = folder / "files"
    support = wheel_file.support_name(wheel)
    try:
        wheel_file.unpack(wheel, unpacked)
        inspection.check_files(unpacked, support)
        inspection.check_not_shadowed(job.plan, unpacked, support)
        if python:
            venv_python = environments.create(job, python, folder / "env")
            environments.install(job, venv_python, [str(wheel)])
            _try_installed(job, wheel, venv_python)
            _scan_installed(job, venv_python, unpacked, support)
        else:
            _scan_unpacked(job, unpacked, support)
    except WheelError as error:
        raise NoxNativeError(
            f"{wheel.name} failed verification: {error.problem}", error.fix
        ) from None


def _try_installed(job: WheelJob, wheel: Path, python: Path) -> None:
    for name, output in trial.try_out(wheel, python, job.try_with).items():
        _refuse_errors(f"`{name} --help` failed", explain_lines(output.splitlines()))
        report.warn(
            f"{name} starts, but does not take --help; name arguments that must succeed with --try-with"
        )


def _scan_installed(job: WheelJob, python: Path, unpacked: Path, support: str) -> None:
    env = trial.clean_environment(python)
    described = processes.capture([python, "-I", "-c", _DESCRIBE_INSTALLATION, support], env=env)
    if not described.ok:
        problem = f"its libraries cannot be located:\n{described.errors.strip()}"
        raise WheelError(problem, "check its dependencies")
    site_packages, python_home, libraries, variables = json.loads(described.output)
    site = Path(site_packages)

    if ort := variables.get("ORT_DYLIB_PATH"):
        path = os.pathsep.join([env["PATH"], str(site / support / "lib")])
        _try_onnx_runtime(job, Path(ort), {**env, "PATH": path})

    installed = list(job.plan.plugins(variables).values())
    scripts = contents.scripts(unpacked)
    for file in _native_files(unpacked, support):
        installed.append(
            python.parent / file.name if file in scripts else site / file.relative_to(unpacked)
        )
    search = _own_folders(site, support)
    if sys.platform == "win32":
        search.append(Path(python_home))
    findings = _scan(installed, [Path(library) for library in libraries], search, env | variables)
    _refuse_errors("doctor finds fault with it", findings)


def _try_onnx_runtime(job: WheelJob, library: Path, env: dict[str, str]) -> None:
    """Check that it computes on the CPU, and has each provider. A builder need have no device."""
    _refuse_errors("its ONNX Runtime does not work", probe_ort(library, env=env).findings)
    built_in = [tool.need.source.providers for tool in job.plan.tools if not tool.package.plugin]
    for provider in job.plan.providers_asked_for(job.plan.host):
        if any(provider in providers for providers in built_in):
            findings = probe_ort(library, provider, env=env).findings
            missing = [finding for finding in findings if finding.code == "provider-missing"]
            _refuse_errors(f"its ONNX Runtime lacks {provider}", missing)
            report.say(f"its ONNX Runtime has {provider}")


def _scan_unpacked(job: WheelJob, root: Path, support: str) -> None:
    """Scan a wheel for another Python. The toolchain stands in for the makers' wheels."""
    libraries = []
    for tool in job.plan.tools:
        if tool.package.is_runtime:
            libraries += libraries_of(tool)
    env = trial.clean_environment(Path(sys.executable))
    for runtime in job.runtimes:
        for name in runtime["variables"]:
            env[name] = job.environment.variables()[name]
    findings = _scan(_native_files(root, support), libraries, _own_folders(root, support), env)
    # That other Python's own DLL is not here to be found.
    findings = [finding for finding in findings if not _PYTHONS_OWN_DLL.search(finding.message)]
    _refuse_errors("doctor finds fault with it", findings)


def _native_files(root: Path, support: str) -> list[Path]:
    return [*contents.extensions(root, support).values(), *contents.programs(root, support)]


def _own_folders(site: Path, support: str) -> list[Path]:
    """List the folders that our loader, or delvewheel's, puts within reach."""
    candidates = [site / support / "lib", site / support / "aliases"]
    if sys.platform == "win32":
        candidates += site.glob("*.libs")
    return [folder for folder in candidates if folder.is_dir()]


def _scan(
    files: list[Path], libraries: list[Path], search: list[Path], env: dict[str, str]
) -> list[Finding]:
    """Scan `files` as if `libraries` were already loaded, as our loader leaves them."""
    findings: list[Finding] = []
    with tempfile.TemporaryDirectory() as scratch:
        if sys.platform == "win32":
            _copy_beside_extensions(files, libraries)
        else:
            _link_under_own_names(libraries, Path(scratch))
        library_folders = [library.parent for library in libraries]
        folders_to_search = list(dict.fromkeys([*library_folders, *search, Path(scratch)]))
        for file in files:
            findings += scan(file, folders_to_search, env=env).findings
    if sys.platform == "darwin":  # the scan has never been checked against a real dyld
        return [replace(one, severity="warning") for one in findings if one.severity != "info"]
    return findings


def _copy_beside_extensions(files: list[Path], libraries: list[Path]) -> None:
    """Imitate that a loaded DLL beats System32. A program gets no such help, so none is shown."""
    for file in files:
        if any(file.parent.glob("*.exe")):
            continue
        for library in libraries:
            if not (file.parent / library.name).exists():
                link_or_copy(library, file.parent / library.name)


def _link_under_own_names(libraries: list[Path], folder: Path) -> None:
    """Imitate that a loaded library answers to its SONAME."""
    by_name = {file_name(read_binary(path).own_name) or path.name: path for path in libraries}
    for name, library in by_name.items():
        (folder / name).symlink_to(library)


def _refuse_errors(problem: str, findings: Iterable[Finding]) -> None:
    # The builder's own GPU and driver say nothing about the user's.
    relevant = [finding for finding in findings if not finding.code.startswith(("driver-", "gpu-"))]
    if errors_in(relevant):
        raise WheelError(
            f"{problem}:\n{render(relevant)}", "correct the errors above; dist/ is as it was"
        )
    if warnings := [finding for finding in relevant if finding.severity == "warning"]:
        report.say(render(warnings))
