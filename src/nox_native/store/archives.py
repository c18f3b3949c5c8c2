"""Read zip, wheel, tar and conda files as one kind of stream of members."""

from __future__ import annotations

import bz2
import gzip
import lzma
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any, Literal

import zstandard
from msgspec import Struct

from nox_native.base.records import replace
from nox_native.store.placement import is_named_like_archive
from nox_native.store.streams import ForwardStream

DAMAGE_ERRORS = (
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    zstandard.ZstdError,
)
_PIECE_SIZE = 1 << 20
_USUAL_HEADER_SIZE = 4096
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda file: zstandard.ZstdDecompressor().stream_reader(
        file, read_across_frames=True
    ),
}


class Member(Struct, frozen=True):
    name: str
    kind: Literal["file", "folder", "symlink", "hardlink", "special"]
    content: Iterable[bytes | memoryview] = ()
    """A file's bytes, in pieces. Valid only until the next member is asked for."""
    size: int = 0
    """What counts against the limit on unpacking: the content, and an unusually long header."""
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
                yield from _tar_members(_in_chunks(stream))
        elif head[257:262] == b"ustar" or is_named_like_archive(name):
            yield from _tar_members(_in_chunks(file))
        else:
            size = path.stat().st_size
            yield Member(
                f"bin/{name}", "file", _in_chunks(file).pieces(size), size, executable=True
            )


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
            if stat.S_ISLNK(mode):
                with archive.open(info) as link:
                    target = link.read(4096).decode(errors="replace")
                yield Member(name, "symlink", target=target)
            elif name.endswith(("/", "\\")):
                yield Member(name, "folder")
            else:
                # Zip files often lose the mode, so the folder counts too.
                in_program_folder = "bin" in name.split("/") or ".data/scripts/" in name
                executable = bool(mode & 0o111) or in_program_folder
                content = _pieces_of(partial(archive.open, info))
                yield Member(name, "file", content, info.file_size, executable)


def _conda_members(file: IO[bytes]) -> Iterator[Member]:
    with zipfile.ZipFile(file) as archive:
        for name in archive.namelist():
            if name.endswith(".tar.zst"):
                with (
                    archive.open(name) as packed,
                    zstandard.ZstdDecompressor().stream_reader(packed) as stream,
                ):
                    yield from _tar_members(_in_chunks(stream))


def _in_chunks(file: Any) -> ForwardStream:
    return ForwardStream(partial(file.read1, _PIECE_SIZE))


def _tar_members(stream: ForwardStream) -> Iterator[Member]:
    # Random-access mode only seeks forward here, and copies far less than tarfile's stream mode.
    with tarfile.open(fileobj=stream, mode="r:") as archive:  # type: ignore[call-overload]
        while info := archive.next():
            archive.members.clear()  # it would keep every header
            member = _tar_member(archive, info, stream)
            excess = max(0, info.offset_data - info.offset - _USUAL_HEADER_SIZE)
            yield replace(member, size=member.size + excess) if excess else member


def _tar_member(archive: tarfile.TarFile, info: tarfile.TarInfo, stream: ForwardStream) -> Member:
    if info.isreg():
        content: Iterable[bytes | memoryview] = _pieces(stream, info.size)
        if info.issparse():
            content = _pieces_of(partial(archive.extractfile, info))
        return Member(info.name, "file", content, info.size, bool(info.mode & 0o111))
    if info.issym():
        return Member(info.name, "symlink", target=info.linkname)
    if info.islnk():
        return Member(info.name, "hardlink", target=info.linkname)
    if info.isdir():
        return Member(info.name, "folder")
    return Member(info.name, "special", size=info.size)


def _pieces(stream: ForwardStream, size: int) -> Iterator[memoryview]:
    end = stream.tell() + size
    yield from stream.pieces(size)
    if stream.tell() < end:
        raise EOFError("it ends too soon")


def _pieces_of(open_member: Callable[[], Any]) -> Iterator[bytes]:
    with open_member() as file:
        yield from iter(partial(file.read, _PIECE_SIZE), b"")
