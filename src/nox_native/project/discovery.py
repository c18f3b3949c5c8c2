"""Find the project that a folder belongs to."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path

from nox_native.base.errors import UsageError
from nox_native.project import config
from nox_native.project.config import Config

LOCK_FILE = "nox-native.lock"


@dataclass(frozen=True)
class Project:
    root: Path
    manifest: Path | None
    """The Cargo.toml that commands are about; None for a project with no Rust."""
    config: Config
    shared: Config
    """The configuration without the local file. Only this shapes the lock."""

    @property
    def lock_path(self) -> Path:
        return self.root / LOCK_FILE


class NoProjectError(UsageError):
    pass


def find(start: Path, manifest_path: str = "") -> Project:
    """The nearest configured folder, unless a cargo workspace that it does not speak for is nearer."""
    manifest = (
        Path(os.path.abspath(start / manifest_path)) if manifest_path else _nearest_manifest(start)
    )
    if manifest and not manifest.is_file():
        raise UsageError(f"there is no {manifest}", "give --manifest-path the path of a Cargo.toml")
    workspace = workspace_root(manifest) if manifest else None
    folders = [start, *start.parents, *(manifest.parents if manifest else ())]
    configured = next((folder for folder in folders if _is_configured(folder)), None)
    if configured:
        project = _load(configured)
        if manifest and project.manifest and workspace == workspace_root(project.manifest):
            nearer = manifest_path or manifest.is_relative_to(configured)
            return (
                _load(configured, manifest)
                if nearer and (manifest_path or start != configured)
                else project
            )
        if not workspace or not (manifest_path or workspace.is_relative_to(configured)):
            return project
    if workspace is None:
        raise NoProjectError(
            f"there is no Cargo.toml or nox-native configuration in {start} or above it",
            "run this inside your project, or start one with `nox-native init`",
        )
    return _load(workspace, manifest)


def workspace_root(manifest: Path) -> Path:
    """The folder of the Cargo.lock that this manifest has or will get."""
    for folder in manifest.parents:
        candidate = folder / "Cargo.toml"
        if candidate.is_file():
            has_table = re.search(
                rb"(?m)^(\xef\xbb\xbf)?\s*(\[\s*)?workspace\s*[\].]", candidate.read_bytes()
            )
            if has_table or (candidate == manifest and (folder / "Cargo.lock").is_file()):
                return folder
    return manifest.parent


def inputs(start: Path, root: Path) -> list[Path]:
    """Every file whose appearance or change could alter what `find` returns."""
    names = ("Cargo.toml", "pyproject.toml", config.FILE, config.LOCAL_FILE)
    return [folder / name for folder in {start, *start.parents, root} for name in names]


def _nearest_manifest(start: Path) -> Path | None:
    return next(
        (
            each / "Cargo.toml"
            for each in (start, *start.parents)
            if (each / "Cargo.toml").is_file()
        ),
        None,
    )


def _is_configured(folder: Path) -> bool:
    return (folder / config.LOCAL_FILE).is_file() or config.shared_table(folder) is not None


def _load(root: Path, manifest: Path | None = None) -> Project:
    shared, local = config.shared_table(root), config.local_table(root)
    committed = config.parse(shared)
    effective = config.parse(shared, local) if local else committed
    if manifest is None:
        manifest = Path(os.path.abspath(root / (effective.manifest or "Cargo.toml")))
        if manifest.is_dir():
            manifest /= "Cargo.toml"
        if not manifest.is_file():
            if effective.manifest:
                raise UsageError(
                    f"`manifest` names {manifest}, which does not exist", "correct it in the config"
                )
            manifest = None
    return Project(root, manifest, effective, committed)
