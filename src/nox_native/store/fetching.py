"""Download a tool's archives, and unpack each into a staging folder once its hash has matched."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from nox_native.base import files
from nox_native.base.errors import NoxNativeError
from nox_native.model.lockfile import Archive, LockedTool
from nox_native.model.tool import Tool
from nox_native.sources import resolve
from nox_native.sources.download import Advance, download
from nox_native.sources.errors import NotFoundError
from nox_native.sources.network import Network
from nox_native.store import folders, marker, packages, staging
from nox_native.store.progress import ProgressBars
from nox_native.store.unpack import Unpacker
from nox_native.store.workers import Lane, Workers

_BYTES_OF_A_LARGE_ARCHIVE = 2_000_000
# Each core unpacks a large archive while one more arrives. More would only delay the largest.
_LARGE_AT_ONCE = min(max(os.cpu_count() or 1, 2), 5) + 1
_LARGE_DOWNLOADS_AT_ONCE = 2  # so that one slow answer does not hold up all the rest
_SMALL_AT_ONCE = 4  # these mostly wait for the server's answer


class Fetcher:
    """Serves all the tools of one install."""

    def __init__(self, network: Network, workers: Workers, bars: ProgressBars) -> None:
        self._network = network
        self._workers = workers
        self._bars = bars
        self._large_lane = Lane(workers, _LARGE_AT_ONCE)
        self._small_lane = Lane(workers, _SMALL_AT_ONCE)
        # Large downloads take turns, so that one is unpacked while the next arrives.
        self._large_download = threading.Semaphore(_LARGE_DOWNLOADS_AT_ONCE)
        # Unpacking small files holds the GIL, so a second thread at it would only slow the first.
        self._small_unpacking = threading.Lock()
        # Tools share archives and packages, such as libstdc++'s:
        self._turns: dict[str, threading.Lock] = {}
        self._downloaded: dict[str, Path] = {}

    def unpack_all(self, tool: Tool, locked: LockedTool, staged: Path) -> Unpacker:
        """Fill `staged` from a tool's archives. Only the unpacker's `finish` is left to do."""
        source = tool.need.source
        unpacker = Unpacker(staged, source.layout, tool.version, source.max_unpacked_mb)
        add = partial(self._add, tool, folders.work_folder(tool.root), unpacker)
        self._for_each(tool, locked.archives, add)
        return unpacker

    def store_packages(self, tool: Tool, archives: Sequence[Archive]) -> None:
        """Put some packages of a prefix into the store, or repair them there."""
        self._for_each(tool, archives, partial(self._store_package, tool))

    def _store_package(self, tool: Tool, archive: Archive, progress: Advance) -> None:
        root = folders.package_folder(archive)
        with (
            self._turns.setdefault(root.name, threading.Lock()),
            self._workers.wait_for(folders.install_lock(root), archive.package),
        ):
            if not marker.damaged_files(root, read_all=True):
                return  # another prefix, or another process, got there first
            with staging.folder_for(root) as staged:
                kind = tool.need.source.kind_of(archive.file)
                unpacker = packages.unpacker_for(staged, kind, archive.package)
                self._add(tool, folders.work_folder(root), unpacker, archive, progress)
                packages.put_in_place(unpacker, staged, root)

    def _for_each(
        self, tool: Tool, archives: Sequence[Archive], fetch: Callable[[Archive, Advance], None]
    ) -> None:
        advance = self._bars.add(tool.label, sum(archive.size for archive in archives))
        endings = []
        for archive in sorted(archives, key=lambda archive: -archive.size):
            lane = self._large_lane if _is_large(archive) else self._small_lane
            endings.append(lane.submit(archive.size, partial(fetch, archive, advance)))
        for ended in endings:
            ended.wait()
        self._workers.give_up_if_stopped()

    def _add(
        self, tool: Tool, work: Path, unpacker: Unpacker, archive: Archive, progress: Advance
    ) -> None:
        unpacker.stop = self._workers.stop
        path = work / archive.sha256[:16]
        with self._turns.setdefault(archive.sha256, threading.Lock()):
            self._workers.give_up_if_stopped()
            self._take_from_other_tool(archive, path)
            with self._large_download if _is_large(archive) else contextlib.nullcontext():
                self._download(tool, archive, path, progress)
            self._downloaded[archive.sha256] = path
        name = archive.file.rpartition("/")[2]
        is_conda = tool.need.source.kind_of(archive.file) == "conda"
        try:
            with contextlib.nullcontext() if _is_large(archive) else self._small_unpacking:
                unpacker.add(path, name, archive.package, conda=is_conda)
        except NoxNativeError:
            path.unlink()
            raise

    def _take_from_other_tool(self, archive: Archive, path: Path) -> None:
        theirs = self._downloaded.get(archive.sha256)
        if theirs and not path.exists():
            with contextlib.suppress(OSError):  # that tool is finished, and has deleted it
                files.link_or_copy(theirs, path)

    def _download(self, tool: Tool, archive: Archive, path: Path, progress: Advance) -> None:
        source = tool.need.source
        # For a bare address, the size is only what the server once claimed.
        size = 0 if source.kind == "url" else archive.size
        urls = resolve.addresses(source, archive, self._network)
        try:
            download(self._network, urls, path, sha256=archive.sha256, size=size, advance=progress)
        except NotFoundError as error:
            if source.kind_of(archive.file) == "conda":
                error.fix += "; if it has been withdrawn, run `nox -s lock -- --update`"
            raise tool.need.unavailable(with_advice(error, tool)) from None
        except NoxNativeError as error:
            raise with_advice(error, tool) from None


def _is_large(archive: Archive) -> bool:
    return archive.size > _BYTES_OF_A_LARGE_ARCHIVE


def with_advice(error: NoxNativeError, tool: Tool) -> NoxNativeError:
    """Add who needs a tool of the catalogue, and how the host could supply it instead."""
    if not tool.host_advice:
        return error
    return NoxNativeError(
        f"{tool.need.asked_by} needs {tool.label}: {error.message}",
        f"{error.fix}; or {tool.host_advice}",
    )
