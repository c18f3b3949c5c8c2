"""Make HTTP requests, with the user's proxy and credentials, retries, and plain errors."""

from __future__ import annotations

import functools
import logging
import random
import threading
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote, urlsplit

import requests
import urllib3

from nox_native.base import report
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.sources import client_settings
from nox_native.sources.adapters import FileAdapter, TlsAdapter
from nox_native.sources.client_settings import ClientSettings
from nox_native.sources.errors import DeniedError, NotFoundError, TransientError

# nox prints every log record, and urllib3's quote signed addresses.
logging.getLogger("urllib3").setLevel(logging.ERROR)

_T = TypeVar("_T")
_LONGEST_PAUSE = 60
_CHECK_NETWORK = (
    "check the connection, proxy or mirror, then run the command again; downloads resume"
)


@functools.cache
def network_for(folder: Path) -> Network:
    """Return the client that has the pip and uv settings of `folder`."""
    return Network(client_settings.read(folder))


def without_secrets(url: str) -> str:
    """Shorten an address for a message: no credentials, query or fragment."""
    return report.redact(url.partition("?")[0].partition("#")[0])


class Network:
    def __init__(self, settings: ClientSettings) -> None:
        self.settings = settings
        self.stop = threading.Event()
        """Set this to end every transfer and pause early."""
        self._credentials: dict[tuple[str, str], tuple[str, str]] = {}
        self._session = requests.Session()
        self._session.headers["User-Agent"] = "nox-native"
        self._session.mount("https://", TlsAdapter(settings))
        self._session.mount("file://", FileAdapter())

    def request(
        self, url: str, headers: dict[str, str] | None = None, method: str = "GET"
    ) -> requests.Response:
        """Make one attempt. The body is streamed, so the caller must close the response."""
        report.detail(f"{method} {without_secrets(url)}")
        try:
            parts = urlsplit(url)
        except ValueError:
            raise UsageError(f"{without_secrets(url)} is not an address", "correct it") from None
        server = parts.netloc.rpartition("@")[2]
        origin = (parts.scheme, server)
        if "@" in parts.netloc:  # as in pip, an index's credentials also serve its host's files
            login = (unquote(parts.username or ""), unquote(parts.password or ""))
            self._credentials[origin] = login
            url = parts._replace(netloc=server).geturl()
        proxy = self.settings.proxy
        response = self._session.request(
            method,
            url,
            headers=headers,
            auth=self._credentials.get(origin),
            proxies={"http": proxy, "https": proxy} if proxy else None,
            timeout=self.settings.timeout,
            stream=True,
        )
        if response.ok or response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return response
        response.close()
        raise _error_for(response, url)

    def retry(
        self, url: str, attempt: Callable[[], _T], progress: Callable[[], int] = lambda: 0
    ) -> _T:
        """Repeat `attempt` with back-off until it succeeds.

        An attempt that makes more `progress` than any before it does not count as a failure.
        """
        failures = 0
        furthest = progress()
        while True:
            try:
                return attempt()
            except (
                TransientError,
                requests.RequestException,
                urllib3.exceptions.HTTPError,
            ) as error:
                reason = self._describe(url, error)
                retry_after = error.retry_after if isinstance(error, TransientError) else 0

            failures = 0 if progress() > furthest else failures + 1
            furthest = max(furthest, progress())
            if failures > self.settings.retries:
                problem = f"could not fetch {without_secrets(url)}: {reason}"
                raise NoxNativeError(problem, _CHECK_NETWORK)

            back_off = 0.125 * 2**failures * random.uniform(1, 1.5)
            pause = min(max(retry_after, back_off), _LONGEST_PAUSE)
            if pause > 2:
                report.say(f"{without_secrets(url)}: {reason}; trying again in {pause:.0f} s")
            if self.stop.wait(pause):
                raise KeyboardInterrupt

    def size_of(self, url: str) -> int:
        """Ask the server for a file's size, or return 0. It is only shown, never trusted."""
        try:
            with self.request(url, {"Accept-Encoding": "identity"}, "HEAD") as response:
                if "html" in response.headers.get("Content-Type", ""):
                    return 0
                return int(response.headers.get("Content-Length", 0))
        except (NoxNativeError, TransientError, requests.RequestException, ValueError):
            return 0

    def _describe(self, url: str, error: Exception) -> str:
        """Describe a failure that is worth retrying, and raise for any other.

        The libraries' own messages are never shown, since they quote credentials.
        """
        if isinstance(error, TransientError):
            return str(error)
        if isinstance(error, ValueError):
            problem = f"{without_secrets(url)} or the proxy's address is not valid"
            raise UsageError(problem, "correct it") from None
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise NoxNativeError(
                f"the certificate of {urlsplit(url).hostname} is not trusted",
                "set PIP_CERT to the file of your certificate authority",
            ) from None
        if isinstance(error, requests.exceptions.ProxyError):
            return "the proxy refused or could not be reached"
        if isinstance(error, requests.Timeout) or "timed out" in str(error):
            seconds = self.settings.timeout
            return f"the connection stalled for {seconds:g} s (NOX_NATIVE_TIMEOUT sets this)"
        if isinstance(error, requests.ConnectionError):
            return "the connection failed"
        return "the connection was cut"


def _error_for(response: requests.Response, url: str) -> Exception:
    status = response.status_code
    shown = without_secrets(url)
    if status in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS) or status >= 500:
        retry_after = response.headers.get("Retry-After", "")
        seconds = float(retry_after) if retry_after.isdigit() else 0
        return TransientError(f"the server answered {status}", seconds)
    if status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
        fix = "check the address, index or mirror"
        return NotFoundError(f"{shown} does not exist ({status})", fix)
    needs_login = status in (
        HTTPStatus.UNAUTHORIZED,
        HTTPStatus.FORBIDDEN,
        HTTPStatus.PROXY_AUTHENTICATION_REQUIRED,
    )
    fix = "put credentials in the address or in ~/.netrc" if needs_login else _CHECK_NETWORK
    return DeniedError(f"the server refused {shown} ({status} {response.reason})", fix, status)
