"""Record an installed tool's files in its marker, and check the folder against that record."""

from __future__ import annotations

import json
import os
import stat
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from nox_native.base import files
from nox_native.host.programs import MARKER

VERSION = 1
_CHUNK_SIZE = 1 << 18
_STARTS_OF_PROGRAMS = (b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


@dataclass(frozen=True)
class Inventory:
    """The files and links in a tool's folder, by their relative paths."""

    sizes: dict[str, int]
    checksums: dict[str, int] | None
    """CRC-32s, which are against accidents only. None in the marker of an earlier release."""
    executables: frozenset[str]
    change_times: dict[str, int]
    """Of the large files. Any write moves that time on, and no program can set it back."""

    def differing(self, root: Path, *, read_all: bool) -> list[str]:
        """List the files under `root` that are gone or have changed.

        Without `read_all`, a large file that nothing has written to since is not read.
        """
        differing = [name for name in self.sizes if not self.looks_whole(root, name)]
        for name, checksum in (self.checksums or {}).items():
            if name in differing or (not read_all and self._is_untouched(root, name)):
                continue
            try:
                is_same = _checksum(root / name) == checksum
            except OSError:
                is_same = False
            if not is_same:
                differing.append(name)
        return differing

    def _is_untouched(self, root: Path, name: str) -> bool:
        recorded = self.change_times.get(name)
        return recorded is not None and recorded == (root / name).lstat().st_ctime_ns

    def looks_whole(self, root: Path, name: str) -> bool:
        """Check one file's size and mode, and that a link still leads somewhere."""
        try:
            status = (root / name).lstat()
            lost_its_mode = not _is_executable(status) and self._must_be_executable(root, name)
        except OSError:
            return False
        if stat.S_ISLNK(status.st_mode) and not (root / name).exists():
            return False
        return status.st_size == self.sizes[name] and not lost_its_mode

    def _must_be_executable(self, root: Path, name: str) -> bool:
        if self.checksums is not None or not name.startswith("bin/"):
            return name in self.executables
        with (root / name).open("rb") as file:  # an earlier release recorded no modes
            return file.read(4).startswith(_STARTS_OF_PROGRAMS)


def measure(folder: Path) -> Inventory:
    sizes, checksums, executables, change_times = {}, {}, set(), {}
    for parent, folder_names, file_names in os.walk(folder, onerror=_raise):
        for entry in (*file_names, *folder_names):
            path = Path(parent, entry)
            name = path.relative_to(folder).as_posix()
            status = path.lstat()
            if stat.S_ISDIR(status.st_mode) or name == MARKER:
                continue
            sizes[name] = status.st_size
            if "__pycache__" not in name:  # Python rewrites those
                checksums[name] = _checksum(path)
            if status.st_mode & stat.S_IXUSR:
                executables.add(name)
            if status.st_size > _CHUNK_SIZE and os.name != "nt":  # Windows has no change time
                change_times[name] = status.st_ctime_ns
    return Inventory(sizes, checksums, frozenset(executables), change_times)


def write(folder: Path, label: str, inventory: Inventory) -> None:
    marker = {
        "version": VERSION,
        "tool": label,
        "files": inventory.sizes,
        "crc32": inventory.checksums,
        "executable": sorted(inventory.executables),
        "changed": inventory.change_times,
    }
    files.write_atomically(folder / MARKER, json.dumps(marker))


def read(root: Path) -> Inventory | None:
    """Read a tool's marker. Returns None if it is missing or damaged."""
    try:
        marker = json.loads((root / MARKER).read_bytes())
        return Inventory(
            sizes=dict(marker["files"]),
            checksums=dict(marker["crc32"]) if "crc32" in marker else None,
            executables=frozenset(marker.get("executable", ())),
            change_times=dict(marker.get("changed", {})),
        )
    except (OSError, ValueError, KeyError, TypeError):
        return None


def damaged_files(root: Path, *, read_all: bool = False) -> list[str]:
    """List the files of an installed tool that are gone, have changed, or can no longer run."""
    inventory = read(root)
    return inventory.differing(root, read_all=read_all) if inventory else [MARKER]


def looks_whole(root: Path, folders: Iterable[Path]) -> bool:
    """Check the marker, and the size and mode of the files that lie directly in some folders."""
    inventory = read(root)
    if inventory is None:
        return False
    wanted = {folder.relative_to(root).as_posix() for folder in folders}
    names = [name for name in inventory.sizes if (name.rpartition("/")[0] or ".") in wanted]
    return all(inventory.looks_whole(root, name) for name in names)


def _raise(error: OSError) -> None:
    raise error  # a folder that was skipped would never be checked again


def _is_executable(status: os.stat_result) -> bool:
    return os.name == "nt" or bool(status.st_mode & stat.S_IXUSR)


def _checksum(path: Path) -> int:
    if path.is_symlink():
        return zlib.crc32(os.fsencode(os.readlink(path)))
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_SIZE):
            checksum = zlib.crc32(chunk, checksum)
    return checksum
