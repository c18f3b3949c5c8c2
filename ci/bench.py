"""Compare nox-native with pixi, cargo, cargo-zigbuild and auditwheel, as ratios in one run.

It needs Linux, cargo, pixi and a network, and a Python that has nox-native installed.
"""

from __future__ import annotations

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks import (
    against_auditwheel,
    against_pixi,
    against_zigbuild,
    growth,
    memory,
    workspaces,
)
from benchmarks.harness import REPOSITORY, Bench

PARTS = {
    "first-run": against_pixi.first_run,
    "tools": against_pixi.tools,
    "libraries": against_pixi.libraries,
    "more-libraries": growth.libraries,
    "more-targets": growth.targets,
    "cross": against_zigbuild.cross_builds,
    "bundle": against_auditwheel.bundles,
    "first-command": workspaces.first_command,
    "no-cargo-lock": workspaces.without_cargo_lock,
    "many-crates": workspaces.many_crates,
    "memory": memory.large_download,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pixi", default=shutil.which("pixi"), required=not shutil.which("pixi"))
    parser.add_argument("--rounds", type=int, default=7, help="runs of each cold set-up")
    parser.add_argument("--only", action="append", choices=PARTS, help="run just this part")
    parser.add_argument("--source", type=Path, default=REPOSITORY, help="another checkout to time")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), os.path.abspath(given.pixi), given.rounds)
        bench.install(given.source.resolve())
        pixi = bench.run([bench.pixi, "--version"], bench.scratch).strip()
        print(f"{pixi}, Python {sys.version.split()[0]}, {os.cpu_count()} cores\n")
        print("| Measure | nox-native | Compared with | Ratio |\n|---|--:|--:|--:|")
        for name in given.only or PARTS:
            for row in PARTS[name](bench):
                print(row, flush=True)


if __name__ == "__main__":
    main()
