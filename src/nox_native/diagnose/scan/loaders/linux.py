"""Where glibc's loader looks for a shared object."""

from __future__ import annotations

import functools
import os
import re
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path

from nox_native.binaries.binary import Binary
from nox_native.diagnose import knowledge
from nox_native.diagnose.scan.loaders.loader import Chain, Loader, Place

_CACHE_MAGIC = b"glibc-ld.so.cache1.1"
_CACHE_HEADER_SIZE = 48
_CACHE_ENTRY = struct.Struct("<4xII12x")  # the offsets of a name and of its path


class LinuxLoader(Loader):
    system = "linux"
    variable = "LD_LIBRARY_PATH"

    def folders(self, chain: Chain) -> list[Place]:
        importer = chain[-1]
        places = []
        # A file's RPATH also serves the libraries that it loads. A RUNPATH turns RPATH off.
        if not importer.runpath:
            for binary in reversed(chain):
                if not binary.runpath:
                    places += [Place(path, "RPATH") for path in self._expand(binary, binary.rpath)]
        places += self.users_folders()
        places += [Place(path, "RUNPATH") for path in self._expand(importer, importer.runpath)]
        return places

    def places_for(self, name: str, chain: Chain) -> list[Place]:
        if os.path.isabs(name) or "/" in name:
            return [Place(path, "RPATH") for path in self._expand(chain[-1], [name])]
        places = [Place(folder.path / name, folder.origin) for folder in self.folders(chain)]
        return places + [Place(path, "system") for path in self._system_paths(name, chain[0].arch)]

    def is_system_library(self, name: str) -> bool:
        return bool(re.fullmatch(knowledge.load("systems")["linux"]["supplied"], name))

    def beside(self, name: str) -> str:
        return f"$ORIGIN/{name}"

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
                else:
                    yield from self.on_the_machine(path)

    def _system_paths(self, name: str, arch: str) -> list[Path]:
        if self.root is None:
            return []
        multiarch = f"{'i386' if arch == 'x86' else arch}-linux-gnu"
        paths = list(_read_ld_cache(self.root / "etc/ld.so.cache").get(name, []))
        for folder in (f"lib/{multiarch}", "lib64", "lib"):
            paths += [f"{folder}/{name}", f"usr/{folder}/{name}"]
        return [self.root / path.lstrip("/") for path in paths]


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
