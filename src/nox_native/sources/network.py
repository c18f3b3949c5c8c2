"""Every request goes through here: certificates, proxies, credentials, retries and what failures are called."""

from __future__ import annotations

import functools
import io
import logging
import os
import random
import ssl
import threading
from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import requests
import urllib3
from requests.adapters import BaseAdapter, HTTPAdapter

from nox_native.base import report
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.sources import client_settings
from nox_native.sources.client_settings import ClientSettings

logging.getLogger("urllib3").setLevel(
    logging.ERROR
)  # nox prints every record, and these quote signed addresses

_T = TypeVar("_T")
_LONGEST_PAUSE = 60
_CHECK_NETWORK = (
    "check the connection, proxy or mirror, then run the command again; downloads resume"
)


class NotFoundError(NoxNativeError):
    pass


class TransientError(Exception):
    """A failure that another try may not meet."""

    def __init__(self, reason: str, pause: float = 0) -> None:
        super().__init__(reason)
        self.pause = pause


class Network:
    def __init__(self, options: ClientSettings) -> None:
        self.options = options
        self.stop = threading.Event()
        """Set to make every transfer and pause end early."""
        self._credentials: dict[tuple[str, str], tuple[str, str]] = {}
        self._session = requests.Session()
        self._session.headers["User-Agent"] = "nox-native"
        self._session.mount("https://", _TlsAdapter(options))
        self._session.mount("file://", _FileAdapter())

    def get(
        self, url: str, headers: dict[str, str] | None = None, method: str = "GET"
    ) -> requests.Response:
        """One try. The body is streamed; the caller closes the response."""
        parts = urlsplit(url)
        origin = (parts.scheme, parts.netloc.rpartition("@")[2])
        if parts.username:  # as in pip, an index's credentials also serve the files on its host
            self._credentials[origin] = (unquote(parts.username), unquote(parts.password or ""))
            url = parts._replace(netloc=origin[1]).geturl()
        response = self._session.request(
            method,
            url,
            headers=headers,
            auth=self._credentials.get(origin),
            proxies=dict.fromkeys(("http", "https"), self.options.proxy)
            if self.options.proxy
            else None,
            timeout=self.options.timeout,
            stream=True,
        )
        status = response.status_code
        if status < 400 or status == 416:
            return response
        response.close()
        if status in (408, 429) or status >= 500:
            pause = response.headers.get("Retry-After", "")
            raise TransientError(
                f"the server answered {status}", float(pause) if pause.isdigit() else 0
            )
        if status in (404, 410):
            raise NotFoundError(
                f"{shown(url)} does not exist ({status})", "check the address, index or mirror"
            )
        fix = (
            "put credentials in the address or in ~/.netrc"
            if status in (401, 403, 407)
            else _CHECK_NETWORK
        )
        raise NoxNativeError(f"the server refused {shown(url)} ({status} {response.reason})", fix)

    def retrying(
        self, url: str, attempt: Callable[[], _T], progress: Callable[[], int] = int
    ) -> _T:
        """Repeat `attempt` with back-off. A try that got further than any before it does not count as failed."""
        failures, furthest = 0, progress()
        while True:
            try:
                return attempt()
            except (
                TransientError,
                requests.RequestException,
                urllib3.exceptions.HTTPError,
            ) as error:
                reason = self._reason(url, error)
                failures = 0 if progress() > furthest else failures + 1
                furthest = max(furthest, progress())
                if failures > self.options.retries:
                    raise NoxNativeError(
                        f"could not fetch {shown(url)}: {reason}", _CHECK_NETWORK
                    ) from None
                asked = error.pause if isinstance(error, TransientError) else 0
                pause = min(
                    max(asked, 0.125 * 2**failures * random.uniform(1, 1.5)), _LONGEST_PAUSE
                )
                if pause > 2:
                    report.say(f"{shown(url)}: {reason}; trying again in {pause:.0f} s")
                if self.stop.wait(pause):
                    raise KeyboardInterrupt from None

    def size_of(self, url: str) -> int:
        """What the server says a file weighs, or 0. Only ever shown, never trusted."""
        try:
            with self.get(url, {"Accept-Encoding": "identity"}, "HEAD") as response:
                is_page = "html" in response.headers.get("Content-Type", "")
                return 0 if is_page else int(response.headers.get("Content-Length", 0))
        except (NoxNativeError, TransientError, requests.RequestException, ValueError):
            return 0

    def _reason(self, url: str, error: Exception) -> str:
        """Our own words for a failure. The libraries' messages quote addresses, credentials and all."""
        if isinstance(error, TransientError):
            return str(error)
        if isinstance(error, ValueError):
            raise UsageError(
                f"{shown(url)} or the proxy's address is not valid", "correct it"
            ) from None
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise NoxNativeError(
                f"the certificate of {urlsplit(url).hostname} is not trusted",
                "set PIP_CERT to the file of your certificate authority",
            ) from None
        if isinstance(error, requests.exceptions.ProxyError):
            return "the proxy refused or could not be reached"
        if isinstance(error, requests.Timeout) or "timed out" in str(error):
            return f"the connection stalled for {self.options.timeout:g} s (NOX_NATIVE_TIMEOUT sets this)"
        return (
            "the connection failed"
            if isinstance(error, requests.ConnectionError)
            else "the connection was cut"
        )


def shown(url: str) -> str:
    return report.redact(url.partition("?")[0].partition("#")[0])


@functools.cache
def network() -> Network:
    return Network(client_settings.read())


class _TlsAdapter(HTTPAdapter):
    """Trusts what pip does: the system's authorities, certifi's and the configured ones. They are loaded once."""

    def __init__(self, options: ClientSettings) -> None:
        super().__init__(pool_maxsize=16)
        self._options = options
        self._contexts: dict[bool, ssl.SSLContext] = {}
        self._loading = threading.Lock()

    def build_connection_pool_key_attributes(
        self, request: Any, verify: Any, cert: Any = None
    ) -> Any:
        host, _ = super().build_connection_pool_key_attributes(request, verify, cert)
        names = (host["host"], f"{host['host']}:{host['port']}")
        checked = not any(name in self._options.trusted_hosts for name in names)
        with self._loading:
            if checked not in self._contexts:
                self._contexts[checked] = self._context(checked)
        return host, {
            "ssl_context": self._contexts[checked],
            "cert_reqs": self._contexts[checked].verify_mode,
        }

    def cert_verify(self, conn: Any, url: Any, verify: Any, cert: Any) -> None:
        """The context has done this already."""

    def _context(self, checked: bool) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        variables = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")
        configured = {self._options.cert, *(os.environ.get(name, "") for name in variables)} - {""}
        path = ""
        try:
            for path in configured or [requests.utils.DEFAULT_CA_BUNDLE_PATH]:
                context.load_verify_locations(*((None, path) if os.path.isdir(path) else (path,)))
            if not os.environ.get("SSL_CERT_FILE"):
                context.load_default_certs()
            if path := self._options.client_cert:
                context.load_cert_chain(path)
        except OSError as error:
            raise UsageError(
                f"cannot use the certificate file {path}: {error}", "correct that setting"
            ) from None
        if not checked:
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        return context


class _FileAdapter(BaseAdapter):
    """Serves `file:` addresses, so that a folder can be the mirror."""

    def send(self, request: requests.PreparedRequest, *_: Any, **__: Any) -> requests.Response:
        path = url2pathname(urlsplit(request.url or "").path)
        path = os.path.join(path, "index.html") if os.path.isdir(path) else path
        response = requests.Response()
        response.url, response.request = request.url or "", request
        found = os.path.isfile(path)
        response.status_code = 200 if found else 404
        body = open(path, "rb") if found and request.method == "GET" else io.BytesIO()  # noqa: SIM115
        response.raw = urllib3.HTTPResponse(body, preload_content=False)
        response.headers["Content-Length"] = str(os.path.getsize(path) if found else 0)
        if path.endswith(".html"):
            response.headers["Content-Type"] = "text/html"
        return response

    def close(self) -> None:
        """Nothing stays open."""
