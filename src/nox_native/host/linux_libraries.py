"""Where glibc's loader looks for a library that no rpath or variable leads it to."""

from __future__ import annotations

import functools
import os
import struct
from pathlib import Path

LOADERS_CACHE = "etc/ld.so.cache"
"""It is written anew when any library is installed."""

_CACHE_MAGIC = b"glibc-ld.so.cache1.1"
_CACHE_HEADER_SIZE = 48
_CACHE_ENTRY = struct.Struct("<4xII12x")  # the offsets of a name and of its path


def usual_folders(arch: str) -> list[str]:
    """List the folders that are searched after the cache, from the root."""
    multiarch = f"{'i386' if arch == 'x86' else arch}-linux-gnu"
    names = (f"lib/{multiarch}", "lib64", "lib")
    return [folder for name in names for folder in (name, f"usr/{name}")]


def system_paths(name: str, arch: str, root: Path = Path("/")) -> list[Path]:
    """List the places that are tried for a library, in order."""
    paths = list(_read_ld_cache(root / LOADERS_CACHE).get(name, []))
    paths += [f"{folder}/{name}" for folder in usual_folders(arch)]
    return [root / path.lstrip("/") for path in paths]


def is_64_bit(path: Path) -> bool:
    """The loader passes over any other file, and the cache lists those too."""
    try:
        with path.open("rb") as file:
            return file.read(5) == b"\x7fELF\x02"
    except OSError:
        return False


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
