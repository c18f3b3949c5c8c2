"""Compile the start-up code and C++ library of our Windows toolchain, once for all projects."""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from nox_native.base import file_locks, processes, report
from nox_native.base.errors import NoxNativeError
from nox_native.env import windows_compiler
from nox_native.env.windows_compiler import EMPTY_LIBRARY, SOURCES, WindowsCompiler, facts
from nox_native.plan.plans import Plan
from nox_native.store import folders, marker, staging
from nox_native.store import scripts as stored_scripts

_FLAGS = ("-c", "-O2", "-DNDEBUG", "-ffunction-sections", "-fdata-sections")
_MOST_AT_ONCE = 16  # each takes some hundred megabytes


def build_missing(plan: Plan) -> None:
    """Build it if it is missing or damaged. The plan's tools must be there."""
    for compiler in windows_compiler.among(plan):
        root = compiler.runtime
        file_locks.hold_shared(str(folders.usage_lock(root)))
        if not marker.damaged_files(root):
            continue
        with file_locks.acquire(folders.install_lock(root)):
            if marker.damaged_files(root):  # or another process got there first
                report.say("compiling the C++ library for Windows; this happens once")
                with staging.folder_for(root) as staged:
                    _build(compiler, staged)
                    staging.put_in_place(staged, root, "the C++ library for Windows", {})


def _build(compiler: WindowsCompiler, staged: Path) -> None:
    for script in compiler.scripts:
        stored_scripts.write(script, stored_scripts.path_of(script))
    startup = [[str(SOURCES / name), "-fno-builtin"] for name in facts()["startup"]]
    for entry, flags in facts()["entry-points"].items():
        startup.append([str(SOURCES / "entry.c"), f"-DENTRY={entry}", *flags])
    cxx = [[str(SOURCES / name)] for name in facts()["cxx"]]
    for pattern in facts()["libcxx-sources"]:
        for path in sorted((compiler.libcxx / "src").glob(pattern)):
            cxx.append([path.relative_to(compiler.libcxx).as_posix(), *facts()["libcxx-flags"]])

    staged.mkdir(parents=True)
    for name, jobs in (("nox-native-startup", startup), ("nox-native-c++", cxx)):
        objects = [staged.with_name(f"{name}-{number}.o") for number in range(len(jobs))]
        clang = ["clang", *compiler.clang_flags(), *_FLAGS]
        commands = [[*clang, *job, "-o", str(out)] for job, out in zip(jobs, objects, strict=True)]
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_AT_ONCE)) as pool:
            list(pool.map(lambda command: _run(compiler, command, compiler.libcxx), commands))
        archive = ["ar", "rcsD", str(staged / f"{name}.lib"), *(path.name for path in objects)]
        _run(compiler, archive, staged.parent)
    (staged / EMPTY_LIBRARY).write_bytes(b"!<arch>\n")


def _run(compiler: WindowsCompiler, words: list[str], folder: Path) -> None:
    # The user's variables, such as CPATH, must not shape what every project shares.
    env = {
        name: value for name, value in os.environ.items() if name in ("SYSTEMROOT", "TEMP", "TMP")
    }
    finished = processes.capture_log([compiler.zig, *words], env=env, cwd=folder, known_as="clang")
    if not finished.ok:
        raise NoxNativeError(
            f"{compiler.tool.label} cannot compile its C++ library: {finished.output.strip()}",
            f"remove any `version` of `{compiler.tool.name}` from [tools], and run `nox-native setup`",
        )
