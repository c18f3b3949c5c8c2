"""Transports for requests: HTTPS that trusts what pip does, and `file:` addresses."""

from __future__ import annotations

import io
import os
import ssl
import threading
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import requests
import urllib3
from requests.adapters import BaseAdapter, HTTPAdapter

from nox_native.base.errors import UsageError
from nox_native.sources.client_settings import ClientSettings

_CERTIFICATE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")


class TlsAdapter(HTTPAdapter):
    """Trusts the system's authorities, certifi's and the configured ones, loading them once."""

    def __init__(self, settings: ClientSettings) -> None:
        super().__init__(pool_maxsize=16)
        self._settings = settings
        self._contexts: dict[bool, ssl.SSLContext] = {}
        self._loading = threading.Lock()

    def build_connection_pool_key_attributes(
        self, request: Any, verify: Any, cert: Any = None
    ) -> Any:
        server, _ = super().build_connection_pool_key_attributes(request, verify, cert)
        names = {server["host"], f"{server['host']}:{server['port']}"}
        context = self.context(verified=names.isdisjoint(self._settings.trusted_hosts))
        return server, {"ssl_context": context, "cert_reqs": context.verify_mode}

    def context(self, *, verified: bool) -> ssl.SSLContext:
        with self._loading:
            if verified not in self._contexts:
                self._contexts[verified] = self._make_context(verified)
            return self._contexts[verified]

    def cert_verify(self, conn: Any, url: Any, verify: Any, cert: Any) -> None:
        """Do nothing: the context already holds the certificates."""

    def _make_context(self, verified: bool) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        configured = {os.environ.get(name, "") for name in _CERTIFICATE_VARIABLES}
        configured = (configured | {self._settings.cert}) - {""}
        path = ""
        try:
            for path in configured or [requests.utils.DEFAULT_CA_BUNDLE_PATH]:
                if os.path.isdir(path):
                    context.load_verify_locations(capath=path)
                else:
                    context.load_verify_locations(cafile=path)
            if not os.environ.get("SSL_CERT_FILE"):
                context.load_default_certs()
            if path := self._settings.client_cert:
                context.load_cert_chain(path)
        except OSError as error:
            problem = f"cannot use the certificate file {path}: {error}"
            raise UsageError(problem, "correct that setting") from None
        if not verified:  # the user listed this host under pip's `trusted-host`
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        return context


class FileAdapter(BaseAdapter):
    """Serves `file:` addresses, so that a folder can be the mirror."""

    def send(self, request: requests.PreparedRequest, *_: Any, **__: Any) -> requests.Response:
        path = url2pathname(urlsplit(request.url or "").path)
        if os.path.isdir(path):
            path = os.path.join(path, "index.html")
        found = os.path.isfile(path)

        response = requests.Response()
        response.url = request.url or ""
        response.request = request
        response.status_code = 200 if found else 404
        response.headers["Content-Length"] = str(os.path.getsize(path) if found else 0)
        if path.endswith(".html"):
            response.headers["Content-Type"] = "text/html"
        # Closing the response closes the file.
        body = open(path, "rb") if found and request.method == "GET" else io.BytesIO()  # noqa: SIM115
        response.raw = urllib3.HTTPResponse(body, preload_content=False)
        return response

    def close(self) -> None:
        """Do nothing: no connection stays open."""
