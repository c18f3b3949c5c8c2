"""Download and unpack tools. A tool appears whole or not at all, however the process ends."""

from __future__ import annotations

import contextlib
import errno
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from nox_native.base import file_locks, files, report, settings
from nox_native.base.errors import NoxNativeError
from nox_native.model import catalogue_files, versions
from nox_native.model.lockfile import LockedTool
from nox_native.model.tool import Tool
from nox_native.sources.network import Network, network_for
from nox_native.store import folders, library_records, marker, staging
from nox_native.store.fetching import Fetcher, with_advice
from nox_native.store.library_records import LibraryRecord
from nox_native.store.progress import ProgressBars
from nox_native.store.workers import Workers

_BYTES_WORTH_A_NOTICE = 300_000_000


def install(tools: Sequence[Tool], working_folder: Path) -> None:
    """Install or repair tools, all at once. `working_folder` decides the index settings."""
    if settings.offline():
        labels = ", ".join(tool.label for tool in tools)
        cause = NoxNativeError(
            f"{labels} must be downloaded, but NOX_NATIVE_OFFLINE is set",
            "run `nox-native setup` once with a network, or copy the toolchain directory from a machine that has one",
        )
        raise tools[0].requirement.unavailable(with_advice(cause, tools[0]))
    try:
        with ProgressBars() as bars:
            _Installer(network_for(working_folder), bars).install_all(tools)
    except OSError as error:
        if not _is_full_disk(error):
            raise
        raise NoxNativeError(
            f"no space is left on the disk of {folders.home()}",
            "free some (`nox-native prune`), or set NOX_NATIVE_HOME to a folder on another disk",
        ) from None


class _Installer:
    def __init__(self, network: Network, bars: ProgressBars) -> None:
        self._workers = Workers(network.stop)
        self._fetcher = Fetcher(network, self._workers, bars)

    def install_all(self, tools: Sequence[Tool]) -> None:
        jobs = [(tool, tool.locked) for tool in tools if tool.locked]
        jobs.sort(key=lambda job: -job[1].size)
        self._workers.run(partial(self._install, *job) for job in jobs)

    def _install(self, tool: Tool, locked: LockedTool) -> None:
        with self._wait_for_lock(tool):
            if tool.installed and not marker.damaged_files(tool.root):
                return  # another process got there first
            verb = "repairing" if tool.root.exists() else "installing"
            report.say(f"{verb} {tool.label}, {report.size(locked.size)}")
            if tool.host_advice and locked.size > _BYTES_WORTH_A_NOTICE:
                askers = tool.requirement.asked_by
                report.say(f"that large download is for {askers}; to avoid it, {tool.host_advice}")
            work = folders.work_folder(tool.root)
            try:
                self._build(tool, locked, work)
            finally:
                self._tidy_up(work)
        for part in tool.parts:
            if part.recipe.proprietary and part.locked:
                _announce_license(part, part.locked)

    def _wait_for_lock(self, tool: Tool) -> file_locks.FileLock:
        announced = False
        while not (held := file_locks.try_acquire(folders.install_lock(tool.root))):
            if not announced:
                report.say(f"waiting for another process to install {tool.label}")
                announced = True
            self._workers.stop.wait(0.05)
            self._workers.give_up_if_stopped()
        return held

    def _build(self, tool: Tool, locked: LockedTool, work: Path) -> None:
        staged = work / "build" / "t"  # short, for Windows' limit on paths
        unpacker = self._fetcher.unpack_all(tool, locked, staged)
        unpacker.finish()

        if missing := _first_missing_file(tool, staged):
            files.remove_tree(work)
            raise NoxNativeError(
                f"the packages of {tool.label} do not hold {missing}",
                f"choose another version of `{tool.name}` under [tools]",
            )
        _record_libraries(tool, staged, unpacker.paths_by_package)
        if tool.recipe.user_defined:
            _make_programs_executable(tool, staged)
            _warn_if_folders_are_missing(tool, staged)
        staging.put_in_place(staged, tool.root, tool.label, unpacker.checksums)
        with contextlib.suppress(OSError):  # `prune` clears what a virus scanner holds on to
            files.remove_tree(work)

    def _tidy_up(self, work: Path) -> None:
        """Remove what was unpacked. Downloads stay, to be resumed, unless the disk is full."""
        disk_is_full = any(_is_full_disk(error) for error in self._workers.errors)
        with contextlib.suppress(OSError):
            files.remove_tree(work if disk_is_full else work / "build")
            work.rmdir()


def _record_libraries(tool: Tool, staged: Path, paths_by_package: dict[str, list[str]]) -> None:
    """Mark a folder whose libraries builds may link.

    Of a user's tool only the named packages count, since most programs bring libraries too.
    """
    named: list[str] = []
    for spec in tool.requirement.source.specs if tool.recipe.user_defined else ():
        name = versions.name_in(spec)
        for package in (name, *catalogue_files.package_rules().headers_of(name, is_named=True)):
            named += paths_by_package.get(package, ())
    if tool.members or library_records.are_of_a_library(named):
        names = [library_records.identify(part.locked) for part in tool.parts if part.locked]
        owners = library_records.owners_of_libraries(paths_by_package)
        library_records.write(staged, LibraryRecord(names, list(tool.always_ours), owners))


def _is_full_disk(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def _staged_path(tool: Tool, staged: Path, relative: str) -> Path:
    return staged / tool.path(relative).relative_to(tool.root)


def _first_missing_file(tool: Tool, staged: Path) -> str:
    for relative in tool.exports.provides:
        path = _staged_path(tool, staged, relative)
        if not path.exists():
            return path.relative_to(staged).as_posix()
    return ""


def _make_programs_executable(tool: Tool, staged: Path) -> None:
    """Set the mode of everything in `bin`, which zip files often lose."""
    for folder in tool.exports.bin:
        for path in (staged / folder).glob("*"):
            if path.is_file():
                path.chmod(0o755)


def _warn_if_folders_are_missing(tool: Tool, staged: Path) -> None:
    """Point out a wrong `bin` or `lib`, which would otherwise go unnoticed."""
    named = (*tool.exports.bin, *tool.exports.lib)
    is_library = tool.exports.library or library_records.read(staged)
    is_python = tool.requirement.source.may_be_python and any(staged.glob("*.dist-info"))
    if not named or tool.exports.env or is_library or is_python:
        return
    if not any(_staged_path(tool, staged, folder).is_dir() for folder in named):
        top = ", ".join(sorted(path.name for path in staged.iterdir())[:8])
        problem = f"{tool.name} has none of the folders that `bin` and `lib` name"
        report.warn(f"{problem}; at its top it has: {top}")


def _announce_license(tool: Tool, locked: LockedTool) -> None:
    texts = sorted(path for path in tool.root.glob("licenses/**/*") if path.is_file())
    where = texts[0] if texts and not tool.recipe.catalogued else tool.root / "licenses"
    report.say(f"{tool.name} is proprietary. Licence: {locked.license}. Its text is in {where}")
