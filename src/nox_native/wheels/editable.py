"""Build an editable wheel, and install it. It works on this machine only, so it is not repaired."""

from __future__ import annotations

import glob
import json
import os
import sys
from pathlib import Path

from packaging.utils import parse_wheel_filename

from nox_native.base import processes, report
from nox_native.env import linkage
from nox_native.model.tool import Tool
from nox_native.store import dependents, library_records
from nox_native.wheels import environments, own_libraries
from nox_native.wheels.build import unrepaired
from nox_native.wheels.job import WheelJob
from nox_native.wheels.portable import fitting, hook, wheel_file
from nox_native.wheels.portable.fitting import Runtime

_PRINT_SITE_PACKAGES = "import json, sysconfig; print(json.dumps(sysconfig.get_path('platlib')))"


def build(job: WheelJob, python: str, users_arguments: list[str], *, lasts_with: Path) -> Path:
    """Build the wheel. `prune` keeps what it needs for as long as `lasts_with` exists."""
    (wheel,) = unrepaired(job, python, users_arguments)
    runtimes = [_with_toolchains_copy(job, runtime) for runtime in job.runtimes]
    fitting.before_repair(wheel, runtimes)
    needed = [tool.root.name for tool in job.plan.tools if _is_loaded(tool)]
    if job.plan.host.system == "linux":
        fitting.after_repair(wheel, runtimes, job.program("patchelf"), keep_folders=True)
        needed += _bind_extensions(job, wheel, python)
    _add_import_hook(job, wheel)
    if needed:
        dependents.note_editable(lasts_with, job.subject.manifest, needed)
    return wheel


def _is_loaded(tool: Tool) -> bool:
    is_linked = any(reason.links for reason in tool.need.reasons)
    return is_linked or bool(tool.exports.lib) or library_records.may_be_linked(tool)


def _bind_extensions(job: WheelJob, wheel: Path, python: str) -> list[str]:
    """Bind each to our libraries. In a mixed project, maturin has put it into the source tree."""
    link_dirs = linkage.of_this_machine(job.plan).link_dirs
    if not link_dirs:
        return []
    copies = []
    with wheel_file.edited(wheel) as root:
        sources = [
            line for pth in root.glob("*.pth") for line in pth.read_text("utf-8").splitlines()
        ]
        if job.subject.own_backend:  # which may find the source by a hook, and list no folder
            sources.append(str(job.subject.folder))
        for folder in (root, *map(Path, dict.fromkeys(filter(os.path.isabs, sources)))):
            for package in _package_names(job, wheel):
                for path in filter(wheel_file.is_elf, sorted(folder.glob(f"{package}/**/*.so"))):
                    copies += own_libraries.bind(path, link_dirs, python, job.program("patchelf"))
    return copies


def install(job: WheelJob, wheel: Path, python: Path, extras: list[str]) -> None:
    name, version, _, _ = parse_wheel_filename(wheel.name)
    wanted = f"{name}[{','.join(extras)}]" if extras else name
    arguments = [f"--reinstall-package={name}", f"{wanted} @ {wheel.as_uri()}"]
    environments.install(job, python, arguments)
    _record_source(job, python, wheel)
    report.say(f"installed {name} {version} for {python}")


def _with_toolchains_copy(job: WheelJob, runtime: Runtime) -> Runtime:
    """Fall back on the toolchain's libraries. `uv sync` installs only declared dependencies."""
    folders = list(runtime["folders"])
    for tool in job.plan.tools:
        if tool.label == runtime["label"]:
            folders += [glob.escape(str(tool.path(folder))) for folder in tool.exports.lib]
    return {**runtime, "folders": folders}


def _add_import_hook(job: WheelJob, wheel: Path) -> None:
    """Prepare for a package that is imported from the source tree, or that links our DLLs."""
    dll_folders = sorted({str(dll.parent) for dll in linkage.of_this_machine(job.plan).copy_beside})
    if not job.runtimes and not dll_folders:
        return
    support = wheel_file.support_name(wheel)
    arguments = (support if job.runtimes else "", _package_names(job, wheel), dll_folders)
    source = Path(hook.__file__).read_text("utf-8") + f"\n\ninstall{arguments!a}\n"
    with wheel_file.edited(wheel) as root:
        (root / f"{support}_hook.py").write_text(source, "utf-8")
        (root / f"{support}.pth").write_text(f"import {support}_hook\n", "utf-8")


def _package_names(job: WheelJob, wheel: Path) -> list[str]:
    """List the top-level names that maturin may have given the package."""
    if module := job.subject.maturin.get("module-name", ""):
        return [module.partition(".")[0]]
    return sorted({*job.subject.library_names, wheel.name.partition("-")[0]})


def _record_source(job: WheelJob, python: Path, wheel: Path) -> None:
    """Tell pip and uv that this is the project's folder, and not a wheel that is gone."""
    answer = processes.capture([python, "-I", "-c", _PRINT_SITE_PACKAGES])
    name_and_version = "-".join(wheel.name.split("-")[:2])
    record = Path(json.loads(answer.output), f"{name_and_version}.dist-info", "direct_url.json")
    if record.exists():
        source = {"url": job.subject.folder.as_uri(), "dir_info": {"editable": True}}
        record.write_text(json.dumps(source))


def target_python(job: WheelJob) -> Path:
    """Find the active virtual environment, else the project's `.venv`, which is made if need be."""
    if active := os.environ.get("VIRTUAL_ENV"):
        return environments.require_python(Path(active))
    if os.environ.get("CONDA_PREFIX") and os.environ.get("CONDA_DEFAULT_ENV") != "base":
        return environments.require_python(Path(os.environ["CONDA_PREFIX"]))
    package = job.subject.folder
    for folder in (package, job.plan.project.root):
        if (folder / ".venv").exists():
            return environments.require_python(folder / ".venv")
    report.say(f"no virtual environment is active, so making {package / '.venv'}")
    return environments.create(job, sys.executable, package / ".venv")
