"""Tools as data: the model of the files in `toolchains/`. docs/recipes.md describes every key."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass, field
from pathlib import Path

from nox_native.base.toml_files import Table, read_toml
from nox_native.host.platforms import PLATFORMS, Platform
from nox_native.model import versions

CUDA_VERSIONS = (12, 13)
KINDS = ("pypi", "conda", "url")
_PACKAGE = Path(__file__).parents[1]
FOLDER = (
    _PACKAGE / "toolchains"
    if (_PACKAGE / "toolchains").is_dir()
    else _PACKAGE.parents[1] / "toolchains"
)

_RECIPE_KEYS = (
    "tested",
    "runtime",
    "proprietary",
    "large",
    "on-request",
    "replaces",
    "unless",
    "own-sdk",
)
_RULE_KEYS = (
    *("crate", "crate-versions", "features", "unless-features", "highest-feature"),
    *("versions", "why", "env", "links", "for-lack-of"),
)
_SOURCE_KEYS = (
    *(*KINDS, "platforms", "cuda", "sha256", "conda-alone", "conda-without", "version-from"),
    *("dependencies", "per-python"),
    *("publisher", "third-party", "license", "files", "aliases", "scripts", "max-unpacked-mb"),
    *("bin", "lib", "env", "clang-args", "provides", "requires", "beside-programs"),
)

Variables = dict[str, str | None]


@dataclass(frozen=True)
class Rule:
    """A crate that calls for the tool, and what it asks of it."""

    crate: str
    crate_versions: str = ""
    features: tuple[str, ...] = ()
    unless_features: tuple[str, ...] = ()
    highest_feature: str = ""
    versions: str = ""
    why: str = ""
    env: Variables = field(default_factory=dict)
    links: str = ""
    for_lack_of: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Layout:
    """How archives become a folder. Part of the folder's name, so a change never alters an installed tool."""

    files: dict[str, str] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)
    scripts: dict[str, str] = field(default_factory=dict)
    anchors: tuple[str, ...] = ()
    """With no `files`, all is kept, and a lone top folder is dropped unless it has one of these names."""


@dataclass(frozen=True)
class Exports:
    bin: tuple[str, ...] = ()
    lib: tuple[str, ...] = ()
    env: Variables = field(default_factory=dict)
    clang_args: tuple[str, ...] = ()
    provides: tuple[str, ...] = ()
    beside_programs: tuple[str, ...] = ()


@dataclass(frozen=True)
class Source:
    platforms: tuple[str, ...]
    cuda: int
    kind: str
    specs: tuple[str, ...]
    """Packages, of which the first gives the tool its version; or one address."""
    sha256: str
    conda_alone: tuple[str, ...]
    conda_without: tuple[str, ...]
    dependencies: tuple[str, ...]
    per_python: tuple[str, ...]
    version_from: str
    publisher: str
    license: str
    requires: tuple[str, ...]
    max_unpacked_mb: int
    layout: Layout
    exports: Exports

    def offers(self, constraint: str) -> bool:
        """Whether a fitting version is within what this source's first wheel is limited to."""
        limit = (
            re.search(r"[<>=!~].*", self.specs[0])
            if self.kind == "pypi" and not self.version_from
            else None
        )
        return not limit or versions.satisfiable(versions.both(constraint, limit[0]))

    def tool_version(self, package_version: str) -> str:
        """The tool's own version, where its package counts differently. Empty if this release is not for us."""
        match = re.fullmatch(self.version_from or "(.*)", package_version)
        return match[1] if match else ""


@dataclass(frozen=True)
class Recipe:
    name: str
    sources: tuple[Source, ...]
    rules: tuple[Rule, ...] = ()
    tested: tuple[str, ...] = ()
    runtime: bool = False
    proprietary: bool = False
    large: bool = False
    on_request: bool = False
    replaces: str = ""
    unless: dict[str, tuple[str, ...]] = field(default_factory=dict)
    own_sdk: Table | None = None
    own: bool = False
    """Defined in the project's configuration."""

    def sources_for(self, platform: Platform) -> list[Source]:
        return [source for source in self.sources if platform.name in source.platforms]


@functools.cache
def shipped() -> dict[str, Recipe]:
    return {
        path.stem: _recipe(path.stem, Table(read_toml(path), path))
        for path in sorted(FOLDER.glob("*.toml"))
    }


def _recipe(name: str, table: Table) -> Recipe:
    table.allow((*_RECIPE_KEYS, *_SOURCE_KEYS, "needed-by", "source"))
    defaults = {key: value for key, value in table.values.items() if key in _SOURCE_KEYS}
    unless = table.table("unless")
    return Recipe(
        name=name,
        sources=tuple(parse_source(overlay(defaults, source)) for source in table.tables("source")),
        rules=tuple(map(_rule, table.tables("needed-by"))),
        tested=table.items("tested", str),
        runtime=table.get("runtime", False),
        proprietary=table.get("proprietary", False),
        large=table.get("large", False),
        on_request=table.get("on-request", False),
        replaces=table.get("replaces", ""),
        unless={crate: unless.items(crate, str) for crate in unless.values},
        own_sdk=table.table("own-sdk") if "own-sdk" in table.values else None,
    )


def overlay(defaults: dict[str, object], table: Table) -> Table:
    """A source on top of the keys that all sources share. Tables merge; other values replace."""
    values = {**defaults, **table.values}
    for key, default in defaults.items():
        if isinstance(default, dict) and isinstance(table.values.get(key), dict):
            values[key] = {**default, **table.values[key]}
    return Table(values, table.file, table.prefix)


def _rule(table: Table) -> Rule:
    table.allow(_RULE_KEYS)
    return Rule(
        crate=table.text("crate"),
        crate_versions=table.get("crate-versions", ""),
        features=table.items("features", str),
        unless_features=table.items("unless-features", str),
        highest_feature=table.get("highest-feature", ""),
        versions=table.get("versions", ""),
        why=table.get("why", ""),
        links=table.get("links", ""),
        for_lack_of=_texts(table.table("for-lack-of")),
        env=variables(table.table("env")),
    )


def parse_source(table: Table) -> Source:
    table.allow(_SOURCE_KEYS)
    kinds = [kind for kind in KINDS if kind in table.values]
    if len(kinds) > 1:
        table.fail("", f"has both {kinds[0]} and {kinds[1]}", "keep one of them")
    exports = Exports(
        bin=_inside(table, "bin"),
        lib=_inside(table, "lib"),
        env=variables(table.table("env")),
        clang_args=table.items("clang-args", str),
        provides=_inside(table, "provides"),
        beside_programs=_inside(table, "beside-programs"),
    )
    files, aliases, scripts = (_texts(table.table(key)) for key in ("files", "aliases", "scripts"))
    named = [
        *exports.bin,
        *exports.lib,
        *re.findall(r"\{root\}/([^/]+)", "/".join(map(str, exports.env.values()))),
    ]
    anchors = () if files else tuple(sorted({path.split("/")[0] for path in named}))
    publisher = table.get("publisher", "conda-forge" if "conda" in kinds else "")
    return Source(
        platforms=table.choices("platforms", PLATFORMS) or tuple(PLATFORMS),
        cuda=table.get("cuda", 0),
        kind=kinds[0] if kinds else "conda" if "conda-alone" in table.values else "",
        specs=table.items(kinds[0], str) if kinds else (),
        sha256=table.get("sha256", "").strip().lower().removeprefix("sha256:"),
        conda_alone=table.items("conda-alone", str),
        conda_without=table.items("conda-without", str),
        dependencies=table.items("dependencies", str),
        per_python=table.items("per-python", str),
        version_from=table.get("version-from", ""),
        publisher=f"{publisher} (third party)" if table.get("third-party", False) else publisher,
        license=table.get("license", ""),
        requires=table.items("requires", str),
        max_unpacked_mb=table.get("max-unpacked-mb", 0),
        layout=Layout(files, aliases, scripts, anchors),
        exports=exports,
    )


def variables(table: Table) -> Variables:
    """Variables to export. `false` unsets one."""
    for name in table.values:
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            table.fail(name, "is not a variable's name", "use letters, digits and underscores")
        if name.upper() in ("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"):
            table.fail(
                name, "would replace the whole search path", "list the folders under `bin` or `lib`"
            )
        if table.values[name] is not False and "\0" in table.get(name, ""):
            table.fail(name, "holds a NUL, which no variable can", "remove it")
    return {name: None if value is False else value for name, value in table.values.items()}


def _texts(table: Table) -> dict[str, str]:
    return {key: table.get(key, "") for key in table.values}


def _inside(table: Table, key: str) -> tuple[str, ...]:
    paths = tuple(
        path.replace("\\", "/").removeprefix("{root}/").removeprefix("./")
        for path in table.items(key, str)
    )
    for path in paths:
        if re.search(r"^/|[:;]|(^|/)\.\.(/|$)", path):
            table.fail(
                key,
                f"has {path!r}, which is not inside the tool",
                'write a relative folder, such as "bin"',
            )
    return paths
