"""What the loader reads from a library or program, the same for both file formats."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

System = Literal["linux", "windows"]


class UnreadableError(Exception):
    """A file that no loader would accept. The text follows the file's name: "is empty"."""


@dataclass(frozen=True)
class Import:
    name: str
    when: Literal["start", "delay-loaded", "opened by name"] = "start"
    symbols: frozenset[str] = frozenset()
    """PE only: what is taken from this library; "#7" is an ordinal."""
    versions: frozenset[str] = frozenset()
    """ELF only: the symbol versions that this library must define."""
    optional: bool = False


@dataclass(frozen=True, eq=False)
class Binary:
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
