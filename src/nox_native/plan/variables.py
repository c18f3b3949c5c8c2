"""What the environment needs for a set of tools. A pure function of the tools and the platform."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import PurePath, PurePosixPath, PureWindowsPath

from nox_native.host.platforms import Platform
from nox_native.model import versions
from nox_native.model.edits import Edit, quote_for_clang
from nox_native.store.folders import Tool

CLANG_ARGUMENTS = "BINDGEN_EXTRA_CLANG_ARGS"


def for_tools(tools: Sequence[Tool], host: Platform, own_clang_arguments: str = "") -> list[Edit]:
    paths: dict[str, list[str]] = {"PATH": []}
    variables: dict[str, str | None] = {}
    clang = []
    for tool in tools:
        root: PurePath = (PureWindowsPath if host.windows else PurePosixPath)(tool.root)
        fields = {**versions.fields(tool.version), "exe": host.exe}
        exports = tool.exports
        if tool.want.platform == host:
            for name, folders in (("PATH", exports.bin), (host.loader_variable, exports.lib)):
                for folder in folders:
                    paths.setdefault(name, []).append(str(root / versions.fill(folder, fields)))
        for env in (exports.env, *(reason.env for reason in tool.want.need.reasons)):
            for name, value in env.items():
                variables[name.upper() if host.windows else name] = value and _expand(
                    value, root, fields
                )
        clang += [
            versions.fill(each, {**fields, "root": root.as_posix()}) for each in exports.clang_args
        ]
    edits: list[Edit] = [
        ("path", name, list(dict.fromkeys(folders))) for name, folders in paths.items()
    ]
    edits += [
        ("unset", name, []) if value is None else ("set", name, [value])
        for name, value in variables.items()
    ]
    if clang:
        edits.append(
            ("clang", CLANG_ARGUMENTS, [" ".join(map(quote_for_clang, clang)), own_clang_arguments])
        )
    return edits


def _expand(value: str, root: PurePath, fields: dict[str, str]) -> str:
    """A value that is one path into the tool gets the platform's separators."""
    if value.startswith("{root}/") and isinstance(root, PureWindowsPath) and " " not in value:
        value = value.replace("/", "\\")
    return versions.fill(value, {**fields, "root": str(root)})
