"""Before a program runs, empty each engine cache that is stale. On the warm path."""

import os

from nox_native.base import mutex as locks
from nox_native.base.mutex import Lock
from nox_native.engine_cache import fingerprint, watch
from nox_native.engine_cache.cache_folder import Folder
from nox_native.engine_cache.digests import Digests
from nox_native.engine_cache.fingerprint import Fingerprint

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def guard(note: "dict[str, Any]") -> list[Lock]:
    """A shared lock on each cache of `caches.note`. While it is held, the cache matches this run."""
    digests = Digests(note["places"]["record"], note["places"]["project"])
    caches = survey(note, digests)
    for folder, _, _ in caches:
        folder.check_ours()
    digests.save()
    held: list[Lock] = []
    try:
        for folder, now, unmatched in caches:
            held.append(_fresh(folder, now, unmatched))
    except BaseException:
        for lock in held:
            lock.release()
        raise
    return held


def survey(note: "dict[str, Any]", digests: Digests) -> list[tuple[Folder, Fingerprint, list[str]]]:
    """Each cache, in locking order, with this run's fingerprint and the configured patterns that match no file."""
    folders = [
        Folder(cache["path"], note["places"], built_in=cache["built_in"])
        for cache in note["caches"]
    ]
    machine = note["machine"]
    if machine is None:
        from nox_native.engine_cache.caches import machine_parts

        machine = machine_parts()
    avoid = frozenset(cache["path"] for cache in note["caches"])
    watched = {each for cache in note["caches"] for each in cache["watch"]}
    files = {each: _files(each, avoid, digests) for each in watched}
    found = []
    for folder, cache in zip(folders, note["caches"], strict=True):
        now = {**cache["parts"], **machine}
        for each in cache["watch"]:
            now |= files[each]
        found.append(
            (folder, now, [each[2] for each in cache["watch"] if not (each[0] or files[each])])
        )
    return sorted(found, key=lambda each: each[0].path)


def _files(watched: tuple[str, str, str], avoid: "frozenset[str]", digests: Digests) -> Fingerprint:
    crate, base, pattern = watched
    prefix = fingerprint.FILE + (crate and crate + "/")
    parts = {}
    for name, path in watch.matching(base, pattern, avoid).items():
        try:
            parts[prefix + fingerprint.plain(name)] = digests.of(path)
        except FileNotFoundError:  # an editor's scratch file
            continue
    return parts


def _fresh(folder: Folder, now: Fingerprint, unmatched: list[str]) -> Lock:
    waiting = None
    while True:
        shared = locks.lock(folder.lock_path, shared=True)
        why = folder.staleness(now)
        if not why and folder.is_ours():
            return shared
        shared.release()
        # Never block on the exclusive lock: a run like this one may renew the cache first, and then use it for hours.
        if exclusive := locks.try_lock(folder.lock_path):
            with exclusive:
                _renew(folder, now, unmatched)
        else:
            from nox_native.engine_cache.emptying import Waiting

            waiting = waiting or Waiting(folder, "; ".join(why))
            waiting.pause()


def _renew(folder: Folder, now: Fingerprint, unmatched: list[str]) -> None:
    from nox_native.base import report
    from nox_native.engine_cache import emptying

    folder.check_ours()
    folder.adopt()
    why, recorded = folder.staleness(now), folder.recorded() or {}
    if why and not folder.is_empty():
        what = emptying.contents(folder)
        report.say(f"emptying the engine cache {folder.path} ({what}): {'; '.join(why)}")
        emptying.empty(folder)
    folder.record(fingerprint.carried_over(recorded, now))
    for pattern in unmatched:
        report.warn(
            f"`{pattern}`, which the engine cache {os.path.basename(folder.path)} watches, matches no file"
        )
