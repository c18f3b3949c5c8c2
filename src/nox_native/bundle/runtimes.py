"""Read from an installed tool which libraries programs open at run time, and how."""

from __future__ import annotations

import re
from pathlib import Path

from nox_native.model.tool import Tool
from nox_native.store.library_records import stem_of

LIBRARY_NAME = re.compile(r".*\.(dll|dylib|so[.\d]*)", re.IGNORECASE)


def libraries_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if LIBRARY_NAME.fullmatch(path.name))


def libraries_of(tool: Tool) -> list[Path]:
    paths = [path for folder in tool.exports.lib for path in libraries_in(tool.path(folder))]
    if tool.own_copy and tool.key_files:  # its folder may be the system's
        start = stem_of(tool.key_files[0].name)
        paths = [path for path in paths if path.name.lower().startswith(start)]
    return paths


def variables_of(tool: Tool) -> dict[str, Path]:
    """Find the variables that hold the path of one of a tool's libraries."""
    variables, libraries = {}, libraries_of(tool)
    for name, template in tool.exports.env.items():
        if template and template.startswith("{root}/"):
            path = tool.path(template.removeprefix("{root}/"))
            if path in libraries:
                variables[name] = path.with_name(path.resolve().name)
    return variables
