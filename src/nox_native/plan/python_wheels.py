"""Choose, of a Python tool's locked wheels, those for the Python that is running."""

from __future__ import annotations

import sys

from nox_native.base.errors import NoxNativeError
from nox_native.base.records import replace
from nox_native.model.lockfile import Archive, LockedTool
from nox_native.model.needs import Build


def for_this_python(build: Build, locked: LockedTool) -> LockedTool:
    """Keep one wheel of each package. The lock has one for each version of Python."""
    if not (build.source.may_be_python and locked.source == "pypi"):
        return locked
    by_package: dict[str, list[Archive]] = {}
    for archive in locked.archives:
        by_package.setdefault(archive.package, []).append(archive)
    best = [_best_wheel(build, wheels) for wheels in by_package.values()]
    return replace(locked, archives=tuple(best))


def _best_wheel(build: Build, wheels: list[Archive]) -> Archive:
    from packaging import tags
    from packaging.utils import parse_wheel_filename

    if len(wheels) == 1:
        return wheels[0]
    by_tag = {tag: wheel for wheel in wheels for tag in parse_wheel_filename(wheel.file)[3]}
    for tag in tags.sys_tags():
        if tag in by_tag:
            return by_tag[tag]
    python = f"Python {sys.version_info.major}.{sys.version_info.minor}"
    raise NoxNativeError(
        f"{build.name} needs {wheels[0].package}, of which the lock has no wheel for {python} here",
        f"run `nox -s lock -- {build.name}`, or take the tool from conda-forge",
    )
