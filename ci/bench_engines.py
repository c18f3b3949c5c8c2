"""Time the engine-cache check, and an `engines` run with nothing to do.

Usage: bench_engines.py [RUNS]

Caches and records go to a temporary folder. TensorRT-RTX goes into the usual toolchain directory.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks import turns

from nox_native.diagnose.probes import conv
from nox_native.store import folders

_FILE_SIZE, _FILES_PER_FOLDER = 10_000, 20
_EXEC = [sys.executable, "-m", "nox_native", "exec", "--", "true"]
_ENGINES = [sys.executable, "-m", "nox", "-s", "engines", "--", "net.onnx"]


def _once(command: list[str], folder: Path) -> float:
    started = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return (time.perf_counter() - started) * 1000


def _medians(cases: list[tuple[list[str], Path]], runs: int) -> list[float]:
    """Return each case's median milliseconds, after one run to warm it up."""
    measures = [partial(_once, *case) for case in cases]
    for warm_up in measures:
        warm_up()
    return turns.medians(measures, runs)


def _project(folder: Path, watched: int) -> Path:
    folder.mkdir()
    (folder / "noxfile.py").write_text("import nox_native\n\nnox_native.register()\n")
    cache = '[[engine-cache]]\ndirs = ["engines"]\nwatch = ["src/**/*.rs"]\n'
    (folder / "nox-native.toml").write_text(cache if watched else "")
    for number in range(watched):
        path = folder / "src" / str(number // _FILES_PER_FOLDER) / f"{number}.rs"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.urandom(_FILE_SIZE))
    return folder


def main(runs: int, scratch: Path) -> None:
    os.environ |= {
        "NOX_NATIVE_HOME": str(folders.home()),
        "XDG_CACHE_HOME": str(scratch / "cache"),
    }
    bare, small, large = (_project(scratch / str(count), count) for count in (0, 1_000, 10_000))
    time.sleep(2.1)  # younger files are read at every run
    base, *totals = _medians([(_EXEC, folder) for folder in (bare, small, large)], runs)
    print(f"exec with no cache: {base:.0f} ms")
    for count, total in zip(("1,000", "10,000"), totals, strict=True):
        print(
            f"with {count} watched files: {total:.0f} ms, {total / base:.1f}x; the check is {total - base:.0f} ms"
        )
    print(f"ten times the files cost {(totals[1] - base) / (totals[0] - base):.1f}x")

    (bare / "net.onnx").write_bytes(conv.model())
    built, current = _medians([([*_ENGINES, "--force"], bare), (_ENGINES, bare)], max(runs // 4, 1))
    print(
        f"engines: {built:.0f} ms to build one convolution; {current:.0f} ms, {current / built:.2f}x, if up to date"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(int(sys.argv[1]) if sys.argv[1:] else 61, Path(temporary))
