"""Have maturin build the wheel, and leave its repair to us."""

from __future__ import annotations

import filecmp
import re
from pathlib import Path

from nox_native.base import report
from nox_native.base.errors import NoxNativeError
from nox_native.project import selection
from nox_native.run import launch
from nox_native.wheels.job import Job
from nox_native.wheels.portable.contents import LIBRARY


def build(job: Job, python: str, more: list[str]) -> list[Path]:
    """`more` is the rest of the command line, for maturin."""
    subject, out = job.subject, job.scratch / "built"
    arguments = list(job.maturin_arguments)
    if not _profile(job, more):
        arguments.append("--release")
    if "--bindings=bin" not in arguments or any(
        crate.name == "pyo3-ffi" for crate in job.plan.graph
    ):
        arguments += ["--interpreter", python]
    # With `manifest-path`, pyproject.toml may be further up than maturin would look from the crate.
    cwd = (
        str(subject.pyproject.parent)
        if subject.pyproject and "manifest-path" in subject.maturin.values
        else None
    )
    if cwd is None:
        arguments.append(f"--manifest-path={subject.manifest}")
    report.say(" ".join(["maturin build", *arguments, *more]))
    unrepaired = ["--auditwheel=skip", "--compatibility=linux", f"--out={out}"]
    if launch.run(job.ready, ["maturin", "build", *arguments, *unrepaired, *more], cwd=cwd):
        raise NoxNativeError("maturin could not build the wheel", "see its message above")
    return sorted(out.glob("*.whl"))


def linked_folders(job: Job, more: list[str]) -> list[str]:
    """Where build scripts sent the linker. A library that one of them built is nowhere else.

    cargo keeps the output of earlier builds too, so folders that disagree about a library are left out.
    """
    chosen = _option(more, "--target-dir") or job.ready.environ().get("CARGO_TARGET_DIR")
    target, profile = (
        Path(chosen or job.subject.target_folder).absolute(),
        _profile(job, more) or "release",
    )
    profile = {"dev": "debug", "test": "debug", "bench": "release"}.get(profile, profile)
    crates = {crate.name for crate in job.plan.graph}
    folders = {
        Path(folder)
        for root in (target, target / job.plan.host.triple)
        for output in (root / profile / "build").glob("*/output")
        if output.parent.name.rpartition("-")[0] in crates
        for folder in re.findall(
            r"(?m)^cargo::?rustc-link-search=(?:\w+=)?(.+)$", output.read_text("utf-8", "replace")
        )
    }
    copies: dict[str, list[Path]] = {}
    for path in (path for folder in folders for path in folder.glob("*")):
        if LIBRARY.search(path.name) and path.is_file():
            copies.setdefault(path.name, []).append(path)
    doubtful = {
        path.parent
        for same in copies.values()
        if not all(filecmp.cmp(same[0], each) for each in same)
        for path in same
    }
    return sorted(
        {
            str(path.parent)
            for same in copies.values()
            for path in same
            if path.parent not in doubtful
        }
    )


def _profile(job: Job, more: list[str]) -> str:
    release = "release" if {"--release", "-r"} & set(more) else ""
    return _option(more, "--profile") or release or job.subject.maturin.get("profile", "")


def _option(more: list[str], name: str) -> str:
    return "".join(
        selection.Selection(selection.scan(more, stop_at_word=False)[1]).values(name)[-1:]
    )
