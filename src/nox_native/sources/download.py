"""Download one file, resuming what an earlier attempt or run left, and check its hash."""

from __future__ import annotations

import hashlib
import re
import time
from collections.abc import Callable, Iterable, Iterator
from http import HTTPStatus
from pathlib import Path

from urllib3 import BaseHTTPResponse
from urllib3.exceptions import HTTPError

from nox_native.base.errors import NoxNativeError
from nox_native.sources.errors import DeniedError, NotFoundError, TransientError, most_telling
from nox_native.sources.network import Network, without_secrets

_CHUNK_SIZE = 1 << 19
_SECONDS_BETWEEN_WRITES = 0.1
_START_OF_A_PAGE = rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html|head|body|\?xml)"

Advance = Callable[[int], None]
"""Is told how many bytes have arrived, or with a negative number, have been thrown away."""


def download(
    network: Network,
    urls: Iterable[str],
    path: Path,
    *,
    sha256: str = "",
    size: int = 0,
    advance: Advance = lambda _: None,
) -> str:
    """Fetch a file from the first address that has it, of one or more, and return its SHA-256.

    A file whose hash is not `sha256` is deleted.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    transfer = _Transfer(network, path, size, advance)
    if transfer.size and transfer.sha256 == sha256:
        return sha256
    misses: list[NoxNativeError] = []
    for url in urls:
        resumed = transfer.size > 0
        try:
            transfer.complete(url)
            if resumed and not transfer.matches(sha256):  # the part left over may be at fault
                transfer.restart()
                transfer.complete(url)
        except (NotFoundError, DeniedError) as error:
            misses.append(error)
            continue
        if transfer.matches(sha256):
            return transfer.sha256
        mismatch = _mismatch_error(url, path, transfer.sha256, sha256)
        transfer.restart()
        raise mismatch
    raise most_telling(misses)


class _Transfer:
    """A file on its way to disk, with the hash of what has arrived so far."""

    def __init__(self, network: Network, path: Path, expected_size: int, advance: Advance) -> None:
        self._network = network
        self._path = path
        self._expected_size = expected_size
        self._advance = advance
        self._digest = hashlib.sha256()
        self.size = 0
        if path.exists():
            with path.open("rb") as file:
                while chunk := file.read(_CHUNK_SIZE):
                    self._count(chunk)

    @property
    def sha256(self) -> str:
        return self._digest.hexdigest()

    def matches(self, sha256: str) -> bool:
        return not sha256 or self.sha256 == sha256

    def restart(self) -> None:
        self._advance(-self.size)
        self._digest = hashlib.sha256()
        self.size = 0
        self._path.unlink(missing_ok=True)

    def complete(self, url: str) -> None:
        self._network.retry(url, lambda: self._attempt(url), progress=lambda: self.size)

    def _count(self, chunk: bytes) -> None:
        self._digest.update(chunk)
        self.size += len(chunk)
        self._advance(len(chunk))

    def _attempt(self, url: str) -> None:
        headers = {"Accept-Encoding": "identity"}
        if self.size:
            headers["Range"] = f"bytes={self.size}-"
        with self._network.request(url, headers) as response:
            if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return  # there is no more to fetch, so the hash decides
            if response.status_code != HTTPStatus.PARTIAL_CONTENT:
                self.restart()
            elif not response.headers.get("Content-Range", "").startswith(f"bytes {self.size}-"):
                self.restart()
                raise TransientError("the server resumed at the wrong place")

            with self._path.open("ab") as file:
                for chunk in self._chunks_of(response.raw):
                    file.write(chunk)
                    self._count(chunk)
                    if 0 < self._expected_size < self.size:
                        return  # this is some other file, and it could be endless

            # Without a stated length, a cut connection looks like the end of the file.
            may_be_cut = (
                self.size < self._expected_size and "Content-Length" not in response.headers
            )
            if may_be_cut and not _is_web_page(self._path):
                raise TransientError("the connection was cut")

    def _chunks_of(self, body: BaseHTTPResponse) -> Iterator[bytes]:
        """Join TLS's records of 16 kB. Handling each alone would cost more than decrypting it.

        What arrived before a fault is still yielded, so that the next attempt goes on from there.
        """
        records: list[bytes] = []
        size, due = 0, time.monotonic() + _SECONDS_BETWEEN_WRITES
        try:
            while record := body.read1(_CHUNK_SIZE, decode_content=False):
                if self._network.stop.is_set():
                    raise KeyboardInterrupt
                records.append(record)
                size += len(record)
                if size >= _CHUNK_SIZE or time.monotonic() > due:
                    yield b"".join(records)
                    records.clear()
                    size, due = 0, time.monotonic() + _SECONDS_BETWEEN_WRITES
        except HTTPError:
            yield b"".join(records)
            raise
        yield b"".join(records)


def _mismatch_error(url: str, path: Path, found: str, expected: str) -> NoxNativeError:
    if _is_web_page(path):
        return NoxNativeError(
            f"{without_secrets(url)} sent an HTML page in place of the file",
            "a login page or a proxy is in the way: open that address in a browser to see which",
        )
    return NoxNativeError(
        f"{without_secrets(url)} has the wrong hash: its SHA-256 is {found}, not {expected}",
        "the file was changed or damaged; check the mirror, or correct `sha256` if you trust the new file",
    )


def _is_web_page(path: Path) -> bool:
    if not path.exists():
        return False
    with path.open("rb") as file:
        return bool(re.match(_START_OF_A_PAGE, file.read(512)))
