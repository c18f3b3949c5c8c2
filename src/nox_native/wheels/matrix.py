"""Run cibuildwheel with the toolchain. What is added to its settings is worked out here; `matrix_child` adds it."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement

from nox_native.base import relay as process
from nox_native.base import report
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.host.programs import find, host_cargo
from nox_native.project.discovery import workspace_root
from nox_native.wheels import portable, repair
from nox_native.wheels.job import Job
from nox_native.wheels.portable.steps import SETTINGS

_IDENTIFIERS = {
    "linux-x86_64": "manylinux_x86_64",
    "linux-aarch64": "manylinux_aarch64",
    "windows-x86_64": "win_amd64",
    "macos-arm64": "macosx_arm64",
}


def rust_for_containers() -> tuple[str, ...]:
    """A distribution's Rust is spread over /usr and built for that system, so a container gets ours instead."""
    return ("rust",) if sys.platform == "linux" and not _rustups_toolchain() else ()


def build(job: Job, more: list[str]) -> list[Path]:
    subject, out = job.subject, job.scratch / "built"
    if subject.pyproject is None:
        raise UsageError(
            f"cibuildwheel needs a pyproject.toml beside {subject.manifest}",
            'write one, with requires = ["maturin"] and build-backend = "maturin" under [build-system]',
        )
    package = subject.pyproject.parent
    crates = [Path(crate.folder) for crate in job.plan.graph if crate.folder]
    top = os.path.commonpath(
        [job.plan.project.root, package, workspace_root(subject.manifest), *crates]
    )
    if (
        sys.platform == "linux"
        and Path.home().is_relative_to(top)
        and Path(top) != job.plan.project.root
    ):
        raise UsageError(
            f"the crate's path dependencies are spread over {top}, all of which would be copied into the container",
            "move them into the project, or depend on them by git or by version",
        )
    shared = job.scratch / "shared"
    shutil.copytree(
        Path(portable.__file__).parent,
        shared / "portable",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    (shared / "__main__.py").write_text("from portable.steps import main\n\nmain()\n")
    steps = {
        "runtimes": job.runtimes,
        "try_with": job.try_with,
        "patchelf": job.patchelf,
        "repair": repair.command(job),
    }
    (shared / SETTINGS).write_text(json.dumps(steps))
    additions = job.scratch / "additions.json"
    additions.write_text(json.dumps(_additions(job, package, shared)))
    env = dict(os.environ)
    if sys.platform == "linux":
        env["TAR_OPTIONS"] = _tar_options(
            [subject.target_folder, subject.manifest.parent / "target", job.dist], top
        )
    child = Path(__file__).with_name("matrix_child.py")
    command = [
        sys.executable,
        "-I",
        "-S",
        "-B",
        "-X",
        "utf8",
        str(child),
        job.packages("cibuildwheel"),
        str(additions),
    ]
    code = process.run(
        [*command, f"--output-dir={out}", str(package), *more], env, capture=False, cwd=top
    ).code
    if code:
        raise (UsageError if code == 2 else NoxNativeError)(
            "cibuildwheel failed", "see its message above"
        )
    return sorted(out.glob("*.whl"))


def _additions(job: Job, package: Path, shared: Path) -> dict[str, Any]:
    subject, edits = job.subject, list(job.ready.edits)
    arguments = job.maturin_arguments
    if "manifest-path" not in subject.maturin.values and subject.manifest.parent != package:
        arguments.append(f"--manifest-path={os.path.relpath(subject.manifest, package)}")
    locked = _needs_only_maturin(job)
    if locked:
        edits.append(("path", "PYTHONPATH", [job.packages("maturin")]))
    else:
        report.warn(
            "this build needs more than maturin, so its requirements come from the index and not the lock"
        )
    sysroot = (
        _rustups_toolchain() if sys.platform == "linux" and "rust" not in job.ready.tools else ""
    )
    return {
        "identifiers": _IDENTIFIERS[job.plan.host.name],
        "steps": str(shared),
        "mounts": [*job.ready.tools.values(), str(job.scratch), *filter(None, [sysroot])],
        "store": job.ready.store,
        "edits": edits,
        "rust": sysroot and os.path.join(sysroot, "bin"),
        "maturin_arguments": shlex.join(arguments),
        "locked_maturin": locked,
    }


def _needs_only_maturin(job: Job) -> bool:
    """Then the build needs no environment of its own, and can use the locked maturin."""
    requires = job.subject.settings.table("build-system").items("requires", str)
    try:
        names = {Requirement(each).name.lower() for each in requires}
    except ValueError:
        return False  # the build front end reports it
    return names == {"maturin"} and job.subject.maturin.get("bindings", "") != "cffi"


def _rustups_toolchain() -> str:
    cargo = host_cargo()
    rustc = cargo and find("rustc", os.path.dirname(cargo))
    sysroot = (
        subprocess.run([rustc, "--print=sysroot"], capture_output=True, text=True).stdout.strip()
        if rustc
        else ""
    )
    return (
        sysroot if sysroot and Path(sysroot, "lib/rustlib/multirust-config.toml").exists() else ""
    )


def _tar_options(left_out: list[Path], top: str) -> str:
    """cibuildwheel copies the project with tar, which reads this. cargo marks any target folder as a cache."""
    inside = [
        f"--exclude=./{path.relative_to(top)}" for path in left_out if Path(top) in path.parents
    ]
    words = ["--exclude-caches-all", "--anchored", "--no-wildcards", "--exclude=./.nox", *inside]
    return " ".join([os.environ.get("TAR_OPTIONS", ""), *map(shlex.quote, words)]).strip()
