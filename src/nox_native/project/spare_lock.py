"""Let cargo answer without a current Cargo.lock, and leave the project as it was.

cargo then has to resolve, which asks the registry, and to write Cargo.lock. What it wrote is kept
outside the project and handed to it the next time, so that it only has to check it.
"""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomli

from nox_native.base import files, report
from nox_native.base.toml_files import read_foreign_toml

_SECONDS_KEPT = 3600  # after that, a build might well resolve newer releases
_ONE_AT_A_TIME = threading.Lock()


class SpareLock:
    def __init__(self, lock: Path, kept: Path) -> None:
        self._lock = Path(os.path.realpath(lock))  # cargo writes through a link
        self._kept = kept
        self._resolved: bytes | None = None
        """What cargo last wrote in this process."""

    def may_be_unneeded(self) -> bool:
        """Tell whether the project has a Cargo.lock that has not been found out of date."""
        with _ONE_AT_A_TIME:
            return self._resolved is None and self._lock.exists()

    def read(self) -> dict[str, Any]:
        """Parse the lock that cargo's answers came from."""
        with _ONE_AT_A_TIME:
            if self._resolved:
                return tomli.loads(self._resolved.decode())
            return read_foreign_toml(self._lock)

    @contextlib.contextmanager
    def in_place(self) -> Iterator[None]:
        """Let cargo write Cargo.lock during the block."""
        with _ONE_AT_A_TIME:
            before = _bytes_if_there(self._lock)
            # With an outdated lock, cargo keeps most of its versions, and so resolves little.
            spare = self._resolved or (self._recall() if before is None else None)
            try:
                if spare:
                    files.write_atomically(self._lock, spare)
                yield
                self._resolved = _bytes_if_there(self._lock)
            finally:
                if before is None:
                    self._lock.unlink(missing_ok=True)
                else:
                    files.write_atomically(self._lock, before)
            if before is None and self._resolved and self._resolved != spare:
                self._keep(self._resolved)

    def _recall(self) -> bytes | None:
        with contextlib.suppress(OSError):
            is_recent = time.time() - self._kept.stat().st_mtime < _SECONDS_KEPT
            if is_recent and "package" in read_foreign_toml(self._kept):
                return self._kept.read_bytes()
        return None

    def _keep(self, resolved: bytes) -> None:
        try:
            files.write_atomically(self._kept, resolved)
            os.utime(self._kept)  # a file that has this content already is not written
        except OSError as error:  # only speed is lost
            report.detail(f"cargo's resolution cannot be kept: {error}")


def _bytes_if_there(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None
