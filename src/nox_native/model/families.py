"""How each family of targets is compiled for and run: `toolchains/targets/`.

docs/recipes.md describes every key.
"""

from __future__ import annotations

import functools
import re
from fnmatch import fnmatchcase
from typing import Any

from nox_native.base.toml_files import Record, Table, read_shipped_toml
from nox_native.host.platforms import Platform
from nox_native.model import recipe_files, versions
from nox_native.model.rules import Rule
from nox_native.model.targets import Target

FOLDER = recipe_files.FOLDER / "targets"


class CommonLibcxx(Record, frozen=True):
    """`common/libcxx.toml`, which describes each field."""

    flags: tuple[str, ...]
    sources: tuple[str, ...]
    build_flags: tuple[str, ...]
    abi_sources: tuple[str, ...]
    abi_flags: tuple[str, ...]


class Libcxx(Record, frozen=True):
    """What one family adds to that."""

    archives: tuple[str, ...]
    """The names that it is linked by."""
    flags: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    build_flags: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()


class Msvc(Record, frozen=True):
    """What stands in for Microsoft's linker and libraries."""

    linker_flags: tuple[str, ...]
    empty_libraries: tuple[str, ...]
    startup: tuple[str, ...]
    cxx: tuple[str, ...]
    entry_points: dict[str, tuple[str, ...]]


class Family(Record, frozen=True):
    triples: str = ""
    runner: str = ""
    runs_on: tuple[str, ...] = ()
    rust_links_on: tuple[str, ...] = ()
    hosts_compilers: dict[str, str] = {}
    hosts_compilers_where_it_runs: dict[str, str] = {}
    trial: tuple[str, ...] = ()
    users_variables: tuple[str, ...] = ()
    linker_compiles: bool = False
    cannot_build: tuple[Rule, ...] = ()
    # For our clang:
    linker: str = ""
    linker_program: str = ""
    archiver: str = "ar"
    clang_flags: tuple[str, ...] = ()
    cxx_flags: tuple[str, ...] = ()
    link_flags: tuple[str, ...] = ()
    default_libraries: tuple[str, ...] = ()
    default_cxx_libraries: tuple[str, ...] = ()
    variables: dict[str, str] = {}
    cmake: str = ""
    cmake_cross: str = ""
    libcxx: Libcxx | None = None
    msvc: Msvc | None = None

    def runs_by_itself_on(self, host: Platform) -> bool:
        return host.name in self.runs_on

    def is_linked_by_rust_on(self, host: Platform) -> bool:
        """Tell whether plain cargo can link a program that has no C."""
        return any(fnmatchcase(host.name, pattern) for pattern in self.rust_links_on)

    def compilers_on(self, host: Platform, language: str) -> list[str]:
        """Name the compilers that the cc crate looks for."""
        tables = [self.hosts_compilers]
        tables += [self.hosts_compilers_where_it_runs] if self.runs_by_itself_on(host) else []
        return [name for one in tables if language in one for name in one[language].split("|")]


@functools.cache
def of(target: Target) -> Family:
    """Find a target's family, with the groups of its pattern filled in. A stranger's is empty."""
    for path in sorted(FOLDER.glob("*.toml")):
        values = _read(path.stem)
        if match := re.fullmatch(values["triples"], target.triple):
            table = Table(_filled(values, {"triple": target.triple, **match.groupdict()}), path)
            rules = [recipe_files.parse_rule(rule) for rule in table.tables("cannot-build")]
            return table.convert(Family, **{"cannot-build": rules})
    return Family()


@functools.cache
def common_libcxx() -> CommonLibcxx:
    path = FOLDER / "common" / "libcxx.toml"
    return Table(read_shipped_toml(path), path).convert(CommonLibcxx)


@functools.cache
def _read(name: str) -> dict[str, Any]:
    values = dict(read_shipped_toml(FOLDER / f"{name}.toml"))
    return {**_read(values.pop("based-on")), **values} if "based-on" in values else values


def _filled(value: Any, placeholders: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _filled(item, placeholders) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, placeholders) for item in value]
    return versions.fill(value, placeholders) if isinstance(value, str) else value
