"""File operations that leave nothing half-done, and outlast a virus scanner's brief locks."""

from __future__ import annotations

import os
import stat
import sys
import time
from collections.abc import Callable
from pathlib import Path

_PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2) if sys.platform == "win32" else ()


def patiently(action: Callable[[], object]) -> None:
    """Windows refuses to rename or delete what a scanner has open, so try again for a few seconds."""
    for pause in _PAUSES:
        try:
            action()
        except PermissionError:
            time.sleep(pause)
        else:
            return
    action()


def replace(source: Path, target: Path) -> None:
    patiently(lambda: os.replace(source, target))


def write_atomically(path: Path, content: str | bytes) -> None:
    """Write a whole file or nothing. A file that already has this content is not touched."""
    data = content.encode() if isinstance(content, str) else content
    path = Path(os.path.realpath(path))
    exists = path.is_file()
    if exists and path.read_bytes() == data:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        scratch.write_bytes(data)
        if exists:
            scratch.chmod(stat.S_IMODE(path.stat().st_mode))
        replace(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def remove_tree(path: Path) -> None:
    import shutil

    if os.path.lexists(path):
        patiently(lambda: shutil.rmtree(path))


def link_or_copy(source: Path, target: Path) -> None:
    import shutil

    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def tree_size(path: Path) -> int:
    return sum(
        os.lstat(os.path.join(folder, name)).st_size
        for folder, _, names in os.walk(path)
        for name in names
    )
