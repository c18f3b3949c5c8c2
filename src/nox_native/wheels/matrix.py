"""Run cibuildwheel with the toolchain.

This module works out what to add to its settings, and `matrix_child` adds it.
"""

from __future__ import annotations

import json
import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

import packaging.requirements
from packaging import tags
from packaging.utils import parse_wheel_filename

from nox_native.base import processes, report
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.env import edits
from nox_native.host import programs
from nox_native.model.needs import ToolSetting
from nox_native.model.packages import RUST
from nox_native.project.discovery import Project
from nox_native.project.workspaces import workspace_root
from nox_native.wheels import linked_libraries, macos, portable, repair
from nox_native.wheels.job import ISOLATED_PYTHON, WheelJob
from nox_native.wheels.portable.steps import SETTINGS_FILE
from nox_native.wheels.publish import publish
from nox_native.wheels.verify import verify

_BUILD_IDENTIFIERS = {
    "linux-x86_64": "manylinux_x86_64",
    "linux-aarch64": "manylinux_aarch64",
    "windows-x86_64": "win_amd64",
    "macos-arm64": "macosx_arm64",
}
_SYSTEM_FOLDERS = ("/", "/usr", "/usr/local", "/opt")


def tools_needed(project: Project) -> tuple[str, ...]:
    # A distribution's Rust is spread over /usr and built for that system, so a container gets ours.
    rust = project.config.tools.get(RUST, ToolSetting())
    if sys.platform == "linux" and not rust.left_to_host and not _rustups_toolchain(project):
        return ("cibuildwheel", RUST)
    return ("cibuildwheel",)


def build_and_publish(job: WheelJob, users_arguments: list[str]) -> None:
    wheels = _run_cibuildwheel(job, users_arguments)
    for wheel in wheels:
        linked_libraries.finish(job.plan, wheel, job.runtimes)
        *_, wheel_tags = parse_wheel_filename(wheel.name)
        installable_here = not wheel_tags.isdisjoint(tags.sys_tags())
        verify(job, wheel, sys.executable if installable_here else None)
    publish(wheels, job.dist)


def _run_cibuildwheel(job: WheelJob, users_arguments: list[str]) -> list[Path]:
    subject = job.subject
    if subject.pyproject is None:
        raise UsageError(
            f"cibuildwheel needs a pyproject.toml beside {subject.manifest}",
            'write one, with requires = ["maturin"] and build-backend = "maturin" under [build-system]',
        )
    package = subject.pyproject.parent
    top = _folder_to_copy(job, package)
    additions_file = job.scratch / "additions.json"
    additions_file.write_text(json.dumps(_additions(job, package, _write_steps(job))))

    env = dict(os.environ)
    if sys.platform == "linux":
        env["TAR_OPTIONS"] = _tar_options(
            [job.target_folder, subject.manifest.parent / "target", job.dist], top
        )
    out = job.scratch / "built"
    child = Path(__file__).with_name("matrix_child.py")
    command = [*ISOLATED_PYTHON, str(child), job.packages_of("cibuildwheel"), str(additions_file)]
    command += [f"--output-dir={out}", str(package), *users_arguments]
    code, _ = processes.run_visibly(command, env, keep_output=False, cwd=top)
    if code:
        error_type = UsageError if code == UsageError.exit_code else NoxNativeError
        raise error_type("cibuildwheel failed", "see its message above")
    return sorted(out.glob("*.whl"))


def _folder_to_copy(job: WheelJob, package: Path) -> Path:
    """Find the folder that holds every source. On Linux, all of it is copied into the container."""
    project_root = job.plan.project.root
    folders = [project_root, package, workspace_root(job.subject.manifest)]
    folders += [Path(crate.folder) for crate in job.plan.graph if crate.folder]
    top = Path(os.path.commonpath(folders))
    if sys.platform == "linux" and Path.home().is_relative_to(top) and top != project_root:
        raise UsageError(
            f"the crate's path dependencies are spread over {top}, all of which would be copied into the container",
            "move them into the project, or depend on them by git or by version",
        )
    return top


def _write_steps(job: WheelJob) -> Path:
    """Write a folder that any Python can run, with our steps and their settings."""
    folder = job.scratch / "shared"
    no_bytecode = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(portable.__file__).parent, folder / "portable", ignore=no_bytecode)
    (folder / "__main__.py").write_text("from portable.steps import main\n\nmain()\n")
    settings = {
        "runtimes": job.runtimes,
        "try_with": job.try_with,
        "patchelf": job.environment.programs.get("patchelf", "patchelf"),
        "repair": repair.command(job),
        "hosts_python": sys.executable,
        # On macOS, the shell that cibuildwheel starts the repair with drops the loader's variables.
        "repair_variables": _loaders_variable(job) if sys.platform == "darwin" else {},
    }
    (folder / SETTINGS_FILE).write_text(json.dumps(settings))
    return folder


def _loaders_variable(job: WheelJob) -> dict[str, str]:
    name = job.plan.host.loader_variable
    return {name: job.environment.variables().get(name, "")}


def _additions(job: WheelJob, package: Path, steps: Path) -> dict[str, Any]:
    subject, environment = job.subject, job.environment
    maturin_arguments = job.maturin_arguments
    if "manifest-path" not in subject.maturin.values and subject.manifest.parent != package:
        maturin_arguments.append(f"--manifest-path={os.path.relpath(subject.manifest, package)}")

    all_edits = list(environment.edits)
    maturin = job.plan.tool("maturin")
    is_locked = maturin is not None and maturin.locked is not None
    use_locked_maturin = is_locked and _requires_only_maturin(job)
    if use_locked_maturin:
        folders = [job.packages_of("maturin")]
        if subject.has_our_backend:
            folders.append(_write_stand_in_for_our_backend(job))
        all_edits.append(edits.PrependPath("PYTHONPATH", folders))
    elif is_locked:
        report.warn(
            "this build needs more than maturin, so its requirements come from the index and not the lock"
        )
    if sys.platform == "darwin" and "MACOSX_DEPLOYMENT_TARGET" not in os.environ:
        # delocate refuses a bundled library that needs more than cibuildwheel's default.
        bundled = [Path(path) for runtime in job.runtimes for path in runtime["files"].values()]
        if oldest := macos.oldest_system(bundled):
            all_edits.append(edits.SetVariable("MACOSX_DEPLOYMENT_TARGET", oldest))

    mounts = _folders_to_mount(job) if sys.platform == "linux" else []
    rust_bin = ""
    needs_rustup = sys.platform == "linux" and RUST not in environment.tools
    if needs_rustup and (toolchain := _rustups_toolchain(job.plan.project)):
        mounts.append(toolchain)
        rust_bin = os.path.join(toolchain, "bin")
    return {
        "identifiers": _BUILD_IDENTIFIERS[job.plan.host.name],
        "steps": str(steps),
        "mounts": mounts,
        "tools_folder": environment.tools_folder,
        "edits": [_describe_edit(edit) for edit in all_edits],
        "rust_bin": rust_bin,
        "maturin_arguments": shlex.join(maturin_arguments),
        "locked_maturin": use_locked_maturin,
    }


def _write_stand_in_for_our_backend(job: WheelJob) -> str:
    """Let maturin's backend answer for ours, since the build has the toolchain and our steps."""
    package = job.scratch / "stand-in" / "nox_native"
    package.mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "backend.py").write_text("from maturin import *\n")
    return str(package.parent)


def _folders_to_mount(job: WheelJob) -> list[str]:
    for tool in job.plan.tools:
        if tool.own_copy and str(tool.root) in _SYSTEM_FOLDERS:
            raise UsageError(
                f"your own {tool.name} is part of {tool.root}, which would replace the container's",
                f"{tool.need.remove_path}, or write `{tool.name} = false` to use the container's own",
            )
    scripts = [os.path.dirname(script) for script in job.environment.scripts]
    return list(dict.fromkeys([*job.environment.tools.values(), *scripts, str(job.scratch)]))


def _describe_edit(edit: edits.Edit) -> dict[str, Any]:
    kind, fields = edits.to_record(edit)
    if isinstance(edit, edits.AppendFlags):
        return {"kind": kind, **fields, "quoted": edit.quoted}
    return {"kind": kind, **fields}


def _requires_only_maturin(job: WheelJob) -> bool:
    """Tell whether the build can do without an environment of its own."""
    requires = job.subject.settings.table("build-system").list_of("requires", str)
    try:
        names = {
            packaging.requirements.Requirement(text).name.lower().replace("_", "-")
            for text in requires
        }
    except ValueError:
        return False  # the build front end reports it
    return (
        bool(names)
        and names <= {"maturin", "nox-native"}
        and job.subject.maturin.get("bindings", "") != "cffi"
    )


def _rustups_toolchain(project: Project) -> str:
    """Return the folder of the active toolchain if rustup installed it, or else ""."""
    cargo = programs.host_cargo()
    rustc = programs.find("rustc", os.path.dirname(cargo)) if cargo else None
    if rustc is None:
        return ""
    sysroot = processes.capture(
        [rustc, "--print=sysroot"], cwd=project.working_folder
    ).output.strip()
    is_rustups = sysroot and Path(sysroot, "lib/rustlib/multirust-config.toml").exists()
    return sysroot if is_rustups else ""


def _tar_options(left_out: list[Path], top: Path) -> str:
    """Keep build output out of the container. cibuildwheel copies with tar, which reads this."""
    # cargo marks any target folder as a cache.
    options = ["--exclude-caches-all", "--anchored", "--no-wildcards", "--exclude=./.nox"]
    options += [f"--exclude=./{path.relative_to(top)}" for path in left_out if top in path.parents]
    return f"{os.environ.get('TAR_OPTIONS', '')} {shlex.join(options)}".strip()
