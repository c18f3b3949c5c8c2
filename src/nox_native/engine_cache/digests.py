"""Hash files, and remember each hash for as long as the file's status stays the same.

Imported on a cache hit.
"""

import marshal
import os
import time
import zlib

_FORMAT = 1
# The coarsest file clock. A younger file could change again and keep the same status.
_SETTLING_NS = 2_000_000_000

_Memory = dict[str, tuple[tuple[int, ...], str]]
"""Each file's status and hash, by its path."""


class Digests:
    """The hashes that are remembered under one name in `folder`. Losing them costs only time."""

    def __init__(self, folder: str, name: str) -> None:
        self._path = os.path.join(folder, f"{zlib.crc32(os.fsencode(name)):08x}.digests")
        self._settled_before = time.time_ns() - _SETTLING_NS
        self._remembered = self._load()
        self._used: _Memory = {}

    def of(self, path: str) -> str:
        """Return a file's SHA-256."""
        info = os.stat(path)
        status = (info.st_mtime_ns, info.st_ctime_ns, info.st_size, info.st_ino)
        remembered_status, digest = self._remembered.get(path, ((), ""))
        if remembered_status != status:
            from nox_native.base import files

            digest = files.sha256_of(path)
            if max(info.st_mtime_ns, info.st_ctime_ns) >= self._settled_before:
                return digest
        self._used[path] = (status, digest)
        return digest

    def save(self) -> None:
        """Remember the hashes that this run used, and forget the rest."""
        if self._used == self._remembered:
            return
        from nox_native.base import files

        data = marshal.dumps(self._used, 4)
        try:
            files.write_atomically(self._path, _header(data) + data)
        except OSError:
            return

    def _load(self) -> _Memory:
        try:
            with open(self._path, "rb") as file:
                header = file.readline()
                data = file.read()
        except OSError:
            return {}
        return marshal.loads(data) if header == _header(data) else {}


def _header(data: bytes) -> bytes:
    return b"%d %08x\n" % (_FORMAT, zlib.crc32(data))
