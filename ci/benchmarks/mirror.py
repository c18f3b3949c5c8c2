"""A mirror of conda-forge and PyPI on loopback. All its connections share one speed limit."""

from __future__ import annotations

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import rattler
import requests

from nox_native.sources.index_pages import list_files
from nox_native.sources.index_settings import Index
from nox_native.sources.network import network_for

CHANNEL = rattler.Channel("conda-forge").base_url.rstrip("/")
_PIECE_SIZE = 1 << 16


class Mirror(ThreadingHTTPServer):
    """Fetches a file when it is first asked for, so the first run through it must not be timed."""

    def __init__(self, megabits_a_second: float) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.bytes_sent = 0
        self._bytes_a_second = megabits_a_second * 1e6 / 8
        self._files: dict[str, bytes] = {}
        self._wheels: dict[str, str] = {}
        self._line = threading.Lock()
        self._line_is_free_at = 0.0
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def variables(self, scratch: Path) -> dict[str, str]:
        """Return what sends both nox-native and pixi here."""
        pixi_home = scratch / "pixi-home"
        pixi_home.mkdir(exist_ok=True)
        (pixi_home / "config.toml").write_text(f'[mirrors]\n"{CHANNEL}" = ["{self.url}/conda"]\n')
        return {
            "NOX_NATIVE_CONDA_MIRROR": f"{self.url}/conda",
            "NOX_NATIVE_PYPI_INDEX": f"{self.url}/simple",
            "PIXI_HOME": str(pixi_home),
        }

    def content_of(self, path: str) -> bytes:
        if path not in self._files:
            self._files[path] = self._fetch(path)
        return self._files[path]

    def _fetch(self, path: str) -> bytes:
        kind, _, name = path.strip("/").partition("/")
        if kind == "simple":
            wheels = list_files(Index(""), name, network_for(Path.cwd()))
            self._wheels |= {wheel.filename: wheel.url for wheel in wheels}
            links = [f'<a href="/wheels/{one.filename}">{one.filename}</a>' for one in wheels]
            return "\n".join(links).encode()
        response = requests.get(self._wheels[name] if kind == "wheels" else f"{CHANNEL}/{name}")
        response.raise_for_status()
        return response.content

    def wait_for_line(self, size: int) -> None:
        """Sleep until so many bytes would have passed. Time in which the line was idle is lost."""
        with self._line:
            self.bytes_sent += size
            # A sleep may end a little late, which must not count as idle time.
            start = max(self._line_is_free_at, time.monotonic() - 0.005)
            end = self._line_is_free_at = start + size / self._bytes_a_second
        time.sleep(max(0, end - time.monotonic()))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Mirror

    def do_GET(self) -> None:
        content = memoryview(self.server.content_of(self.path))
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.send_header(
            "Content-Type", "text/html" if self.path.endswith("/") else "application/zip"
        )
        self.end_headers()
        for start in range(0, len(content), _PIECE_SIZE):
            piece = content[start : start + _PIECE_SIZE]
            self.server.wait_for_line(len(piece))
            self.wfile.write(piece)

    def log_message(self, *_: object) -> None:
        """The table is the only output."""
