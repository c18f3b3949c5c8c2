"""Read the page on which a Python package index lists one package's files.

pypi-simple does that too, but takes longer to import than many a download. mousebender refuses
pages that pip takes.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from html.parser import HTMLParser
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

import distlib.index
import requests
from packaging.utils import canonicalize_name

from nox_native.base.errors import NoxNativeError
from nox_native.sources.errors import NotFoundError
from nox_native.sources.network import Network, without_secrets

DEFAULT_INDEX: str = urljoin(distlib.index.DEFAULT_INDEX, "/simple/")
_JSON = "application/vnd.pypi.simple.v1+json"
_HTML = ("application/vnd.pypi.simple.v1+html", "text/html")
_ACCEPT = f"{_JSON}, {_HTML[0]};q=0.5, {_HTML[1]};q=0.01"


@dataclass(frozen=True)
class IndexFile:
    filename: str
    url: str
    sha256: str
    """Empty if the index does not state it. For `size`, that is 0."""
    size: int
    is_yanked: bool


@functools.cache
def list_files(index: str, package: str, network: Network) -> list[IndexFile]:
    url = f"{index.rstrip('/')}/{canonicalize_name(package)}/"

    def attempt() -> list[IndexFile]:
        with network.request(url, {"Accept": _ACCEPT}) as response:
            response.content  # noqa: B018 - read it now, so that a cut connection is retried
            try:
                return _files_on(response)
            except (ValueError, LookupError, TypeError, AttributeError):
                problem = f"{without_secrets(url)} is not a page of a package index"
                raise NoxNativeError(problem, "check the index; most end in /simple") from None

    try:
        return network.retry(url, attempt)
    except NotFoundError:
        return []


def _files_on(response: requests.Response) -> list[IndexFile]:
    kind = response.headers.get("Content-Type", "text/html").partition(";")[0].strip().lower()
    if kind in _HTML:
        links = _Links(response.url)
        links.feed(response.content.decode(errors="replace"))
        return links.files
    return [
        IndexFile(
            filename=str(file["filename"]),
            url=urldefrag(urljoin(response.url, file["url"])).url,
            sha256=file["hashes"].get("sha256", "").lower(),
            size=int(file.get("size") or 0),
            is_yanked=bool(file.get("yanked")),
        )
        for file in response.json()["files"]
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
            self.files.append(IndexFile(name, url, sha256, 0, "data-yanked" in attributes))
