"""Tell which library or program a name stands for: a module, header, file, symbol or crate.

The catalogue's entries supply most names. `toolchains/catalogue/common/names.toml` adds others.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any

from msgspec import Struct

from nox_native.base.records import replace
from nox_native.base.toml_files import read_shipped_toml
from nox_native.diagnose.advice.setting import Advice
from nox_native.host.platforms import SYSTEMS
from nox_native.model import catalogue_files, recipe_files
from nox_native.model.packages import Package

_BUILDS_ITS_OWN = re.compile(r"bundled|vendored|build|src-build|embedded|download|\w+-src")
_LIBRARY_ENDING = re.compile(r"(?:[.-][\d.]*\d)?\.(?:so[.\d]*|a|lib|dll|dll\.a|dylib)$")
_PACKAGE_KEYS = (*recipe_files.PACKAGE_MANAGERS, "winget")


class Known(Struct, frozen=True):
    """A library or program, and the ways to get it. names.toml describes the fields."""

    name: str
    program: bool = False
    toolchain: bool = False
    known_as: tuple[str, ...] = ()
    programs: tuple[str, ...] = ()
    headers: tuple[str, ...] = ()
    symbols: tuple[str, ...] = ()
    link_with: Advice = ""
    crates: tuple[str, ...] = ()
    packages: dict[str, str] = {}
    add: str = ""
    add_on: tuple[str, ...] = SYSTEMS
    features: dict[str, str] = {}
    variable: str = ""
    fix: Advice = ""
    code: str = ""


def program(name: str) -> Known | None:
    """Find a program, or the library that brings it."""
    return _first_with("programs", [program_name(name)])


def program_name(path: str) -> str:
    return re.sub(r"\.(?:exe|cmd|bat)$", "", file_name(path), flags=re.IGNORECASE)


def file_name(path: str) -> str:
    return re.split(r"[/\\]", path)[-1]


def library(name: str) -> Known | None:
    """Find a library by its pkg-config module, its name for the linker, or its file."""
    plain = _LIBRARY_ENDING.sub("", file_name(name).lstrip(":"))
    return _first_with("known_as", [plain.lower().removeprefix("lib").removesuffix("_static")])


def header(path: str) -> Known | None:
    parts = re.split(r"[/\\]+", path)
    endings = ["/".join(parts[start:]) for start in range(len(parts))]
    return _first_with("headers", endings)


def symbol(name: str) -> Known | None:
    plain = name.removeprefix("__imp_")
    spellings = (plain, plain.removeprefix("_"))  # macOS puts an underscore first
    for known in everything():
        if any(fnmatchcase(text, pattern) for pattern in known.symbols for text in spellings):
            return known
    return None


def library_of_crate(crate: str) -> Known | None:
    """Find the library that a crate needs, if there is just one."""
    return _only_one([known for known in _needs_of(crate) if not known.program])


def program_of_crate(crate: str) -> Known | None:
    return _only_one([known for known in _needs_of(crate) if known.program])


def _needs_of(crate: str) -> list[Known]:
    return [known for known in everything() if crate in known.crates]


def _only_one(found: list[Known]) -> Known | None:
    return found[0] if len(found) == 1 else None


def _first_with(kind: str, names: Iterable[str]) -> Known | None:
    for name in names:
        for known in everything():
            if any(fnmatchcase(name.lower(), pattern.lower()) for pattern in getattr(known, kind)):
                return known
    return None


@functools.cache
def everything() -> list[Known]:
    by_name = {name: _from_entry(entry) for name, entry in catalogue_files.entries().items()}
    for name, table in read_shipped_toml(catalogue_files.FOLDER / "common" / "names.toml").items():
        is_program = table.get("program", False)
        known = by_name.get(name) or _named(name, is_program=is_program)
        by_name[name] = _extended(known, table)
    return list(by_name.values())


def _named(name: str, *, is_program: bool) -> Known:
    if is_program:
        return Known(name, program=True, programs=(name,))
    return Known(name, known_as=(name.removeprefix("lib"),), headers=(f"{name}/*", f"{name}.h"))


def _from_entry(entry: Package) -> Known:
    known = _named(entry.name, is_program=not entry.is_library)
    signs = entry.signs
    aliases = [name.removeprefix("lib") for name in _alternatives([*signs.modules, signs.link])]
    programs = [name.replace("{n}", "*") for name in _alternatives(signs.programs)]
    systems = {system for rule in entry.rules for system in rule.systems or SYSTEMS}
    features: dict[str, str] = {}
    for rule in entry.rules:
        for feature in filter(_BUILDS_ITS_OWN.match, rule.unless_features):
            features.setdefault(rule.crate, feature.rstrip("*"))
    return replace(
        known,
        known_as=(*known.known_as, *aliases),
        programs=(*programs, *known.programs),
        crates=tuple(rule.crate for rule in entry.rules),
        packages={key: text.replace("{n}", "N") for key, text in signs.host_packages.items()},
        add=entry.name if entry.conda_names else "",
        add_on=tuple(systems),
        features=features,
        variable=signs.variables[0].replace("{n}", "N") if signs.variables else "",
    )


def _alternatives(names: Iterable[str]) -> list[str]:
    return [name for choices in names for name in choices.split("|") if name]


def _extended(known: Known, table: dict[str, Any]) -> Known:
    changes: dict[str, Any] = {"packages": dict(known.packages)}
    for key, value in table.items():
        name = key.replace("-", "_")
        if key in _PACKAGE_KEYS:
            changes["packages"][key] = value
        elif key == "add-on":
            changes[name] = tuple(value)
        elif isinstance(value, list):
            changes[name] = (*getattr(known, name), *value)
        else:
            changes[name] = value
    return replace(known, **changes)
