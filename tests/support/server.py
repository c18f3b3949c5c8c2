"""An HTTP server on loopback that serves files, a package index and a conda channel, and misbehaves on request."""

import hashlib
import io
import json
import re
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import zstandard

from support.archives import tar


class Server(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.files = {}
        self.faults = []
        """What the next downloads meet, in order: a status, or "cut", "stall", "no-ranges"."""
        self.requests = []
        self.unchanged = []
        """The paths for which the client's copy was current."""
        self.authorization = None
        self.type_of_pages = "text/html"
        self.stalled = threading.Event()
        self.closing = threading.Event()
        self.refused = {}
        """The status with which some paths are always answered."""
        self._conda = {}
        self._list_conda_packages()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients are killed on purpose."""

    def tool(self, data, name="widget", file="widget-1.0.tar.gz", sha256=None, more=""):
        """Serve a file, and return the configuration of a tool that comes from it."""
        self.files[f"/{file}"] = data
        sha256 = sha256 or hashlib.sha256(data).hexdigest()
        return f'[tools.{name}]\nurl = "{self.url}/{file}"\nsha256 = "{sha256}"\n{more}\n'

    def wheel(self, name, version, files, tag="py3-none-any", attributes=""):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for path, text in files.items():
                archive.writestr(zipfile.ZipInfo(path), text)
        file = f"{name}-{version}-{tag}.whl"
        self.files[f"/files/{file}"] = buffer.getvalue()
        sha256 = hashlib.sha256(buffer.getvalue()).hexdigest()
        link = f'<a href="../../files/{file}#sha256={sha256}" {attributes}>{file}</a>'
        self.files[f"/simple/{name}/"] = (
            self.files.get(f"/simple/{name}/", b"<!DOCTYPE html>") + link.encode()
        )

    def conda(self, name, version, files, depends=(), paths=()):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            info = {
                "info/paths.json": json.dumps({"paths": list(paths)}),
                "info/licenses/COPYING": f"of {name}",
            }
            for part, content in (("pkg", files), ("info", info)):
                archive.writestr(
                    f"{part}-{name}-{version}-0.tar.zst", zstandard.compress(tar(content, ""))
                )
        data, file = buffer.getvalue(), f"{name}-{version}-0.conda"
        self.files[f"/conda/noarch/{file}"] = data
        self._conda[file] = {
            "name": name,
            "version": version,
            "build": "0",
            "build_number": 0,
            "depends": list(depends),
            "subdir": "noarch",
            "license": "MIT",
            "size": len(data),
            "sha256": hashlib.sha256(data).hexdigest(),
        }
        self._list_conda_packages()

    def _list_conda_packages(self):
        self.files["/conda/noarch/repodata.json"] = json.dumps(
            {"packages": {}, "packages.conda": self._conda}
        ).encode()

    @property
    def downloads(self):
        return [(path, start) for method, path, start in self.requests if method == "GET"]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        server, path = self.server, urlsplit(self.path).path
        ranged = re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", ""))
        start = int(ranged[1]) if ranged else 0
        server.requests.append((self.command, path, start))
        fault = server.faults.pop(0) if server.faults and self.command == "GET" else None
        fault = server.refused.get(path, fault)
        if server.authorization not in (None, self.headers.get("Authorization")):
            fault = 401
        if isinstance(fault, int) or path not in server.files:
            return self.send_error(fault if isinstance(fault, int) else 404)
        data, start = server.files[path], 0 if fault == "no-ranges" else start
        etag = f'"{hashlib.sha256(data).hexdigest()}"'
        if self.headers.get("If-None-Match") == etag:
            server.unchanged.append(path)
            self.send_response(304)
            return self.end_headers()
        if start and start >= len(data):
            return self.send_error(416)
        self.send_response(206 if start else 200)
        self.send_header("ETag", etag)
        self.send_header("Content-Length", str(len(data) - start))
        self.send_header(
            "Content-Type",
            server.type_of_pages if path.endswith("/") else "application/octet-stream",
        )
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(data) - 1}/{len(data)}")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(
                data[start : (start + len(data)) // 2 if fault in ("cut", "stall") else None]
            )
        if fault == "stall":
            server.stalled.set()
            server.closing.wait(60)
        return None

    do_HEAD = do_GET
