"""Read what the crates of a graph say about themselves and native code.

The manifests are read where cargo has unpacked them for `cargo tree`. `cargo metadata` would
take far longer, and download the crates of other platforms and members.
"""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from nox_native.base import limits
from nox_native.base.toml_files import dig, read_foreign_toml
from nox_native.host.programs import cargo_home
from nox_native.model import catalogue_files, versions
from nox_native.model.crates import Crate
from nox_native.model.packages import PKG_CONFIG, SYSTEM_DEPS
from nox_native.model.targets import Side, Target
from nox_native.project import build_scripts
from nox_native.project.build_scripts import BuildScript
from nox_native.project.cargo_settings import CargoSettings

# Most manifests need not be parsed.
_MAY_BE_NATIVE = re.compile(rb"(?m)^\s*links\s*=|pkg-config|system-deps")
_USES_PKG_CONFIG = re.compile(rb"(?m)^\[dependencies\.pkg-config\]")  # as cargo publishes it
_SCRIPT_KEY = re.compile(rb"""(?m)^\s*build\s*=\s*(?:["']([^"'\0\n]+\.rs)["']|false)""")


class DeclaredLibrary(Struct, frozen=True):
    """A library under `[package.metadata.system-deps]`, with the crate's features applied."""

    module: str
    versions: str
    condition: str
    """A `cfg(...)`, or "" for every target."""
    key: str
    """Its name in the manifest, and in the variables that override it."""
    fallbacks: tuple[str, ...]
    """Further modules that will do."""


class NativeCrate(Struct, frozen=True):
    links: str
    uses_pkg_config: bool
    libraries: tuple[DeclaredLibrary, ...]
    declares_libraries: bool
    """True also if this build's features turn all of them off."""
    script: BuildScript
    carries_source: bool
    """It can build the library that it links, from its own files or those of a `-src` crate."""


class Manifests:
    def __init__(self, settings: CargoSettings) -> None:
        self._settings = settings
        self._native: dict[Crate, NativeCrate | None] = {}
        self.unread: set[Crate] = set()
        """The crates whose manifest was not found."""
        self.local_scripts: set[Path] = set()
        """The build scripts that were read or looked for, and that the user may edit."""

    def native(self, crate: Crate) -> NativeCrate | None:
        """Describe a crate that may need more than a compiler. None for others."""
        if crate not in self._native:
            self._native[crate] = self._read(crate)
        return self._native[crate]

    def _read(self, crate: Crate) -> NativeCrate | None:
        path = self.path_of(crate)
        if path is None:
            self.unread.add(crate)
            return None
        text = limits.read_bytes(path)
        key = _SCRIPT_KEY.search(text)
        main = path.parent / os.fsdecode(key[1] if key and key[1] else "build.rs")
        files = build_scripts.files_of(main, path.parent)
        if crate.folder:
            self.local_scripts.update(files)
        script = build_scripts.read(files)
        if crate.side is Side.BUILD and _USES_PKG_CONFIG.search(text) and not script.words:
            script = build_scripts.read_helper([path.parent / "src/lib.rs"])
        may_be_native = _MAY_BE_NATIVE.search(text) or script.libraries or script.programs
        if may_be_native and not catalogue_files.is_self_contained(crate):
            return _describe(crate, path, script)
        return None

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


def _describe(crate: Crate, path: Path, script: BuildScript) -> NativeCrate:
    manifest = read_foreign_toml(path)
    declared = dig(manifest, "package", "metadata", SYSTEM_DEPS, default=dict[str, Any]())
    helpers = _build_dependencies(manifest, crate)
    has_source_crate = any(name.endswith(("-src", "_src")) for name in helpers)
    links = dig(manifest, "package", "links", default="")
    is_helper = PKG_CONFIG in dig(manifest, "dependencies", default=dict[str, Any]())
    asks_as_helper = is_helper and bool(script.modules)
    uses_pkg_config = asks_as_helper or not helpers.isdisjoint((PKG_CONFIG, SYSTEM_DEPS))
    may_link = bool(links or uses_pkg_config or script.libraries)
    starts_a_build = any(not name.endswith("-config") for name in script.programs)
    can_compile = starts_a_build or any(map(catalogue_files.compiles_c, helpers))
    has_own_source = may_link and can_compile and build_scripts.has_library_source(path.parent)
    return NativeCrate(
        links=links,
        uses_pkg_config=uses_pkg_config,
        libraries=tuple(_libraries(declared, crate, "")),
        declares_libraries=bool(declared),
        script=script,
        carries_source=has_source_crate or has_own_source,
    )


def _build_dependencies(manifest: dict[str, Any], crate: Crate) -> set[str]:
    """Name those that the crate has with this build's features, on any target."""
    turned_on = set(crate.features)
    for feature in crate.features:
        items = dig(manifest, "features", feature, default=list[object]())
        turned_on.update(str(item).removeprefix("dep:").partition("/")[0] for item in items)
    names = set()
    for table in (manifest, *dig(manifest, "target", default=dict[str, Any]()).values()):
        for name, keys in dig(table, "build-dependencies", default=dict[str, Any]()).items():
            if name in turned_on or not dig(keys, "optional", default=False):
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
