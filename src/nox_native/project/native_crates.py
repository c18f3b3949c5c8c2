"""Read what the crates of a graph say about themselves and native code.

The manifests are read where cargo has unpacked them for `cargo tree`. `cargo metadata` would
take far longer, and download the crates of other platforms and members.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nox_native.base import limits
from nox_native.base.toml_files import dig, read_foreign_toml
from nox_native.host.programs import cargo_home
from nox_native.model import catalogue_files, versions
from nox_native.model.crates import Crate
from nox_native.model.packages import PKG_CONFIG, SYSTEM_DEPS
from nox_native.model.targets import Target
from nox_native.project.cargo_settings import CargoSettings

# Most manifests need not be parsed.
_MAY_BE_NATIVE = re.compile(rb"(?m)^\s*links\s*=|pkg-config|system-deps")


@dataclass(frozen=True)
class DeclaredLibrary:
    """A library under `[package.metadata.system-deps]`, with the crate's features applied."""

    module: str
    versions: str
    condition: str
    """A `cfg(...)`, or "" for every target."""
    key: str
    """Its name in the manifest, and in the variables that override it."""
    fallbacks: tuple[str, ...]
    """Further modules that will do."""


@dataclass(frozen=True)
class NativeCrate:
    links: str
    uses_pkg_config: bool
    libraries: tuple[DeclaredLibrary, ...]
    declares_libraries: bool
    """True also if this build's features turn all of them off."""


class Manifests:
    def __init__(self, settings: CargoSettings) -> None:
        self._settings = settings
        self._native: dict[Crate, NativeCrate | None] = {}
        self.unread: set[Crate] = set()
        """The crates whose manifest was not found."""

    def native(self, crate: Crate) -> NativeCrate | None:
        """Describe a crate that looks native and may need more than a compiler. None for others."""
        if crate not in self._native:
            path = self.path_of(crate)
            if path is None:
                self.unread.add(crate)
            may_be_native = path and _MAY_BE_NATIVE.search(limits.read_bytes(path))
            may_need_more = may_be_native and not catalogue_files.is_self_contained(crate)
            self._native[crate] = _describe(crate, path) if path and may_need_more else None
        return self._native[crate]

    def path_of(self, crate: Crate) -> Path | None:
        return next(filter(Path.is_file, self._places_of(crate)), None)

    def declared_by(self, crate: Crate, target: Target) -> list[DeclaredLibrary]:
        """List what a crate asks of system-deps when it is compiled for a target."""
        native = self.native(crate)
        libraries = native.libraries if native else ()
        holds = self._settings.holds
        return [
            one for one in libraries if not one.condition or holds(one.condition, target.triple)
        ]

    def _places_of(self, crate: Crate) -> Iterator[Path]:
        if crate.folder:
            yield Path(crate.folder, "Cargo.toml")
            return
        for folder in self._vendor_folders:
            yield folder / f"{crate.name}-{crate.version}" / "Cargo.toml"
            yield folder / crate.name / "Cargo.toml"
        if crate.commit:
            checkouts = Path(cargo_home(), "git", "checkouts")
            for path in checkouts.glob(f"*/{crate.commit[:7]}*/**/Cargo.toml"):
                if dig(read_foreign_toml(path), "package", "name", default="") == crate.name:
                    yield path
            return
        for folder in self._registry_folders:
            yield folder / f"{crate.name}-{crate.version}" / "Cargo.toml"

    @functools.cached_property
    def _registry_folders(self) -> list[Path]:
        return sorted(Path(cargo_home(), "registry", "src").glob("*"))

    @functools.cached_property
    def _vendor_folders(self) -> list[Path]:
        folders = []
        for path, values in self._settings.files.items():
            for source in dig(values, "source", default=dict[str, Any]()).values():
                if directory := dig(source, "directory", default=""):
                    folders.append(path.parents[1] / directory)
        return folders


def _describe(crate: Crate, path: Path) -> NativeCrate | None:
    manifest = read_foreign_toml(path)
    links = dig(manifest, "package", "links", default="")
    declared = dig(manifest, "package", "metadata", SYSTEM_DEPS, default=dict[str, Any]())
    finders = _build_dependencies(manifest) & {PKG_CONFIG, SYSTEM_DEPS}
    if not (links or declared or finders):
        return None
    libraries = tuple(_libraries(declared, crate, ""))
    return NativeCrate(links, bool(finders), libraries, bool(declared))


def _build_dependencies(manifest: dict[str, Any]) -> set[str]:
    names = set()
    for table in (manifest, *dig(manifest, "target", default=dict[str, Any]()).values()):
        for name, keys in dig(table, "build-dependencies", default=dict[str, Any]()).items():
            names.add(dig(keys, "package", default=name))
    return names


def _libraries(declared: dict[str, Any], crate: Crate, condition: str) -> Iterator[DeclaredLibrary]:
    for key, value in declared.items():
        if key.startswith("cfg("):
            yield from _libraries(dig(value, default=dict[str, Any]()), crate, key)
            continue
        keys = dig(value, default=dict[str, Any]())
        if isinstance(value, str):
            keys = {"version": value}
        feature = dig(keys, "feature", default="")
        if feature and feature not in crate.features:
            continue
        keys = _with_overrides(keys, crate)
        if not dig(keys, "optional", default=False):
            module = dig(keys, "name", default=key)
            limits = _constraint(dig(keys, "version", default=""))
            fallbacks = tuple(map(str, dig(keys, "fallback-names", default=list[str]())))
            yield DeclaredLibrary(module, limits, condition, key, fallbacks)


def _with_overrides(keys: dict[str, Any], crate: Crate) -> dict[str, Any]:
    """Apply the table of the enabled feature that asks for the highest version."""
    overrides = [keys[name] for name in sorted(crate.features) if isinstance(keys.get(name), dict)]

    def least_version(override: dict[str, Any]) -> tuple[int, ...]:
        return versions.numbers(dig(override, "version", default="").partition(",")[0])

    return keys | max(overrides, key=least_version, default={})


def _constraint(text: str) -> str:
    """Convert "1.2" or ">= 1.2, < 2" to PEP 440's notation."""
    bounds = re.findall(r"(<|>=)?\s*(\d+(?:\.\d+)*)[^,]*", text)
    return ",".join(f"{operator or '>='}{version}" for operator, version in bounds)
