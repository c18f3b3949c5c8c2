"""Stream one file to disk, resuming what an earlier try or run left, and check its hash."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from nox_native.base.errors import NoxNativeError
from nox_native.sources.network import Network, NotFoundError, TransientError, shown

_CHUNK = 1 << 20


class _Transfer:
    def __init__(
        self, network: Network, path: Path, limit: int, advance: Callable[[int], None]
    ) -> None:
        self.network = network
        self.path = path
        self.limit = limit
        self.advance = advance
        self.digest = hashlib.sha256()
        self.size = 0
        if path.exists():
            with path.open("rb") as file:
                while chunk := file.read(_CHUNK):
                    self._count(chunk)

    def _count(self, chunk: bytes) -> None:
        self.digest.update(chunk)
        self.size += len(chunk)
        self.advance(len(chunk))

    def restart(self) -> None:
        self.advance(-self.size)
        self.digest, self.size = hashlib.sha256(), 0
        self.path.unlink(missing_ok=True)

    def finish(self, url: str) -> None:
        self.network.retrying(url, lambda: self._attempt(url), lambda: self.size)

    def _attempt(self, url: str) -> None:
        headers = {
            "Accept-Encoding": "identity",
            **({"Range": f"bytes={self.size}-"} if self.size else {}),
        }
        with self.network.get(url, headers) as response:
            if response.status_code == 416:
                return  # there is no more; the hash decides
            if response.status_code != 206:
                self.restart()
            elif not response.headers.get("Content-Range", "").startswith(f"bytes {self.size}-"):
                self.restart()
                raise TransientError("the server resumed at the wrong place")
            with self.path.open("ab") as file:
                while chunk := response.raw.read1(_CHUNK, decode_content=False):
                    if self.network.stop.is_set():
                        raise KeyboardInterrupt
                    file.write(chunk)
                    self._count(chunk)
                    if 0 < self.limit < self.size:
                        return
            if (
                self.size < self.limit
                and "Content-Length" not in response.headers
                and not _is_page(self.path)
            ):
                raise TransientError("the connection was cut")


def download(
    network: Network,
    urls: Iterable[str],
    path: Path,
    *,
    sha256: str = "",
    size: int = 0,
    advance: Callable[[int], None] = lambda _: None,
) -> str:
    """Fetch from the first of `urls` that has the file, and return its hash. A file with the wrong one is deleted."""
    path.parent.mkdir(parents=True, exist_ok=True)
    transfer = _Transfer(network, path, size, advance)
    if transfer.size and transfer.digest.hexdigest() == sha256:
        return sha256
    not_found = None
    for url in urls:
        resumed = transfer.size > 0
        try:
            transfer.finish(url)
            if resumed and sha256 not in (
                "",
                transfer.digest.hexdigest(),
            ):  # what was left over may be the fault
                transfer.restart()
                transfer.finish(url)
        except NotFoundError as error:
            not_found = not_found or error
            continue
        found = transfer.digest.hexdigest()
        if sha256 in ("", found):
            return found
        is_page = _is_page(path)
        transfer.restart()
        if is_page:
            raise NoxNativeError(
                f"{shown(url)} sent an HTML page in place of the file",
                "a login page or a proxy is in the way: open that address in a browser to see which",
            )
        raise NoxNativeError(
            f"{shown(url)} has the wrong hash: its SHA-256 is {found}, not {sha256}",
            "the file was changed or damaged; check the mirror, or correct `sha256` if you trust the new file",
        )
    raise not_found or NotFoundError(f"no address serves {path.name}", "check the index or mirror")


def _is_page(path: Path) -> bool:
    if not path.exists():
        return False
    with path.open("rb") as file:
        return bool(
            re.match(
                rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html|head|body|\?xml)", file.read(512)
            )
        )
