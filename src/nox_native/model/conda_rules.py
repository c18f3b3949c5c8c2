"""What holds for conda-forge's packages, whichever entry of the catalogue brings them."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from dataclasses import dataclass

from nox_native.base.toml_files import Table, read_shipped_toml
from nox_native.host.platforms import SYSTEMS
from nox_native.model import recipe_files
from nox_native.model.rules import Variables


@dataclass(frozen=True)
class CondaRules:
    """`toolchains/catalogue/common/packages.toml`, which describes each field."""

    constraints: tuple[str, ...]
    left_out: tuple[str, ...]
    headers: dict[str, tuple[str, ...]]
    dropped_files: tuple[str, ...]
    never_unpacked: tuple[str, ...]
    development_files: tuple[str, ...]
    system_libraries: dict[str, tuple[str, ...]]
    compilers_libraries: tuple[str, ...]
    env: dict[str, Variables]
    cross_env: dict[str, tuple[str, ...]]

    def headers_of(self, package: str, *, is_named: bool) -> list[str]:
        """List the packages that may have another's headers. Not all of them exist."""
        by_custom = [f"{package}-dev", f"{package}-devel"] if is_named else []
        return [*self.headers.get(package, ()), *by_custom]

    def parts_of(self, named: Iterable[str]) -> set[str]:
        """Name the packages into which conda-forge may have split some libraries."""
        names = set(named)
        parts = {part for part, headers in self.headers.items() if names.intersection(headers)}
        for name in names:
            parts |= {name, name.removesuffix("-devel"), *self.headers_of(name, is_named=True)}
        return parts


@functools.cache
def read() -> CondaRules:
    path = recipe_files.FOLDER / "catalogue" / "common" / "packages.toml"
    table = Table(read_shipped_toml(path), path)
    env = table.table("env")
    return CondaRules(
        constraints=table.list_of("constraints", str),
        left_out=table.list_of("left-out", str),
        headers=table.lists_by_key("headers"),
        dropped_files=table.list_of("dropped-files", str),
        never_unpacked=table.list_of("never-unpacked", str),
        development_files=table.list_of("development-files", str),
        system_libraries=table.lists_by_key("system-libraries"),
        compilers_libraries=table.list_of("compilers-libraries", str),
        env={system: recipe_files.parse_variables(env.table(system)) for system in SYSTEMS},
        cross_env=env.lists_by_key("cross"),
    )
