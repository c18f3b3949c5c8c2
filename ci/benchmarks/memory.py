"""Show that memory does not grow with the size of a download."""

from __future__ import annotations

import functools
import hashlib
import http.server
import tarfile
import threading
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Bench, Row


def large_download(bench: Bench) -> Iterator[Row]:
    served = bench.scratch / "served"
    served.mkdir()
    handler = functools.partial(_Quiet, directory=str(served))
    peaks = []
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for megabytes in (1000, 10):
            name = f"{megabytes}.tar"
            sha256 = _write_archive(served / name, megabytes)
            url = f"http://127.0.0.1:{server.server_port}/{name}"
            config = f'[tools.big]\nurl = "{url}"\nsha256 = "{sha256}"'
            project = bench.write(str(megabytes), {"nox-native.toml": config})
            peaks.append(bench.own_cost(project, "setup")[1])
        server.shutdown()
    yield Row("Peak memory for a 1 GB download, and for 10 MB", "MB", peaks[0], peaks[1])


def _write_archive(path: Path, megabytes: int) -> str:
    with tarfile.open(path, "w") as tar, open("/dev/zero", "rb") as zeros:
        info = tarfile.TarInfo("data")
        info.size = megabytes * 1_000_000
        tar.addfile(info, zeros)
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class _Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        """The table is the only output."""
