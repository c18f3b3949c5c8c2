"""Find a crate's workspace as cargo does. This must work before there is a cargo to ask."""

from __future__ import annotations

import glob
import os
import re
from pathlib import Path
from typing import Any

from nox_native.base.toml_files import dig, read_foreign_toml
from nox_native.host.programs import cargo_home
from nox_native.model import versions

_DEEPEST_WORKSPACE = 3
_MOST_FOLDERS_SEARCHED = 2000
_NOT_THE_PROJECTS = re.compile(
    r"target|build|dist|node_modules|venv|vendor|third.?party|extern(al)?|tests?|examples?|fuzz"
)


def workspace_root(manifest: Path) -> Path:
    """Find the folder of the workspace's own Cargo.toml, which is where Cargo.lock goes."""
    for folder in _folders_to_search(manifest.parent):
        values = read_foreign_toml(folder / "Cargo.toml")
        if "workspace" in values:
            if folder == manifest.parent or not _is_excluded(manifest, folder, values):
                return folder
        elif pointer := dig(values, "package", "workspace", default=""):
            return Path(os.path.normpath(folder / pointer))
    return manifest.parent


def crate_folders(manifest: Path) -> list[Path]:
    """List the folder of a manifest, that of its workspace, and those of the listed members."""
    root = workspace_root(manifest)
    values = read_foreign_toml(root / "Cargo.toml")
    folders = [manifest.parent, root]
    for pattern in listed_paths(values, "members"):
        folders += [root / name for name in sorted(glob.glob(pattern, root_dir=root))]
    return [
        folder
        for folder in dict.fromkeys(folders)
        if (folder / "Cargo.toml").is_file() and not _is_excluded(folder, root, values)
    ]


def rust_version(manifest: Path) -> str:
    """Read the highest `rust-version` among the crates that a plain build compiles, or ""."""
    root = workspace_root(manifest)
    workspace = read_foreign_toml(root / "Cargo.toml")
    folders = [manifest.parent]
    if manifest.parent == root and (defaults := listed_paths(workspace, "default-members")):
        folders = [root / name for one in defaults for name in glob.glob(one, root_dir=root)]
    elif manifest.parent == root and "package" not in workspace:
        folders = crate_folders(manifest)
    stated = []
    for folder in folders:
        values = read_foreign_toml(folder / "Cargo.toml")
        if dig(values, "package", "rust-version", "workspace", default=False):
            values = dig(workspace, "workspace", default=dict[str, Any]())
        stated.append(dig(values, "package", "rust-version", default=""))
    valid = [version for version in stated if re.fullmatch(r"\d{1,9}(\.\d{1,9}){0,2}", version)]
    return max(valid, key=versions.numbers, default="")


def workspaces_below(folder: Path) -> list[str]:
    """Find the workspaces that are nearest below a folder that has none, as relative paths."""
    level = [folder]
    for _ in range(_DEEPEST_WORKSPACE):
        level = [child for parent in level for child in _own_subfolders(parent)]
        level = level[:_MOST_FOLDERS_SEARCHED]
        if found := [child for child in level if os.path.isfile(child / "Cargo.toml")]:
            return [child.relative_to(folder).as_posix() for child in found]
    return []


def _own_subfolders(folder: Path) -> list[Path]:
    names = sorted(glob.glob("*/", root_dir=folder))
    children = [folder / name for name in names if not _NOT_THE_PROJECTS.fullmatch(name[:-1])]
    return [child for child in children if not os.path.islink(child)]


def listed_paths(root_manifest: dict[str, Any], key: str) -> list[str]:
    """Read `members` or `exclude`."""
    items = dig(root_manifest, "workspace", key, default=list[object]())
    return [item for item in items if isinstance(item, str)]


def _folders_to_search(start: Path) -> list[Path]:
    """List a folder and those above it, up to where cargo unpacks other people's crates."""
    folders = [start]
    for folder in start.parents:
        if folder.parts[-2:] == ("target", "package"):
            break
        folders.append(folder)
        if folder == Path(cargo_home()):
            break
    return folders


def _is_excluded(manifest: Path, root: Path, root_manifest: dict[str, Any]) -> bool:
    def is_under(key: str) -> bool:  # wildcards mean nothing here
        return any(
            manifest.is_relative_to(root / path) for path in listed_paths(root_manifest, key)
        )

    return is_under("exclude") and not is_under("members")
