"""What holds for conda-forge's packages, whichever entry of the catalogue brings them."""

from __future__ import annotations

import functools
from collections.abc import Iterable

from nox_native.base.toml_files import Record, Table, read_shipped_toml
from nox_native.host.platforms import PLATFORMS
from nox_native.model import recipe_files
from nox_native.model.lockfile import LockedTool


class LibraryCache(Record, frozen=True):
    """A file that a package's program makes from the installed files."""

    packages: tuple[str, ...]
    program: str
    file: str
    plugins: str = ""
    variable: str = ""


class LibraryData(Record, frozen=True):
    """What a variable must name for some packages' libraries to work."""

    packages: tuple[str, ...]
    path: str = ""
    plugins: bool = False
    systems: tuple[str, ...] = ()


class CondaRules(Record, frozen=True):
    """`toolchains/catalogue/common/packages.toml`, which describes each field."""

    constraints: tuple[str, ...]
    constraints_on_all: tuple[str, ...]
    left_out: tuple[str, ...]
    links_what_is_left_out: dict[str, tuple[str, ...]]
    headers: dict[str, tuple[str, ...]]
    dropped_files: tuple[str, ...]
    never_unpacked: tuple[str, ...]
    development_files: tuple[str, ...]
    system_libraries: dict[str, tuple[str, ...]]
    compilers_libraries: tuple[str, ...]
    visual_cpp_runtime: tuple[str, ...]
    keep_path_length: tuple[str, ...]
    caches: tuple[LibraryCache, ...]
    library_data: dict[str, LibraryData]
    env: dict[str, dict[str, str]]
    flags: dict[str, dict[str, str]]
    cross_env: dict[str, tuple[str, ...]]

    def caches_of(self, tool: LockedTool) -> list[LibraryCache]:
        packages = _unix_packages_of(tool)
        return [cache for cache in self.caches if packages.intersection(cache.packages)]

    def fits_data_of(self, tool: LockedTool) -> bool:
        """Tell whether a tool takes more than unpacking for its libraries to find their data."""
        packages = _unix_packages_of(tool)
        return bool(self.caches_of(tool) or packages.intersection(self.keep_path_length))

    def headers_of(self, package: str, *, is_named: bool) -> list[str]:
        """List the packages that may have another's headers. Not all of them exist."""
        by_custom = [f"{package}-dev", f"{package}-devel"] if is_named else []
        return [*self.headers.get(package, ()), *by_custom]

    def left_out_of(self, package: str) -> set[str]:
        """Name the dependencies that a package does without."""
        return set(self.left_out) - set(self.links_what_is_left_out.get(package, ()))

    def parts_of(self, named: Iterable[str]) -> set[str]:
        """Name the packages into which conda-forge may have split some libraries."""
        names = set(named)
        parts = {part for part, headers in self.headers.items() if names.intersection(headers)}
        for name in names:
            parts |= {name, name.removesuffix("-devel"), *self.headers_of(name, is_named=True)}
        return parts


def _unix_packages_of(tool: LockedTool) -> set[str]:
    """Name a tool's conda packages, unless they are for Windows."""
    if tool.source != "conda" or PLATFORMS[tool.platform].windows:
        return set()
    return {archive.package for archive in tool.archives}


@functools.cache
def read() -> CondaRules:
    path = recipe_files.FOLDER / "catalogue" / "common" / "packages.toml"
    return Table(read_shipped_toml(path), path).convert(CondaRules)
