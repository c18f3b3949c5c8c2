"""Delete what is in a cache folder, and nothing beyond it."""

from __future__ import annotations

import os
import stat
import sys
import time
from collections.abc import Iterator
from functools import partial

from nox_native.base import file_locks, files, report
from nox_native.base.errors import NoxNativeError
from nox_native.engine_cache import fingerprint
from nox_native.engine_cache.cache_folder import CacheFolder
from nox_native.engine_cache.fingerprint import Fingerprint

SECONDS_TO_WAIT = 60.0
"""How long to wait for other runs. There must be a limit: one of them may be our own parent."""
_JUNCTION_TAG = 0xA0000003


class Waiting:
    """Paces the attempts to get a folder's exclusive file lock."""

    def __init__(self, folder: CacheFolder, why: str) -> None:
        self._problem = (
            f"the engine cache {folder.path} must be emptied ({why}), but another run is using it"
        )
        self._deadline: float | None = None

    def pause(self) -> None:
        if self._deadline is None:
            self._deadline = time.monotonic() + SECONDS_TO_WAIT
            report.say(f"{self._problem}; waiting up to {SECONDS_TO_WAIT:g} s")
        if time.monotonic() > self._deadline:
            fix = "let that run end, or leave the shell that `exec` opened, and try again"
            raise NoxNativeError(self._problem, fix)
        time.sleep(0.05)


def renew(folder: CacheFolder, now: Fingerprint) -> None:
    """Empty a folder if it is stale, and record `now`. The caller holds the exclusive file lock."""
    folder.claim_if_unused()
    reasons = folder.why_stale(now)
    recorded = folder.read_record() or {}
    if reasons and not folder.is_empty():
        folder.check_ours()
        contents = describe_contents(folder)
        report.say(f"emptying the engine cache {folder.path} ({contents}): {'; '.join(reasons)}")
        _empty(folder)
    folder.write_record(fingerprint.carry_over(recorded, now))


def empty_on_request(folder: CacheFolder, *, adopt: bool) -> str:
    """Empty a folder, whether or not it is stale. Returns what it held, or "" for nothing."""
    waiting = Waiting(folder, "as asked")
    while not (exclusive := file_locks.try_acquire(folder.lock_path)):
        waiting.pause()
    with exclusive:
        if adopt:
            folder.claim()
        folder.claim_if_unused()
        contents = describe_contents(folder)
        if contents:
            folder.check_ours()
            _empty(folder)
        folder.write_record({})
    return contents


def describe_contents(folder: CacheFolder) -> str:
    """Describe what emptying would delete, as in "3 files, 1.2 MB". Returns "" for nothing."""
    if folder.is_empty():
        return ""
    sizes = [status.st_size for _, status in _walk(folder.path) if not _is_real_folder(status)]
    return f"{report.counted(len(sizes), 'file')}, {report.size(sum(sizes))}"


def _empty(folder: CacheFolder) -> None:
    if not folder.is_ours():
        return  # someone removed it just now
    folder.claim()  # a claim of version 1 becomes one on this very folder
    folder.write_record(fingerprint.UNFINISHED)
    failures: list[tuple[str, OSError]] = []
    for path, status in _walk(folder.path):
        try:
            if failures:  # the run fails anyway, so wait for no further file
                _remove(path, status)
            else:
                files.retry_while_busy(partial(_remove, path, status))
        except FileNotFoundError:
            continue
        except OSError as error:
            failures.append((path, error))
    if failures:
        path, cause = failures[0]
        raise NoxNativeError(
            f"cannot delete {path} ({cause.strerror}), so the engine cache {folder.path} stays marked stale",
            "close the program that has the file open, or make it deletable, and run the command again",
        )


def _walk(folder: str) -> Iterator[tuple[str, os.stat_result]]:
    """Yield everything in a folder, children first. Links and mounted folders are not entered."""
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
            yield from _walk(path)
        yield path, status


def _is_real_folder(status: os.stat_result) -> bool:
    return stat.S_ISDIR(status.st_mode) and getattr(status, "st_reparse_tag", 0) != _JUNCTION_TAG


def _remove(path: str, status: os.stat_result) -> None:
    if _is_real_folder(status):
        os.rmdir(path)
        return
    is_read_only_file = stat.S_ISREG(status.st_mode) and not status.st_mode & stat.S_IWRITE
    if sys.platform == "win32" and is_read_only_file:  # Windows will not delete it otherwise
        os.chmod(path, stat.S_IWRITE)
    os.unlink(path)
