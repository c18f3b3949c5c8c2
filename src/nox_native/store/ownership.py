"""Tell what nox-native made in the toolchain directory, which may hold the user's files too.

A name proves nothing, so each kind of thing is also known by what it holds.
"""

from __future__ import annotations

import contextlib
import os
import re
from pathlib import Path

from nox_native.base import files
from nox_native.host.platforms import PLATFORMS
from nox_native.host.programs import MARKER
from nox_native.store import folders

FOLDER_NAME = r"[\w.+-]+-[0-9a-f]{12}"
_SUBDIRS = "|".join(["noarch", *(platform.conda_subdir for platform in PLATFORMS.values())])


def installed(folder: Path) -> list[Path]:
    """List the tools or packages in a folder."""
    return [root for root in _named(folder, FOLDER_NAME) if os.path.isfile(root / MARKER)]


def is_work_folder(root: Path) -> bool:
    """Tell whether a tool has an unfinished download, or was not wholly removed."""
    work = folders.work_folder(root)
    if work.is_symlink() or not (work.is_dir() and folders.install_lock(root).exists()):
        return False
    return all(re.fullmatch("build|[0-9a-f]{16}", path.name) for path in work.iterdir())


def unfinished(home: Path) -> list[str]:
    names = [work.name for work in _named(home / "work", FOLDER_NAME)]
    return [name for name in names if is_work_folder(home / "tools" / name)]


def cached_environments() -> list[Path]:
    """List those of any release. Each starts with its key, which has this name."""
    entries = []
    for path in _named(folders.home() / "warm", "[0-9a-f]{8}"):
        with contextlib.suppress(OSError), path.open("rb") as file:
            start = file.read(1 << 16)
            if start[:1] in (b"{", b"\xfb") and b"nox-native" in start:  # marshal's mark of a dict
                entries.append(path)
    return entries


def package_lists() -> list[Path]:
    return _named(folders.package_lists(), rf"({_SUBDIRS})-[0-9a-f]{{16}}(\.json)?")


def make_uv_cache() -> Path:
    """Return uv's cache, which is marked as ours unless it was there before."""
    cache = folders.uv_cache()
    if not cache.exists():
        files.write_atomically(cache / MARKER, "")
    return cache


def owns_uv_cache() -> bool:
    return (folders.uv_cache() / MARKER).exists() and not folders.uv_cache().is_symlink()


def _named(folder: Path, pattern: str) -> list[Path]:
    paths = sorted(path for path in folder.glob("*") if re.fullmatch(pattern, path.name))
    return [path for path in paths if not path.is_symlink()]
