"""Say where things are in the toolchain directory.

Each tool has one folder, named after all that went into it.
"""

from __future__ import annotations

import hashlib
import json
import os
from dataclasses import asdict
from pathlib import Path

import platformdirs

from nox_native.base import settings
from nox_native.base.errors import UsageError
from nox_native.base.files import sha256_of
from nox_native.model.lockfile import LockedTool
from nox_native.model.recipes import Layout
from nox_native.model.requirements import PlatformRequirement
from nox_native.model.tool import Tool

_NAMING_VERSION = 1


def home() -> Path:
    """Return the toolchain directory."""
    chosen = settings.chosen_home() or platformdirs.user_data_dir("nox-native", appauthor=False)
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


def local_lock(project_root: Path) -> Path:
    """Return the lock for the tools that only a project's local configuration asks for."""
    return home() / "local" / f"{path_digest(project_root)}.lock"


def project_mutex(project_root: Path) -> Path:
    """Return the mutex that is held while a project's lock is written."""
    return home() / "locks" / f"{path_digest(project_root)}.project"


def path_digest(path: Path) -> str:
    return hashlib.sha256(bytes(path)).hexdigest()[:16]


def tool_folder(name: str, archive_hashes: list[str], layout: Layout) -> Path:
    ingredients = json.dumps([_NAMING_VERSION, sorted(archive_hashes), asdict(layout)])
    return tools_folder() / f"{name}-{hashlib.sha256(ingredients.encode()).hexdigest()[:12]}"


def own_archive_folder(requirement: PlatformRequirement, archive: Path) -> Path:
    """Return where an archive that the user names with `path` is unpacked."""
    return tool_folder(requirement.name, [sha256_of(archive)], requirement.own_copy_layout)


def locate(requirement: PlatformRequirement, locked: LockedTool) -> Tool:
    """Give a locked tool its folder."""
    hashes = [archive.sha256 for archive in locked.archives]
    root = tool_folder(locked.name, hashes, requirement.source.layout)
    return Tool(requirement, locked, locked.version, root, requirement.source.exports)


def work_folder(root: Path) -> Path:
    """Return where a tool is downloaded and built. Only the holder of its mutex may touch it."""
    return root.parents[1] / "work" / root.name


def install_mutex(root: Path) -> Path:
    return root.parents[1] / "locks" / f"{root.name}.install"


def lease_file(root: Path) -> Path:
    """Return the file that running commands lease. Its time is the tool's last use."""
    return root.parents[1] / "locks" / f"{root.name}.use"
