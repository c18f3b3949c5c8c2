"""Give a tool its folder in the toolchain directory."""

from __future__ import annotations

import json
from pathlib import Path

from nox_native.base.files import sha256_of
from nox_native.model import conda_rules
from nox_native.model.lockfile import LockedTool
from nox_native.model.needs import Build
from nox_native.model.packages import Layout
from nox_native.model.tool import Prefix, Tool
from nox_native.store import folders, marker, migrate
from nox_native.store.placement import is_named_like_archive


def locate(build: Build, locked: LockedTool) -> Tool:
    locked = build.with_current_file_name(locked)
    layout = migrate.layout_in_name(build)
    if build.source.kind == "url":
        (archive,) = locked.archives
        root = _folder_of_one_file(locked.name, archive.file, archive.sha256, layout)
    else:
        root = folders.tool_folder(locked.name, _ingredients(locked), layout)
        root = migrate.without_fitted_data(root, locked, layout)
    return Tool(build, locked, locked.version, root, build.source.exports)


def prefix_folder(locked: LockedTool, layout: Layout, prefix: Prefix) -> Path:
    ingredients = _ingredients(locked)
    if prefix.withheld:
        ingredients.append(json.dumps([prefix.withheld, prefix.users_folders]))
    usual = folders.tool_folder(locked.name, ingredients, layout)
    if not folders.is_writable(usual) and has_moved(usual):  # so it cannot be mended
        return folders.in_overflow(usual)
    return folders.somewhere_writable(usual)


def _ingredients(locked: LockedTool) -> list[str]:
    hashes = [archive.sha256 for archive in locked.archives]
    return [*hashes, "fitted data"] if conda_rules.read().fits_data_of(locked) else hashes


def has_moved(root: Path) -> bool:
    inventory = marker.read(root)
    if inventory is None:
        return False
    if not inventory.installed_at:
        return migrate.has_moved_unrecorded(root)
    return bool(inventory.relocated) and not folders.is_same_folder(inventory.installed_at, root)


def own_archive_folder(build: Build, archive: Path) -> Path:
    """Return where an archive that the user names with `path` is unpacked."""
    return _folder_of_one_file(build.name, archive.name, sha256_of(archive), build.own_copy_layout)


def _folder_of_one_file(name: str, file_name: str, sha256: str, layout: Layout) -> Path:
    """Name a folder after a file's hash, and also after its name if it may be a bare program."""
    by_hash = folders.tool_folder(name, [sha256], layout)
    if is_named_like_archive(file_name) or migrate.holds_bare_program(by_hash, file_name, sha256):
        return by_hash
    return folders.tool_folder(name, [sha256, file_name], layout)
