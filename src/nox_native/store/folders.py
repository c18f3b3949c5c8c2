"""Say where things are in the toolchain directory.

Each tool has one folder, named after all that went into it.
"""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path

import platformdirs

from nox_native.base import settings
from nox_native.base.errors import UsageError
from nox_native.model.lockfile import Archive
from nox_native.model.packages import Layout

_NAMING_VERSION = 1


def home() -> Path:
    """Return the toolchain directory."""
    chosen = settings.chosen_home()
    if not chosen:
        chosen = settings.default_home(platformdirs.user_data_dir("nox-native", appauthor=False))
    path = Path(os.path.abspath(os.path.expanduser(chosen)))
    if os.pathsep in str(path):
        raise UsageError(
            f"the toolchain directory {path} has a '{os.pathsep}' in it, which PATH cannot hold",
            "set NOX_NATIVE_HOME to another folder",
        )
    return path


def tools_folder() -> Path:
    return home() / "tools"


def short_targets_folder() -> Path:
    """Return the folder in which deep Windows checkouts are built."""
    return home() / "t"


def uv_cache() -> Path:
    """Return the folder that holds what verifying a wheel installed."""
    return home() / "uv-cache"


def package_lists() -> Path:
    """Return the folder in which conda's package lists are kept."""
    return home() / "package-lists"


def local_lock(project_root: Path) -> Path:
    """Return the lock for the tools that only a project's local configuration asks for."""
    return home() / "local" / f"{path_digest(project_root)}.lock"


def project_lock(project_root: Path) -> Path:
    """Return the file lock that is held while a project's lock is written."""
    return home() / "locks" / f"{path_digest(project_root)}.project"


def path_digest(path: Path) -> str:
    return hashlib.sha256(bytes(path)).hexdigest()[:16]


def tool_folder(name: str, ingredients: Iterable[str], layout: Layout) -> Path:
    """Name a tool's folder after its archives' hashes and its layout.

    Any change to this recipe makes every user install every tool again.
    """
    how = {
        "files": layout.files,
        "aliases": layout.aliases,
        "scripts": layout.scripts,
        "anchors": layout.anchors,
    }
    text = json.dumps([_NAMING_VERSION, sorted(ingredients), how])
    return tools_folder() / f"{name}-{hashlib.sha256(text.encode()).hexdigest()[:12]}"


def packages_folder() -> Path:
    return home() / "packages"


def package_folder(archive: Archive) -> Path:
    """Return where a conda package is kept, from which prefixes are linked."""
    return somewhere_writable(packages_folder() / f"{archive.package}-{archive.sha256[:12]}")


def overflow() -> Path:
    """Return the folder that takes what a read-only toolchain directory lacks."""
    return platformdirs.user_cache_path("nox-native", appauthor=False)


def somewhere_writable(usual: Path) -> Path:
    """Keep a path in the toolchain directory, unless it is absent and could not be made there."""
    if os.path.exists(usual) or is_writable(usual):
        return usual
    return in_overflow(usual)


def in_overflow(usual: Path) -> Path:
    return overflow() / usual.relative_to(home())


def is_writable(path: Path) -> bool:
    return os.access(next(one for one in (path, *path.parents) if os.path.exists(one)), os.W_OK)


def is_same_folder(one: str, other: Path) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)


def work_folder(root: Path) -> Path:
    """Return where a tool is downloaded and built. Only the holder of its lock may touch it."""
    return root.parents[1] / "work" / root.name


def install_lock(root: Path) -> Path:
    return root.parents[1] / "locks" / f"{root.name}.install"


def usage_lock(root: Path) -> Path:
    """Return the file that running commands share a lock on. Its time is the tool's last use."""
    return root.parents[1] / "locks" / f"{root.name}.use"
