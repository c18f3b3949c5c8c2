"""A tool with a version and a folder, whether or not it is installed yet."""

from __future__ import annotations

from pathlib import Path

from msgspec import Struct

from nox_native.host.programs import MARKER
from nox_native.model import versions
from nox_native.model.lockfile import LockedTool
from nox_native.model.needs import Build
from nox_native.model.packages import Exports, Package


class Prefix(Struct, frozen=True):
    """How a folder of conda packages treats the libraries that have other copies."""

    always_ours: tuple[str, ...] = ()
    """The packages of which the system's copy must not run."""
    withheld: tuple[str, ...] = ()
    """Those that only came along, and of which the user has chosen another copy."""
    users_folders: tuple[str, ...] = ()
    """Where that other copy may be, apart from the system's folders."""


class Tool(Struct, frozen=True):
    need: Build
    locked: LockedTool | None
    """None for the user's own copy."""
    version: str
    root: Path
    exports: Exports
    own_copy: Path | None = None
    """The folder, file or archive that `path` names under [tools]."""
    members: tuple[Tool, ...] = ()
    """For the one folder of a project's libraries, each of those."""
    prefix: Prefix | None = None
    """Set if the folder is linked from packages that the store holds once."""
    host_advice: str = ""
    """For a tool of the catalogue: how to get it onto the host, and so do without ours."""

    @property
    def name(self) -> str:
        return self.need.name

    @property
    def package(self) -> Package:
        return self.need.package

    @property
    def label(self) -> str:
        """The name, version and CUDA build, for messages."""
        if self.members:
            return ", ".join(member.label for member in self.members)
        label = f"{self.name} {self.version}".strip()
        if self.locked and self.locked.cuda:
            label += f" (CUDA {self.locked.cuda})"
        return label

    @property
    def parts(self) -> tuple[Tool, ...]:
        """What users know this folder as: each library in it, or else the one tool."""
        return self.members or (self,)

    @property
    def is_users_conda_tool(self) -> bool:
        is_from_conda = self.locked is not None and self.locked.source == "conda"
        return is_from_conda and self.package.user_defined

    @property
    def is_built_by_cargo(self) -> bool:
        return self.locked is not None and self.locked.source == "cargo"

    def path(self, relative: str) -> Path:
        """Resolve a path from the recipe, filling in its placeholders."""
        values = {**versions.placeholders(self.version), "exe": self.need.platform.exe}
        return self.root / versions.fill(relative, values)

    @property
    def key_files(self) -> list[Path]:
        """The files that every run checks for. Only `setup` and `doctor` check them all."""
        provided = [self.path(relative) for relative in self.exports.provides]
        return [self.root / MARKER, *provided] if self.locked else provided

    @property
    def program(self) -> Path | None:
        """The program that has the tool's name, if there is one."""
        name = self.name + self.need.platform.exe
        paths = [self.path(folder) / name for folder in self.exports.bin]
        return next((path for path in paths if path.is_file()), None)

    @property
    def search_folders(self) -> list[Path]:
        """The folders in which programs and libraries are searched for.

        A file that is gone from one of these would silently give way to the system's.
        """
        linked = ["lib"] if self.members or self.is_users_conda_tool else []
        return [self.path(name) for name in (*self.exports.bin, *self.exports.lib, *linked)]

    @property
    def installed(self) -> bool:
        return all(path.exists() for path in self.key_files)
