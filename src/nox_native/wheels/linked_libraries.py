"""Finish a wheel into which the repair has copied libraries from conda packages."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

from nox_native.base import report
from nox_native.binaries import signatures
from nox_native.model.tool import Tool
from nox_native.plan.plans import Plan
from nox_native.store import library_records
from nox_native.wheels.portable import wheel_file

_BUNDLED = ("*.libs/*", "**/.dylibs/*", "*.dylibs/*")
_HASH_FROM_REPAIR = re.compile(r"-[0-9a-f]{8,}$")
# Where a system keeps what a conda package keeps in its own folder. The rest is under /usr.
_SYSTEMS_FOLDERS = {b"/etc": b"/etc", b"/var": b"/var", b"/ssl": b"/etc/ssl", b"": b"/usr"}


def finish(plan: Plan, wheel: Path) -> None:
    """Add the licences of those libraries, and take this machine's paths out of every binary."""
    tools = [tool for tool in plan.tools if tool.members or tool.is_users_conda_tool]
    if not tools:
        return
    with wheel_file.edited(wheel) as root:
        bundled = {
            _HASH_FROM_REPAIR.sub("", library_records.stem_of(path.name))
            for pattern in _BUNDLED
            for path in root.glob(pattern)
        }
        for tool in tools:
            _add_licenses(tool, bundled, wheel_file.dist_info(root) / "licenses")
        for path in filter(wheel_file.is_native, wheel_file.files_of(root)):
            _remove_our_paths(path, tools)


def without_folder(data: bytes, folder: Path) -> bytes:
    """Turn each path under a folder into the system's, where a library then finds its settings.

    Slashes keep the length, since a Rust string has no NUL at its end that could move.
    """

    def replace(match: re.Match[bytes]) -> bytes:
        return _SYSTEMS_FOLDERS[match[1]].rjust(len(match[0]), b"/")

    written = re.escape(os.fsencode(folder.as_posix()))
    return re.sub(written + rb"((?:/etc|/var|/ssl)\b|)", replace, data)


def _add_licenses(tool: Tool, bundled: set[str], destination: Path) -> None:
    for package in _packages_of(tool, bundled):
        texts = tool.root / "licenses" / package
        if texts.is_dir():
            shutil.copytree(texts, destination / package, dirs_exist_ok=True)
        else:
            report.warn(f"the wheel holds a library of {package}, which has no licence text to add")


def _packages_of(tool: Tool, bundled: set[str]) -> list[str]:
    if record := library_records.read(tool.root):
        return sorted({record.owner_of(stem) for stem in bundled} - {""})
    # Nothing says which package a file came from, so all of them count.
    stems = {library_records.stem_of(path.name) for path in tool.root.glob("lib/*")}
    archives = tool.locked.archives if tool.locked and stems & bundled else ()
    return [archive.package for archive in archives]


def _remove_our_paths(path: Path, tools: list[Tool]) -> None:
    before = after = path.read_bytes()
    for tool in tools:
        after = without_folder(after, tool.root)
    if after == before:
        return
    path.write_bytes(after)
    signatures.renew(path)
