"""Free the tools that nothing has used lately."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct

from nox_native.base import file_locks, files, patience
from nox_native.store import cargo_configs, dependents, folders, library_records, ownership

_IN_USE = "a running command holds it"


class Verdict(Struct, frozen=True):
    """What became of one folder that had gone unused."""

    path: Path
    size: int
    kept_because: str
    """Empty if it was removed, or would have been."""


def prune(unused_seconds: float, *, dry_run: bool) -> Iterator[Verdict]:
    """Remove each tool, package, download and cache entry that is unused for so long."""
    cutoff = time.time() - unused_seconds
    removed = set()
    reasons = functools.cache(dependents.reasons_to_keep)  # which reads many files
    for verdict in _prune_tools(_folders_in("tools"), cutoff, reasons, dry_run):
        removed |= set() if verdict.kept_because else {verdict.path}
        yield verdict
    yield from _prune_tools(_packages_unused_without(removed), cutoff, reasons, dry_run)
    yield from _prune_uv_cache(cutoff, dry_run)
    if not dry_run:
        _prune_files([*ownership.cached_environments(), *ownership.package_lists()], cutoff)
        cargo_configs.forget_deleted()


def _prune_tools(
    roots: list[Path], cutoff: float, reasons_to_keep: Callable[[], dict[str, str]], dry_run: bool
) -> Iterator[Verdict]:
    for root in roots:
        last_use = _last_use(root)
        if last_use > cutoff:
            continue
        with patience.announce_if_slow(f"measuring {root.name}"):
            # A file that a prefix shares with a package is freed with the package.
            size = files.tree_size(root, count_shared=root.parent.name == "packages")
            size += files.tree_size(folders.work_folder(root))
        if reason := reasons_to_keep().get(root.name):
            yield Verdict(root, size, reason)
            continue
        try:
            kept_because = _remove_if_idle(root, last_use, dry_run)
        except PermissionError as error:
            kept_because = f"{error.filename} is in use or protected"
        yield Verdict(root, size, kept_because)


def _folders_in(kind: str) -> list[Path]:
    """List the folder of every tool or package. One that is partly downloaded counts as a tool."""
    roots = []
    for home in dict.fromkeys((folders.home(), folders.overflow())):
        roots += ownership.installed(home / kind)
        for name in ownership.unfinished(home) if kind == "tools" else ():
            if not any(os.path.lexists(home / where / name) for where in ("tools", "packages")):
                roots.append(home / kind / name)
    return roots


def _packages_unused_without(removed: set[Path]) -> list[Path]:
    prefixes = [root for root in _folders_in("tools") if root not in removed]
    used = {name for root in prefixes for name in library_records.packages_of(root)}
    return [root for root in _folders_in("packages") if root.name not in used]


def _last_use(root: Path) -> float:
    for path in (folders.usage_lock(root), root, folders.work_folder(root)):
        with contextlib.suppress(FileNotFoundError):
            return path.stat().st_mtime
    return 0


def _remove_if_idle(root: Path, last_use: float, dry_run: bool) -> str:
    """Remove a tool, or return why it must stay."""
    usage_lock = folders.usage_lock(root)
    had_usage_lock = usage_lock.exists()
    with contextlib.ExitStack() as held:
        for path in (usage_lock, folders.install_lock(root)):
            taken = file_locks.try_acquire(path)
            if taken is None:
                return _IN_USE
            held.enter_context(taken)
        if not had_usage_lock:  # creating it just now must not count as a use of the tool
            os.utime(usage_lock, (last_use, last_use))
        if loaded := _loaded_file(root):
            return f"a running program has loaded {loaded.name}"
        if not dry_run:
            with patience.announce_if_slow(f"removing {root.name}"):
                _remove(root)
    return ""


def _remove(root: Path) -> None:
    work = folders.work_folder(root)
    files.remove_tree(work)
    if root.exists():  # move it out of sight first, so that a half-deleted tool is never used
        work.mkdir(parents=True)
        files.replace(root, work / "build")
        files.remove_tree(work)


def _loaded_file(root: Path) -> Path | None:
    """On Windows, find a file that a running program has loaded.

    A program started from an activated shell holds no lock, but its DLLs cannot be written to.
    """
    if sys.platform == "win32":
        for path in (*root.rglob("*.dll"), *root.rglob("*.exe")):
            try:
                path.open("r+b").close()
            except PermissionError:
                return path
    return None


def _prune_uv_cache(cutoff: float, dry_run: bool) -> Iterator[Verdict]:
    cache = folders.uv_cache()
    try:
        if cache.stat().st_mtime > cutoff or not ownership.owns_uv_cache():  # a use renews its time
            return
    except FileNotFoundError:
        return
    size = files.tree_size(cache)
    idle = file_locks.try_acquire(cache / ".lock")  # uv holds this while it runs
    if idle is None:
        yield Verdict(cache, size, _IN_USE)
        return
    idle.release()
    if not dry_run:
        another_prune_is_at_it = contextlib.suppress(FileNotFoundError)
        with another_prune_is_at_it, patience.announce_if_slow(f"removing {cache.name}"):
            files.remove_tree(cache)
    yield Verdict(cache, size, "")


def _prune_files(paths: list[Path], cutoff: float) -> None:
    for path in paths:
        with contextlib.suppress(OSError):
            if path.stat().st_mtime <= cutoff:
                path.unlink()
