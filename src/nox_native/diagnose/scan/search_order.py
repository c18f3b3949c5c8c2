"""Where a loader looks for a library, in order. The machine is a value, so Windows can be scanned from Linux."""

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

from nox_native.diagnose.binaries.reader import Binary, System
from nox_native.diagnose.knowledge import table

Origin = Literal[
    "beside", "RPATH", "search", "variable", "RUNPATH", "system", "current folder", "scanned folder"
]
_CACHE_MAGIC = b"glibc-ld.so.cache1.1"


@dataclass(frozen=True)
class Place:
    path: Path
    origin: Origin


@dataclass(frozen=True)
class Machine:
    system: System
    search: tuple[Path, ...] = ()
    """Folders that the user names. They count as the front of PATH or LD_LIBRARY_PATH."""
    root: Path | None = None
    """The machine's `/`, or its Windows folder. None if its system libraries are out of our sight."""
    env: Mapping[str, str] = field(default_factory=dict)
    local: bool = False

    @property
    def variable(self) -> str:
        return "PATH" if self.system == "windows" else "LD_LIBRARY_PATH"

    def key(self, name: str) -> str:
        return name.lower() if self.system == "windows" else name

    def folders(self, chain: Sequence[Binary]) -> list[Place]:
        """The folders searched for an import of `chain[-1]`, which was loaded by way of the rest of `chain`."""
        value = self.env.get(self.variable, "")
        entries = value.split(os.pathsep) if value else []
        stated = [Place(each, "search") for each in self.search]
        stated += [Place(Path(each.strip('"')), "variable") for each in entries]
        if self.system == "windows":
            system = [self.root / "System32", self.root / "System", self.root] if self.root else []
            if system and chain[0].arch == "x86" and (wow := _child(system[-1], "SysWOW64")):
                system[0] = wow
            return [
                Place(chain[0].path.parent, "beside"),
                *(Place(_child(each.parent, each.name) or each, "system") for each in system),
                *([Place(Path.cwd(), "current folder")] if self.local else []),
                *stated,
            ]
        # RUNPATH switches RPATH off, and unlike RPATH is not passed down to the libraries that a library needs.
        inherited = (
            [] if chain[-1].runpath else [each for each in reversed(chain) if not each.runpath]
        )
        return [
            *(
                Place(folder, "RPATH")
                for each in inherited
                for folder in self._expand(each, each.rpath)
            ),
            *stated,
            *(Place(folder, "RUNPATH") for folder in self._expand(chain[-1], chain[-1].runpath)),
        ]

    def candidates(self, name: str, chain: Sequence[Binary]) -> Iterator[Place]:
        """Every file that could answer to `name`, the loader's choice first."""
        if os.path.isabs(name) or "/" in name:
            places = [Place(path, "RPATH") for path in self._expand(chain[-1], [name])]
        elif self.system == "windows":
            folders = [
                each
                for each in self.folders(chain)
                if each.origin == "system" or not _listed("known", name)
            ]
            places = [
                Place(path, each.origin) for each in folders if (path := _child(each.path, name))
            ]
        else:
            places = [Place(each.path / name, each.origin) for each in self.folders(chain)]
            places += [Place(path, "system") for path in self._linux_system(name, chain[0].arch)]
        return (each for each in places if os.path.isfile(each.path))

    def supplies(self, name: str) -> bool:
        """Whether `name` is a part of the operating system itself."""
        if self.system == "linux":
            return re.fullmatch(table("systems")["linux"]["supplied"], name) is not None
        return self.virtual(name) or _listed("known", name) or _listed("supplied", name)

    def virtual(self, name: str) -> bool:
        return self.system == "windows" and bool(
            re.fullmatch(table("systems")["windows"]["virtual"], name.lower())
        )

    def _expand(self, binary: Binary, entries: Sequence[str]) -> Iterator[Path]:
        # A program's $ORIGIN is where its file really is; a library's is where it was found.
        origin = (binary.path.resolve() if binary.program else binary.path).parent
        for entry in entries:
            text = re.sub(r"\$(PLATFORM\b|\{PLATFORM\})", binary.arch, entry)
            libs = (f"lib/{binary.arch}-linux-gnu", "lib64", "lib")
            for each in dict.fromkeys(re.sub(r"\$(LIB\b|\{LIB\})", lib, text) for lib in libs):
                if relative := re.match(r"\$(ORIGIN\b|\{ORIGIN\})", each):
                    yield Path(str(origin) + each[relative.end() :])
                elif self.local:
                    yield Path(each)
                elif self.root and each.startswith("/"):
                    yield self.root / each.lstrip("/")

    def _linux_system(self, name: str, arch: str) -> list[Path]:
        if self.root is None:
            return []
        multiarch = f"{'i386' if arch == 'x86' else arch}-linux-gnu"
        defaults = (
            f"lib/{multiarch}",
            f"usr/lib/{multiarch}",
            "lib64",
            "usr/lib64",
            "lib",
            "usr/lib",
        )
        cached = _loader_cache(self.root / "etc/ld.so.cache").get(name, [])
        return [
            self.root / each.lstrip("/")
            for each in (*cached, *(f"{folder}/{name}" for folder in defaults))
        ]


def machine_for(
    binary: Binary, search: Sequence[Path], env: Mapping[str, str], root: Path | None
) -> Machine:
    """The machine that would load `binary`: the one under `root`, else this one if it can, else an unseen one."""
    folders = tuple(each.absolute() for each in search)
    if root:
        windows = _child(root, "Windows") or root
        return Machine(binary.system, folders, windows if binary.system == "windows" else root)
    if binary.system == "windows" and sys.platform == "win32":
        return Machine(
            "windows", folders, Path(os.environ.get("SYSTEMROOT", "C:\\Windows")), env, local=True
        )
    if binary.system == "linux" and sys.platform == "linux" and binary.arch == platform.machine():
        return Machine("linux", folders, Path("/"), env, local=True)
    return Machine(binary.system, folders)


def names_in(folder: Path) -> Mapping[str, str]:
    """A folder's entries, by their names in lower case."""
    try:
        return _listing(folder, folder.stat().st_mtime_ns)
    except (OSError, ValueError):
        return {}


@functools.lru_cache(maxsize=256)
def _listing(folder: Path, _changed: int) -> dict[str, str]:
    return {name.lower(): name for name in sorted(os.listdir(folder))}


def _child(folder: Path, name: str) -> Path | None:
    """The entry that Windows would take for `name`, even on a file system that minds case."""
    if os.path.exists(folder / name):
        return folder / name
    actual = None if sys.platform == "win32" else names_in(folder).get(name.lower())
    return folder / actual if actual else None


def _listed(kind: str, name: str) -> bool:
    return re.sub(r"\.(dll|drv)$", "", name.lower()) in table("systems")["windows"][kind].split()


@functools.cache
def _loader_cache(path: Path) -> dict[str, list[str]]:
    """ldconfig's cache. The loader reads this, not ld.so.conf, so a forgotten `ldconfig` shows."""
    found: dict[str, list[str]] = {}
    try:
        data = path.read_bytes()
        data = data[data.index(_CACHE_MAGIC) :]
        (count,) = struct.unpack_from("<I", data, len(_CACHE_MAGIC))
        for name, target in struct.iter_unpack("<4xII12x", data[48 : 48 + 24 * count]):
            key, value = (os.fsdecode(data[at : data.index(b"\0", at)]) for at in (name, target))
            found.setdefault(key, []).append(value)
    except (OSError, ValueError, struct.error):
        pass  # musl has no cache, and the loader ignores a damaged one
    return found
