"""Compile the libraries that our clang links for a target, once for all projects.

Every program for Windows needs them, so those are made before the build. For any other target
only C++ does, and the compiler's front runs this module when it first links some.
"""

from __future__ import annotations

import os
import sys
from pathlib import Path

import msgspec

from nox_native.base import file_locks, files, processes, report
from nox_native.base.errors import EXPECTED_ERRORS, NoxNativeError, for_user
from nox_native.env import clang
from nox_native.env.clang import RuntimeRecipe
from nox_native.plan.plans import Plan
from nox_native.store import folders, marker, staging
from nox_native.store import scripts as stored_scripts

_FLAGS = ("-c", "-O2", "-DNDEBUG", "-ffunction-sections", "-fdata-sections")
_MOST_AT_ONCE = 16  # each takes some hundred megabytes


def build_missing(plan: Plan) -> None:
    """Build those that are needed at once, and repair any. The plan's tools must be there."""
    for compiler in clang.among(plan):
        if compiler.runtime is None:
            continue
        file_locks.hold_shared(str(folders.usage_lock(compiler.runtime_folder)))
        is_wanted = compiler.family.msvc or compiler.runtime_folder.exists()
        if is_wanted and marker.damaged_files(compiler.runtime_folder):
            for script in compiler.scripts:
                stored_scripts.write(script, stored_scripts.path_of(script))
            _build(compiler.runtime)


def _build(runtime: RuntimeRecipe) -> None:
    root = Path(runtime.root)
    with file_locks.acquire(folders.install_lock(root)):
        if not marker.damaged_files(root):
            return  # another process got there first
        report.say(f"compiling {runtime.label}; this happens once")
        with staging.folder_for(root) as staged:
            staged.mkdir(parents=True)
            for (name, *other_names), jobs in runtime.archives:
                _make_archive(runtime, staged / name, jobs)
                for other_name in other_names:
                    files.link_or_copy(staged / name, staged / other_name)
            staging.put_in_place(staged, root, runtime.label, {})


def _make_archive(runtime: RuntimeRecipe, path: Path, jobs: list[list[str]]) -> None:
    from concurrent.futures import ThreadPoolExecutor

    work = path.parents[1]
    objects = [f"{path.stem}-{number}.o" for number in range(len(jobs))]
    compile_ = ["clang", *runtime.flags, *_FLAGS]
    commands = [
        [*compile_, *job, "-o", str(work / out)] for job, out in zip(jobs, objects, strict=True)
    ]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_AT_ONCE)) as pool:
        list(pool.map(lambda command: _run(runtime, command, Path(runtime.folder)), commands))
    _run(runtime, ["ar", "rcsD", str(path), *objects], work)


def _run(runtime: RuntimeRecipe, words: list[str], folder: Path) -> None:
    # The user's variables, such as CPATH, must not shape what every project shares.
    env = {
        name: value for name, value in os.environ.items() if name in ("SYSTEMROOT", "TEMP", "TMP")
    }
    finished = processes.capture_log([runtime.zig, *words], env=env, cwd=folder, known_as="clang")
    if not finished.ok:
        raise NoxNativeError(
            f"our clang cannot compile {runtime.label}: {finished.output.strip()}",
            "remove any `version` of it from [tools], and run `nox-native setup`",
        )


if __name__ == "__main__":
    try:
        _build(msgspec.json.decode(Path(sys.argv[1]).read_bytes(), type=RuntimeRecipe))
    except EXPECTED_ERRORS as error:
        sys.exit(f"error: {for_user(error)}")
