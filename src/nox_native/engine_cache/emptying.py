"""Delete what is in a cache folder, and nothing beyond it."""

from __future__ import annotations

import os
import stat
import sys
import time
from collections.abc import Iterator
from functools import partial

from nox_native.base import files, report
from nox_native.base.errors import NoxNativeError
from nox_native.engine_cache.cache_folder import Folder
from nox_native.engine_cache.fingerprint import UNFINISHED

PATIENCE = 60.0
"""Seconds to wait for other runs. There is a limit because the run that holds the lock may be our own parent."""
_JUNCTION = 0xA0000003


class Waiting:
    """Paces the attempts to get a folder's exclusive lock."""

    def __init__(self, folder: Folder, why: str) -> None:
        self.subject = (
            f"the engine cache {folder.path} must be emptied ({why}), but another run is using it"
        )
        self.deadline: float | None = None

    def pause(self) -> None:
        if self.deadline is None:
            self.deadline = time.monotonic() + PATIENCE
            report.say(f"{self.subject}; waiting up to {PATIENCE:g} s")
        if time.monotonic() > self.deadline:
            raise NoxNativeError(
                self.subject,
                "let that run end, or leave the shell that `exec` opened, and try again",
            )
        time.sleep(0.05)


def contents(folder: Folder) -> str:
    """What emptying would delete: "3 files, 1.2 MB"."""
    sizes = [status.st_size for _, status in _inside(folder.path) if not _is_real_folder(status)]
    return f"{len(sizes)} file{'s' * (len(sizes) != 1)}, {report.size(sum(sizes))}"


def empty(folder: Folder) -> None:
    """The caller holds the exclusive lock, and writes the next record."""
    folder.record(UNFINISHED)
    stuck: list[tuple[str, OSError]] = []
    for path, status in _inside(folder.path):
        remove = partial(_remove, path, status)
        try:
            remove() if stuck else files.patiently(remove)
        except FileNotFoundError:
            continue
        except OSError as error:
            stuck.append((path, error))
    if stuck:
        path, reason = stuck[0]
        raise NoxNativeError(
            f"cannot delete {path} ({reason.strerror}), so the engine cache {folder.path} stays marked stale",
            "close the program that has the file open, or make it deletable, and run the command again",
        )


def _inside(folder: str) -> Iterator[tuple[str, os.stat_result]]:
    """Everything in the folder, children before their parent. Links and mounted folders are not entered."""
    try:
        names = sorted(os.listdir(folder))
    except FileNotFoundError:
        return
    for name in names:
        path = os.path.join(folder, name)
        try:
            status = os.lstat(path)
        except FileNotFoundError:
            continue
        if _is_real_folder(status) and not os.path.ismount(path):
            yield from _inside(path)
        yield path, status


def _is_real_folder(status: os.stat_result) -> bool:
    return stat.S_ISDIR(status.st_mode) and getattr(status, "st_reparse_tag", 0) != _JUNCTION


def _remove(path: str, status: os.stat_result) -> None:
    if (
        sys.platform == "win32"
        and stat.S_ISREG(status.st_mode)
        and not status.st_mode & stat.S_IWRITE
    ):
        os.chmod(path, stat.S_IWRITE)
    (os.rmdir if _is_real_folder(status) else os.unlink)(path)
