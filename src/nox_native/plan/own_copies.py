"""Locate a tool that the user already has, as a folder or an archive: `path` under [tools]."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from pathlib import Path

from nox_native.base.errors import UsageError
from nox_native.model import versions
from nox_native.model.recipes import Exports, OwnSdk
from nox_native.model.requirements import PlatformRequirement
from nox_native.model.tool import Tool
from nox_native.store import folders, marker

# Users often name a folder that is one level too high or too low.
_LIBRARY_FOLDERS = (".", "lib", "bin", "*/lib", "*/bin", "../lib", "../bin")


def locate(requirement: PlatformRequirement, project_root: Path) -> Tool:
    """Describe the user's copy.

    An SDK that is still in its archive has no version yet. Call `identify` after unpacking it.
    """
    written = requirement.setting.path.strip().strip('"')
    path = Path(os.path.abspath(project_root / os.path.expanduser(written)))
    name, recipe = requirement.name, requirement.recipe
    if not (recipe.user_defined or recipe.own_sdk):
        fix = f"add `bin`, `lib` or `env`, or {_remove_path(requirement)}"
        raise UsageError(f"`{name}` cannot be taken from a path alone", fix)
    if not path.exists():
        fix = f"correct it, or {_remove_path(requirement)}"
        raise UsageError(f"{name}: there is nothing at {path}", fix)

    root = path if path.is_dir() else folders.own_archive_folder(requirement, path)
    if recipe.own_sdk is None:
        version = requirement.setting.version
        return Tool(requirement, None, version, root, requirement.source.exports, path)
    unidentified = Tool(requirement, None, "", root, Exports(provides=(".",)), path)
    if path.is_file() and not marker.looks_whole(root, [root / "lib", root / "bin"]):
        return unidentified
    return identify(unidentified)


def identify(tool: Tool) -> Tool:
    """Read an SDK's version and folders from its files, and check that the crates can use it."""
    requirement, sdk = tool.requirement, tool.recipe.own_sdk
    if sdk is None or tool.version:
        return tool
    found = _find_library(tool, sdk)
    if found is None:
        raise UsageError(
            f"{tool.own_copy} does not hold {tool.name} for {requirement.platform.name}",
            "name the SDK's folder (the one with lib and include) or its archive, "
            f"or {_remove_path(requirement)}",
        )
    library, version = found
    for reason in requirement.reasons:
        if not versions.fits(version, reason.versions):
            raise UsageError(
                f"{reason}, but {tool.own_copy} holds {tool.name} {version}",
                f"{_remove_path(requirement)}, and the right version will be installed",
            )

    root = library.parents[1] if library.parent.name in ("lib", "bin") else library.parent
    env = dict(requirement.source.exports.env)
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
    pattern = re.compile(sdk.library[tool.requirement.platform.system])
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


def _remove_path(requirement: PlatformRequirement) -> str:
    return f"remove the `path` of `{requirement.name}` from {requirement.setting.file}"
