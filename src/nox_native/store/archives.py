"""Read zip, wheel, tar and conda files as one kind of stream of members."""

from __future__ import annotations

import bz2
import gzip
import lzma
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, Literal

import zstandard

from nox_native.store.placement import is_named_like_archive

DAMAGE_ERRORS = (
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    zstandard.ZstdError,
)
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda file: zstandard.ZstdDecompressor().stream_reader(
        file, read_across_frames=True
    ),
}


@dataclass(frozen=True)
class Member:
    name: str
    kind: Literal["file", "folder", "symlink", "hardlink", "special"]
    open: Callable[[], Any]
    """Opens the content. Valid only until the next member is asked for."""
    size: int = 0
    executable: bool = False
    target: str = ""


def members(path: Path, name: str) -> Iterator[Member]:
    """Yield the members of the file at `path`, which its publisher calls `name`.

    The content decides the format. A file that is no archive, and is not named like one, is
    taken for a program.
    """
    with path.open("rb") as file:
        head = file.read(512)
        file.seek(0)
        if head.startswith(b"PK"):
            yield from _conda_members(file) if name.endswith(".conda") else _zip_members(file)
        elif decompress := _decompressor_for(head):
            with decompress(file) as stream:
                yield from _tar_members(stream)
        elif head[257:262] == b"ustar" or is_named_like_archive(name):
            yield from _tar_members(file)
        else:
            opener = partial(path.open, "rb")
            yield Member(f"bin/{name}", "file", opener, path.stat().st_size, executable=True)


def _decompressor_for(head: bytes) -> Callable[[Any], Any] | None:
    for magic, decompress in _DECOMPRESSORS.items():
        if head.startswith(magic):
            return decompress
    return None


def _zip_members(file: IO[bytes]) -> Iterator[Member]:
    with zipfile.ZipFile(file) as archive:
        for info in archive.infolist():
            name = info.filename
            mode = info.external_attr >> 16
            opener = partial(archive.open, info)
            if stat.S_ISLNK(mode):
                with opener() as link:
                    target = link.read(4096).decode(errors="replace")
                yield Member(name, "symlink", opener, target=target)
            elif name.endswith(("/", "\\")):
                yield Member(name, "folder", opener)
            else:
                # Zip files often lose the mode, so the folder counts too.
                in_program_folder = "bin" in name.split("/") or ".data/scripts/" in name
                executable = bool(mode & 0o111) or in_program_folder
                yield Member(name, "file", opener, info.file_size, executable)


def _conda_members(file: IO[bytes]) -> Iterator[Member]:
    with zipfile.ZipFile(file) as archive:
        for name in archive.namelist():
            if name.endswith(".tar.zst"):
                with (
                    archive.open(name) as packed,
                    zstandard.ZstdDecompressor().stream_reader(packed) as stream,
                ):
                    yield from _tar_members(stream)


def _tar_members(stream: IO[bytes]) -> Iterator[Member]:
    # Random-access mode only seeks forward here, and copies far less than tarfile's stream mode.
    with tarfile.open(fileobj=stream, mode="r:") as archive:
        for info in archive:
            opener = partial(archive.extractfile, info)
            if info.isreg():
                yield Member(info.name, "file", opener, info.size, bool(info.mode & 0o111))
            elif info.issym():
                yield Member(info.name, "symlink", opener, target=info.linkname)
            elif info.islnk():
                yield Member(info.name, "hardlink", opener, target=info.linkname)
            elif info.isdir():
                yield Member(info.name, "folder", opener)
            else:
                yield Member(info.name, "special", opener)
