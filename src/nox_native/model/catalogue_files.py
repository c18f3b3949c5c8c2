"""Read the catalogue in `toolchains/catalogue/`."""

from __future__ import annotations

import functools
from fnmatch import fnmatchcase

from nox_native.base.toml_files import Table, read_shipped_toml
from nox_native.host.platforms import PLATFORMS, SYSTEMS
from nox_native.model import recipe_files, versions
from nox_native.model.catalogue import CatalogueRule, Claim, Entry, HostSigns, PackageRules
from nox_native.model.crates import Crate
from nox_native.model.recipe_files import parse_variables
from nox_native.model.tool import Tool

FOLDER = recipe_files.FOLDER / "catalogue"
PACKAGE_MANAGERS = ("apt", "dnf", "brew", "vcpkg")
_RULE_KEYS = (
    *("crate", "crate-versions", "features", "with-features", "unless-features", "systems"),
    *("versions", "host-versions", "module", "release-from"),
)
# At an entry's top, these are the default for each of its crates.
_INHERITED_KEYS = ("unless-features", "systems")
_ENTRY_KEYS = (
    *("crates", "program", "conda", "glibc", "large", "proprietary"),
    *("bin", "wrapped", "aliases", "env", "env-on"),
    *("pkg-config", "own-numbering", "link", "programs", "try-with", "files", "variables"),
    *PACKAGE_MANAGERS,
    *_INHERITED_KEYS,
)


@functools.cache
def entries() -> dict[str, Entry]:
    found = {}
    for path in sorted(FOLDER.glob("*.toml")):
        area = Table(read_shipped_toml(path), path)
        for name in area.values:
            found[name] = _parse_entry(name, path.stem, area.table(name))
    return found


@functools.cache
def rules_by_crate() -> dict[str, list[tuple[Entry, CatalogueRule]]]:
    rules: dict[str, list[tuple[Entry, CatalogueRule]]] = {}
    for entry in entries().values():
        for rule in entry.rules:
            rules.setdefault(rule.crate, []).append((entry, rule))
    return rules


def entries_of(tool: Tool) -> list[Entry]:
    """List the entries that a tool stands for."""
    return [entries()[part.name] for part in tool.parts if part.recipe.catalogued]


def entry_with_module(module: str) -> Entry | None:
    """Find the library that has a pkg-config module."""
    for entry in entries().values():
        if any(module in names.split("|") for names in entry.signs.modules):
            return entry
    return None


def rules_for(crate: Crate) -> list[tuple[Entry, CatalogueRule]]:
    """List the rules for a crate's name and version, whatever its features."""
    rules = rules_by_crate().get(crate.name, [])
    return [pair for pair in rules if versions.fits(crate.version, pair[1].crate_versions)]


def is_self_contained(crate: Crate) -> bool:
    """Tell whether a crate is known to need only a compiler, although it may look native."""
    for item in _self_contained_crates():
        pattern, _, constraint = item.partition(" ")
        if fnmatchcase(crate.name, pattern) and versions.fits(crate.version, constraint):
            return True
    return False


@functools.cache
def _self_contained_crates() -> tuple[str, ...]:
    return _common("crates.toml").list_of("self-contained", str)


@functools.cache
def package_rules() -> PackageRules:
    table = _common("packages.toml")
    return PackageRules(
        constraints=table.list_of("constraints", str),
        left_out=table.list_of("left-out", str),
        headers=table.lists_by_key("headers"),
        dropped_files=table.list_of("dropped-files", str),
        system_libraries=table.lists_by_key("system-libraries"),
        compilers_libraries=table.list_of("compilers-libraries", str),
        env={system: parse_variables(table.table("env").table(system)) for system in SYSTEMS},
    )


def _common(name: str) -> Table:
    path = FOLDER / "common" / name
    return Table(read_shipped_toml(path), path)


def _parse_entry(name: str, area: str, table: Table) -> Entry:
    table.allow_only(_ENTRY_KEYS)
    env, env_on = parse_variables(table.table("env")), table.table("env-on")
    env_on.allow_only((*SYSTEMS, *PLATFORMS))
    is_program = table.get("program", False)
    programs = table.list_of("programs", str) or ((name,) if is_program else ())
    signs = HostSigns(
        modules=table.list_of("pkg-config", str),
        link=table.get("link", ""),
        programs=programs,
        try_with=table.list_of("try-with", str),
        files=table.list_of("files", str),
        variables=table.list_of("variables", str),
    )
    return Entry(
        name=name,
        area=area,
        is_program=is_program,
        rules=tuple(_parse_rules(table)),
        signs=signs,
        conda=table.list_of("conda", str),
        bin=table.list_of("bin", str) or (programs if is_program else ()),
        wrapped=table.list_of("wrapped", str),
        aliases=table.text_by_key("aliases"),
        env=env,
        env_on={system: parse_variables(env_on.table(system)) for system in env_on.values},
        host_packages={key: table.get(key, "") for key in PACKAGE_MANAGERS if key in table.values},
        large=table.get("large", False),
        proprietary=table.get("proprietary", False),
        glibc=table.get("glibc", ""),
        own_numbering=table.get("own-numbering", False),
    )


def _parse_rules(entry: Table) -> list[CatalogueRule]:
    """Read `crates`, in which a bare name is short for `{ crate = NAME }`."""
    inherited = {key: entry.values[key] for key in _INHERITED_KEYS if key in entry.values}
    rules = []
    for item in entry.get("crates", list[str | dict[str, object]]()):
        keys = {"crate": item} if isinstance(item, str) else item
        table = Table({**inherited, **keys}, entry.file, f"{entry.prefix}crates.")
        table.allow_only(_RULE_KEYS)
        limits = table.get("versions", "")
        claim = Claim(
            who="",
            versions=limits,
            host_versions=table.get("host-versions", limits),
            module=table.get("module", ""),
            systems=table.choices("systems", SYSTEMS),
        )
        rule = CatalogueRule(
            crate=table.required_text("crate"),
            crate_versions=table.get("crate-versions", ""),
            features=table.list_of("features", str),
            with_features=table.list_of("with-features", str),
            unless_features=table.list_of("unless-features", str),
            release_from=table.get("release-from", ""),
            claim=claim,
        )
        rules.append(rule)
    return rules
