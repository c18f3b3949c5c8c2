"""Time `doctor` and `explain`, each beside a baseline from the same run. Linux only.

    python ci/bench_doctor.py [--runs N] [--log-mb N] [--cache DIR]

The first run downloads ONNX Runtime's CUDA stack for Linux and for Windows, about 3 GB together.
"""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

REPOSITORY = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "nox_native"]
STACK = "1.29.0"
_TAGS = {
    "windows": ["win_amd64"],
    "linux": [f"manylinux{each}_x86_64" for each in ("2014", "_2_27", "_2_28")],
}
_READ_ALL = """
import pathlib, sys
for path in filter(pathlib.Path.is_file, [pathlib.Path(sys.argv[1]), *pathlib.Path(sys.argv[1]).rglob("*")]):
    with path.open("rb") as file:
        while file.read(1 << 20): pass
"""
_CI_LINE = "2026-03-01T10:00:00.1234567Z \x1b[1m\x1b[92m   Compiling\x1b[0m package-{} v1.0.219 (/src/crates/package)\n"
_FAULT = "error while loading shared libraries: libcudnn.so.9: cannot open shared object file: No such file\n"


def measure(command: list[str], runs: int) -> tuple[float, float]:
    """Median seconds, and the largest process's peak memory in MB."""
    seconds, peak = [], 0.0
    for _ in range(runs):
        started = time.perf_counter()
        child = subprocess.Popen(command, cwd=REPOSITORY, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        seconds.append(time.perf_counter() - started)
        peak = max(peak, usage.ru_maxrss * 1024 / 1e6)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            sys.exit(f"{' '.join(command)} ended with exit code {child.returncode}")
    return statistics.median(seconds), peak


def row(name: str, command: list[str], baseline: str, against: list[str], runs: int) -> None:
    measure(against, 1)  # fills the page cache for both
    (seconds, peak), (other, _) = measure(command, runs), measure(against, runs)
    print(
        f"| {name} | {seconds:.2f} s | {peak:.0f} MB | {baseline}: {other:.2f} s | {seconds / other:.1f} |",
        flush=True,
    )


def stack(cache: Path, system: str) -> Path:
    folder = cache / f"stack-{STACK}-{system}"
    if not folder.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            pip = [
                sys.executable,
                "-m",
                "pip",
                "install",
                "-q",
                "--no-compile",
                "--only-binary=:all:",
            ]
            options = [
                f"--target={scratch}/out",
                "--python-version=3.11",
                *(f"--platform={t}" for t in _TAGS[system]),
            ]
            subprocess.run([*pip, *options, f"onnxruntime-gpu[cuda,cudnn]=={STACK}"], check=True)
            Path(scratch, "out").rename(folder)
    return folder


def main() -> None:
    tests = Path(
        os.environ.get("NOX_NATIVE_TEST_CACHE") or Path.home() / ".cache" / "nox-native-tests"
    )
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--log-mb", type=int, default=1000)
    parser.add_argument(
        "--cache",
        type=Path,
        default=tests,
        help="where downloads are kept (default: with the tests')",
    )
    options = parser.parse_args()
    os.environ.update(NOX_NATIVE_HOME=str(options.cache / "home"), NOX_NATIVE_LOCKED="1")
    subprocess.run([*COMMAND, "setup"], cwd=REPOSITORY, check=True, stdout=sys.stderr)
    stacks = {system: stack(options.cache / "doctor", system) for system in _TAGS}

    print("| Work | Time | Peak memory | Baseline | Ratio |\n|---|---|---|---|---|")
    for system, folder in stacks.items():
        size = sum(each.stat().st_size for each in folder.rglob("*") if each.is_file()) / 1e9
        scan = [*COMMAND, "doctor", "--library", str(folder), "--gpu=8.9", "--driver=580.95"]
        read = [sys.executable, "-c", _READ_ALL, str(folder)]
        row(
            f"Scan the {system.title()} CUDA stack ({size:.1f} GB)",
            scan,
            "reading it",
            read,
            options.runs,
        )
    empty = [sys.executable, "-m", "nox", "--list"]
    row(
        "`doctor` on the example, every feature",
        [*COMMAND, "doctor"],
        "`nox --list`",
        empty,
        options.runs,
    )
    named = [*COMMAND, "doctor", "--features=onnx-runtime"]
    row("The same with `-F onnx-runtime`", named, "`nox --list`", empty, options.runs)
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "build.log")
        lines = "".join(map(_CI_LINE.format, range(10_000)))
        with log.open("w") as file:
            while file.tell() < options.log_mb * 1e6:
                file.write(lines)
            file.write(_FAULT)
        explain, read = [*COMMAND, "explain", str(log)], [sys.executable, "-c", _READ_ALL, str(log)]
        row(
            f"`explain`, {options.log_mb} MB with colours and timestamps",
            explain,
            "reading it",
            read,
            1,
        )


if __name__ == "__main__":
    main()
