"""Find the project that a folder belongs to."""

from __future__ import annotations

import os
from pathlib import Path

from msgspec import Struct

from nox_native.base.errors import UsageError
from nox_native.base.files import refuse_link_out_of
from nox_native.base.toml_files import toml_value
from nox_native.project import config
from nox_native.project.cargo_settings import GENERATED_FILE, is_generated
from nox_native.project.config import Config
from nox_native.project.workspaces import workspace_root, workspaces_below

LOCK_FILE = "nox-native.lock"


class Project(Struct, frozen=True):
    root: Path
    """The folder of the configuration and the lock."""
    working_folder: Path
    """Where the user's command starts. cargo and rustup look for their settings from here."""
    manifest: Path | None
    """The Cargo.toml that commands are about. None for a project with no Rust."""
    config: Config
    shared_config: Config
    """The configuration without the local file. Only this shapes the lock."""

    @property
    def lock_path(self) -> Path:
        return self.root / LOCK_FILE

    @property
    def has_local_config(self) -> bool:
        return self.config is not self.shared_config

    @property
    def generated_cargo_config(self) -> Path:
        return self.root / ".cargo" / GENERATED_FILE

    @property
    def has_generated_cargo_config(self) -> bool:
        return is_generated(self.generated_cargo_config)

    @property
    def note_on_crates_below(self) -> str:
        """For a project with no Rust, name the crates in its subfolders, if there are any."""
        below = [] if self.manifest else workspaces_below(self.root)
        if not below:
            return ""
        fix = f"to build {below[0]}, write `manifest = {toml_value(below[0])}` in the configuration"
        return f"no crate is built, although there is a Cargo.toml in {', '.join(below)}: {fix}"

    def dist(self, chosen: Path | None) -> Path:
        """Name the folder for what is shipped. One that cannot take it is refused."""
        folder = self.working_folder / (chosen or self.root / "dist")
        if not chosen:
            refuse_link_out_of(self.root, folder, "name that folder with --out")
        if folder.exists() and not folder.is_dir():
            raise UsageError(
                f"{folder} is not a folder", "move it away, or name another with --out"
            )
        return folder

    def variables_over(self, users: dict[str, str]) -> dict[str, str | None]:
        """Work out what `[env]` changes among the user's variables. None unsets one."""
        return {
            variable.name: variable.value(self.root)
            for variable in self.config.env
            if not (variable.is_default and variable.name in users)
        }


class NoProjectError(UsageError):
    """The folder is in no project."""


def find_project(start: Path, manifest_path: str = "") -> Project:
    """Find the nearest configured folder, unless an unrelated cargo workspace is nearer."""
    manifest = _find_manifest(start, manifest_path)
    configured = _find_configured_folder(start, manifest)
    if manifest is None:
        if configured is None:
            fix = "run this inside your project, or start one with `nox-native init`"
            if below := workspaces_below(start):
                fix = f"run this in {below[0]}; or run `nox-native init` here, which looks there"
            raise NoProjectError(
                f"there is no Cargo.toml or nox-native configuration in {start} or above it", fix
            )
        return _load(configured, start)

    workspace = workspace_root(manifest)
    if configured is None:
        return _load(workspace, start, manifest)

    project = _load(configured, start)
    if project.manifest and workspace_root(project.manifest) == workspace:
        # The configuration is this workspace's. Inside a member, commands are about that member.
        inside_member = start != configured and manifest.is_relative_to(configured)
        return _load(configured, start, manifest) if manifest_path or inside_member else project
    if manifest_path or workspace.is_relative_to(configured):
        return _load(workspace, start, manifest)
    return project


def files_that_locate_a_project(start: Path) -> set[Path]:
    """List every file whose appearance or change could alter what `find_project` returns."""
    names = ("Cargo.toml", "pyproject.toml", config.FILE, config.LOCAL_FILE)
    return {folder / name for folder in (start, *start.parents) for name in names}


def _find_manifest(start: Path, manifest_path: str) -> Path | None:
    if manifest_path:
        manifest = Path(os.path.abspath(start / manifest_path))
        if not manifest.is_file():
            fix = "give --manifest-path the path of a Cargo.toml"
            raise UsageError(f"there is no {manifest}", fix)
        return manifest
    for folder in (start, *start.parents):
        if (folder / "Cargo.toml").is_file():
            return folder / "Cargo.toml"
    return None


def _find_configured_folder(start: Path, manifest: Path | None) -> Path | None:
    folders = [start, *start.parents]
    if manifest:
        folders += manifest.parents
    for folder in folders:
        if (folder / config.LOCAL_FILE).is_file() or config.read_shared(folder) is not None:
            return folder
    return None


def _load(root: Path, start: Path, manifest: Path | None = None) -> Project:
    shared_file = config.read_shared(root)
    local_file = config.read_local(root)
    shared = config.parse(shared_file)
    effective = config.parse(shared_file, local_file) if local_file else shared
    manifest = manifest or _configured_manifest(root, effective)
    return Project(root, start, manifest, effective, shared)


def _configured_manifest(root: Path, effective: Config) -> Path | None:
    manifest = Path(os.path.abspath(root / (effective.manifest or "Cargo.toml")))
    if manifest.is_dir():
        manifest /= "Cargo.toml"
    if manifest.is_file():
        return manifest
    if effective.manifest:
        problem = f"`manifest` names {manifest}, which does not exist"
        raise UsageError(problem, "correct it in the config")
    return None
