"""Turn a tool that the project's configuration defines into a recipe like any other."""

from __future__ import annotations

import re
from urllib.parse import urlsplit

from nox_native.base.records import replace
from nox_native.base.toml_files import Table
from nox_native.host.platforms import PLATFORMS, Platform
from nox_native.model.packages import Package, Source
from nox_native.model.recipe_files import SOURCE_KINDS, parse_source, with_defaults

_SOURCE_KEYS = (
    *SOURCE_KINDS,
    *("sha256", "bin", "lib", "env", "license", "publisher", "max-unpacked-mb", "library"),
)
DEFINITION_KEYS = (*_SOURCE_KEYS, *PLATFORMS)
"""The keys that make an entry under [tools] a definition, and not just a choice of version."""
_CONDA_WINDOWS_BIN = [".", "Library/bin", "Scripts", "bin"]


def parse_user_recipe(name: str, tool: Table, shipped: Package | None) -> Package:
    """Read a definition. One that has a shipped tool's name is called for by the same crates."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,39}", name):
        fix = "use up to 40 letters, digits, dots, dashes and underscores"
        tool.fail("", "is not a usable name", fix)
    sources = []
    for platform in PLATFORMS.values():
        table = _keys_for(platform, tool)
        source = parse_source(table)
        _check_origin(source, table)
        if source.kind or "path" in tool.values:
            sources.append(source)
    if not sources:
        fix = "add url and sha256, or pypi, conda, cargo or path"
        tool.fail("", "does not say where the tool comes from", fix)
    # A user's tool may be older than the shipped one of its name, and have nothing to do with it.
    is_unrelated = shipped and (shipped.based_on or shipped.plugin or shipped.is_compiler)
    if shipped is None or shipped.catalogued or is_unrelated:
        shipped = Package(name, ())
    if not shipped.sources:
        sources = [_marked_if_plain(source, tool) for source in sources]
    return replace(
        shipped,
        sources=tuple(sources),
        tested=(),
        project_files={},
        interchangeable=False,
        own_sdk=None,
        provider_features=None,
        user_defined=True,
    )


def _marked_if_plain(source: Source, tool: Table) -> Source:
    """Note a package that may be a Python program: the user has not said how it is used."""
    keys = {*tool.values, *tool.table(source.platforms[0]).values}
    names_a_path = "{root}" in str(source.exports.env)
    is_plain = keys.isdisjoint(("bin", "lib", "library")) and not names_a_path
    return replace(source, may_be_python=is_plain and source.kind in ("pypi", "conda"))


def _keys_for(platform: Platform, tool: Table) -> Table:
    """Collect the keys that apply on one platform."""
    common: dict[str, object] = {"platforms": platform.name}
    for key in _SOURCE_KEYS:
        value = tool.values.get(key)
        if isinstance(value, dict) and key != "env":  # as in url = { linux-x86_64 = "..." }
            tool.table(key).allow_only(PLATFORMS)
            value = value.get(platform.name)
        if value is not None:
            common[key] = value

    specific = tool.table(platform.name)  # as in linux-x86_64 = { url = "..." }
    specific.allow_only(_SOURCE_KEYS)
    if not specific.values:
        specific = Table({}, tool.file, tool.prefix)  # so that errors name the tool's own key
    if any(kind in specific.values for kind in SOURCE_KINDS):
        for key in (*SOURCE_KINDS, "sha256"):
            common.pop(key, None)

    table = with_defaults(specific, common)
    is_conda_on_windows = "conda" in table.values and platform.windows
    table.values.setdefault("bin", _CONDA_WINDOWS_BIN if is_conda_on_windows else "bin")
    return table


def _check_origin(source: Source, table: Table) -> None:
    if source.kind and not (source.specs and all(spec.strip() for spec in source.specs)):
        table.fail(source.kind, "is empty", "name a package or an address")
    if source.kind == "cargo" and not re.fullmatch(r"[A-Za-z][\w-]*", " ".join(source.specs)):
        table.fail("cargo", "is not one crate's name", 'write cargo = "NAME" and version = "1.2"')
    if source.kind != "url":
        return
    urls = table.paths("url")
    if len(urls) > 1 or not _is_address(urls[0]):
        fix = "for a file on this machine, use `path`"
        table.fail("url", "is not one http, https or file address", fix)
    if not re.fullmatch(r"[0-9a-f]{64}", source.sha256):
        fix = "get it from `sha256sum FILE`"
        table.fail("sha256", "must be the file's SHA-256, 64 hex digits", fix)


def _is_address(text: str) -> bool:
    try:
        urlsplit(text)
    except ValueError:
        return False
    return bool(re.match(r"(?i)https?://[^/]|file://", text))
