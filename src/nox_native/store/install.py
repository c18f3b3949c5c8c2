"""Download and unpack tools. A tool appears whole or not at all, however the process ends."""

from __future__ import annotations

import contextlib
import errno
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from nox_native.base import file_locks, files, report, settings
from nox_native.base.errors import NoxNativeError
from nox_native.model import conda_rules
from nox_native.model.lockfile import Archive, LockedTool
from nox_native.model.tool import Tool
from nox_native.sources.network import Network, network_for
from nox_native.store import (
    folders,
    library_caches,
    library_records,
    locations,
    marker,
    packages,
    staging,
)
from nox_native.store.fetching import Fetcher, with_advice
from nox_native.store.library_records import LibraryRecord
from nox_native.store.progress import ProgressBars
from nox_native.store.unpack import Unpacker
from nox_native.store.workers import Workers

_BYTES_WORTH_A_NOTICE = 300_000_000


def install(tools: Sequence[Tool], working_folder: Path) -> None:
    """Install or repair tools, all at once. `working_folder` decides the index settings."""
    downloads = {tool.root: _archives_to_download(tool) for tool in tools}
    if settings.offline() and (lacking := [tool for tool in tools if downloads[tool.root]]):
        cause = NoxNativeError(
            f"{', '.join(tool.label for tool in lacking)} must be downloaded, but NOX_NATIVE_OFFLINE is set",
            "run `nox-native setup` once with a network, or copy the toolchain directory from a machine that has one",
        )
        raise lacking[0].need.unavailable(with_advice(cause, lacking[0]))
    try:
        with ProgressBars() as bars:
            _Installer(network_for(working_folder), bars, downloads).install_all(tools)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        _free_downloads(tools)
        raise NoxNativeError(
            f"no space is left on the disk of {folders.home()}",
            "free some (`nox-native prune`), or set NOX_NATIVE_HOME to a folder on another disk",
        ) from None


def _archives_to_download(tool: Tool) -> list[Archive]:
    """List a tool's archives. For a prefix, leave out those of which the store has a sound copy."""
    archives = list(tool.locked.archives) if tool.locked else []
    if tool.prefix is None:
        return archives
    lacking = []
    for archive in archives:
        package = folders.package_folder(archive)
        file_locks.hold_shared(str(folders.usage_lock(package)))
        if marker.damaged_files(package, read_all=True):
            lacking.append(archive)
    return lacking


def _free_downloads(tools: Sequence[Tool]) -> None:
    """Delete what would otherwise stay to be resumed."""
    for tool in tools:
        archives = tool.locked.archives if tool.prefix and tool.locked else ()
        for root in (tool.root, *map(folders.package_folder, archives)):
            with contextlib.suppress(OSError):
                if idle := file_locks.try_acquire(folders.install_lock(root)):
                    with idle:
                        files.remove_tree(folders.work_folder(root))


class _Installer:
    def __init__(
        self, network: Network, bars: ProgressBars, downloads: dict[Path, list[Archive]]
    ) -> None:
        self._workers = Workers(network.stop)
        self._fetcher = Fetcher(network, self._workers, bars)
        self._downloads = downloads

    def install_all(self, tools: Sequence[Tool]) -> None:
        jobs = [(tool, tool.locked) for tool in tools if tool.locked]
        jobs.sort(key=lambda job: -job[1].size)
        self._workers.run(partial(self._install, *job) for job in jobs)

    def _install(self, tool: Tool, locked: LockedTool) -> None:
        with self._workers.wait_for(folders.install_lock(tool.root), tool.label):
            is_whole = tool.installed and not marker.damaged_files(tool.root)
            if is_whole and not locations.has_moved(tool.root):
                return  # another process got there first
            self._announce(tool)
            with staging.folder_for(tool.root) as staged:
                self._build(tool, locked, staged)
        for part in tool.parts if self._downloads[tool.root] else ():
            if part.package.proprietary and part.locked:
                _announce_license(part, part.locked)

    def _announce(self, tool: Tool) -> None:
        size = sum(archive.size for archive in self._downloads[tool.root])
        if tool.root.exists():
            report.say(f"repairing {tool.label}, {report.size(size)}")
        elif self._downloads[tool.root]:
            report.say(f"installing {tool.label}, {report.size(size)}")
        if tool.host_advice and size > _BYTES_WORTH_A_NOTICE:
            askers = tool.need.asked_by
            report.say(f"that large download is for {askers}; to avoid it, {tool.host_advice}")

    def _build(self, tool: Tool, locked: LockedTool, staged: Path) -> None:
        if tool.prefix:
            self._fetcher.store_packages(tool, self._downloads[tool.root])
            unpacker = packages.link_prefix(tool, tool.prefix, staged)
        else:
            unpacker = self._fetcher.unpack_all(tool, locked, staged)
        unpacker.finish(tool.root)
        for name in library_caches.make_all(locked, staged, tool.root):
            unpacker.note_names_folder(name, tool.root)

        if missing := _first_missing_file(tool, staged):
            files.remove_tree(folders.work_folder(tool.root))
            raise NoxNativeError(
                f"the packages of {tool.label} do not hold {missing}",
                f"choose another version of `{tool.name}` under [tools]",
            )
        _record_libraries(tool, locked, staged, unpacker)
        if tool.package.user_defined:
            _make_programs_executable(tool, staged)
            _warn_if_folders_are_missing(tool, staged)
        staging.put_in_place(staged, tool.root, tool.label, unpacker.checksums, unpacker.relocated)


def _record_libraries(tool: Tool, locked: LockedTool, staged: Path, unpacker: Unpacker) -> None:
    """Mark a prefix, and any folder whose libraries builds may link.

    Of a user's tool only the named packages count, since most programs bring libraries too.
    """
    named: list[str] = []
    for name in tool.package.conda_names if tool.package.user_defined else ():
        for package in (name, *conda_rules.read().headers_of(name, is_named=True)):
            named += unpacker.paths_by_package.get(package, ())
    is_library = bool(tool.members) or library_records.are_of_a_library(named)
    if not (is_library or tool.prefix):
        return
    libraries = [library_records.identify(part.locked) for part in tool.parts if part.locked]
    linked = [folders.package_folder(archive).name for archive in locked.archives]
    owners = dict(sorted(unpacker.owners.items()))
    record = LibraryRecord(libraries if is_library else [], linked if tool.prefix else [], owners)
    library_records.write(staged, record)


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
            if path.is_file() and path.stat().st_nlink == 1:  # or the store's package would change
                path.chmod(0o755)


def _warn_if_folders_are_missing(tool: Tool, staged: Path) -> None:
    """Point out a wrong `bin` or `lib`, which would otherwise go unnoticed."""
    named = (*tool.exports.bin, *tool.exports.lib)
    is_library = tool.exports.library or library_records.read(staged)
    is_python = tool.need.source.may_be_python and any(staged.glob("*.dist-info"))
    if not named or tool.exports.env or is_library or is_python:
        return
    if not any(_staged_path(tool, staged, folder).is_dir() for folder in named):
        top = ", ".join(sorted(path.name for path in staged.iterdir())[:8])
        problem = f"{tool.name} has none of the folders that `bin` and `lib` name"
        report.warn(f"{problem}; at its top it has: {top}")


def _announce_license(tool: Tool, locked: LockedTool) -> None:
    texts = sorted(path for path in tool.root.glob("licenses/**/*") if path.is_file())
    where = texts[0] if texts and not tool.package.catalogued else tool.root / "licenses"
    report.say(f"{tool.name} is proprietary. Licence: {locked.license}. Its text is in {where}")
