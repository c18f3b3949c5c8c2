"""Record an installed tool's files in its marker, and check the folder against that record."""

from __future__ import annotations

import json
import os
import stat
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import msgspec
from msgspec import Struct

from nox_native.base import files, limits, patience
from nox_native.base.records import replace
from nox_native.host.programs import MARKER

VERSION = 1
_CHUNK_SIZE = 1 << 18
_STARTS_OF_PROGRAMS = (b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


class Inventory(Struct, frozen=True):
    """The files and links in a tool's folder, by relative path, as the marker has them."""

    sizes: dict[str, int] = msgspec.field(name="files")
    checksums: dict[str, int] | None = msgspec.field(name="crc32", default=None)
    """CRC-32s, which are against accidents only. None in the marker of an earlier release."""
    executables: frozenset[str] = msgspec.field(name="executable", default=frozenset())
    mtimes: dict[str, int] = {}
    installed_at: str = ""
    """The folder that the files were made for. Empty in the marker of an earlier release."""
    relocated: dict[str, tuple[int, str]] = {}
    """The files that name that folder, each with its placeholder's length and conda's mode."""

    def renewed(self, root: Path, names: Iterable[str]) -> Inventory:
        """Take some files as they are now."""
        sizes, checksums, mtimes = dict(self.sizes), dict(self.checksums or {}), dict(self.mtimes)
        for name in names:
            status = os.lstat(root / name)
            sizes[name], mtimes[name] = status.st_size, status.st_mtime_ns
            checksums[name] = _checksum(root / name)
        return replace(self, sizes=sizes, checksums=checksums, mtimes=mtimes)

    def differing(self, root: Path, *, read_all: bool) -> list[str]:
        """List the files under `root` that are gone or have changed.

        Without `read_all`, a file that has kept its size and mtime is not read.
        """
        top = os.path.join(root, "")  # joining with pathlib would take longer than the checks
        return [name for name in self.sizes if not self._is_same(top, name, read_all)]

    def _is_same(self, top: str, name: str, read_all: bool) -> bool:
        status = self.status_if_whole(top, name)
        if status is None:
            return False
        checksum = (self.checksums or {}).get(name)
        is_untouched = self.mtimes.get(name) == status.st_mtime_ns
        if checksum is None or (is_untouched and not read_all):
            return True
        try:
            return _checksum(top + name) == checksum
        except OSError:
            return False

    def status_if_whole(self, top: str, name: str) -> os.stat_result | None:
        """Check one file's size and mode, and that a link still leads somewhere."""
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
    sizes, checksums, executables, mtimes = {}, {}, set(), {}
    for name, status in _files_under(os.fspath(folder), ""):
        sizes[name] = status.st_size
        if "__pycache__" not in name:  # Python rewrites those
            known = known_checksums.get(name)
            checksums[name] = _checksum(folder / name) if known is None else known
        if status.st_mode & stat.S_IXUSR:
            executables.add(name)
        mtimes[name] = status.st_mtime_ns
    return Inventory(sizes, checksums, frozenset(executables), mtimes)


def _files_under(folder: str, prefix: str) -> Iterator[tuple[str, os.stat_result]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            name = prefix + entry.name
            if entry.is_dir(follow_symlinks=False):
                yield from _files_under(entry.path, f"{name}/")
            elif name != MARKER:
                yield name, entry.stat(follow_symlinks=False)


def write(folder: Path, label: str, inventory: Inventory) -> None:
    marker = {"version": VERSION, "tool": label, **msgspec.to_builtins(inventory, order="sorted")}
    files.write_atomically(folder / MARKER, json.dumps(marker))


def read(root: Path) -> Inventory | None:
    """Read a tool's marker. Returns None if it is missing or damaged."""
    try:
        return msgspec.convert(limits.read_json(root / MARKER), Inventory)
    except (OSError, ValueError, msgspec.ValidationError):
        return None


def damaged_files(root: Path, *, read_all: bool = False) -> list[str]:
    """List the files of an installed tool that are gone, have changed, or can no longer run."""
    inventory = read(root)
    if inventory is None:
        return [MARKER]
    with patience.announce_if_slow(f"checking the files of {root}", is_detail=True):
        return inventory.differing(root, read_all=read_all)


def looks_whole(root: Path, folders: Iterable[Path]) -> bool:
    """Check the marker, and the size and mode of the files that lie directly in some folders."""
    inventory = read(root)
    if inventory is None:
        return False
    wanted = {folder.relative_to(root).as_posix() for folder in folders}
    names = [name for name in inventory.sizes if (name.rpartition("/")[0] or ".") in wanted]
    return all(inventory.status_if_whole(os.path.join(root, ""), name) for name in names)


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
