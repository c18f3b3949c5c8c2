"""Record an installed tool's files in its marker, and check the folder against that record."""

from __future__ import annotations

import json
import os
from pathlib import Path

from nox_native.base import files
from nox_native.host.programs import MARKER

VERSION = 1


def measure(folder: Path) -> dict[str, int]:
    """Map each file and link in a tool's folder to its size."""
    sizes = {}
    for parent, folder_names, file_names in os.walk(folder):
        for name in (*file_names, *folder_names):
            path = Path(parent, name)
            if path.is_symlink() or not path.is_dir():
                sizes[path.relative_to(folder).as_posix()] = _size(path)
    sizes.pop(MARKER, None)
    return sizes


def write(folder: Path, label: str, sizes: dict[str, int]) -> None:
    marker = {"version": VERSION, "tool": label, "files": sizes}
    files.write_atomically(folder / MARKER, json.dumps(marker))


def damaged_files(root: Path) -> list[str]:
    """List the files of an installed tool that are gone or have changed size."""
    try:
        sizes: dict[str, int] = json.loads((root / MARKER).read_bytes())["files"]
    except (OSError, ValueError, KeyError, TypeError):
        return [MARKER]
    return differing_files(root, sizes)


def differing_files(root: Path, sizes: dict[str, int]) -> list[str]:
    return [name for name, size in sizes.items() if _size(root / name) != size]


def _size(path: Path) -> int:
    try:
        return path.lstat().st_size
    except OSError:
        return -1
