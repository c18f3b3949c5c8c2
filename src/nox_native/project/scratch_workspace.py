"""Let cargo resolve a copy of a workspace's manifests, so that it never writes the real Cargo.lock.

Each local crate is copied to its own absolute path below a temporary folder, with empty sources.
"""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import tomlkit
from msgspec import Struct

from nox_native.base import limits
from nox_native.base.toml_files import dig, read_foreign_toml, toml_value
from nox_native.project.cargo_settings import CargoSettings
from nox_native.project.workspaces import workspace_root

_TOP = Path("target", "package")  # cargo looks for no workspace above such a folder
_PLACEHOLDER = "NOX-NATIVE-SCRATCH"
_DEPENDENCY_TABLES = (
    *("dependencies", "dev-dependencies", "dev_dependencies"),
    *("build-dependencies", "build_dependencies"),
)
# These would need their source files, and do not change the crate graph.
_TARGET_TABLES = ("bin", "example", "test", "bench")


class ScratchWorkspace:
    def __init__(self, root: Path, members: Iterable[Path], settings: CargoSettings) -> None:
        """`members` are the folders of the workspace's crates."""
        self._root = root
        self._members = list(members)
        self._files: dict[Path, str] = {}
        self._pending = [root, *self._members]
        self._patches = self._copy_patches_of(settings)
        while self._pending:
            self._copy_crate(self._pending.pop())
        real_lock = root / "Cargo.lock"
        self.lock = limits.read_bytes(real_lock) if real_lock.is_file() else None
        """At first the project's, so that cargo keeps its versions; then what cargo wrote."""

    @contextlib.contextmanager
    def written(self) -> Iterator[Copy]:
        """Write the copy for one command. Several may exist at once."""
        with tempfile.TemporaryDirectory(prefix="nn-", ignore_cleanup_errors=True) as folder:
            top = Path(os.path.realpath(folder), _TOP)
            in_toml = toml_value(top.as_posix()).strip('"')
            for path, text in self._files.items():
                _below(top, path).parent.mkdir(parents=True, exist_ok=True)
                _below(top, path).write_text(text.replace(_PLACEHOLDER, in_toml), "utf-8")
            lock = _below(top, self._root / "Cargo.lock")
            if self.lock is not None:
                lock.write_bytes(self.lock)
            flags = [flag.replace(_PLACEHOLDER, in_toml) for flag in self._patches]
            yield Copy(top, {Path(path.anchor) for path in self._files}, flags)
            if lock.exists():
                self.lock = lock.read_bytes()

    def _copy_patches_of(self, settings: CargoSettings) -> list[str]:
        """Make the flags that aim a `[patch]` in cargo's config at the copy too."""
        flags = []
        for path, values in reversed(settings.files.items()):
            for registry, patches in dig(values, "patch", default=dict[str, Any]()).items():
                for name, patch in dig(patches, default=dict[str, Any]()).items():
                    if folder := dig(patch, "path", default=""):
                        key = f"patch.{toml_value(registry)}.{toml_value(name)}.path"
                        copy = self._follow(path.parents[1], folder)
                        flags.append(f"--config={key}={toml_value(copy)}")
        return flags

    def _copy_crate(self, folder: Path) -> None:
        path = folder / "Cargo.toml"
        if path in self._files or not path.is_file():
            return
        manifest = read_foreign_toml(path)
        if not manifest:  # let cargo say what is wrong with it
            self._files[path] = path.read_text("utf-8", "replace")
            return
        self._pending.append(workspace_root(path))
        for dependency in _dependencies_in(manifest):
            if written := dig(dependency, "path", default=""):
                dependency["path"] = self._follow(folder, written)
        package = dig(manifest, "package", default=dict[str, Any]())
        if pointer := dig(package, "workspace", default=""):
            package["workspace"] = self._follow(folder, pointer)
        if folder == self._root and isinstance(manifest.get("workspace"), dict):
            self._list_members(manifest["workspace"])
        if package:
            self._empty_the_sources(folder, manifest, package)
        self._files[path] = tomlkit.dumps(manifest)

    def _follow(self, folder: Path, written: str) -> str:
        """Have the crate at a path copied too, and return where its copy will be."""
        crate = Path(os.path.normpath(folder / written))
        self._pending.append(crate)
        return _below(Path(_PLACEHOLDER), crate).as_posix()

    def _list_members(self, workspace: dict[str, Any]) -> None:
        """Spell the members out, since a pattern may also match folders that are not copied."""
        others = [folder for folder in self._members if folder != self._root]  # "." beats `exclude`
        workspace["members"] = [os.path.relpath(folder, self._root) for folder in others]

    def _empty_the_sources(
        self, folder: Path, manifest: dict[str, Any], package: dict[str, Any]
    ) -> None:
        for key in _TARGET_TABLES:
            manifest.pop(key, None)
        for key in ("default-run", "readme", "license-file"):
            package.pop(key, None)
        if "lib" in manifest or (folder / "src/lib.rs").is_file():
            self._files[folder / "src/lib.rs"] = ""
        else:
            manifest["bin"] = [{"name": "placeholder", "path": "src/main.rs"}]
        if (folder / "build.rs").is_file():
            self._files[folder / "build.rs"] = ""


class Copy(Struct, frozen=True):
    """A scratch workspace on disk."""

    top: Path
    anchors: set[Path]
    flags: list[str]
    """For cargo."""

    def of(self, path: Path) -> Path:
        return _below(self.top, path)

    def with_real_paths(self, text: str) -> str:
        """Turn the copy's paths in cargo's output back into the project's."""
        for anchor in self.anchors:
            text = text.replace(os.path.join(self.of(anchor), ""), os.path.join(anchor, ""))
        return text


def _below(top: Path, path: Path) -> Path:
    drive = "".join(filter(str.isalnum, path.drive))
    return top / drive / path.relative_to(path.anchor)


def _dependencies_in(manifest: dict[str, Any]) -> Iterator[Any]:
    for_targets = dig(manifest, "target", default=dict[str, Any]()).values()
    owners = (manifest, manifest.get("workspace"), *for_targets)
    tables = [
        dig(owner, key, default=dict[str, Any]()) for owner in owners for key in _DEPENDENCY_TABLES
    ]
    tables += [
        manifest.get("replace", {}),
        *dig(manifest, "patch", default=dict[str, Any]()).values(),
    ]
    for table in tables:
        yield from dig(table, default=dict[str, Any]()).values()
