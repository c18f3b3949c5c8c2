"""List the files that a cached environment depends on."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nox_native.base.toml_files import dig, read_foreign_toml
from nox_native.engine_cache.watch import has_wildcard
from nox_native.env import cargo_env, clang
from nox_native.host.programs import cargo_home
from nox_native.model import recipe_files
from nox_native.plan import cues
from nox_native.plan.plans import Plan
from nox_native.project import cargo_settings, discovery, rust_toolchain, workspaces
from nox_native.project.cargo import Cargo
from nox_native.project.cargo_settings import CargoSettings
from nox_native.run import system_libraries
from nox_native.store import folders


def known_before_planning(working_folder: Path) -> set[Path]:
    return {
        *discovery.files_that_locate_a_project(working_folder),
        *CargoSettings(working_folder).files,
        *rust_toolchain.places(working_folder),
        *_of_every_project(),
    }


def _of_every_project() -> set[Path]:
    rustup_home = rust_toolchain.rustup_home()
    # In a wheel, the recipes change only along with this file.
    patterns = ("*.toml", "scripts/**/*", "*/**/*.toml") if recipe_files.IN_CHECKOUT else ()
    recipes = [path for pattern in patterns for path in recipe_files.FOLDER.glob(pattern)]
    return {
        *(Path(cargo_home(), name) for name in cargo_settings.FILE_NAMES),
        rustup_home / "settings.toml",  # the default toolchain, and each folder's override
        rustup_home / "toolchains",
        *recipes,
        recipe_files.FOLDER,
        Path(__file__),  # changes when nox-native is upgraded
    }


def read_by_planning(plan: Plan) -> set[Path]:
    project = plan.project
    paths = discovery.files_that_locate_a_project(project.root)
    paths |= {tool.own_copy for tool in plan.tools if tool.own_copy}
    paths |= plan.machine.seen.files
    if plan.lock_update is None:
        paths.add(project.lock_path)
    if plan.cargo:
        paths |= discovery.files_that_locate_a_project(plan.cargo.manifest.parent)
        paths |= _manifests(plan, plan.cargo)
        paths |= plan.manifests.local_scripts | cues.files_looked_at(project)
        paths |= {*plan.cargo_settings.files, *cargo_env.others_files(plan)}
        paths.discard(project.generated_cargo_config)
    return paths


def written_by_planning(plan: Plan) -> set[Path]:
    paths = {plan.project.lock_path, folders.local_lock(plan.project.root)}
    return paths | {plan.cargo.lock_path} if plan.cargo else paths


def written_by_installing(plan: Plan) -> set[Path]:
    paths = {plan.project.generated_cargo_config}
    paths.update(compiler.runtime_folder for compiler in clang.among(plan))
    for tool in plan.tools:
        paths.update(tool.key_files)
        paths.update(system_libraries.files_that_decide(tool))
        if tool.locked:
            paths.update(tool.search_folders)  # a folder's time changes when a file goes
            for folder in tool.exports.bin:  # but not when a program loses its mode
                paths.update(tool.path(folder).glob("*"))
    return paths


def _manifests(plan: Plan, cargo: Cargo) -> set[Path]:
    """List every local manifest that could change the graph, and the folders that find members."""
    root_manifest = read_foreign_toml(cargo.workspace / "Cargo.toml")
    paths: set[Path] = set()
    crate_folders = {cargo.workspace, *_patch_folders(root_manifest, cargo.workspace)}
    for config_path, values in plan.cargo_settings.files.items():
        crate_folders.update(_patch_folders(values, config_path.parent.parent))
    for pattern in workspaces.listed_paths(root_manifest, "members"):
        paths.update(_folders_searched(cargo.workspace, pattern))
        crate_folders.update(_matches(cargo.workspace, pattern))

    # A path dependency may inherit its own dependencies from another workspace: one above it, or
    # from outside ours, one that it points at.
    inside = os.path.join(cargo.workspace, "")
    folder_names = {crate.folder for crate in plan.graph if crate.folder}
    for name in folder_names:
        if not os.path.join(name, "").startswith(inside):
            crate_folders.add(workspaces.workspace_root(Path(name, "Cargo.toml")))
    for parent in {os.path.dirname(name) for name in folder_names}:
        crate_folders |= {Path(parent), *Path(parent).parents}
    paths |= {Path(name, "Cargo.toml") for name in folder_names}
    return paths | {folder / "Cargo.toml" for folder in crate_folders}


def _patch_folders(values: dict[str, Any], base: Path) -> Iterator[Path]:
    """Yield the folders under `[patch]`. One that is unused now may be used after an edit."""
    for registry in dig(values, "patch", default=dict[str, Any]()).values():
        for patch in dig(registry, default=dict[str, Any]()).values():
            if path := dig(patch, "path", default=""):
                yield base / path


def _folders_searched(root: Path, pattern: str) -> Iterator[Path]:
    """Yield each folder whose listing a pattern depends on. A new entry changes its time."""
    parts = Path(pattern).parts
    for position, part in enumerate(parts):
        if has_wildcard(part):
            searched = parts[: position + 1] if part == "**" else parts[:position]
            yield from _matches(root, str(Path(*searched)))


def _matches(root: Path, pattern: str) -> Iterator[Path]:
    """Yield the folders that a pattern names, including those that do not exist yet."""
    path = Path(pattern)
    if not has_wildcard(pattern):
        yield root / path
    elif not has_wildcard(path.name):
        yield from (parent / path.name for parent in _matches(root, str(path.parent)))
    else:
        names = glob.glob(f"{pattern}/", root_dir=root, recursive=True, include_hidden=True)
        yield from (root / name for name in names)
        if path.name == "**":  # which also stands for no folder at all
            yield from _matches(root, str(path.parent))
