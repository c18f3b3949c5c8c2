"""Find a crate's workspace as cargo does. This must work before there is a cargo to ask."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from nox_native.base.toml_files import dig, read_foreign_toml
from nox_native.host.programs import cargo_home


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
