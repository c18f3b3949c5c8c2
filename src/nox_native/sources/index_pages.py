"""Read the page on which a Python package index lists one package's files."""

from __future__ import annotations

import functools
import html
import re
import warnings
from dataclasses import dataclass
from typing import Any
from urllib.parse import urldefrag, urljoin

import distlib.index
import requests
from mousebender import simple

from nox_native.base.errors import NoxNativeError
from nox_native.sources.errors import NotFoundError
from nox_native.sources.network import Network, without_secrets

DEFAULT_INDEX: str = urljoin(distlib.index.DEFAULT_INDEX, "/simple/")
_BASE_TAG = re.compile(r"""(?i)<base\s[^>]*href=["']?([^"'\s>]+)""")  # pip heeds it

# A newer minor version of the page only adds fields.
warnings.filterwarnings("ignore", category=simple.APIVersionWarning)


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
    url = simple.create_project_url(index.rstrip("/"), package)

    def attempt() -> list[IndexFile]:
        with network.request(url, {"Accept": simple.ACCEPT_SUPPORTED}) as response:
            response.content  # noqa: B018 - read it now, so that a cut connection is retried
            try:
                return _files_on(response, package)
            except (
                *(ValueError, LookupError, TypeError, AttributeError),
                *(simple.UnsupportedAPIVersion, simple.UnsupportedMIMEType),
            ):
                problem = f"{without_secrets(url)} is not a page of a package index"
                raise NoxNativeError(problem, "check the index; most end in /simple") from None

    try:
        return network.retry(url, attempt)
    except NotFoundError:
        return []


def _files_on(response: requests.Response, package: str) -> list[IndexFile]:
    text = response.content.decode("utf-8-sig", "replace")
    kind = response.headers.get("Content-Type", "text/html").partition(";")[0].strip().lower()
    base = response.url
    if tag := _BASE_TAG.search(text):
        base = urljoin(base, html.unescape(tag[1]))
    files: list[Any] = simple.parse_project_details(text, kind, package)["files"]
    return [
        IndexFile(
            filename=str(file["filename"]),
            url=urldefrag(urljoin(base, file["url"])).url,
            sha256=file["hashes"].get("sha256", "").lower(),
            size=int(file.get("size") or 0),
            is_yanked=bool(file.get("yanked")),
        )
        for file in files
    ]
