"""What the three loaders share. A loader is a value, so any system's files can be scanned here."""

from __future__ import annotations

import abc
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Literal

from nox_native.binaries.binary import Binary, System

Origin = Literal[
    "beside", "RPATH", "search", "variable", "RUNPATH", "system", "current folder", "scanned folder"
]
Chain = Sequence[Binary]
"""The files by way of which a library is loaded. The last one imports it."""


@dataclass(frozen=True)
class Place:
    path: Path
    origin: Origin


@dataclass(frozen=True)
class Loader(abc.ABC):
    system: ClassVar[System]
    variable: ClassVar[str]
    """The one that lists folders to search."""

    search: tuple[Path, ...] = ()
    """Folders that the user names. They count as the front of `variable`."""
    root: Path | None = None
    """The machine's `/`, or its Windows folder. None if we cannot see its system libraries."""
    env: Mapping[str, str] = field(default_factory=dict)
    local: bool = False
    """True if this is the loader of the machine that we run on."""

    @abc.abstractmethod
    def folders(self, chain: Chain) -> list[Place]:
        """List the folders that are searched for an import of the chain's last file."""

    @abc.abstractmethod
    def places_for(self, name: str, chain: Chain) -> list[Place]:
        """List the paths that are tried for an import, whether or not they exist."""

    @abc.abstractmethod
    def is_system_library(self, name: str) -> bool:
        """Tell whether a library is a part of the operating system itself."""

    def needs_no_file(self, name: str, chain: Chain) -> bool:
        """Tell whether the loader resolves a name from a table of its own."""
        return False

    def comparable(self, name: str) -> str:
        return name

    def remembered_as(self, name: str, importer: Binary) -> str:
        """Make the key under which a second import finds a library already loaded."""
        return self.comparable(name)

    def beside(self, name: str) -> str:
        """Spell the import of a file in the importer's own folder."""
        return name

    def candidates(self, name: str, chain: Chain) -> list[Place]:
        """List every file that could answer to `name`, the loader's choice first."""
        return [place for place in self.places_for(name, chain) if os.path.isfile(place.path)]

    def users_folders(self) -> list[Place]:
        places = [Place(folder, "search") for folder in self.search]
        if value := self.env.get(self.variable):
            for entry in value.split(os.pathsep):
                places.append(Place(Path(entry.strip('"')), "variable"))
        return places

    def on_the_machine(self, path: str) -> list[Path]:
        """Translate a path of the loader's machine to ours. Empty if we cannot see that far."""
        if self.local:
            return [Path(path)]
        if self.root and path.startswith("/"):
            return [self.root / path.lstrip("/")]
        return []
