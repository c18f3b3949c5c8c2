"""A tool that the project's configuration defines, turned into a recipe like any other."""

from __future__ import annotations

import dataclasses
import re

from nox_native.base.toml_files import Table
from nox_native.host.platforms import PLATFORMS
from nox_native.model.recipes import KINDS, Recipe, Source, overlay, parse_source

_SOURCE_KEYS = (*KINDS, "sha256", "bin", "lib", "env", "license", "publisher", "max-unpacked-mb")
OWN_KEYS = (*_SOURCE_KEYS, *PLATFORMS)
_CONDA_WINDOWS_BIN = (".", "Library/bin", "Scripts", "bin")


def own_recipe(name: str, tool: Table, shipped: Recipe | None) -> Recipe:
    """Under a shipped tool's name, the same crates call for it, but it comes from the project's source."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,39}", name):
        tool.fail(
            "", "is not a usable name", "use up to 40 letters, digits, dots, dashes and underscores"
        )
    sources = tuple(filter(None, (_source(tool, platform) for platform in PLATFORMS)))
    if not sources:
        tool.fail(
            "",
            "does not say where the tool comes from",
            "add url and sha256, or pypi, conda or path",
        )
    return dataclasses.replace(
        shipped or Recipe(name, ()), sources=sources, tested=(), own_sdk=None, own=True
    )


def _source(tool: Table, platform: str) -> Source | None:
    shared = {key: tool.values[key] for key in _SOURCE_KEYS if key in tool.values}
    for key, value in list(shared.items()):
        if isinstance(value, dict) and key != "env":  # url = { linux-x86_64 = "..." }
            tool.table(key).allow(PLATFORMS)
            del shared[key]
            if platform in value:
                shared[key] = value[platform]
    specific = tool.table(platform)
    specific.allow(_SOURCE_KEYS)
    if any(kind in specific.values for kind in KINDS):
        shared = {key: value for key, value in shared.items() if key not in (*KINDS, "sha256")}
    table = overlay(
        {**shared, "platforms": platform},
        specific if specific.values else Table({}, tool.file, tool.prefix),
    )
    if "bin" not in table.values:
        table.values["bin"] = (
            list(_CONDA_WINDOWS_BIN) if "conda" in table.values and "windows" in platform else "bin"
        )
    source = parse_source(table)
    if source.kind and not (source.specs and all(spec.strip() for spec in source.specs)):
        table.fail(source.kind, "is empty", "name a package or an address")
    if source.kind == "url":
        if len(source.specs) > 1 or not re.match(r"(?i)https?://[^/]|file://", source.specs[0]):
            table.fail(
                "url",
                "is not one http, https or file address",
                "for a file on this machine, use `path`",
            )
        if not re.fullmatch(r"[0-9a-f]{64}", source.sha256):
            table.fail(
                "sha256",
                "must be the file's SHA-256, 64 hex digits",
                "get it from `sha256sum FILE`",
            )
    return source if source.kind or "path" in tool.values else None
