"""Before a program runs, empty each engine cache that is stale. Imported on a cache hit."""

import os

from nox_native.base import file_locks, report
from nox_native.base.file_locks import FileLock
from nox_native.engine_cache import fingerprint, watch
from nox_native.engine_cache.cache_folder import CacheFolder
from nox_native.engine_cache.digests import Digests
from nox_native.engine_cache.fingerprint import Fingerprint

TYPE_CHECKING = False
if TYPE_CHECKING:
    from nox_native.engine_cache.inputs import CacheInputs, Watch


class CacheState:
    """One cache, and what this run would fill it under."""

    def __init__(self, folder: CacheFolder, now: Fingerprint, idle_patterns: list[str]) -> None:
        self.folder = folder
        self.now = now
        self.idle_patterns = idle_patterns
        """The configured `watch` patterns that match no file."""

    def check_may_renew(self) -> None:
        """Refuse a stale cache that may not be emptied. A fresh one can be used regardless."""
        if not self.folder.is_ours() and self.folder.why_stale(self.now):
            self.folder.check_ours()


def ensure_fresh(inputs: "CacheInputs") -> list[FileLock]:
    """Empty the stale caches, and return a shared file lock on each cache.

    While its file lock is held, a cache matches this run.
    """
    digests = digests_for(inputs)
    caches = survey(inputs, digests)
    for cache in caches:
        cache.check_may_renew()
    digests.save()
    held: list[FileLock] = []
    try:
        for cache in caches:
            held.append(_acquire_fresh(cache))
    except BaseException:
        for shared in held:
            shared.release()
        raise
    return held


def digests_for(inputs: "CacheInputs") -> Digests:
    return Digests(inputs["protected"]["record"], inputs["protected"]["project"])


def survey(inputs: "CacheInputs", digests: Digests) -> list[CacheState]:
    """Fingerprint each cache. They are sorted, so that all runs take the locks in one order."""
    specs = inputs["caches"]
    folders = [
        CacheFolder(spec["path"], inputs["protected"], built_in=spec["built_in"]) for spec in specs
    ]
    machine = inputs["machine"]
    if machine is None:
        from nox_native.engine_cache import machine_parts

        machine = machine_parts.read()

    cache_paths = frozenset(spec["path"] for spec in specs)
    files_by_watch: dict[Watch, Fingerprint] = {}  # caches often watch the same files
    states = []
    for folder, spec in zip(folders, specs, strict=True):
        state = CacheState(folder, spec["parts"] | machine, [])
        for watched in spec["watch"]:
            if watched not in files_by_watch:
                files_by_watch[watched] = _file_parts(watched, cache_paths, digests)
            state.now |= files_by_watch[watched]
            crate, _, pattern = watched
            if not crate and not files_by_watch[watched]:
                state.idle_patterns.append(pattern)
        states.append(state)
    return sorted(states, key=lambda state: state.folder.path)


def _file_parts(watched: "Watch", avoid: "frozenset[str]", digests: Digests) -> Fingerprint:
    crate, base, pattern = watched
    prefix = f"{fingerprint.FILE_PREFIX}{crate}/" if crate else fingerprint.FILE_PREFIX
    parts = {}
    for name, path in watch.matching(base, pattern, avoid).items():
        try:
            parts[prefix + fingerprint.printable(name)] = digests.of(path)
        except FileNotFoundError:  # an editor's scratch file, already gone
            continue
    return parts


def _acquire_fresh(cache: CacheState) -> FileLock:
    folder = cache.folder
    waiting = None
    while True:
        shared = file_locks.acquire(folder.lock_path, shared=True)
        reasons = folder.why_stale(cache.now)
        if not reasons:
            folder.claim_if_unused()
            return shared
        shared.release()

        from nox_native.engine_cache import emptying

        # Never block on the exclusive file lock. A run like this one may renew the cache first, and
        # then use it for hours.
        if exclusive := file_locks.try_acquire(folder.lock_path):
            with exclusive:
                emptying.renew(folder, cache.now)
            _point_out_problems(cache)
        else:
            waiting = waiting or emptying.Waiting(folder, "; ".join(reasons))
            waiting.pause()


def _point_out_problems(cache: CacheState) -> None:
    folder = cache.folder
    name = os.path.basename(folder.path)
    for pattern in cache.idle_patterns:
        report.warn(f"`{pattern}`, which the engine cache {name} watches, matches no file")
    if not folder.is_ours() and not folder.may_be_claimed_unasked():
        problem = f"the engine cache {folder.path} is outside the project and your cache folder"
        report.warn(f"{problem}, so a run stops when it is stale; {folder.how_to_adopt}")
