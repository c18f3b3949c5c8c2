"""Download and unpack tools, all at once. A tool appears whole or not at all, however the process ends."""

from __future__ import annotations

import contextlib
import errno
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path

from nox_native import files, locks, report, settings
from nox_native.errors import NoxNativeError
from nox_native.provision import store
from nox_native.provision.download import download
from nox_native.provision.lockfile import Archive, Entry
from nox_native.provision.network import Network, network
from nox_native.provision.progress import Bars
from nox_native.provision.store import Tool
from nox_native.provision.unpack import Unpacker

_CONNECTIONS = 8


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
        run.together([partial(run.install, tool, tool.entry) for tool in tools if tool.entry])


class _Run:
    def __init__(self, client: Network, bars: Bars) -> None:
        self.client = client
        self.bars = bars
        self.connections = threading.Semaphore(_CONNECTIONS)

    def together(self, jobs: list[Callable[[], None]]) -> None:
        """Run jobs in threads. The first failure, or Ctrl-C, stops the others and is the one raised."""
        with ThreadPoolExecutor(min(len(jobs), 2 * _CONNECTIONS)) as pool:
            futures = [pool.submit(job) for job in jobs]
            try:
                while (state := wait(futures, 0.2, FIRST_EXCEPTION)).not_done:  # an endless wait ignores Ctrl-C
                    if any(future.exception() for future in state.done):
                        self.client.stop.set()
                        break
            except BaseException:
                self.client.stop.set()
                raise
        errors = [error for future in futures if (error := future.exception())]
        if errors:
            raise min(errors, key=lambda error: isinstance(error, KeyboardInterrupt))

    def install(self, tool: Tool, entry: Entry) -> None:
        with self._turn(tool):
            if tool.installed and not store.damaged(tool.root):
                return  # another process got there first
            report.say(f"{'repairing' if tool.root.exists() else 'installing'} {tool.label}, {report.size(entry.size)}")
            work = store.work_folder(tool.root)
            try:
                self._build(tool, entry, work)
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                    raise
                files.remove_tree(work)
                raise NoxNativeError(
                    f"no space is left on the disk of {settings.home()} to install {tool.label}",
                    "free some (`nox-native prune`), or set NOX_NATIVE_HOME to a folder on another disk",
                ) from None
            finally:
                with contextlib.suppress(OSError):  # what was downloaded stays, to be resumed
                    files.remove_tree(work / "build")
                    work.rmdir()
        if tool.want.need.recipe.proprietary:
            text = next((path for path in sorted(tool.root.glob("licenses/**/*")) if path.is_file()), tool.root)
            report.say(f"{tool.name} is proprietary. Licence: {entry.license}. Its text is in {text}")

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
            with self.connections:
                if self.client.stop.is_set():
                    raise KeyboardInterrupt
                urls = self._addresses(tool, archive)
                download(self.client, urls, path, sha256=archive.sha256, size=size, advance=advance)
            try:
                unpacker.add(path, archive.file.rpartition("/")[2], archive.package, conda=entry.source == "conda")
            except NoxNativeError:
                path.unlink()
                raise

        self.together([partial(fetch, archive) for archive in sorted(entry.archives, key=lambda each: -each.size)])
        unpacker.finish()
        for path in map(tool.path, tool.exports.provides):
            if not (staged / path.relative_to(tool.root)).exists():
                files.remove_tree(work)
                raise NoxNativeError(
                    f"the packages of {tool.label} do not hold {path.relative_to(tool.root).as_posix()}",
                    f"choose another version of `{tool.name}` under [tools]",
                )
        store.publish(staged, tool.root, tool.label)
        with contextlib.suppress(OSError):  # `prune` clears what a scanner holds on to
            files.remove_tree(work)

    def _addresses(self, tool: Tool, archive: Archive) -> Iterable[str]:
        source = tool.want.source
        if source.kind == "conda":
            from nox_native.provision import conda

            return conda.addresses(archive.file)
        if source.kind == "pypi":
            from nox_native.provision import pypi

            return pypi.addresses(archive, self.client)
        return source.specs
