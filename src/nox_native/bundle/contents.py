"""Decide what a bundle holds, and write it as a folder."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

from msgspec import Struct

from nox_native.base.errors import UsageError
from nox_native.binaries import elf, pe
from nox_native.binaries.reader import looks_native
from nox_native.bundle import library_data, licenses, sbom, subject
from nox_native.bundle.artefacts import Artefacts
from nox_native.bundle.job import Job
from nox_native.bundle.libraries import Libraries
from nox_native.bundle.origins import Origin, Packages
from nox_native.bundle.runtimes import LIBRARY_NAME
from nox_native.bundle.store_paths import StorePaths
from nox_native.host.programs import cargo_home
from nox_native.model import shipping_rules

REQUIREMENTS = "SYSTEM-REQUIREMENTS.txt"
_LICENSES = "licenses"


class Contents(Struct, frozen=True):
    """Every file is named by its place in the bundle."""

    job: Job
    subject: Origin
    origins: list[Origin]
    programs: dict[str, Path]
    cdylibs: dict[str, Path]
    libraries: dict[str, Path]
    """Those that are carried, with the plugins that they load."""
    data: dict[str, Path]
    included: dict[str, Path]
    left_out: dict[str, Path | None]
    """By name: what the user's system must have, each with the copy that the build used."""

    @property
    def name(self) -> str:
        return f"{self.subject.name}-{self.subject.version}-{self.job.target}"


def gather(job: Job, built: Artefacts, included: dict[str, Path], target_folder: Path) -> Contents:
    crates_places = (target_folder, job.cargo.workspace, Path(cargo_home()))
    link_folders = [job.cargo.workspace / folder for folder in built.link_folders]
    of_crates = [one for one in link_folders if _belongs_to_a_crate(job, one, crates_places)]
    libraries = Libraries(job, of_crates, link_folders)
    own = [path for place, path in included.items() if place == job.in_lib(path.name)]
    own = [path for path in own if LIBRARY_NAME.fullmatch(path.name) and looks_native(path)]
    libraries.follow_artefacts([*built.programs, *built.libraries, *own])

    packages = Packages(job.plan.tools)
    data, plugins = _gather_data(job, libraries, packages, target_folder)
    for tool in job.tools:
        packages.note_libraries(tool, [f"lib{name}" for name in built.static_libraries])
    linked_in = shipping_rules.read().linked_into_programs.get(job.target.system, ())
    for tool in job.plan.tools:
        packages.note(tool, linked_in)

    whole, crates = subject.describe(job, built.members)
    return Contents(
        job,
        whole,
        [*crates, *packages.origins()],
        programs={job.in_bin(path.name): path for path in built.programs},
        cdylibs={job.in_lib(path.name): path for path in built.libraries},
        libraries={job.in_lib(name): path for name, path in libraries.carried.items()} | plugins,
        data=data,
        included=included,
        left_out=libraries.left_out,
    )


def _belongs_to_a_crate(job: Job, folder: Path, places: tuple[Path, ...]) -> bool:
    is_in_a_tool = any(folder.is_relative_to(tool.root) for tool in job.plan.tools if tool.locked)
    return not is_in_a_tool and any(map(folder.is_relative_to, places))


def _gather_data(
    job: Job, libraries: Libraries, packages: Packages, target_folder: Path
) -> tuple[dict[str, Path], dict[str, Path]]:
    """Return the libraries' data and plugins. A plugin may need further libraries, and so on."""
    data: dict[str, Path] = {}
    plugins: dict[str, Path] = {}
    waiting = library_data.of_tools(job.tools)
    while True:
        for path in (*libraries.carried.values(), *data.values(), *plugins.values()):
            if not path.is_relative_to(target_folder):  # what a crate has built is that crate's
                packages.note_file(path)
        needed = [one for one in waiting if one.is_needed_by(packages.names)]
        if not needed:
            return data, plugins
        for one in needed:
            waiting.remove(one)
            for place, path in one.files().items():
                if one.is_plugins and looks_native(path):
                    plugins[place] = path
                    libraries.follow(path)
                else:
                    data[place] = path


def write(contents: Contents, root: Path) -> None:
    job = contents.job
    store_paths = StorePaths(job.plan.tools, job.target.system)
    binaries = contents.programs | contents.cdylibs | contents.libraries
    for place, source in binaries.items():
        copy = root / place
        if place in contents.libraries and source.resolve().name != copy.name:
            copy = _link_to_real_name(copy, source)
        if not copy.exists():
            _copy(source, copy, 0o755)
            if not _must_stay_as_it_is(job, source):
                _make_relocatable(contents, copy)
                store_paths.remove_from_copy(copy, source)
    for place, source in contents.data.items():
        _copy(source, root / place, 0o644)
        store_paths.remove_from_copy(root / place, source)

    licenses.write(contents.origins, root / _LICENSES)
    (root / sbom.FILE).write_bytes(sbom.document(contents.subject, contents.origins).encode())
    (root / REQUIREMENTS).write_bytes(requirements(contents).encode())
    for place, source in contents.included.items():
        if os.path.lexists(root / place):
            problem = f"`include` under [bundle] names {place}, which the bundle has already"
            raise UsageError(problem, "rename that file, or leave it out")
        _copy(source, root / place, 0o755 if os.stat(source).st_mode & 0o100 else 0o644)


def _link_to_real_name(link: Path, source: Path) -> Path:
    """Let a library keep its name, and return its path. A symlink gets the other name."""
    real = link.with_name(source.resolve().name)
    link.parent.mkdir(parents=True, exist_ok=True)
    try:
        link.symlink_to(real.name)
    except OSError:  # as on Windows
        return link
    return real


def _copy(source: Path, copy: Path, mode: int) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, copy)
    copy.chmod(mode)


def _must_stay_as_it_is(job: Job, source: Path) -> bool:
    """NVIDIA allows only unchanged files to be passed on."""
    is_of_proprietary_runtime = any(
        tool.package.proprietary and tool.package.is_runtime and source.is_relative_to(tool.root)
        for tool in job.tools
    )
    return is_of_proprietary_runtime or shipping_rules.read().is_nvidias(source.name)


def _make_relocatable(contents: Contents, copy: Path) -> None:
    if contents.job.target.system == "linux":
        elf.drop_absolute_rpaths(copy)
    elif contents.job.is_for_windows and contents.cdylibs and copy.name in contents.libraries:
        pe.disable_plain_manifest(copy)


def requirements(contents: Contents) -> str:
    """Say what the bundle's user must have."""
    job = contents.job
    by_what: dict[str, list[str]] = {}
    for name in sorted(contents.left_out):
        if rule := job.rule_that_leaves_out(name):
            by_what.setdefault(rule.install, []).append(name)
        elif re.fullmatch(shipping_rules.read().usually_there, name):
            by_what.setdefault("these, which nearly every system has", []).append(name)

    lines = [f"{contents.subject} for {job.target} needs:"]
    if job.target.has_glibc:
        lines.append(f"- glibc {job.plan.project.config.glibc} or newer")
    elif job.is_for_windows:
        lines.append("- Windows 10 or newer")
    for what, names in by_what.items():
        lines.append(f"- {what}: {', '.join(names)}")
    for left in job.plan.not_supplied:
        if left.need.package.is_runtime:
            lines.append(f"- {left.need.package.family}, on the loader's path")
    return "\n".join(lines if lines[1:] else [*lines, "- only the operating system"]) + "\n"
