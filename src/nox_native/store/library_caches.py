"""Make the caches through which libraries find their plugins and schemas, as conda would."""

from __future__ import annotations

import os
import re
from pathlib import Path

from nox_native.base import files, processes, report
from nox_native.host import platforms
from nox_native.model import conda_rules
from nox_native.model.conda_rules import LibraryCache
from nox_native.model.lockfile import LockedTool
from nox_native.store.library_records import OUR_COPIES

PROGRAMS = "libexec"
"""Where a prefix keeps the programs for that, which do not belong on PATH."""

_SECONDS_TO_RUN = 120


def make_all(locked: LockedTool, staged: Path, root: Path) -> list[str]:
    """Make the caches of a staged tool, for its folder `root`. Returns those that name it."""
    naming_root = []
    runs_here = locked.platform == platforms.host().name
    for cache in conda_rules.read().caches_of(locked) if runs_here else ():
        places = [staged / folder / cache.program for folder in (PROGRAMS, "bin")]
        program = next(filter(Path.is_file, places), None)
        if program and _make(cache, program, staged, root) and cache.plugins:
            naming_root.append(cache.file)
    return naming_root


def _make(cache: LibraryCache, program: Path, staged: Path, root: Path) -> bool:
    path = staged / cache.file
    arguments = sorted((staged / cache.plugins).glob("*.so")) if cache.plugins else [path.parent]
    if not arguments:
        return False
    path.unlink(missing_ok=True)  # it may be a package's, by a hard link
    libraries = os.pathsep.join(str(staged / folder) for folder in ("lib", OUR_COPIES))
    env = {platforms.host().loader_variable: libraries}
    finished = processes.capture([program, *arguments], env=env, timeout=_SECONDS_TO_RUN)
    if not finished.ok:
        report.warn(f"{root / cache.file} cannot be made: {finished.errors.strip()}")
    elif cache.plugins:
        files.write_atomically(path, os.fsencode(_naming(root / cache.plugins, finished.output)))
    return finished.ok


def _naming(folder: Path, listing: str) -> str:
    """Put each plugin in `folder`, and drop the comments, which name the staging folder."""
    start = re.sub(r'["\\]', r"\\\g<0>", str(folder))
    listing = re.sub(r"(?m)^#.*\n", "", listing)
    return re.sub(r'(?m)^".*(/[^/]+\.so" ?)$', lambda line: f'"{start}{line[1]}', listing)
