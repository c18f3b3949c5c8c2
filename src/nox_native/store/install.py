"""Download and unpack tools, all at once. A tool appears whole or not at all, however the process ends."""

from __future__ import annotations

import contextlib
import errno
import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from nox_native.base import files, report, settings
from nox_native.base import mutex as locks
from nox_native.base.errors import NoxNativeError
from nox_native.model.lockfile import Archive, Entry
from nox_native.sources.download import download
from nox_native.sources.network import Network, network
from nox_native.store import folders as store
from nox_native.store.folders import Tool
from nox_native.store.progress import Bars
from nox_native.store.unpack import Unpacker

_AT_ONCE = 8
_GRACE = 3
# A download needs the GIL for every 16 kB, and would wait 5 ms for it each time behind a thread that parses or imports.
_SWITCH_INTERVAL = 0.0005


def install(tools: Sequence[Tool]) -> None:
    """Install or repair each of `tools`."""
    if settings.offline():
        raise NoxNativeError(
            f"{', '.join(tool.label for tool in tools)} must be downloaded, but NOX_NATIVE_OFFLINE is set",
            "run `nox-native setup` once with a network, or copy the toolchain directory from a machine that has",
        )
    client = network()
    client.stop.clear()
    with Bars() as bars:
        run = _Run(client, bars)
        usual_interval = sys.getswitchinterval()
        sys.setswitchinterval(_SWITCH_INTERVAL)
        try:
            run.finish(
                run.start([partial(run.install, tool, tool.entry) for tool in tools if tool.entry])
            )
        except OSError as error:
            if not _is_full_disk(error):
                raise
            raise NoxNativeError(
                f"no space is left on the disk of {settings.home()}",
                "free some (`nox-native prune`), or set NOX_NATIVE_HOME to a folder on another disk",
            ) from None
        finally:
            sys.setswitchinterval(usual_interval)


def _is_full_disk(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def _check_own_folders(tool: Tool, staged: Path) -> None:
    """Zip files often lose the mode of their programs; and a wrong `bin` would otherwise go unnoticed."""
    for program in (
        path
        for folder in tool.exports.bin
        for path in (staged / folder).glob("*")
        if path.is_file()
    ):
        program.chmod(0o755)
    folders = [
        staged / tool.path(each).relative_to(tool.root)
        for each in (*tool.exports.bin, *tool.exports.lib)
    ]
    if folders and not tool.exports.env and not any(folder.is_dir() for folder in folders):
        there = ", ".join(sorted(path.name for path in staged.iterdir())[:8])
        report.warn(
            f"{tool.name} has none of the folders that `bin` and `lib` name; at its top it has: {there}"
        )


class _Run:
    def __init__(self, client: Network, bars: Bars) -> None:
        self.client = client
        self.bars = bars
        self.slots = threading.Semaphore(_AT_ONCE)
        self.errors: list[BaseException] = []

    def start(self, jobs: list[Callable[[], None]]) -> list[threading.Thread]:
        """Run jobs in threads. The first failure is kept, and stops the others."""

        def guarded(job: Callable[[], None]) -> None:
            try:
                job()
            except BaseException as error:
                self.errors.append(error)
                self.client.stop.set()

        threads = [threading.Thread(target=guarded, args=(job,), daemon=True) for job in jobs]
        for thread in threads:
            thread.start()
        return threads

    def finish(self, threads: list[threading.Thread]) -> None:
        """After a failure or Ctrl-C, threads get a moment to tidy up; one stuck on a dead connection is left."""
        try:
            for thread in threads:
                while thread.is_alive() and not self.errors:
                    thread.join(0.2)  # on Windows, an endless wait ignores Ctrl-C
        finally:
            self.client.stop.set()
            deadline = time.monotonic() + _GRACE
            for thread in threads:
                thread.join(max(0, deadline - time.monotonic()))
        if self.errors:
            raise self.errors[0]
        self.client.stop.clear()

    def install(self, tool: Tool, entry: Entry) -> None:
        with self._turn(tool):
            if tool.installed and not store.damaged(tool.root):
                return  # another process got there first
            report.say(
                f"{'repairing' if tool.root.exists() else 'installing'} {tool.label}, {report.size(entry.size)}"
            )
            work = store.work_folder(tool.root)
            try:
                self._build(tool, entry, work)
            finally:
                with contextlib.suppress(OSError):  # what was downloaded stays, to be resumed
                    files.remove_tree(
                        work if any(map(_is_full_disk, self.errors)) else work / "build"
                    )
                    work.rmdir()
        if tool.want.need.recipe.proprietary:
            text = next(
                (path for path in sorted(tool.root.glob("licenses/**/*")) if path.is_file()),
                tool.root,
            )
            report.say(
                f"{tool.name} is proprietary. Licence: {entry.license}. Its text is in {text}"
            )

    def _turn(self, tool: Tool) -> locks.Lock:
        waiting = False
        while not (held := locks.try_lock(store.install_lock(tool.root))):
            if not waiting:
                report.say(f"waiting for another process to install {tool.label}")
                waiting = True
            if self.client.stop.wait(0.05):
                raise KeyboardInterrupt
        return held

    def _build(self, tool: Tool, entry: Entry, work: Path) -> None:
        source, staged = tool.want.source, work / "build" / "t"
        files.remove_tree(staged.parent)
        unpacker = Unpacker(staged, tool.root, source.layout, tool.version, source.max_unpacked_mb)
        unpacker.stop = self.client.stop
        advance = self.bars.add(tool.label, entry.size)

        def fetch(archive: Archive) -> None:
            path = work / archive.sha256[:16]
            size = 0 if entry.source == "url" else archive.size
            with self.slots:
                if self.client.stop.is_set():
                    raise KeyboardInterrupt
                urls = self._addresses(tool, archive)
                download(self.client, urls, path, sha256=archive.sha256, size=size, advance=advance)
                try:
                    unpacker.add(
                        path,
                        archive.file.rpartition("/")[2],
                        archive.package,
                        conda=entry.source == "conda",
                    )
                except NoxNativeError:
                    path.unlink()
                    raise

        for thread in self.start(
            [partial(fetch, each) for each in sorted(entry.archives, key=lambda a: -a.size)]
        ):
            thread.join()
        if self.client.stop.is_set():
            raise KeyboardInterrupt
        unpacker.finish()
        for path in map(tool.path, tool.exports.provides):
            if not (staged / path.relative_to(tool.root)).exists():
                files.remove_tree(work)
                raise NoxNativeError(
                    f"the packages of {tool.label} do not hold {path.relative_to(tool.root).as_posix()}",
                    f"choose another version of `{tool.name}` under [tools]",
                )
        if tool.want.need.recipe.own:
            _check_own_folders(tool, staged)
        store.publish(staged, tool.root, tool.label)
        with contextlib.suppress(OSError):  # `prune` clears what a scanner holds on to
            files.remove_tree(work)

    def _addresses(self, tool: Tool, archive: Archive) -> Iterable[str]:
        source = tool.want.source
        if source.kind == "conda":
            from nox_native.sources import conda

            return conda.addresses(archive.file)
        if source.kind == "pypi":
            from nox_native.sources import pypi

            return pypi.addresses(archive, self.client)
        return source.specs
