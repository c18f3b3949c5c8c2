"""Record an installed tool's files in its marker, and check the folder against that record."""

from __future__ import annotations

import json
import os
import stat
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from nox_native.base import files, patience
from nox_native.host.programs import MARKER
from nox_native.store import rechecks

VERSION = 1
_CHUNK_SIZE = 1 << 18
_HAS_CHANGE_TIMES = os.name != "nt"
_STARTS_OF_PROGRAMS = (b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


class Inventory(NamedTuple):  # a dataclass would slow the `setup` of a new checkout by a tenth
    """The files and links in a tool's folder, by their relative paths."""

    sizes: dict[str, int]
    checksums: dict[str, int] | None
    """CRC-32s, which are against accidents only. None in the marker of an earlier release."""
    executables: frozenset[str]
    change_times: dict[str, int]
    """Any write moves that time on, and no program can set it back."""

    def differing(self, root: Path, *, read_all: bool) -> list[str]:
        """List the files under `root` that are gone or have changed.

        Without `read_all`, a file that nothing has written to since is not read. One that is read
        and found whole gets its new time in `change_times`.
        """
        top = os.path.join(root, "")  # joining with pathlib would take longer than the checks
        return [name for name in self.sizes if not self._is_same(top, name, read_all)]

    def _is_same(self, top: str, name: str, read_all: bool) -> bool:
        status = self._status_if_whole(top, name)
        if status is None:
            return False
        checksum = (self.checksums or {}).get(name)
        is_untouched = self.change_times.get(name) == status.st_ctime_ns
        if checksum is None or (is_untouched and not read_all):
            return True
        try:
            is_same = _checksum(top + name) == checksum
        except OSError:
            return False
        if is_same and _HAS_CHANGE_TIMES:
            self.change_times[name] = status.st_ctime_ns
        return is_same

    def looks_whole(self, root: Path, name: str) -> bool:
        """Check one file's size and mode, and that a link still leads somewhere."""
        return self._status_if_whole(os.path.join(root, ""), name) is not None

    def _status_if_whole(self, top: str, name: str) -> os.stat_result | None:
        try:
            status = os.lstat(top + name)
            lost_its_mode = not _is_executable(status) and self._must_be_executable(top, name)
        except OSError:
            return None
        if stat.S_ISLNK(status.st_mode) and not os.path.exists(top + name):
            return None
        return status if status.st_size == self.sizes[name] and not lost_its_mode else None

    def _must_be_executable(self, top: str, name: str) -> bool:
        if self.checksums is not None or not name.startswith("bin/"):
            return name in self.executables
        with open(top + name, "rb") as file:  # an earlier release recorded no modes
            return file.read(4).startswith(_STARTS_OF_PROGRAMS)


def measure(folder: Path, known_checksums: Mapping[str, int]) -> Inventory:
    sizes, checksums, executables, change_times = {}, {}, set(), {}
    for name, status in _files_under(os.fspath(folder), ""):
        sizes[name] = status.st_size
        if "__pycache__" not in name:  # Python rewrites those
            known = known_checksums.get(name)
            checksums[name] = _checksum(folder / name) if known is None else known
        if status.st_mode & stat.S_IXUSR:
            executables.add(name)
        if _HAS_CHANGE_TIMES:
            change_times[name] = status.st_ctime_ns
    return Inventory(sizes, checksums, frozenset(executables), change_times)


def _files_under(folder: str, prefix: str) -> Iterator[tuple[str, os.stat_result]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            name = prefix + entry.name
            if entry.is_dir(follow_symlinks=False):
                yield from _files_under(entry.path, f"{name}/")
            elif name != MARKER:
                yield name, entry.stat(follow_symlinks=False)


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
    if inventory is None:
        return [MARKER]
    inventory.change_times.update(rechecks.read(root))
    known_times = dict(inventory.change_times)
    with patience.announce_if_slow(f"checking the files of {root}", is_detail=True):
        damaged = inventory.differing(root, read_all=read_all)
    if not read_all and inventory.change_times != known_times:  # `doctor` writes nothing
        rechecks.write(root, inventory.change_times)
    return damaged


def looks_whole(root: Path, folders: Iterable[Path]) -> bool:
    """Check the marker, and the size and mode of the files that lie directly in some folders."""
    inventory = read(root)
    if inventory is None:
        return False
    wanted = {folder.relative_to(root).as_posix() for folder in folders}
    names = [name for name in inventory.sizes if (name.rpartition("/")[0] or ".") in wanted]
    return all(inventory.looks_whole(root, name) for name in names)


def _is_executable(status: os.stat_result) -> bool:
    return os.name == "nt" or bool(status.st_mode & stat.S_IXUSR)


def _checksum(path: str | Path) -> int:
    if os.path.islink(path):
        return zlib.crc32(os.fsencode(os.readlink(path)))
    checksum = 0
    with open(path, "rb") as file:
        while chunk := file.read(_CHUNK_SIZE):
            checksum = zlib.crc32(chunk, checksum)
    return checksum
