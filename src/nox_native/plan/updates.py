"""Compare a lock file with what it would become."""

from __future__ import annotations

import itertools

from msgspec import Struct

from nox_native.model import lockfile
from nox_native.model.lockfile import LockedTool
from nox_native.plan.locking import LockUpdate


class PackageChange(Struct, frozen=True):
    name: str
    locked: str
    latest: str


class ToolChange(Struct, frozen=True):
    name: str
    platform: str
    target: str
    locked: str | None
    """None for a tool that would be added."""
    latest: str | None
    """None for one that would be dropped."""
    packages: list[PackageChange]
    """Those that change by themselves, or while the tool's version stays."""


def between(update: LockUpdate) -> list[ToolChange]:
    before, after = set(update.before or ()), set(update.after)
    old, new = _by_variant(before - after), _by_variant(after - before)
    changes = []
    for variant in sorted(old.keys() | new.keys()):
        for was, becomes in itertools.zip_longest(old.get(variant, ()), new.get(variant, ())):
            tool = was or becomes
            packages = _packages(was, becomes) if was and becomes else []
            locked, latest = (one.version if one else None for one in (was, becomes))
            if packages or locked != latest:
                changes.append(
                    ToolChange(tool.name, tool.platform, tool.target, locked, latest, packages)
                )
    return changes


def _by_variant(tools: set[LockedTool]) -> dict[tuple[str, ...], list[LockedTool]]:
    found: dict[tuple[str, ...], list[LockedTool]] = {}
    for tool in lockfile.in_file_order(tools):
        variant = tool.name, tool.platform, tool.target, tool.component, tool.glibc, str(tool.cuda)
        found.setdefault(variant, []).append(tool)
    return found


def _packages(was: LockedTool, becomes: LockedTool) -> list[PackageChange]:
    locked = {archive.package: archive for archive in was.archives}
    changes = []
    for new in becomes.archives:
        old = locked.get(new.package)
        if old is None or new in was.archives:
            continue
        if old.version == new.version:  # another build of the same release
            changes.append(PackageChange(new.package, old.file, new.file))
        elif (old.version, new.version) != (was.version, becomes.version):
            changes.append(PackageChange(new.package, old.version, new.version))
    return changes
