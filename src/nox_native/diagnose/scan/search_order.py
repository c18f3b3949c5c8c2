"""Where a loader looks for a library, in order.

The loader is a value, so that Windows files can be scanned on Linux and the other way round.
"""

from __future__ import annotations

import functools
import os
import platform
import re
import struct
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from nox_native.diagnose import knowledge
from nox_native.diagnose.binaries.binary import Binary, System

Origin = Literal[
    "beside", "RPATH", "search", "variable", "RUNPATH", "system", "current folder", "scanned folder"
]
Chain = Sequence[Binary]
"""The files by way of which a library is loaded. The last one imports it."""

_CACHE_MAGIC = b"glibc-ld.so.cache1.1"
_CACHE_HEADER_SIZE = 48
_CACHE_ENTRY = struct.Struct("<4xII12x")  # the offsets of a name and of its path


@dataclass(frozen=True)
class Place:
    path: Path
    origin: Origin


@dataclass(frozen=True)
class Loader:
    system: System
    search: tuple[Path, ...] = ()
    """Folders that the user names. They count as the front of PATH or LD_LIBRARY_PATH."""
    root: Path | None = None
    """The machine's `/`, or its Windows folder. None if we cannot see its system libraries."""
    env: Mapping[str, str] = field(default_factory=dict)
    local: bool = False
    """True if this is the loader of the machine that we run on."""

    @property
    def variable(self) -> str:
        return "PATH" if self.system == "windows" else "LD_LIBRARY_PATH"

    def comparable(self, name: str) -> str:
        return name.lower() if self.system == "windows" else name

    def folders(self, chain: Chain) -> list[Place]:
        """List the folders that are searched for an import of the chain's last file."""
        if self.system == "windows":
            return self._windows_folders(chain[0])
        return self._linux_folders(chain)

    def candidates(self, name: str, chain: Chain) -> list[Place]:
        """List every file that could answer to `name`, the loader's choice first."""
        places = []
        if os.path.isabs(name) or "/" in name:
            places += [Place(path, "RPATH") for path in self._expand(chain[-1], [name])]
        elif self.system == "windows":
            only_from_system = _is_listed("known", name)
            for folder in self.folders(chain):
                if only_from_system and folder.origin != "system":
                    continue
                if path := _find_ignoring_case(folder.path, name):
                    places.append(Place(path, folder.origin))
        else:
            places += [Place(folder.path / name, folder.origin) for folder in self.folders(chain)]
            places += [
                Place(path, "system") for path in self._linux_system_paths(name, chain[0].arch)
            ]
        return [place for place in places if os.path.isfile(place.path)]

    def is_system_library(self, name: str) -> bool:
        """Tell whether a library is a part of the operating system itself."""
        if self.system == "linux":
            return bool(re.fullmatch(knowledge.load("systems")["linux"]["supplied"], name))
        return self.is_api_set(name) or _is_listed("known", name) or _is_listed("supplied", name)

    def is_api_set(self, name: str) -> bool:
        """Tell whether a name is one that Windows' loader resolves without any file."""
        pattern = knowledge.load("systems")["windows"]["virtual"]
        return self.system == "windows" and bool(re.fullmatch(pattern, name.lower()))

    def _users_folders(self) -> list[Place]:
        places = [Place(folder, "search") for folder in self.search]
        if value := self.env.get(self.variable):
            places += [
                Place(Path(entry.strip('"')), "variable") for entry in value.split(os.pathsep)
            ]
        return places

    def _windows_folders(self, program: Binary) -> list[Place]:
        places = [Place(program.path.parent, "beside")]
        if self.root:
            system32 = self.root / "System32"
            if program.arch == "x86":
                system32 = _find_ignoring_case(self.root, "SysWOW64") or system32
            for folder in (system32, self.root / "System", self.root):
                places.append(
                    Place(_find_ignoring_case(folder.parent, folder.name) or folder, "system")
                )
        if self.local:
            places.append(Place(Path(os.path.abspath(os.curdir)), "current folder"))
        return places + self._users_folders()

    def _linux_folders(self, chain: Chain) -> list[Place]:
        importer = chain[-1]
        places = []
        # A file's RPATH also serves the libraries that it loads. A RUNPATH turns RPATH off.
        if not importer.runpath:
            for binary in reversed(chain):
                if not binary.runpath:
                    places += [Place(path, "RPATH") for path in self._expand(binary, binary.rpath)]
        places += self._users_folders()
        places += [Place(path, "RUNPATH") for path in self._expand(importer, importer.runpath)]
        return places

    def _expand(self, binary: Binary, entries: Sequence[str]) -> Iterator[Path]:
        """Fill in $ORIGIN, $LIB and $PLATFORM in the entries of a search path."""
        # A program's $ORIGIN is where its file really is. A library's is where it was found.
        origin = (binary.path.resolve() if binary.program else binary.path).parent
        lib_folders = (f"lib/{binary.arch}-linux-gnu", "lib64", "lib")
        for entry in entries:
            template = re.sub(r"\$(PLATFORM\b|\{PLATFORM\})", binary.arch, entry)
            spellings = [re.sub(r"\$(LIB\b|\{LIB\})", lib, template) for lib in lib_folders]
            for path in dict.fromkeys(spellings):
                if relative := re.match(r"\$(ORIGIN\b|\{ORIGIN\})", path):
                    yield Path(str(origin) + path[relative.end() :])
                elif self.local:
                    yield Path(path)
                elif self.root and path.startswith("/"):
                    yield self.root / path.lstrip("/")

    def _linux_system_paths(self, name: str, arch: str) -> list[Path]:
        if self.root is None:
            return []
        multiarch = f"{'i386' if arch == 'x86' else arch}-linux-gnu"
        paths = list(_read_ld_cache(self.root / "etc/ld.so.cache").get(name, []))
        for folder in (f"lib/{multiarch}", "lib64", "lib"):
            paths += [f"{folder}/{name}", f"usr/{folder}/{name}"]
        return [self.root / path.lstrip("/") for path in paths]


def loader_for(
    binary: Binary, search: Sequence[Path], env: Mapping[str, str], root: Path | None
) -> Loader:
    """Choose the loader of the machine under `root`; else this one's; else an unseen one's."""
    system = binary.system
    folders = tuple(folder.absolute() for folder in search)
    if root:
        if system == "windows":
            root = _find_ignoring_case(root, "Windows") or root
        return Loader(system, folders, root)
    if system == "windows" and sys.platform == "win32":
        windows = Path(os.environ.get("SYSTEMROOT", "C:\\Windows"))
        return Loader(system, folders, windows, env, local=True)
    if system == "linux" and sys.platform == "linux" and binary.arch == platform.machine():
        return Loader(system, folders, Path("/"), env, local=True)
    return Loader(system, folders)


def names_in(folder: Path) -> Mapping[str, str]:
    """Map the lower-case name of each entry in a folder to its real name."""
    try:
        return _cached_listing(folder, folder.stat().st_mtime_ns)
    except (OSError, ValueError):
        return {}


@functools.lru_cache(maxsize=256)
def _cached_listing(folder: Path, _modified: int) -> dict[str, str]:
    return {name.lower(): name for name in sorted(os.listdir(folder))}


def _find_ignoring_case(folder: Path, name: str) -> Path | None:
    """Find the entry that Windows would take for `name`, even on a file system that minds case."""
    if os.path.exists(folder / name):
        return folder / name
    real_name = None if sys.platform == "win32" else names_in(folder).get(name.lower())
    return folder / real_name if real_name else None


def _is_listed(key: str, name: str) -> bool:
    stem = re.sub(r"\.(dll|drv)$", "", name.lower())
    return stem in knowledge.load("systems")["windows"][key].split()


@functools.cache
def _read_ld_cache(path: Path) -> dict[str, list[str]]:
    """Read ldconfig's cache. The loader uses this and not ld.so.conf, so a stale one matters."""

    def string_at(offset: int) -> str:
        return os.fsdecode(data[offset : data.index(b"\0", offset)])

    paths_by_name: dict[str, list[str]] = {}
    try:
        data = path.read_bytes()
        data = data[data.index(_CACHE_MAGIC) :]
        (count,) = struct.unpack_from("<I", data, len(_CACHE_MAGIC))
        entries = data[_CACHE_HEADER_SIZE : _CACHE_HEADER_SIZE + count * _CACHE_ENTRY.size]
        for name_offset, path_offset in _CACHE_ENTRY.iter_unpack(entries):
            paths_by_name.setdefault(string_at(name_offset), []).append(string_at(path_offset))
    except (OSError, ValueError, struct.error):
        pass  # musl has no cache, and the loader ignores a damaged one
    return paths_by_name
