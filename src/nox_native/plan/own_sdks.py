"""Recognise the user's own SDK, whose version is in the names of its libraries."""

from __future__ import annotations

import os
import re
from pathlib import Path

from nox_native.base.errors import UsageError
from nox_native.base.records import replace
from nox_native.model import versions
from nox_native.model.packages import Exports, OwnSdk
from nox_native.model.tool import Tool

# Users often name a folder that is one level too high or too low.
_LIBRARY_FOLDERS = (".", "lib", "bin", "*/lib", "*/bin", "../lib", "../bin")


def identify(tool: Tool, sdk: OwnSdk) -> Tool:
    """Read an SDK's version and folders from its files, and check that the crates can use it."""
    build = tool.need
    found = _find_library(tool, sdk)
    if found is None:
        raise UsageError(
            f"{tool.own_copy} does not hold {tool.name} for {build.platform.name}",
            "name the SDK's folder (the one with lib and include) or its archive, "
            f"or {build.remove_path}",
        )
    library, version = found
    for reason in build.reasons:
        if not versions.fits(version, reason.versions):
            raise UsageError(
                f"{reason}, but {tool.own_copy} holds {tool.name} {version}",
                f"{build.remove_path}, and the right version will be installed",
            )

    root = library.parents[1] if library.parent.name in ("lib", "bin") else library.parent
    env = dict(build.source.exports.env)
    if (root / sdk.header).is_file():
        env |= sdk.env
    exports = Exports(
        lib=(library.parent.relative_to(root).as_posix(),),
        env=env,
        provides=(library.relative_to(root).as_posix(),),
    )
    return replace(tool, version=version, root=root, exports=exports)


def _find_library(tool: Tool, sdk: OwnSdk) -> tuple[Path, str] | None:
    """Find the SDK's library, and the version in its name."""
    pattern = re.compile(sdk.library[tool.need.platform.system])
    for folder in _LIBRARY_FOLDERS:
        numbers_by_path = {}
        for path in tool.root.glob(f"{folder}/*"):
            if match := pattern.fullmatch(path.name):
                numbers_by_path[path] = match.groups()
        if len({numbers[:2] for numbers in numbers_by_path.values()}) > 1:
            choices = ", ".join(sorted({str(path.parent) for path in numbers_by_path}))
            problem = f"{tool.root} holds several versions of {tool.name}: {choices}"
            raise UsageError(problem, "name one of them")
        for path, numbers in numbers_by_path.items():
            return Path(os.path.normpath(path)), ".".join(numbers)
    return None
