"""Read the catalogue in `toolchains/catalogue/`: what crates expect of the host.

An entry is a short form of a recipe, for a package from conda-forge that prefers the host's copy.
"""

from __future__ import annotations

import functools

from nox_native.base import wildcards
from nox_native.base.records import replace
from nox_native.base.toml_files import Table, read_shipped_toml
from nox_native.host.platforms import PLATFORMS, SYSTEMS
from nox_native.model import recipe_files, versions
from nox_native.model.crates import Crate
from nox_native.model.packages import (
    CUDA_VERSIONS,
    CatalogueEntry,
    Exports,
    Layout,
    Package,
    Role,
    Source,
)
from nox_native.model.recipe_files import parse_variables
from nox_native.model.rules import Rule

FOLDER = recipe_files.FOLDER / "catalogue"
# At an entry's top, these are the default for each of its crates.
_INHERITED_KEYS = ("unless-features", "systems", "asks", "since")
_ENTRY_KEYS = (
    *("crates", "program", "conda", "conda-on", "glibc", "large", "proprietary"),
    *("bin", "helpers", "keeps", "wrapped", "aliases", "writes", "env", "env-on", "start-up"),
    *("own-numbering", "project-files", "builds-for"),
    *recipe_files.SIGN_KEYS,
    *_INHERITED_KEYS,
)


@functools.cache
def entries() -> dict[str, Package]:
    found = {}
    for path in sorted(FOLDER.glob("*.toml")):
        area = Table(read_shipped_toml(path), path)
        for name in area.values:
            found[name] = _parse_entry(name, path.stem, area.table(name))
    return found


def revision() -> int:
    """Return the revision of the recipes and the catalogue, which a lock file states."""
    packages = (*recipe_files.shipped().values(), *entries().values())
    return max(package.revision for package in packages)


def entry_with_module(module: str) -> Package | None:
    """Find the library that has a pkg-config module."""
    return _entries_by_module().get(module)


def entry_linked_as(name: str) -> Package | None:
    """Find the library that the linker knows by a name."""
    linked = (package for package in entries().values() if package.signs.link == name)
    return next(linked, None) or entry_with_module(name) or entry_with_module(f"lib{name}")


@functools.cache
def _entries_by_module() -> dict[str, Package]:
    found: dict[str, Package] = {}
    for package in entries().values():
        for names in package.signs.modules:
            for module in names.split("|"):
                found.setdefault(module, package)
    return found


def is_self_contained(crate: Crate) -> bool:
    """Tell whether a crate is known to need only a compiler, although it may look native."""
    for item in _crate_lists()["self-contained"]:
        pattern, _, constraint = item.partition(" ")
        if wildcards.matches(crate.name, pattern) and versions.fits(crate.version, constraint):
            return True
    return False


def compiles_c(helper: str) -> bool:
    """Tell whether a build script can compile C with the help of a crate."""
    return any(wildcards.matches(helper, pattern) for pattern in _crate_lists()["compile-c"])


@functools.cache
def _crate_lists() -> dict[str, tuple[str, ...]]:
    path = FOLDER / "common" / "crates.toml"
    table = Table(read_shipped_toml(path), path)
    return {key: table.list_of(key, str) for key in table.values}


def _parse_entry(name: str, area: str, table: Table) -> Package:
    table.allow_only(_ENTRY_KEYS)
    is_program = table.get("program", False)
    signs = recipe_files.parse_signs(table)
    if is_program and not signs.programs:
        signs = replace(signs, programs=(name,))
    entry = CatalogueEntry(
        area=area,
        programs=table.list_of("bin", str) or (signs.programs if is_program else ()),
        helpers=table.list_of("helpers", str),
        keeps=table.text_by_key("keeps"),
        start_up=table.get("start-up", ""),
        wrapped=table.list_of("wrapped", str),
        aliases=table.text_by_key("aliases"),
        writes=table.text_by_key("writes"),
        own_numbering=table.get("own-numbering", False),
    )
    return Package(
        name=name,
        sources=tuple(_parse_sources(table)),
        role=Role.PROGRAM if is_program else Role.LIBRARY,
        prefer="host",
        rules=tuple(_parse_rules(table)),
        project_files=table.text_by_key("project-files"),
        builds_for=table.get("builds-for", ""),
        signs=signs,
        large=table.get("large", False),
        proprietary=table.get("proprietary", False),
        entry=entry,
    )


def _parse_sources(table: Table) -> list[Source]:
    """Make a source for each platform and CUDA version. Without `conda`, they have no kind."""
    env, env_on = parse_variables(table.table("env")), table.table("env-on")
    env_on.allow_only((*SYSTEMS, *PLATFORMS))
    table.table("conda-on").allow_only(SYSTEMS)
    variables_on = {name: parse_variables(env_on.table(name)) for name in env_on.values}
    specs_on, usual_specs = table.lists_by_key("conda-on"), table.list_of("conda", str)
    glibc = table.get("glibc", "")
    sources = []
    for platform in PLATFORMS.values():
        specs = specs_on.get(platform.system) or usual_specs
        variables = env | variables_on.get(platform.system, {})
        exports = Exports(env=variables | variables_on.get(platform.name, {}))
        for cuda in CUDA_VERSIONS if "{cuda}" in "".join(specs) else [0]:
            source = Source(
                platforms=(platform.name,),
                kind="conda" if specs else "",
                specs=tuple(spec.replace("{cuda}", str(cuda)) for spec in specs) if cuda else specs,
                layout=Layout(),
                exports=exports,
                cuda=cuda,
                glibc=glibc,
                publisher="conda-forge",
            )
            sources.append(source)
    return sources


def _parse_rules(entry: Table) -> list[Rule]:
    """Read `crates`, in which a bare name is short for `{ crate = NAME }`."""
    inherited = {key: entry.values[key] for key in _INHERITED_KEYS if key in entry.values}
    rules = []
    for item in entry.get("crates", list[str | dict[str, object]]()):
        keys = {"crate": item} if isinstance(item, str) else item
        table = Table({**inherited, **keys}, entry.file, f"{entry.prefix}crates.")
        rules.append(recipe_files.parse_rule(table))
    return rules
