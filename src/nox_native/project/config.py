"""Read the configuration: `[tool.nox-native]` or `nox-native.toml`, and the local file."""

from __future__ import annotations

import functools
import re
from pathlib import Path, PurePosixPath

from msgspec import Struct

from nox_native.base import limits, settings
from nox_native.base.errors import UsageError
from nox_native.base.records import replace
from nox_native.base.toml_files import Table, read_toml, suggest
from nox_native.host.platforms import PLATFORMS, Platform
from nox_native.model import catalogue_files, recipe_files, rust_channels, shipping_rules, versions
from nox_native.model.crates import Crate
from nox_native.model.needs import Need, ToolSetting
from nox_native.model.packages import CUDA_VERSIONS, OLDEST_GLIBC, RUST, Package
from nox_native.model.rules import Reason, Rule
from nox_native.model.targets import Target
from nox_native.model.user_recipes import DEFINITION_KEYS, parse_user_recipe
from nox_native.project import env_table
from nox_native.project.engine_config import (
    CacheSetting,
    EngineSetting,
    parse_cache_setting,
    parse_engine_setting,
)
from nox_native.project.env_table import ProjectVariable

FILE = "nox-native.toml"
LOCAL_FILE = "nox-native.local.toml"
KEYS = (
    *("manifest", "platforms", "targets", "glibc", "features", "mock-features", "gpu-features"),
    *("cuda", "sccache", "hermetic", "env", "tools", "engine-cache", "engine", "bundle"),
)
TOOL_KEYS = ("version", "always", "platforms", "path")


class BundleSetting(Struct, frozen=True):
    include: tuple[str, ...] = ()
    """Patterns for further files, from the project's folder."""
    redistribute: tuple[str, ...] = ()


class Config(Struct, frozen=True, dict=True):
    manifest: str
    platforms: tuple[str, ...]
    targets: tuple[str, ...]
    glibc: str
    """The oldest that Linux programs must run on, or ""."""
    features: tuple[str, ...]
    mock_features: tuple[str, ...]
    gpu_features: tuple[str, ...]
    cuda: int
    """0 leaves the choice to the driver."""
    sccache: bool
    hermetic: bool
    env: tuple[ProjectVariable, ...]
    tools: dict[str, ToolSetting]
    packages: dict[str, Package]
    """The shipped recipes, the catalogue, and the project's own tools."""
    engine_caches: tuple[CacheSetting, ...]
    engines: tuple[EngineSetting, ...]
    bundle: BundleSetting

    @functools.cached_property
    def users_packages(self) -> dict[str, Package]:
        """The packages whose sources this configuration gives."""
        return {name: package for name, package in self.packages.items() if package.user_defined}

    @property
    def builds_tools(self) -> bool:
        """Tell whether cargo builds any of the user's tools."""
        packages = self.users_packages.values()
        return any(source.kind == "cargo" for package in packages for source in package.sources)

    def rules_about(self, crate: Crate) -> list[tuple[Package, Rule]]:
        """List the rules for a crate's name and version, whatever its features."""
        return [
            pair for pair in self._rules_by_crate.get(crate.name, ()) if pair[1].is_about(crate)
        ]

    @functools.cached_property
    def _rules_by_crate(self) -> dict[str, list[tuple[Package, Rule]]]:
        rules: dict[str, list[tuple[Package, Rule]]] = {}
        for package in self.packages.values():
            for rule in package.rules:
                rules.setdefault(rule.crate, []).append((package, rule))
        return rules

    def package_with_program(self, name: str) -> Package | None:
        """Find the tool of ours that has a program."""
        return self._packages_by_program.get(name)

    @functools.cached_property
    def _packages_by_program(self) -> dict[str, Package]:
        ours = [package for package in self.packages.values() if not package.user_defined]
        return {name: package for package in reversed(ours) for name in package.programs}

    def as_of(self, revision: int) -> Config:
        """Leave out the rules that came after a revision of the recipes."""
        packages = {name: package.as_of(revision) for name, package in self.packages.items()}
        return replace(self, packages=packages)

    def setting(self, name: str) -> ToolSetting:
        """Return a tool's entry under [tools], or the default."""
        return replace(self.tools.get(name, ToolSetting()), glibc=self.glibc)

    def need(self, name: str, who: str, platform: Platform) -> Need:
        """Make the need for a package that no crate calls for. `who` is shown as the reason."""
        target = Target.native(platform)
        return Need(self.packages[name], target, platform, (Reason(who),), self.setting(name))


def read_shared(root: Path) -> Table | None:
    """Read a folder's committed configuration, if it has one."""
    pyproject, own_file = root / "pyproject.toml", root / FILE
    in_pyproject = _read_pyproject(pyproject)
    if not own_file.is_file():
        return in_pyproject
    if in_pyproject:
        problem = f"both {own_file} and {pyproject} configure nox-native"
        raise UsageError(problem, "keep one of the two")
    return _read_own_file(own_file)


def read_local(root: Path) -> Table | None:
    """Read a folder's uncommitted configuration, if it has one."""
    path = root / LOCAL_FILE
    return _read_own_file(path) if path.is_file() else None


def _read_pyproject(path: Path) -> Table | None:
    # Parse only a file that may concern us. A NUL means UTF-16, in which the search cannot tell.
    if not path.is_file() or not re.search(rb"nox.native|\0", limits.read_bytes(path)):
        return None
    tool = Table(read_toml(path), path).table("tool")
    if "nox_native" in tool.values:
        tool.fail("nox_native", "is not a known table", "did you mean `[tool.nox-native]`?")
    return tool.table("nox-native") if "nox-native" in tool.values else None


def _read_own_file(path: Path) -> Table:
    table = Table(read_toml(path), path)
    if "nox-native" in table.table("tool").values:
        fix = "in this file, put the keys at the top"
        table.fail("tool.nox-native", "belongs in pyproject.toml", fix)
    return table


def parse(*files: Table | None) -> Config:
    """Combine files into one configuration. A later file wins, key by key, also within a tool."""
    tables = [table for table in files if table]
    for table in tables:
        table.allow_only(KEYS)

    def winner(key: str) -> Table:
        for table in reversed(tables):
            if key in table.values:
                return table
        return Table({}, "")

    cuda = _parse_cuda(winner("cuda"))
    tools, packages = _parse_tools(tables, cuda)
    caches = winner("engine-cache").tables("engine-cache")
    engines = winner("engine").tables("engine")
    return Config(
        manifest=winner("manifest").path("manifest").replace("\\", "/"),
        platforms=winner("platforms").choices("platforms", PLATFORMS) or tuple(PLATFORMS),
        targets=_parse_targets(winner("targets")),
        glibc=_parse_glibc(winner("glibc")),
        features=winner("features").list_of("features", str),
        mock_features=winner("mock-features").list_of("mock-features", str),
        gpu_features=winner("gpu-features").list_of("gpu-features", str),
        cuda=cuda,
        sccache=winner("sccache").get("sccache", False),
        hermetic=settings.hermetic(winner("hermetic").get("hermetic", False)),
        env=env_table.parse([table.table("env") for table in tables]),
        tools=tools,
        packages=packages,
        engine_caches=tuple(parse_cache_setting(table) for table in caches),
        engines=tuple(parse_engine_setting(table) for table in engines),
        bundle=_parse_bundle([table.table("bundle") for table in tables]),
    )


def _parse_bundle(tables: list[Table]) -> BundleSetting:
    setting = BundleSetting()
    for table in tables:
        table.allow_only(("include", "redistribute"))
        if "include" in table.values:
            setting = replace(setting, include=_parse_include(table))
        if "redistribute" in table.values:
            names = table.choices("redistribute", shipping_rules.read().redistributable)
            setting = replace(setting, redistribute=names)
    return setting


def _parse_include(table: Table) -> tuple[str, ...]:
    patterns = tuple(pattern.replace("\\", "/") for pattern in table.paths("include"))
    for pattern in patterns:
        parts = PurePosixPath(pattern).parts
        if not parts or ".." in parts or re.match(r"/|~|[A-Za-z]:", pattern):
            fix = 'name files inside the project\'s folder, such as "models/*.onnx"'
            table.fail("include", f"cannot have {pattern!r}", fix)
        if any("**" in part and part != "**" for part in parts):
            fix = 'let ** stand for whole folders, as in "models/**/*.onnx"'
            table.fail("include", f"cannot have {pattern!r}", fix)
    return patterns


def _parse_targets(table: Table) -> tuple[str, ...]:
    targets = table.list_of("targets", str)
    for target in targets:
        if target in PLATFORMS or not re.fullmatch(r"[\w.]+(-[\w.]+)+(?<!\.json)", target):
            fix = 'write triples as `rustc --print target-list` does, such as "wasm32-wasip1"'
            table.fail("targets", f"cannot have {target!r}", fix)
    return tuple(dict.fromkeys(targets))


def _parse_glibc(table: Table) -> str:
    if isinstance(table.values.get("glibc"), float):
        table.fail("glibc", "is a number, which cannot tell 2.3 from 2.30", "put it in quotes")
    glibc = table.get("glibc", "")
    if "glibc" not in table.values:
        return ""
    if not re.fullmatch(r"2\.[0-9]{1,3}", glibc):
        table.fail("glibc", f"cannot be {glibc!r}", f'write a version such as "{OLDEST_GLIBC}"')
    if versions.numbers(glibc) < versions.numbers(OLDEST_GLIBC):
        fix = f'write "{OLDEST_GLIBC}", or build for a musl target'
        table.fail("glibc", f"is {glibc}, but Rust's standard library needs {OLDEST_GLIBC}", fix)
    return glibc


def _parse_cuda(table: Table) -> int:
    cuda = table.get("cuda", 0)
    if "cuda" in table.values and cuda not in CUDA_VERSIONS:
        table.fail("cuda", f"cannot be {cuda}", f"write {' or '.join(map(str, CUDA_VERSIONS))}")
    return cuda


def _parse_tools(
    tables: list[Table], cuda: int
) -> tuple[dict[str, ToolSetting], dict[str, Package]]:
    packages = recipe_files.shipped() | catalogue_files.entries()
    tools = {}
    for name, tool in _merge_tools(tables).items():
        tool.allow_only((*TOOL_KEYS, *DEFINITION_KEYS))
        if any(key in DEFINITION_KEYS for key in tool.values):
            packages[name] = parse_user_recipe(name, tool, packages.get(name))
        elif name not in packages:
            fix = f"{suggest(name, packages)} (a tool of your own needs url, pypi, conda or cargo)"
            tool.fail("", "has no recipe", fix)
        left_to_host = tool.values.get("version") is False
        version = str(tool.values.get("version")).strip()
        channel = version if name == RUST and rust_channels.is_channel(version) else ""
        tools[name] = ToolSetting(
            version="" if left_to_host or channel else _parse_version(tool),
            channel=channel,
            always=tool.get("always", False),
            platforms=tool.choices("platforms", PLATFORMS),
            path="" if left_to_host else tool.path("path"),
            file=Path(str(tool.file)).name,
            left_to_host=left_to_host,
            cuda=cuda if packages[name].user_defined else 0,
        )
    return tools, packages


def _merge_tools(tables: list[Table]) -> dict[str, Table]:
    """Make one table for each tool. A bare value, such as "20" or false, is its version."""
    merged: dict[str, Table] = {}
    for table in tables:
        tools = table.table("tools")
        for name, value in tools.values.items():
            keys = value if isinstance(value, dict) else {"version": value}
            earlier_keys = merged[name].values if name in merged else {}
            if earlier_keys.get("version") is False:  # a later file takes the tool back
                del earlier_keys["version"]
            merged[name] = Table({**earlier_keys, **keys}, tools.file, f"{tools.prefix}{name}.")
    return merged


def _parse_version(tool: Table) -> str:
    value = tool.values.get("version", "default")
    if isinstance(value, float):
        tool.fail("version", "is a number, which cannot tell 1.2 from 1.20", "put it in quotes")
    version = str(value).strip().removesuffix(".*")
    if version in ("default", "stable"):
        return ""
    if not re.fullmatch(r"[0-9]+(\.[0-9]+)*", version):
        fix = 'write "default", false, or a version or its start, such as "20.1"'
        tool.fail("version", f"cannot be {value!r}", fix)
    return version
