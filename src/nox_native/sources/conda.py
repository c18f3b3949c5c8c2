"""Choose packages from conda-forge or a mirror of it.

rattler only solves. Our own client fetches the package lists, so that proxies and certificates
behave as they do for every other download.
"""

from __future__ import annotations

import asyncio
import logging
import sys
import threading
import time
from collections.abc import Sequence
from typing import Any

import rattler
from rattler import RepoDataRecord, SparseRepoData, exceptions

from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.base.records import replace
from nox_native.model import versions
from nox_native.model.lockfile import Archive, LockedTool
from nox_native.model.needs import Build
from nox_native.model.packages import USUAL_GLIBC
from nox_native.sources.errors import NotPublishedError

logging.getLogger("asyncio").setLevel(logging.WARNING)  # nox prints every log record

# The oldest systems that a lock must serve.
_OLDEST_SYSTEMS = {
    "linux": {"__unix": "0", "__linux": "4.18", "__glibc": USUAL_GLIBC},
    "macos": {"__unix": "0", "__osx": "13.0"},
    "windows": {"__win": "10"},
}
_RELEASES_TRIED = 5


def newest(build: Build, package_lists: list[SparseRepoData]) -> LockedTool:
    """Find the newest release that can be installed."""
    source = build.source
    main_spec = (source.specs or source.conda_alone)[0]
    releases = {}  # the package's version by the tool's, oldest first
    for record in matching(main_spec, package_lists):
        if version := source.tool_version(str(record.version)):
            releases[version] = str(record.version)

    candidates = [version for version in reversed(releases) if build.fits(version)]
    first_problem = ""
    for version in candidates[:_RELEASES_TRIED]:
        try:
            records = _records_of(build, releases[version], package_lists)
        except (exceptions.SolverError, LookupError) as error:
            first_problem = first_problem or str(error).strip()
            continue
        main_name = _parse_spec(main_spec).name.as_package_name()
        main = next(record for record in records if record.name == main_name)
        return locked(build, version, main, records)
    raise NotPublishedError(build, releases, first_problem)


def locked(
    build: Build, version: str, main: RepoDataRecord, records: list[RepoDataRecord]
) -> LockedTool:
    """Make the lock's entry. It states the `cuda` setting if that had a say in the choice."""
    records = sorted(records, key=lambda record: record.file_name)
    tool = build.locked_as(version, map(archive_of, records), main.license or "")
    specs = [spec for record in records for spec in (*record.depends, *record.constrains)]
    if build.setting.cuda and "__cuda" in map(versions.name_in, specs):
        return replace(tool, cuda=build.setting.cuda)
    return tool


def _builds_of(
    spec: str, release: str, package_lists: list[SparseRepoData]
) -> list[RepoDataRecord]:
    """List a package's builds for a release of the tool, unless it has a version of its own."""
    builds = matching(spec, package_lists)
    return builds if "==" in spec else [build for build in builds if str(build.version) == release]


def _records_of(
    build: Build, release: str, package_lists: list[SparseRepoData]
) -> list[RepoDataRecord]:
    """List the packages that make up one release of the tool."""
    source = build.source
    placeholders = {**versions.placeholders(release), "glibc": build.older_glibc or USUAL_GLIBC}
    records = []
    if source.specs:
        specs = [versions.fill(spec, placeholders) for spec in source.specs]
        specs.append(f"{_parse_spec(specs[0]).name.normalized} =={release}")
        # No version is below 0a0, so such a constraint rules a package out.
        unwanted = [f"{name} <0a0" for name in source.conda_without]
        try:
            records = solve(specs, unwanted, [build], package_lists)
        except exceptions.SolverError:
            records = solve(specs, [], [build], package_lists)
    for template in source.conda_alone:
        spec = versions.fill(template, placeholders)
        builds = _builds_of(spec, release, package_lists)
        if not builds:
            raise LookupError(f"there is no {spec} {release}")
        records.append(builds[-1])
    return records


def solve(
    specs: list[str],
    constraints: list[str],
    group: list[Build],
    package_lists: list[SparseRepoData],
    preferred: Sequence[RepoDataRecord] = (),
) -> list[RepoDataRecord]:
    """Choose packages for some tools of one platform. `preferred` ones stay if they can."""
    solving = rattler.solve_with_sparse_repodata(
        [_parse_spec(spec) for spec in specs],
        package_lists,
        locked_packages=preferred,
        virtual_packages=_virtual_packages(group),
        constraints=constraints,
    )
    with asyncio.Runner(loop_factory=_PatientLoop) as runner:
        return runner.run(solving)


def _virtual_packages(group: list[Build]) -> list[rattler.GenericVirtualPackage]:
    """Describe the oldest system that the lock must serve, whatever this machine is."""
    platform = group[0].platform
    system = {**_OLDEST_SYSTEMS[platform.system], "__archspec": "1"}
    glibc = max((build.source.glibc for build in group), key=versions.numbers)
    if glibc and "__glibc" in system:
        system["__glibc"] = glibc
    for build in group:
        if build.older_glibc and build.package.is_library:
            system["__glibc"] = build.older_glibc
    if cuda := max(build.setting.cuda for build in group):
        system["__cuda"] = f"{cuda}.0"
    processor = "m1" if platform.system == "macos" else platform.arch
    return [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name),
            rattler.Version(version),
            rattler.BuildString(processor if name == "__archspec" else "0"),
        )
        for name, version in system.items()
    ]


class _PatientLoop(asyncio.SelectorEventLoop):
    """Closes only once rattler's thread, which hands over the result, has left Python.

    On a busy machine that thread could otherwise wake while Python exits, and crash the process.
    """

    def __init__(self) -> None:
        super().__init__()
        self._own_thread = threading.get_ident()
        self._caller = 0

    def call_soon_threadsafe(self, *arguments: Any, **options: Any) -> Any:  # type: ignore[override]
        if threading.get_ident() != self._own_thread:
            self._caller = threading.get_ident()
        return super().call_soon_threadsafe(*arguments, **options)

    def close(self) -> None:
        while self._caller in sys._current_frames():
            time.sleep(0.001)
        super().close()


def _parse_spec(text: str) -> rattler.MatchSpec:
    try:
        return rattler.MatchSpec(text)
    except exceptions.InvalidMatchSpecError as error:
        problem = f"{text!r} is not a conda package: {error}"
        raise UsageError(problem, 'write conda = "NAME"') from None


def matching(spec: str, package_lists: list[SparseRepoData]) -> list[RepoDataRecord]:
    """List the builds that match a spec, oldest first."""
    records = []
    for package_list in package_lists:
        records += package_list.load_matching_records([_parse_spec(spec)])
    records.sort(key=lambda record: (record.version, record.build_number, record.file_name))
    return records


def record_of(archive: Archive, package_lists: list[SparseRepoData]) -> RepoDataRecord | None:
    """Find a locked package again, if the channel still has it."""
    for record in matching(f"{archive.package} =={archive.version}", package_lists):
        if f"{record.subdir}/{record.file_name}" == archive.file:
            return record
    return None


def archive_of(record: RepoDataRecord) -> Archive:
    if not record.sha256:
        problem = f"the channel states no SHA-256 for {record.file_name}"
        raise NoxNativeError(problem, "choose a newer version")
    names = {versions.name_in(spec) for spec in record.depends}  # `__glibc` is the system's
    return Archive(
        package=record.name.normalized,
        version=str(record.version),
        file=f"{record.subdir}/{record.file_name}",
        size=record.size or 0,
        sha256=record.sha256.hex(),
        license=record.license or "",
        depends=tuple(sorted(name for name in names if not name.startswith("__"))),
    )
