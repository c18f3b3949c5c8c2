"""What the loader reads from a library or program, the same for every file format."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Literal

from msgspec import Struct

System = Literal["linux", "macos", "windows"]
SYSTEM_NAMES = {"linux": "Linux", "macos": "macOS", "windows": "Windows"}


class UnreadableError(Exception):
    """A file that no loader would accept. The text follows the file's name: "is empty"."""


class Import(Struct, frozen=True):
    name: str
    when: Literal["start", "delay-loaded", "opened by name"] = "start"
    symbols: frozenset[str] = frozenset()
    """Not for ELF: what is taken from this library; "#7" is an ordinal."""
    versions: frozenset[str] = frozenset()
    """ELF only: the symbol versions that this library must define."""
    optional: bool = False

    @property
    def file_name(self) -> str:
        return file_name(self.name)


class Binary(Struct, frozen=True, eq=False):
    path: Path
    system: System
    arch: str
    program: bool
    imports: tuple[Import, ...] = ()
    own_name: str = ""
    """The name that it was linked under, which renaming the file does not change."""
    version: str = ""
    exports: frozenset[str] | None = None
    """None if they could not all be read. ELF adds "name@version", or "name@" if it has none."""
    undefined: frozenset[str] = frozenset()
    """ELF only: symbols that any loaded library may supply, as "name" or "name@version"."""
    versions: frozenset[str] = frozenset()
    rpath: tuple[str, ...] = ()
    runpath: tuple[str, ...] = ()
    linker: tuple[int, int] = (0, 0)
    kernels: range = range(0)
    """Where in the file the CUDA kernels are."""
    constants: range = range(0)
    """Where in the file the string constants are."""
    other_arches: frozenset[str] = frozenset()
    """Mach-O only: the further processors of a universal file."""
    oldest_system: str = ""
    """Mach-O only: the oldest macOS that it is built for."""

    def runs_on(self, arch: str) -> bool:
        return arch == self.arch or arch in self.other_arches


def file_name(path: str) -> str:
    """Cut the folders off a path of any system."""
    return re.split(r"[/\\]", path)[-1]
