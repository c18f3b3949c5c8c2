"""Write, replace and delete files so that nothing is left half-done."""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil
import stat
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from nox_native.base import patience
from nox_native.base.errors import UsageError

_BYTES_THAT_MAY_TAKE_LONG = 50_000_000
_RETRY_PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2) if sys.platform == "win32" else ()


def retry_while_busy(action: Callable[[], object]) -> None:
    """Call `action`, retrying for a few seconds if Windows denies access.

    Windows refuses to rename or delete a file while a virus scanner has it open.
    """
    for pause in _RETRY_PAUSES:
        try:
            action()
        except PermissionError:
            time.sleep(pause)
        else:
            return
    action()


def replace(source: Path, target: Path) -> None:
    retry_while_busy(lambda: os.replace(source, target))


def write_atomically(
    path: str | Path, content: str | bytes, *, executable: bool = False, private: bool = False
) -> None:
    """Write a whole file or nothing. A file that already has this content is not touched.

    A link at `path` is replaced, never followed. No other user can ever read a `private` file.
    """
    data = content.encode() if isinstance(content, str) else content
    path = Path(path)
    exists = path.is_file() and not path.is_symlink()
    if exists and private:
        make_private(path)
    if exists and path.read_bytes() == data and (not executable or os.access(path, os.X_OK)):
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        scratch.touch(0o600 if private else 0o666, exist_ok=False)
        with scratch.open("wb") as file:
            if executable:
                scratch.chmod(0o755)
            elif exists and not private:
                scratch.chmod(stat.S_IMODE(path.stat().st_mode))
            file.write(data)
        replace(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def make_private(path: str | Path) -> None:
    """Take a file of this user's away from the others. On Windows, its folder decides that."""
    status = os.stat(path)
    if sys.platform != "win32" and status.st_uid == os.geteuid() and status.st_mode & 0o077:
        os.chmod(path, 0o600)


def write_in_project(
    root: Path, path: Path, content: str | bytes, *, private: bool = False
) -> None:
    """Write one of a project's files, following only links that stay inside the project."""
    refuse_link_out_of(root, path)
    write_atomically(os.path.realpath(path), content, private=private)


def refuse_link_out_of(
    root: Path, path: Path, fix: str = "replace the link with a real file or folder"
) -> None:
    """Refuse a path that seems to be in a project, but leads out of it.

    Links can be committed, so a checkout could otherwise have us write to any of the user's files.
    """
    real_path = Path(os.path.realpath(path))
    if path.is_relative_to(root) and not real_path.is_relative_to(os.path.realpath(root)):
        problem = f"{path} leads out of the project, to {real_path}, so it is not written"
        raise UsageError(problem, fix)


def remove_tree(path: Path) -> None:
    if os.path.lexists(path):
        retry_while_busy(lambda: shutil.rmtree(path))


def link_or_copy(source: str | Path, target: str | Path) -> None:
    """Hard-link a file, or copy it where the file system cannot link."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def copy_writable(source: str | Path, target: str | Path) -> None:
    """Copy a file that may be read-only, so that the copy can be changed."""
    shutil.copy2(source, target)
    os.chmod(target, os.stat(target).st_mode | stat.S_IWUSR)


def sha256_of(path: str | Path) -> str:
    with open(path, "rb") as file, contextlib.ExitStack() as stack:
        if os.fstat(file.fileno()).st_size > _BYTES_THAT_MAY_TAKE_LONG:
            stack.enter_context(patience.announce_if_slow(f"reading {path}", is_detail=True))
        return hashlib.file_digest(file, "sha256").hexdigest()


def tree_size(path: Path, *, count_shared: bool = True) -> int:
    """Add up the sizes of the files under a folder, which another process may be changing.

    Hard links count once. A shared file is one that has links outside the folder too.
    """
    statuses = {}
    links_seen: Counter[int] = Counter()
    for folder, _, names in os.walk(path):
        for name in names:
            with contextlib.suppress(OSError):
                status = os.lstat(os.path.join(folder, name))
                statuses[status.st_ino] = status
                links_seen[status.st_ino] += 1
    return sum(
        status.st_size
        for inode, status in statuses.items()
        if count_shared or links_seen[inode] >= status.st_nlink
    )
