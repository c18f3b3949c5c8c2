"""Prove that a wheel works without the toolchain: look inside, install it afresh, use it, and let doctor scan it."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from nox_native.base import report, settings
from nox_native.base.errors import NoxNativeError
from nox_native.base.files import link_or_copy
from nox_native.diagnose.binaries import reader as binaries
from nox_native.diagnose.explain.logs import explain_lines
from nox_native.diagnose.probes import probe_ort
from nox_native.diagnose.render import render
from nox_native.diagnose.scan.scanner import scan
from nox_native.model.findings import Finding, has_error
from nox_native.sources.network import network
from nox_native.sources.uv import uv_environment
from nox_native.wheels import runtimes
from nox_native.wheels.job import Job
from nox_native.wheels.portable import contents, fitting, trial
from nox_native.wheels.portable import wheel_file as archive
from nox_native.wheels.portable.wheel_file import WheelError

_NVIDIAS = re.compile(
    r"(lib)?(tensorrt_(onnxparser_)?rtx|nvinfer|nvonnxparser|cuda(rt)?|nvcuda|cudnn|cublas(Lt)?|cufftw?|curand"
    r"|cusolver|cusparse(Lt)?|nvrtc|nvjitlink|nvidia)(32|64)?([-_.].*)?\.(dll|so[.\d]*)",
    re.IGNORECASE,
)
_WHERE = """
import importlib.util, json, sys, sysconfig
found = __import__(sys.argv[1]).locate() if importlib.util.find_spec(sys.argv[1]) else [[], {}]
print(json.dumps([sysconfig.get_path("platlib"), sys.base_prefix, *found]))
"""


def verify(job: Job, wheel: Path, python: str | None) -> None:
    """With no `python` that can install the wheel, only its files are checked."""
    report.say(f"verifying {wheel.name}")
    folder, support = (
        job.scratch / "trial" / str(len(list(job.scratch.glob("trial/*")))),
        archive.support_name(wheel),
    )
    try:
        archive.unpack(wheel, folder / "files")
        inspect(folder / "files", support)
        _refuse_shadowing(job, folder / "files", support)
        if python:
            _use(job, wheel, _install(job, wheel, python, folder / "env"), folder / "files")
        else:
            _scan_unpacked(job, folder / "files", support)
    except WheelError as error:
        raise NoxNativeError(
            f"{wheel.name} failed verification: {error.args[0]}", error.args[1]
        ) from None


def inspect(root: Path, support: str) -> None:
    for path in filter(archive.is_native, archive.files_of(root)):
        name = path.relative_to(root).as_posix()
        if (
            _NVIDIAS.fullmatch(path.name)
            and path.parent != root / support / "aliases"
            and not contents.is_module(path)
        ):
            raise WheelError(
                f"it holds {name}, and NVIDIA's libraries are never bundled",
                "open the library at run time rather than link it, and depend on NVIDIA's wheel",
            )
        if archive.starts_with(path, b"\x7fELF"):
            try:
                binary = binaries.read(path)
            except binaries.Unreadable:
                continue  # an object file or a GPU kernel, which no loader opens
            needed = [
                each.name for each in binary.imports if each.when == "start" and "/" in each.name
            ]
            for entry in (*binary.rpath, *binary.runpath, *needed):
                if not fitting.is_relative(entry):
                    raise WheelError(
                        f"{name} sends the loader to {entry!r}", "link that library by its SONAME"
                    )


def _refuse_shadowing(job: Job, root: Path, support: str) -> None:
    """Whether or not this machine's System32 has its own copy, the user's may."""
    patterns = [each for tool in job.plan.tools for each in tool.exports.beside_programs]
    for program in contents.programs(root, support) if patterns else ():
        for name in (
            each.name.lower()
            for each in binaries.read(program).imports
            if each.when != "opened by name"
        ):
            if (
                any(Path("lib", name).match(each) for each in patterns)
                and not (program.parent / name).exists()
            ):
                raise WheelError(
                    f"{program.name} links {name}, so System32's old one would be loaded",
                    "add --bundle",
                )


def _install(job: Job, wheel: Path, python: str, venv: Path) -> Path:
    uv = str(Path(job.ready.tools["uv"], "bin", f"uv{job.plan.host.exe}"))
    cache = settings.home() / "uv-cache"
    cache.mkdir(exist_ok=True)
    os.utime(cache)
    common = [
        "--quiet",
        "--no-config",
        f"--cache-dir={cache}",
        *(["--offline"] if settings.offline() else []),
    ]
    inside = venv / ("Scripts/python.exe" if job.plan.host.windows else "bin/python")
    env = {**os.environ, **uv_environment(network())}
    for command in (
        ["venv", "--no-project", "--no-python-downloads", f"--python={python}", str(venv)],
        ["pip", "install", f"--python={inside}", str(wheel)],
    ):
        done = subprocess.run(
            [uv, *command, *common],
            env=env,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode:
            fix = "check its dependencies, its `requires-python` and the package index"
            offline = "run this once without NOX_NATIVE_OFFLINE, to download its dependencies"
            raise WheelError(
                f"it cannot be installed:\n{done.stderr.strip()}",
                offline if settings.offline() else fix,
            )
    return inside


def _use(job: Job, wheel: Path, python: Path, unpacked: Path) -> None:
    for name, output in trial.try_out(wheel, python, job.try_with).items():
        _refuse_errors(f"`{name} --help` failed", explain_lines(output.splitlines()))
        report.warn(
            f"{name} starts, but does not take --help; name arguments that must succeed with --try-with"
        )
    support, env = archive.support_name(wheel), trial.clean_environment(python)
    said = subprocess.run(
        [python, "-I", "-c", _WHERE, support], env=env, capture_output=True, check=True
    ).stdout
    site, base, libraries, variables = json.loads(said)
    if ort := variables.get("ORT_DYLIB_PATH"):
        own = str(Path(site, support, "lib"))
        probed = probe_ort(Path(ort), env={**env, "PATH": os.pathsep.join([env["PATH"], own])})
        _refuse_errors("its ONNX Runtime does not work", probed.findings)
    installed = [
        python.parent / path.name
        if path in contents.scripts(unpacked)
        else site / path.relative_to(unpacked)
        for path in _natives(unpacked, support)
    ]
    search = [
        *_own_folders(Path(site), support),
        *([Path(base)] if sys.platform == "win32" else []),
    ]
    found = _scanned(installed, list(map(Path, libraries)), search, {**env, **variables})
    _refuse_errors("doctor finds fault with it", found)


def _scan_unpacked(job: Job, root: Path, support: str) -> None:
    """The toolchain stands in for the makers' wheels, and the libraries of that other Python are out of reach."""
    tools = [tool for tool in job.plan.tools if tool.want.need.recipe.runtime]
    libraries = [path for tool in tools for path in runtimes.libraries(tool)]
    named = {name for runtime in job.runtimes for name in runtime["variables"]}
    env = trial.clean_environment(Path(sys.executable)) | {
        name: job.ready.environ()[name] for name in named
    }
    found = _scanned(_natives(root, support), libraries, _own_folders(root, support), env)
    others = [
        each
        for each in found
        if not re.search(r"(python3|pypy)[\w.-]*\.dll", each.message, re.IGNORECASE)
    ]
    _refuse_errors("doctor finds fault with it", others)


def _natives(root: Path, support: str) -> list[Path]:
    return [*contents.extensions(root, support).values(), *contents.programs(root, support)]


def _own_folders(site: Path, support: str) -> list[Path]:
    """What the loader that we added, or delvewheel's, puts within reach."""
    vendored = site.glob("*.libs") if sys.platform == "win32" else ()
    return [
        each
        for each in (site / support / "lib", site / support / "aliases", *vendored)
        if each.is_dir()
    ]


def _scanned(
    paths: list[Path], libraries: list[Path], search: list[Path], env: dict[str, str]
) -> list[Finding]:
    if sys.platform == "darwin":
        report.say("doctor cannot read macOS files, so they are not scanned")
        return []
    # A scan must be shown what the loader has done: a library that is loaded by path then answers to its own name.
    if sys.platform == "win32":
        for library, copy in (
            (each, path.parent / each.name) for path in paths for each in libraries
        ):
            if not copy.exists() and not any(copy.parent.glob("*.exe")):
                link_or_copy(library, copy)
    with tempfile.TemporaryDirectory() as by_name:
        if sys.platform == "linux":
            for name, library in {
                binaries.read(each).own_name or each.name: each for each in libraries
            }.items():
                Path(by_name, name).symlink_to(library)
        folders = list(
            dict.fromkeys([*(each.parent for each in libraries), *search, Path(by_name)])
        )
        return [each for path in paths for each in scan(path, folders, env=env).findings]


def _refuse_errors(what: str, findings: Iterable[Finding]) -> None:
    """The builder's own GPU and driver say nothing about the user's."""
    found = [each for each in findings if not each.code.startswith(("driver-", "gpu-"))]
    if has_error(found):
        raise WheelError(f"{what}:\n{render(found)}", "mend the errors above; dist/ is as it was")
    if warnings := [each for each in found if each.severity == "warning"]:
        report.say(render(warnings))
