"""What our clang needs in place of Microsoft's libraries, and to find mingw-w64's."""

from __future__ import annotations

import json
from pathlib import Path

from nox_native.model import recipe_files
from nox_native.model.families import Msvc
from nox_native.model.scripts import Script
from nox_native.model.tool import Tool

SOURCES = recipe_files.FOLDER / "scripts" / "windows"
_STARTUP_LIBRARY = "nox-native-startup.lib"
_EMPTY_LIBRARY = "empty.lib"


def startup_archives(stand_in: Msvc) -> list[tuple[list[str], list[list[str]]]]:
    jobs = [[str(SOURCES / name), "-fno-builtin"] for name in stand_in.startup]
    for entry, flags in stand_in.entry_points.items():
        jobs.append([str(SOURCES / "entry.c"), f"-DENTRY={entry}", *flags])
    return [([_STARTUP_LIBRARY], jobs), ([_EMPTY_LIBRARY], [])]


def cxx_jobs(stand_in: Msvc) -> list[list[str]]:
    return [[str(SOURCES / name)] for name in stand_in.cxx]


def header_names(required: list[Tool]) -> Script:
    """With this, clang finds `Windows.h` on a disk that minds case."""
    folder = required[0].root / "include"
    return _overlay(folder, {path.name: path for path in folder.glob("*.h")})


def library_names(stand_in: Msvc, required: list[Tool], runtime: Path) -> Script:
    """With this, lld finds `libuser32.a` as `User32.lib`."""
    paths = [path for tool in required for path in tool.root.glob("lib/lib*.a")]
    names = {f"{path.stem.removeprefix('lib')}.lib": path for path in paths}
    names |= {f"{name}.lib": runtime / _EMPTY_LIBRARY for name in stand_in.empty_libraries}
    return _overlay(runtime, names)


def _overlay(folder: Path, files: dict[str, Path]) -> Script:
    """Make a file that has LLVM's programs see `files` in `folder`, under names in any case."""
    entries = [
        {"type": "file", "name": name, "external-contents": str(files[name])}
        for name in sorted(files)
    ]
    root = {"type": "directory", "name": str(folder), "contents": entries}
    overlay = {"version": 0, "case-sensitive": "false", "roots": [root]}
    return Script("overlay.yaml", json.dumps(overlay, ensure_ascii=False))
