"""Install nox-native as a user would, and time commands by turns."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from subprocess import PIPE, STDOUT

from benchmarks import turns

REPOSITORY = Path(__file__).parents[2]
# Prints our own share of a command, without cargo's: seconds of CPU, and the peak in megabytes.
_OWN_COST = """
import sys, time
from nox_native.cli.main import main
assert main(sys.argv[1:]) == 0
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(time.process_time(), int(peak.split()[1]) / 1000)
"""


@dataclass(frozen=True)
class Row:
    label: str
    unit: str
    ours: float
    other: float

    def __str__(self) -> str:
        figures = [f"{value:,.0f} {self.unit}" for value in (self.ours, self.other)]
        cells = [self.label, *figures, f"{self.ours / self.other:.2f}"]
        return f"| {' | '.join(cells)} |"


@dataclass(frozen=True)
class Side:
    """One of two commands that are compared."""

    command: list[str]
    prepare: Callable[[], Path]
    """Runs untimed before each turn, and returns the folder for it."""
    env: Mapping[str, str] = field(default_factory=dict)
    last_words: str = ""
    """If set, the clock stops when the command prints this, and not when it exits."""
    first_words: str = ""
    """If set, the clock starts when the command prints this."""


class Bench:
    def __init__(self, scratch: Path, pixi: str, rounds: int) -> None:
        self.scratch = scratch
        self.pixi = pixi
        self.rounds = rounds
        self.home = scratch / "home"
        self.pixi_cache = scratch / "pixi-cache"
        self.ours = str(scratch / "venv/bin/nox-native")
        self.nox = str(scratch / "venv/bin/nox")
        self._python = str(scratch / "venv/bin/python")
        self._env = {
            **os.environ,
            "NOX_NATIVE_HOME": str(self.home),
            "PIXI_CACHE_DIR": str(self.pixi_cache),
        }
        self._env.pop("PYTHONDONTWRITEBYTECODE", None)

    def install(self, source: Path) -> None:
        self.run([sys.executable, "-m", "venv", "venv"], self.scratch)
        for arguments in (["install", "-U", "pip"], ["uninstall", "-y", "setuptools"]):
            self.run([self._python, "-m", "pip", *arguments], self.scratch)
        self.run([self._python, "-m", "pip", "install", str(source)], self.scratch)

    def run(self, command: list[str], folder: Path, env: Mapping[str, str] | None = None) -> str:
        env = {**self._env, **(env or {})}
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
        return done.stdout

    def race(self, label: str, ours: Side, other: Side, *, repeat: int = 1) -> Row:
        """Time the two sides by turns, and compare their medians."""
        measures = [partial(self._time, side) for side in (ours, other)]
        our_seconds, other_seconds = turns.medians(measures, repeat * self.rounds)
        return Row(label, "ms", our_seconds * 1000, other_seconds * 1000)

    def _time(self, side: Side) -> float:
        folder, env = side.prepare(), {**self._env, **side.env}
        start = time.perf_counter()
        printed, said_so_at = "", 0.0
        with subprocess.Popen(
            side.command, cwd=folder, env=env, stdout=PIPE, stderr=STDOUT, text=True
        ) as child:
            for line in child.stdout or ():
                printed += line
                if side.first_words and side.first_words in line:
                    start = time.perf_counter()
                if side.last_words and side.last_words in line:
                    said_so_at = time.perf_counter()
        end = said_so_at if side.last_words else time.perf_counter()
        if child.returncode or not end:
            raise SystemExit(f"{' '.join(side.command)} failed:\n{printed}")
        return end - start

    def own_cost(self, folder: Path, *arguments: str) -> tuple[float, float]:
        """Run nox-native, and return its milliseconds of CPU and its peak memory in megabytes."""
        printed = self.run([self._python, "-c", _OWN_COST, *arguments], folder)
        seconds, megabytes = printed.split()[-2:]
        return float(seconds) * 1000, float(megabytes)

    def write(self, name: str, files: Mapping[str, str]) -> Path:
        """Make a project."""
        folder = self.scratch / name
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text + "\n")
        return folder

    def new_checkout(self, project: Path) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        shutil.copytree(project, folder, ignore=shutil.ignore_patterns(".pixi"), dirs_exist_ok=True)
        return folder


def wipe(*folders: Path) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
    os.sync()


def disk(*folders: Path) -> float:
    """Megabytes in use. A file with several hard links counts once."""
    statuses = (path.lstat() for folder in folders for path in folder.rglob("*"))
    return sum({status.st_ino: status.st_blocks for status in statuses}.values()) * 512 / 1e6
