"""Follow what a bundle's files import and open, and decide which libraries it carries."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from nox_native.base.errors import NoxNativeError
from nox_native.binaries.binary import Binary, Import, UnreadableError
from nox_native.binaries.constants import search_constants
from nox_native.bundle import runtimes
from nox_native.bundle.job import Job
from nox_native.diagnose.scan.loaders.choice import unseen_loader
from nox_native.diagnose.scan.loaders.listings import find_ignoring_case
from nox_native.diagnose.scan.opens import opened_by_name
from nox_native.env import linkage
from nox_native.model.tool import Tool
from nox_native.store import library_records
from nox_native.store.library_records import OUR_COPIES, stem_of

_HOSTS_FOLDER = re.compile(r"(/usr)?/lib(64)?(/\w+-linux-gnu)?$")


def folders_of(tool: Tool) -> list[Path]:
    """List the folders in which a tool has libraries. Our own copies come before the symlinks."""
    folders = [tool.path(folder) for folder in tool.exports.lib]
    if tool.package.is_library or library_records.may_be_linked(tool):
        prefix = linkage.prefix_of(tool)
        folders += [tool.root / OUR_COPIES, prefix / "lib"]
        folders += [prefix / "bin"] if tool.need.platform.windows else []
    return folders


def our_folders(job: Job) -> list[Path]:
    """List the tools' library folders: the user's copies first, and link-only OpenSSL last."""

    def position(tool: Tool) -> tuple[bool, bool]:
        return tool.own_copy is None, not library_records.may_be_linked(tool)

    return [folder for tool in sorted(job.tools, key=position) for folder in folders_of(tool)]


class Libraries(Struct, dict=True):
    """The libraries of one bundle. `follow` and `add` make it grow."""

    job: Job
    crates_folders: list[Path]
    """Where the crates keep libraries of their own."""
    other_folders: list[Path]
    carried: dict[str, Path] = {}
    """By the name that each is asked for."""
    left_out: dict[str, Path | None] = {}
    """Those that the bundle's user must have, each with the copy that the build used, if any."""
    _seen: set[str] = set()

    def __post_init__(self) -> None:
        self._loader = unseen_loader(self.job.target.system)
        self._our_folders = our_folders(self.job)

    def follow_artefacts(self, paths: list[Path]) -> None:
        self._seen.update(self._loader.comparable(path.name) for path in paths)
        for path in paths:
            self.follow(path)
        for tool in self.job.tools:
            for library in runtimes.libraries_of(tool) if tool.package.is_runtime else ():
                self.add(library.name, library)
        for path in paths:
            for library in self._named_in(self._read(path)):
                self.add(library.name, self._find(library.name, self._our_folders))

    def add(self, name: str, path: Path | None) -> None:
        """Carry a library and all that it needs, unless a rule leaves it out."""
        if self._loader.comparable(name) in self._seen:
            return
        self._seen.add(self._loader.comparable(name))
        if self.job.rule_that_leaves_out(name) or path is None:
            self.left_out[name] = path
        else:
            self.carried[path.name] = path
            self.follow(path)

    def follow(self, path: Path) -> None:
        binary = self._read(path)
        for wanted in (*binary.imports, *opened_by_name(binary, self._loader, is_root=False)):
            if not self._loader.needs_no_file(wanted.name, [binary]):
                self._follow_import(wanted, binary)

    def _follow_import(self, wanted: Import, importer: Binary) -> None:
        name = wanted.file_name
        if self._loader.comparable(name) in self._seen:
            return
        is_the_systems = self._loader.is_system_library(wanted.name)
        folders = [*self.crates_folders, *self._our_folders]
        if is_the_systems:  # the host's own glibc, or zlib, is never carried
            folders = [one for one in folders if not _HOSTS_FOLDER.match(one.as_posix())]
        else:
            rpaths = [place.path for place in self._loader.folders([importer])]
            folders += [*self.other_folders, importer.path.parent, *rpaths]
        path = self._find(name, folders, importer.arch)
        if path or is_the_systems or self.job.rule_that_leaves_out(name):
            self.add(name, path)
        elif not wanted.optional:
            raise NoxNativeError(
                f"{importer.path.name} needs {name}, which is not among this build's libraries",
                "try `nox -s lock -- --update`; or make that library a tool, with `conda` or `lib` under [tools]",
            )

    def _find(self, name: str, folders: Iterable[Path], arch: str = "") -> Path | None:
        for folder in folders:
            path = find_ignoring_case(folder, name) if self.job.is_for_windows else folder / name
            if path is None or not path.is_file():
                continue
            # In a cross build, the build scripts' own libraries have the same names.
            binary = self.job.binaries.read(path)
            if isinstance(binary, UnreadableError) or binary.system != self._loader.system:
                continue
            if not arch or binary.runs_on(arch):
                return path
        return None

    def _named_in(self, binary: Binary) -> list[Path]:
        """List the libraries that were asked for, and whose file names a program holds as text."""
        linked = {stem_of(name) for name in (*self.carried, *self.left_out)}
        named = []
        for tool in self.job.tools:
            offered = linkage.asked_for(tool) or []
            offered += runtimes.libraries_of(tool) if tool.package.user_defined else []
            for path in offered:
                is_candidate = (
                    runtimes.LIBRARY_NAME.fullmatch(path.name) and stem_of(path.name) not in linked
                )
                if is_candidate and search_constants(binary, re.escape(path.name)):
                    named.append(path)
        return named

    def _read(self, path: Path) -> Binary:
        binary = self.job.binaries.read(path)
        if isinstance(binary, UnreadableError):
            raise NoxNativeError(f"{path} {binary}", "run `nox-native doctor`")
        return binary
