"""Compare nox-native with pixi, on the same tools. Usage: bench.py [--pixi PATH] [--rounds N]

It needs Linux, cargo and a network. The two take turns, so that both meet the same load. The
figures are medians.
"""

from __future__ import annotations

import argparse
import functools
import hashlib
import http.server
import os
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

REPOSITORY = Path(__file__).parents[1]
FILES = {
    "Cargo.toml": """
        [package]
        name = "bench"
        version = "0.1.0"
        edition = "2021"
        [dependencies]
        ort = { version = "=2.0.0-rc.11", default-features = false, features = ["std", "load-dynamic"] }
        [build-dependencies]
        bindgen = "0.72"
        prost-build = "0.14"
    """,
    "src/main.rs": "fn main() {}",
    "noxfile.py": "import nox_native\nnox_native.register()",
    "empty.py": "import nox\n@nox.session(python=False)\ndef empty(session): pass",
    "nox-native.toml": """
        platforms = ["linux-x86_64"]
        tools = { llvm = "20.1.8", protoc = "33.5", onnxruntime = "1.24.2" }
    """,
    "pixi.toml": """
        [workspace]
        channels = ["conda-forge"]
        platforms = ["linux-64"]
        [dependencies]
        libclang = { version = "==20.1.8", build = "default_*" }
        clang-20 = { version = "==20.1.8", build = "default_*" }
        libprotobuf = "==6.33.5"
        onnxruntime-cpp = { version = "==1.24.2", build = "*_cpu" }
    """,
}
# Our own share of a command, without cargo's.
OWN_COST = """
import resource, sys, time
from nox_native.cli.main import main
assert main(sys.argv[1:]) == 0
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(time.process_time(), int(peak.split()[1]) / 1000)
"""

Row = tuple[str, str, float, float, str]


class Bench:
    def __init__(self, scratch: Path, pixi: str, rounds: int) -> None:
        self.scratch, self.pixi, self.rounds = scratch, pixi, rounds
        self.project, self.home, self.cache = (
            scratch / "project",
            scratch / "home",
            scratch / "pixi-cache",
        )
        self.env = {
            **os.environ,
            "NOX_NATIVE_HOME": str(self.home),
            "PIXI_CACHE_DIR": str(self.cache),
        }
        self.ours, self.nox, self.python = (
            str(scratch / "venv/bin" / name) for name in ("nox-native", "nox", "python")
        )
        write(self.project, FILES)
        self.run(
            sys.executable, "-m", "venv", str(scratch / "venv")
        )  # installed as a user would, byte-compiled
        self.run(self.python, "-m", "pip", "install", "-q", "--upgrade", "pip")
        self.run(self.python, "-m", "pip", "uninstall", "-qy", "setuptools")
        self.run(self.python, "-m", "pip", "install", "-q", str(REPOSITORY))
        self.run(self.ours, "lock")
        self.run(pixi, "lock")
        self.pristine = shutil.copytree(
            self.project, scratch / "pristine", ignore=shutil.ignore_patterns(".pixi")
        )

    def run(self, *command: str, cwd: Path | None = None) -> str:
        done = subprocess.run(
            command, cwd=cwd or self.project, env=self.env, capture_output=True, text=True
        )
        if done.returncode:
            raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
        return done.stdout

    def race(
        self, ours: list[str], theirs: list[str], rounds: int, before: Callable[[int], Path]
    ) -> tuple[float, float]:
        """`before(side)` prepares one turn, and returns the folder for it."""
        times: tuple[list[float], list[float]] = ([], [])
        for _ in range(rounds):
            for side, command in enumerate((ours, theirs)):
                folder = before(side)
                start = time.perf_counter()
                self.run(*command, cwd=folder)
                times[side].append((time.perf_counter() - start) * 1000)
        return statistics.median(times[0]), statistics.median(times[1])

    def wipe(self, side: int) -> Path:
        for folder in ([self.home], [self.cache, self.project / ".pixi"])[side]:
            shutil.rmtree(folder, ignore_errors=True)
        os.sync()
        return self.project

    def checkout(self, _side: int) -> Path:
        return Path(
            shutil.copytree(self.pristine, tempfile.mkdtemp(dir=self.scratch), dirs_exist_ok=True)
        )

    def own_cost(self, folder: Path, *arguments: str) -> tuple[float, float]:
        seconds, megabytes = self.run(self.python, "-c", OWN_COST, *arguments, cwd=folder).split()[
            -2:
        ]
        return float(seconds) * 1000, float(megabytes)

    def against_pixi(self) -> Iterator[Row]:
        setup, install = [self.ours, "setup"], [self.pixi, "install", "--locked"]
        yield (
            "Cold set-up from a lock, against pixi",
            "ms",
            *self.race(setup, install, self.rounds, self.wipe),
            "1.0",
        )
        yield (
            "Disk used with caches, against pixi",
            "MB",
            disk(self.home),
            disk(self.cache, self.project / ".pixi"),
            "0.5",
        )
        yield (
            "New checkout, against pixi",
            "ms",
            *self.race(setup, install, 3 * self.rounds, self.checkout),
            "1.0",
        )
        for label, ours, theirs, target in (
            (
                "`nox-native exec -- true`, against `pixi run true`",
                [self.ours, "exec"],
                [self.pixi, "run", "true"],
                "1.5",
            ),
            (
                "`nox -s exec -- true`, against an empty session",
                [self.nox, "-s", "exec"],
                [self.nox, "-f", "empty.py", "-s", "empty"],
                "1.15",
            ),
        ):
            self.run(*ours, "--", "true")
            yield (
                label,
                "ms",
                *self.race([*ours, "--", "true"], theirs, 10 * self.rounds, lambda _: self.project),
                target,
            )

    def scaling(self) -> Iterator[Row]:
        costs = []
        for count in (5000, 500):
            folder = write(self.scratch / f"graph-{count}", workspace(count))
            self.run(self.ours, "lock", cwd=folder)
            runs = []
            for _ in range(3):
                shutil.rmtree(self.home / "warm", ignore_errors=True)
                runs.append(self.own_cost(folder, "env", "--json"))
            costs.append([statistics.median(column) for column in zip(*runs, strict=True)])
        yield "5,000 crates against 500: our CPU time", "ms", costs[0][0], costs[1][0], "10"
        yield "5,000 crates against 500: our peak memory", "MB", costs[0][1], costs[1][1], "10"

    def download_memory(self) -> Iterator[Row]:
        served = self.scratch / "served"
        served.mkdir()
        with http.server.ThreadingHTTPServer(
            ("127.0.0.1", 0), functools.partial(Quiet, directory=str(served))
        ) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            peaks = []
            for size in (1000, 10):
                archive = served / f"{size}.tar"
                with tarfile.open(archive, "w") as tar, open("/dev/zero", "rb") as zeros:
                    info = tarfile.TarInfo("data")
                    info.size = size * 1_000_000
                    tar.addfile(info, zeros)
                with archive.open("rb") as file:
                    sha256 = hashlib.file_digest(file, "sha256").hexdigest()
                url = f"http://127.0.0.1:{server.server_port}/{archive.name}"
                folder = write(
                    self.scratch / str(size),
                    {"nox-native.toml": f'[tools.big]\nurl = "{url}"\nsha256 = "{sha256}"'},
                )
                peaks.append(self.own_cost(folder, "setup")[1])
            server.shutdown()
        yield "Peak memory, a 1 GB download against 10 MB", "MB", peaks[0], peaks[1], "under 200 MB"


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        """The table is the only output."""


def write(folder: Path, files: dict[str, str]) -> Path:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text + "\n")
    return folder


def workspace(count: int) -> dict[str, str]:
    """A tree of path crates, each of which depends on up to four others."""
    files = {"Cargo.toml": '[workspace]\nmembers = ["c0"]\nresolver = "2"'}
    for index in range(count):
        children = [
            f'c{n} = {{ path = "../c{n}" }}'
            for n in range(4 * index + 1, min(4 * index + 5, count))
        ]
        package = (
            f'[package]\nname = "c{index}"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]'
        )
        files |= {
            f"c{index}/Cargo.toml": "\n".join([package, *children]),
            f"c{index}/src/lib.rs": "",
        }
    return files


def disk(*folders: Path) -> float:
    """Megabytes in use. A file with several hard links counts once."""
    statuses = (path.lstat() for folder in folders for path in folder.rglob("*"))
    return sum({status.st_ino: status.st_blocks for status in statuses}.values()) * 512 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pixi", default=shutil.which("pixi"), required=not shutil.which("pixi"))
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), given.pixi, given.rounds)
        print(
            f"{bench.run(given.pixi, '--version').strip()}, Python {sys.version.split()[0]}, {os.cpu_count()} cores\n"
        )
        print("| Measure | First | Second | Ratio | Target |\n|---|--:|--:|--:|--:|")
        for rows in (bench.against_pixi(), bench.scaling(), bench.download_memory()):
            for label, unit, ours, theirs, target in rows:
                print(
                    f"| {label} | {ours:,.0f} {unit} | {theirs:,.0f} {unit} | {ours / theirs:.2f} | {target} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
