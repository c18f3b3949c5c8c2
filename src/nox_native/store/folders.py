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
from nox_native.store.placement import is_named_like_archive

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


def spare_cargo_locks() -> Path:
    return home() / "cargo-locks"


def spare_cargo_lock(workspace: Path) -> Path:
    """Return where `list` and `doctor` keep the Cargo.lock of a workspace that has none."""
    return spare_cargo_locks() / f"{path_digest(workspace)}.lock"


def project_lock(project_root: Path) -> Path:
    """Return the file lock that is held while a project's lock is written."""
    return home() / "locks" / f"{path_digest(project_root)}.project"


def path_digest(path: Path) -> str:
    return hashlib.sha256(bytes(path)).hexdigest()[:16]


def tool_folder(name: str, archive_hashes: list[str], layout: Layout) -> Path:
    ingredients = json.dumps([_NAMING_VERSION, sorted(archive_hashes), asdict(layout)])
    return tools_folder() / f"{name}-{hashlib.sha256(ingredients.encode()).hexdigest()[:12]}"


def own_archive_folder(requirement: PlatformRequirement, archive: Path) -> Path:
    """Return where an archive that the user names with `path` is unpacked."""
    layout = requirement.own_copy_layout
    return _folder_of_one_file(requirement.name, archive.name, sha256_of(archive), layout)


def locate(requirement: PlatformRequirement, locked: LockedTool) -> Tool:
    """Give a locked tool its folder."""
    locked = requirement.with_current_file_name(locked)
    layout = requirement.source.layout
    if requirement.source.kind == "url":
        (archive,) = locked.archives
        root = _folder_of_one_file(locked.name, archive.file, archive.sha256, layout)
    else:
        root = tool_folder(locked.name, [archive.sha256 for archive in locked.archives], layout)
    return Tool(requirement, locked, locked.version, root, requirement.source.exports)


def _folder_of_one_file(name: str, file_name: str, sha256: str, layout: Layout) -> Path:
    """Name a folder after a file's hash, and also after its name if it may be a bare program.

    Earlier releases used the hash alone. Their folder serves as long as the name in it is right.
    """
    by_hash = tool_folder(name, [sha256], layout)
    if is_named_like_archive(file_name):
        return by_hash
    if by_hash.exists() and not _holds_under_other_name(by_hash, file_name, sha256):
        return by_hash
    return tool_folder(name, [sha256, file_name], layout)


def _holds_under_other_name(root: Path, file_name: str, sha256: str) -> bool:
    programs = list(root.glob("bin/*"))
    if len(programs) != 1 or programs[0].name == file_name or not programs[0].is_file():
        return False
    return sha256_of(programs[0]) == sha256


def work_folder(root: Path) -> Path:
    """Return where a tool is downloaded and built. Only the holder of its lock may touch it."""
    return root.parents[1] / "work" / root.name


def install_lock(root: Path) -> Path:
    return root.parents[1] / "locks" / f"{root.name}.install"


def usage_lock(root: Path) -> Path:
    """Return the file that running commands share a lock on. Its time is the tool's last use."""
    return root.parents[1] / "locks" / f"{root.name}.use"
