"""Read a wheel's licence and dependencies on the index, without downloading the whole file."""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Collection
from http import HTTPStatus

from packaging.metadata import RawMetadata, parse_email
from packaging.utils import canonicalize_name

from nox_native.base.errors import NoxNativeError
from nox_native.base.records import replace
from nox_native.model.lockfile import Archive
from nox_native.sources.errors import TransientError
from nox_native.sources.network import Network

_MOST_BYTES_READ = 50_000_000
_LONGEST_LICENSE_NAME = 80  # some wheels put the whole text in that field


def read(wheel: zipfile.ZipFile) -> RawMetadata:
    names = [name for name in wheel.namelist() if re.fullmatch(r"[^/]+-info/METADATA", name)]
    if not names:
        return {}
    with wheel.open(names[0]) as file:
        return parse_email(file.read(_MOST_BYTES_READ))[0]


def described(archive: Archive, url: str, others: Collection[str], network: Network) -> Archive:
    """Fill in a locked wheel. What only an extra needs counts if it is among `others`."""
    try:
        with zipfile.ZipFile(_RemoteFile(url, archive.size, network)) as wheel:
            metadata = read(wheel)
    except zipfile.BadZipFile as error:
        raise NoxNativeError(f"{archive.file} is not a wheel: {error}") from None

    depends = set()
    for text in metadata.get("requires_dist", ()):
        name = canonicalize_name(re.split(r"[^\w.-]", text.strip())[0])
        if "extra" not in text.partition(";")[2] or name in others:
            depends.add(name)
    return replace(archive, license=_license_in(metadata), depends=tuple(sorted(depends)))


def _license_in(metadata: RawMetadata) -> str:
    stated = metadata.get("license_expression") or metadata.get("license", "").strip()
    if stated and len(stated) <= _LONGEST_LICENSE_NAME and stated != "UNKNOWN":
        return stated
    classifiers = [one for one in metadata.get("classifiers", ()) if one.startswith("License ::")]
    return ", ".join(classifier.rpartition(":: ")[2] for classifier in classifiers)


class _RemoteFile(io.RawIOBase):
    """A file on a server. Each read is one request for a range."""

    def __init__(self, url: str, size: int, network: Network) -> None:
        self._url = url
        self._size = size
        self._network = network
        self._position = 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        start = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence]
        self._position = max(start + offset, 0)
        return self._position

    def read(self, size: int = -1) -> bytes:
        left = self._size - self._position
        size = left if size < 0 else min(size, left)
        data = self._network.retry(self._url, lambda: self._fetch(size)) if size > 0 else b""
        self._position += len(data)
        return data

    def _fetch(self, size: int) -> bytes:
        byte_range = f"bytes={self._position}-{self._position + size - 1}"
        headers = {"Range": byte_range, "Accept-Encoding": "identity"}
        with self._network.request(self._url, headers) as response:
            skipped = 0 if response.status_code == HTTPStatus.PARTIAL_CONTENT else self._position
            if skipped + size > _MOST_BYTES_READ:
                raise NoxNativeError(
                    "the index does not serve parts of a file, and this one is large"
                )
            data: bytes = response.raw.read(skipped + size)[skipped:]
        if len(data) < size:
            raise TransientError("the connection was cut")
        return data
