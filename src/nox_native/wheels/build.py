"""Make one wheel for this machine. maturin or the project's own backend builds it; we repair it."""

from __future__ import annotations

import filecmp
import re
from collections.abc import Iterator
from pathlib import Path

from nox_native.base import report
from nox_native.env import linkage
from nox_native.model import versions
from nox_native.model.packages import USUAL_GLIBC
from nox_native.project import selection
from nox_native.wheels import linked_libraries, maturin, own_backend
from nox_native.wheels.job import WheelJob
from nox_native.wheels.portable import fitting
from nox_native.wheels.portable.contents import LIBRARY_ENDING
from nox_native.wheels.repair import repair
from nox_native.wheels.verify import verify

_LINK_SEARCH_LINE = re.compile(r"(?m)^cargo::?rustc-link-search=(?:\w+=)?(.+)$")


def build_and_verify(job: WheelJob, python: str, users_arguments: list[str]) -> list[Path]:
    wheels = build(job, python, users_arguments)
    for wheel in wheels:
        verify(job, wheel, python)
    return wheels


def build(job: WheelJob, python: str, users_arguments: list[str]) -> list[Path]:
    """Build for `python`. `users_arguments` is the rest of the command line, for maturin."""
    wheels = []
    for built in unrepaired(job, python, users_arguments):
        fitting.before_repair(built, job.runtimes)
        ours = [str(folder) for folder in linkage.of_this_machine(job.plan).link_dirs]
        wheel = repair(job, built, [*ours, *_linked_folders(job, users_arguments)])
        if job.plan.host.system == "linux":
            fitting.after_repair(wheel, job.runtimes, job.program("patchelf"))
        linked_libraries.finish(job.plan, wheel, job.runtimes)
        _warn_of_newer_tag(job, wheel)
        wheels.append(wheel)
    return wheels


def unrepaired(job: WheelJob, python: str, users_arguments: list[str]) -> list[Path]:
    if job.subject.own_backend:
        return own_backend.build(job, python, users_arguments)
    return maturin.build(job, python, users_arguments)


def _warn_of_newer_tag(job: WheelJob, wheel: Path) -> None:
    """Say so if a wheel from our compiler needs a newer Linux than that compiler builds for."""
    glibcs = [int(minor) for minor in re.findall(r"manylinux_2_(\d+)", wheel.name)]
    ours = versions.numbers(job.plan.project.config.glibc or USUAL_GLIBC)[1]
    if job.plan.compilers.our_programs and glibcs and min(glibcs) > ours:
        report.warn(
            f"{wheel.name} needs a newer Linux than manylinux_2_{ours}, since a library "
            "that it links was built for one; `auditwheel show` names the symbols"
        )


def _linked_folders(job: WheelJob, users_arguments: list[str]) -> list[str]:
    """List the folders of libraries that build scripts gave the linker. They are nowhere else.

    cargo keeps the output of earlier builds too. Folders that disagree about a library are left
    out, since we cannot tell which is current.
    """
    copies_by_name: dict[str, list[Path]] = {}
    for folder in _link_search_folders(job, users_arguments):
        for path in folder.glob("*"):
            if LIBRARY_ENDING.search(path.name) and path.is_file():
                copies_by_name.setdefault(path.name, []).append(path)

    folders: set[str] = set()
    doubtful: set[str] = set()
    for copies in copies_by_name.values():
        parents = {str(copy.parent) for copy in copies}
        folders |= parents
        if not all(filecmp.cmp(copies[0], copy) for copy in copies):
            doubtful |= parents
    return sorted(folders - doubtful)


def _link_search_folders(job: WheelJob, users_arguments: list[str]) -> set[Path]:
    assert job.plan.target_folder
    build = Path(job.plan.target_folder.build)
    chosen = maturin.option(users_arguments, "--target-dir")
    if chosen and not job.plan.target_folder.separate_build:
        build = job.plan.project.working_folder / chosen
    profile = selection.profile_folder(maturin.chosen_profile(job, users_arguments) or "release")
    crates = {crate.name for crate in job.plan.graph}
    folders: set[Path] = set()
    for root in (build, build / job.plan.host.triple):
        for crate, output in _outputs_of_build_scripts(root / profile / "build"):
            if crate in crates:
                text = output.read_text("utf-8", "replace")
                folders.update(map(Path, _LINK_SEARCH_LINE.findall(text)))
    return folders


def _outputs_of_build_scripts(folder: Path) -> Iterator[tuple[str, Path]]:
    """Yield each file of what a build script printed, with its crate, in either layout."""
    for output in folder.glob("*/output"):  # CRATE-HASH/output
        yield output.parent.name.rpartition("-")[0], output
    for output in folder.glob("*/*/run/stdout"):  # CRATE/HASH/run/stdout
        yield output.parents[2].name, output
