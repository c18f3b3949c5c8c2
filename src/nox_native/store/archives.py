"""Read zip, wheel, tar and conda files as one kind of stream. The content decides the format, not the name."""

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

DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, zstandard.ZstdError)
_ARCHIVE_NAMES = (
    ".zip",
    ".whl",
    ".conda",
    ".nupkg",
    ".tar",
    ".tgz",
    ".txz",
    ".gz",
    ".xz",
    ".bz2",
    ".zst",
    ".7z",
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
    size: int
    executable: bool
    target: str
    open: Callable[[], Any]
    """Valid until the next member is asked for."""


def members(path: Path, name: str) -> Iterator[Member]:
    """`name` is what the publisher called the file. One that is no archive, and not named as one, is a program."""
    with path.open("rb") as file:
        head = file.read(512)
        file.seek(0)
        decompress = next(
            (each for magic, each in _DECOMPRESSORS.items() if head.startswith(magic)), None
        )
        if head.startswith(b"PK"):
            yield from _conda(file) if name.endswith(".conda") else _zip(file)
        elif decompress:
            with decompress(file) as stream:
                yield from _tar(stream)
        elif head[257:262] == b"ustar" or name.lower().endswith(_ARCHIVE_NAMES):
            yield from _tar(file)
        else:
            yield Member(
                f"bin/{name}", "file", path.stat().st_size, True, "", partial(path.open, "rb")
            )


def _zip(file: IO[bytes]) -> Iterator[Member]:
    with zipfile.ZipFile(file) as archive:
        for info in archive.infolist():
            mode = info.external_attr >> 16
            opener = partial(archive.open, info)
            if stat.S_ISLNK(mode):
                with opener() as link:
                    yield Member(
                        info.filename,
                        "symlink",
                        0,
                        False,
                        link.read(4096).decode(errors="replace"),
                        opener,
                    )
            else:
                is_folder = info.filename.endswith(("/", "\\"))
                executable = (
                    bool(mode & 0o111)
                    or "bin" in info.filename.split("/")
                    or ".data/scripts/" in info.filename
                )
                yield Member(
                    info.filename,
                    "folder" if is_folder else "file",
                    info.file_size,
                    executable,
                    "",
                    opener,
                )


def _conda(file: IO[bytes]) -> Iterator[Member]:
    with zipfile.ZipFile(file) as archive:
        for name in archive.namelist():
            if name.endswith(".tar.zst"):
                with (
                    archive.open(name) as packed,
                    zstandard.ZstdDecompressor().stream_reader(packed) as stream,
                ):
                    yield from _tar(stream)


def _tar(stream: IO[bytes]) -> Iterator[Member]:
    # Random-access mode only ever seeks forward here, and copies far less than tarfile's stream mode does.
    with tarfile.open(fileobj=stream, mode="r:") as archive:
        for info in archive:
            opener = partial(archive.extractfile, info)
            if info.isreg():
                yield Member(info.name, "file", info.size, bool(info.mode & 0o111), "", opener)
            elif info.issym() or info.islnk():
                yield Member(
                    info.name,
                    "symlink" if info.issym() else "hardlink",
                    0,
                    False,
                    info.linkname,
                    opener,
                )
            else:
                yield Member(
                    info.name, "folder" if info.isdir() else "special", 0, False, "", opener
                )
