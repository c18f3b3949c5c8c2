"""The project's configuration: `[tool.nox-native]` or `nox-native.toml`, and the machine's local file."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nox_native.base.errors import UsageError
from nox_native.base.toml_files import Table, read_toml, suggest
from nox_native.host.platforms import PLATFORMS
from nox_native.model import recipes
from nox_native.model.own_tools import OWN_KEYS, own_recipe
from nox_native.model.recipes import Recipe
from nox_native.project.engine_config import Engine, EngineCache, parse_engine, parse_engine_cache

FILE = "nox-native.toml"
LOCAL_FILE = "nox-native.local.toml"
KEYS = (
    *("manifest", "platforms", "features", "mock-features", "gpu-features"),
    *("cuda", "sccache", "tools", "engine-cache", "engine"),
)
TOOL_KEYS = ("version", "always", "platforms", "path")


@dataclass(frozen=True)
class ToolSetting:
    version: str = ""
    """A prefix; empty for the default."""
    always: bool = False
    platforms: tuple[str, ...] = ()
    path: str = ""
    file: str = ""
    """The name of the file that lists this tool, for messages."""


@dataclass(frozen=True)
class Config:
    manifest: str
    platforms: tuple[str, ...]
    features: tuple[str, ...]
    mock_features: tuple[str, ...]
    gpu_features: tuple[str, ...]
    cuda: int
    """0 leaves the choice to the driver."""
    sccache: bool
    tools: dict[str, ToolSetting]
    recipes: dict[str, Recipe]
    """The shipped recipes and the project's own."""
    engine_caches: tuple[EngineCache, ...]
    engines: tuple[Engine, ...]


def shared_table(root: Path) -> Table | None:
    """The committed configuration, if this folder has any."""
    pyproject = root / "pyproject.toml"
    found = None
    if pyproject.is_file() and re.search(rb"nox.native|\0", pyproject.read_bytes()):
        tool = Table(read_toml(pyproject), pyproject).table("tool")
        if "nox_native" in tool.values:
            tool.fail("nox_native", "is not a known table", "did you mean `[tool.nox-native]`?")
        if "nox-native" in tool.values:
            found = tool.table("nox-native")
    if not (root / FILE).is_file():
        return found
    if found:
        raise UsageError(
            f"both {root / FILE} and {pyproject} configure nox-native", "keep one of the two"
        )
    return _own_file(root / FILE)


def local_table(root: Path) -> Table | None:
    return _own_file(root / LOCAL_FILE) if (root / LOCAL_FILE).is_file() else None


def _own_file(path: Path) -> Table:
    table = Table(read_toml(path), path)
    if "tool" in table.values and "nox-native" in table.table("tool").values:
        table.fail(
            "tool.nox-native", "belongs in pyproject.toml", "in this file, put the keys at the top"
        )
    return table


def parse(*layers: Table | None) -> Config:
    """Combine files. A later one wins, key by key, also within a tool."""
    tables = [layer for layer in layers if layer]
    for table in tables:
        table.allow(KEYS)

    def source(key: str) -> Table:
        return next((table for table in reversed(tables) if key in table.values), Table({}, ""))

    cuda = source("cuda").get("cuda", 0)
    if "cuda" in source("cuda").values and cuda not in recipes.CUDA_VERSIONS:
        source("cuda").fail(
            "cuda", f"cannot be {cuda}", f"write {' or '.join(map(str, recipes.CUDA_VERSIONS))}"
        )
    tools, known = _tools(tables)
    return Config(
        manifest=source("manifest").get("manifest", "").replace("\\", "/"),
        platforms=source("platforms").choices("platforms", PLATFORMS) or tuple(PLATFORMS),
        features=source("features").items("features", str),
        mock_features=source("mock-features").items("mock-features", str),
        gpu_features=source("gpu-features").items("gpu-features", str),
        cuda=cuda,
        sccache=source("sccache").get("sccache", False),
        tools=tools,
        recipes=known,
        engine_caches=tuple(map(parse_engine_cache, source("engine-cache").tables("engine-cache"))),
        engines=tuple(map(parse_engine, source("engine").tables("engine"))),
    )


def _tools(tables: list[Table]) -> tuple[dict[str, ToolSetting], dict[str, Recipe]]:
    merged: dict[str, Table] = {}
    for tools in (table.table("tools") for table in tables):
        for name, value in tools.values.items():
            values: dict[str, Any] = value if isinstance(value, dict) else {"version": value}
            earlier = merged[name].values if name in merged else {}
            merged[name] = Table({**earlier, **values}, tools.file, f"{tools.prefix}{name}.")
    known = dict(recipes.shipped())
    settings = {}
    for name, tool in merged.items():
        tool.allow((*TOOL_KEYS, *OWN_KEYS))
        if set(tool.values) - set(TOOL_KEYS):
            known[name] = own_recipe(name, tool, known.get(name))
        elif name not in known:
            tool.fail(
                "",
                "has no recipe",
                f"{suggest(name, known)} (a tool of your own needs url, pypi or conda)",
            )
        settings[name] = ToolSetting(
            version=_version(tool),
            always=tool.get("always", False),
            platforms=tool.choices("platforms", PLATFORMS),
            path=tool.get("path", ""),
            file=Path(str(tool.file)).name,
        )
    return settings, known


def _version(tool: Table) -> str:
    value = tool.values.get("version", "default")
    if isinstance(value, float):
        tool.fail("version", "is a number, which cannot tell 1.2 from 1.20", "put it in quotes")
    version = str(value).strip().removesuffix(".*")
    if version == "default":
        return ""
    if not re.fullmatch(r"[0-9]+(\.[0-9]+)*", version):
        tool.fail(
            "version",
            f"cannot be {value!r}",
            'write "default", or a version or its start, such as "20.1"',
        )
    return version
