"""Free the tools that nothing has used lately."""

from __future__ import annotations

import contextlib
import os
import re
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from nox_native.base import files
from nox_native.base import mutex as locks
from nox_native.run import plain_cargo as plain
from nox_native.store import folders as store

_OURS = re.compile(r".+-[0-9a-f]{12}")


@dataclass(frozen=True)
class Verdict:
    path: Path
    size: int
    kept_because: str
    """Empty if it was removed, or would be."""


def prune(home: Path, unused_for: float, *, dry_run: bool) -> Iterator[Verdict]:
    """Remove each tool, and each unfinished download, that has gone unused for `unused_for` seconds."""
    cutoff = time.time() - unused_for
    configured = plain.registered_settings(home)
    names = {path.name for parent in ("tools", "work") for path in (home / parent).glob("*")}
    for root in (
        store.tools_folder(home) / name for name in sorted(names) if _OURS.fullmatch(name)
    ):
        work, lease = store.work_folder(root), Path(locks.lease_path(str(root)))
        last_use = next((path.stat().st_mtime for path in (lease, root, work) if path.exists()), 0)
        if last_use > cutoff or root.is_symlink():
            continue
        size = files.tree_size(root) + files.tree_size(work)
        user = next((path for path, text in configured.items() if root.name in text), None)
        yield Verdict(
            root,
            size,
            f"plain cargo uses it ({user})" if user else _remove(root, last_use, dry_run),
        )
    wheels = home / "uv-cache"  # what verifying a wheel installed; its time is renewed on each use
    if wheels.is_dir() and wheels.stat().st_mtime <= cutoff:
        size, lock = (
            files.tree_size(wheels),
            locks.try_lock(wheels / ".lock"),
        )  # uv holds this while it runs
        if lock:
            lock.release()
            if not dry_run:
                files.remove_tree(wheels)
        yield Verdict(wheels, size, "" if lock else "a running command holds it")
    if not dry_run:
        for saved in (home / "warm").glob("*"):
            with contextlib.suppress(OSError):
                if saved.stat().st_mtime <= cutoff:
                    saved.unlink()


def _remove(root: Path, last_use: float, dry_run: bool) -> str:
    lease = locks.lease_path(str(root))
    had_lease = os.path.exists(lease)
    with contextlib.ExitStack() as held:
        for path in (lease, store.install_lock(root)):
            lock = locks.try_lock(path)
            if lock is None:
                return "a running command holds it"
            held.enter_context(lock)
        if not had_lease:
            os.utime(lease, (last_use, last_use))  # locking it just now was no use of the tool
        if loaded := _loaded_file(root):
            return f"a running program has loaded {loaded.name}"
        if not dry_run:
            work = store.work_folder(root)
            try:
                files.remove_tree(work)
                if root.exists():  # out of sight first, so that a half-deleted tool is never used
                    work.parent.mkdir(exist_ok=True)
                    files.replace(root, work)
                    files.remove_tree(work)
            except PermissionError as error:
                return f"{error.filename} is in use or protected"
    return ""


def _loaded_file(root: Path) -> Path | None:
    """On Windows, a program started from an activated shell holds no lease, but its DLLs cannot be opened to write."""
    if sys.platform == "win32":
        for path in (*root.rglob("*.dll"), *root.rglob("*.exe")):
            try:
                path.open("r+b").close()
            except PermissionError:
                return path
    return None
