"""Digests of file contents, remembered for as long as a file's status stays the same. On the warm path."""

import marshal
import os
import time
import zlib

_FORMAT = 1
_SETTLED_NS = (
    2_000_000_000  # the coarsest file clock: a newer file could change again with the same status
)


class Digests:
    """One memory, by name, in `folder`. Losing it costs only time."""

    def __init__(self, folder: str, name: str) -> None:
        self._path = os.path.join(folder, f"{zlib.crc32(os.fsencode(name)):08x}.digests")
        self._settled_before = time.time_ns() - _SETTLED_NS
        self._used: dict[str, tuple[tuple[int, ...], str]] = {}
        self._known = self._load()

    def of(self, path: str) -> str:
        """The file's SHA-256."""
        status = os.stat(path)
        stamp = (status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino)
        known = self._known.get(path)
        if known and known[0] == stamp:
            self._used[path] = known
            return known[1]
        digest = sha256(path)
        if max(stamp[:2]) < self._settled_before:
            self._used[path] = (stamp, digest)
        return digest

    def save(self) -> None:
        if self._used != self._known:
            import contextlib
            from pathlib import Path

            from nox_native.base.files import write_atomically

            data = marshal.dumps(self._used, 4)
            with contextlib.suppress(OSError):
                write_atomically(Path(self._path), _header(data) + data)

    def _load(self) -> dict[str, tuple[tuple[int, ...], str]]:
        try:
            with open(self._path, "rb") as file:
                header, data = file.readline(), file.read()
        except OSError:
            return {}
        return marshal.loads(data) if header == _header(data) else {}


def sha256(path: "str | os.PathLike[str]") -> str:
    import hashlib

    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _header(data: bytes) -> bytes:
    return b"%d %08x\n" % (_FORMAT, zlib.crc32(data))
