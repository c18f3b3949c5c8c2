"""List a package's files on the user's Python package indexes.

pypi-simple reads their pages too, but takes longer to import than many a download. mousebender
refuses pages that pip takes.
"""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Iterator
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urldefrag, urljoin, urlsplit
from urllib.request import url2pathname

import distlib.index
import requests
from msgspec import Struct
from packaging.utils import canonicalize_name

from nox_native.base import limits
from nox_native.base.errors import NoxNativeError
from nox_native.sources.errors import DeniedError, NotFoundError
from nox_native.sources.index_settings import Index, Pool
from nox_native.sources.network import Network, without_secrets

DEFAULT_INDEX: str = urljoin(distlib.index.DEFAULT_INDEX, "/simple/")
_JSON = "application/vnd.pypi.simple.v1+json"
_HTML = ("application/vnd.pypi.simple.v1+html", "text/html")
_ACCEPT = f"{_JSON}, {_HTML[0]};q=0.5, {_HTML[1]};q=0.01"


class IndexFile(Struct, frozen=True):
    filename: str
    url: str
    sha256: str
    """Empty if the index does not state it. For `size`, that is 0."""
    size: int
    is_yanked: bool
    requires_python: str = ""


def candidates(package: str, network: Network) -> list[IndexFile]:
    """List the files to choose from. No index is asked after the first that has the name."""
    find_links, *pools = _pools_for(package, network)
    answers = (_files_in(pool, package, network) for pool in pools)
    return [*_files_in(find_links, package, network), *next(filter(None, answers), [])]


def everywhere(package: str, network: Network) -> Iterator[IndexFile]:
    """Yield the files of each index in turn, for one that its hash makes safe to take from any."""
    for pool in _pools_for(package, network):
        for index in pool:
            yield from list_files(index, package, network)


def _pools_for(package: str, network: Network) -> list[Pool]:
    indexes = network.settings.indexes
    if pinned := indexes.pinned.get(canonicalize_name(package)):
        return [(), pinned]
    return [indexes.find_links, *indexes.pools]


def _files_in(pool: Pool, package: str, network: Network) -> list[IndexFile]:
    return [file for index in pool for file in list_files(index, package, network)]


def list_files(index: Index, package: str, network: Network) -> list[IndexFile]:
    name = canonicalize_name(package)
    url = index.url or DEFAULT_INDEX
    try:
        if not index.is_flat:
            return _read_page(f"{url.rstrip('/')}/{name}/", network)
        files = _read_page(url, network)
    except DeniedError as error:
        if error.status in index.ignored_statuses:
            return []
        raise
    return [file for file in files if canonicalize_name(file.filename.partition("-")[0]) == name]


@functools.cache
def _read_page(url: str, network: Network) -> list[IndexFile]:
    folder = Path(url2pathname(urlsplit(url).path)) if url.startswith("file:") else None
    if folder and os.path.isdir(folder) and not (folder / "index.html").exists():
        paths = sorted(folder.glob("*.whl"))
        return [IndexFile(one.name, one.as_uri(), "", one.stat().st_size, False) for one in paths]

    def attempt() -> list[IndexFile]:
        with network.request(url, {"Accept": _ACCEPT}) as response:
            chunks = response.iter_content(1 << 20)
            page = b"".join(limits.within(limits.RECORD_BYTES, chunks, without_secrets(url)))
            try:
                return _files_on(page, response)
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                problem = f"{without_secrets(url)} is not a page of a package index"
                raise NoxNativeError(problem, "check the index; most end in /simple") from None

    try:
        return network.retry(url, attempt)
    except NotFoundError:
        return []


def _files_on(page: bytes, response: requests.Response) -> list[IndexFile]:
    kind = response.headers.get("Content-Type", "text/html").partition(";")[0].strip().lower()
    if kind in _HTML:
        links = _Links(response.url)
        links.feed(page.decode(errors="replace"))
        return links.files
    return [
        IndexFile(
            filename=str(file["filename"]),
            url=urldefrag(urljoin(response.url, file["url"])).url,
            sha256=file["hashes"].get("sha256", "").lower(),
            size=int(file.get("size") or 0),
            is_yanked=bool(file.get("yanked")),
            requires_python=file.get("requires-python") or "",
        )
        for file in json.loads(page)["files"]
    ]


class _Links(HTMLParser):
    def __init__(self, address: str) -> None:
        super().__init__()
        self.files: list[IndexFile] = []
        self._base = address

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        target = attributes.get("href")
        if tag == "base" and target:
            self._base = urljoin(self._base, target)
        elif tag == "a" and target:
            url, fragment = urldefrag(urljoin(self._base, target))
            name = unquote(urlsplit(url).path.rpartition("/")[2])
            algorithm, _, digest = fragment.lower().partition("=")
            sha256 = digest if algorithm == "sha256" else ""
            python = attributes.get("data-requires-python") or ""
            self.files.append(IndexFile(name, url, sha256, 0, "data-yanked" in attributes, python))
