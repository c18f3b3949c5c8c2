"""Keep a Mach-O file's ad hoc signature valid. Apple silicon runs no code without one.

Such a signature is only a hash of each page, so no key is needed, and no program of Apple's.
"""

from __future__ import annotations

import hashlib
import struct
from collections.abc import Iterator
from pathlib import Path

_THIN = b"\xcf\xfa\xed\xfe"
_UNIVERSAL = b"\xca\xfe\xba\xbe"
_HEADER_SIZE = 32
_LC_CODE_SIGNATURE = 0x1D
_CODE_DIRECTORY = b"\xfa\xde\x0c\x02"
_HASHES = {1: "sha1", 2: "sha256", 3: "sha256", 4: "sha384"}


def renew(path: Path) -> None:
    """Hash a changed file's pages again. Any other kind of file is left alone."""
    with path.open("r+b") as file:
        if file.read(4) not in (_THIN, _UNIVERSAL):
            return
        file.seek(0)
        data = file.read()
        for start in _parts(data):
            for directory in _code_directories(data, start):
                place, hashes = _hash_pages(data, start, directory)
                file.seek(place)
                file.write(hashes)


def _parts(data: bytes) -> list[int]:
    """List where the code for each processor starts."""
    if data.startswith(_THIN):
        return [0]
    # A Java class starts as a universal file does. Its "entries" lead to no Mach-O header.
    count = int.from_bytes(data[4:8], "big")
    places = range(16, min(8 + 20 * count, len(data)), 20)
    starts = [int.from_bytes(data[place : place + 4], "big") for place in places]
    return [start for start in starts if data.startswith(_THIN, start)]


def _code_directories(data: bytes, start: int) -> Iterator[int]:
    (count,) = struct.unpack_from("<I", data, start + 16)
    place = start + _HEADER_SIZE
    for _ in range(count):
        command, size, offset = struct.unpack_from("<III", data, place)
        place += size
        if command != _LC_CODE_SIGNATURE:
            continue
        signature = start + offset
        (blobs,) = struct.unpack_from(">I", data, signature + 8)
        for index in range(blobs):
            blob = signature + struct.unpack_from(">I", data, signature + 16 + 8 * index)[0]
            if data.startswith(_CODE_DIRECTORY, blob):
                yield blob


def _hash_pages(data: bytes, start: int, directory: int) -> tuple[int, bytes]:
    """Return where a code directory keeps its pages' hashes, and what they should be."""
    offset, limit, size, kind, shift = struct.unpack_from(">I12xIBBxB", data, directory + 16)
    code = memoryview(data)[start : start + limit]
    page = 1 << shift if shift else limit
    pages = (code[at : at + page] for at in range(0, limit, page))
    hashes = (hashlib.new(_HASHES[kind], one).digest()[:size] for one in pages)
    return directory + offset, b"".join(hashes)
