"""What holds for conda-forge's packages, whichever entry of the catalogue brings them."""

from __future__ import annotations

import functools
from collections.abc import Iterable

from nox_native.base.toml_files import Record, Table, read_shipped_toml
from nox_native.model import recipe_files


class CondaRules(Record, frozen=True):
    """`toolchains/catalogue/common/packages.toml`, which describes each field."""

    constraints: tuple[str, ...]
    left_out: tuple[str, ...]
    headers: dict[str, tuple[str, ...]]
    dropped_files: tuple[str, ...]
    never_unpacked: tuple[str, ...]
    development_files: tuple[str, ...]
    system_libraries: dict[str, tuple[str, ...]]
    compilers_libraries: tuple[str, ...]
    env: dict[str, dict[str, str]]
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
    return Table(read_shipped_toml(path), path).convert(CondaRules)
