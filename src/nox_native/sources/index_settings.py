"""Work out which Python package indexes are asked for a name, from pip's and uv's settings.

Each program's settings keep that program's rule. uv stops at the first index that has a name, so
that a private package's name never reaches a public index. pip pools its indexes.
"""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from msgspec import Struct
from packaging.utils import canonicalize_name

from nox_native.base.errors import UsageError
from nox_native.base.records import replace
from nox_native.base.toml_files import dig, read_text, read_toml

_TRUE = ("1", "true", "yes", "on", "y", "t")


class Index(Struct, frozen=True):
    url: str
    """With any credentials. Empty for the public index."""
    is_flat: bool = False
    """It is one page or folder with the files of every package."""
    ignored_statuses: tuple[int, ...] = ()
    """The refusals that only mean that it lacks a name."""


Pool = tuple[Index, ...]
"""Indexes whose files are taken together."""


class IndexSettings(Struct, frozen=True):
    pools: tuple[Pool, ...]
    """The first one that has a name decides."""
    find_links: Pool = ()
    """Their files are added to that one's."""
    pinned: dict[str, Pool] = {}
    """The only indexes of some packages."""
    no_index: str = ""
    """The setting that has turned every index off, if one has."""


class _UvIndex(Struct, frozen=True):
    index: Index
    name: str = ""
    is_default: bool = False
    is_explicit: bool = False


class _UvFile(Struct, frozen=True):
    path: Path
    values: dict[str, Any]
    is_projects: bool = False

    def get(self, key: str, default: Any) -> Any:
        """Read a key as `uv pip` does, for which the `pip` table wins."""
        return dig(self.values, "pip", key, default=dig(self.values, key, default=default))


def read(folder: Path, pip: dict[str, str]) -> IndexSettings:
    """Read the settings that apply in `folder`, given pip's options."""
    if only := os.environ.get("NOX_NATIVE_PYPI_INDEX"):
        return IndexSettings(((_index(only, folder),),))

    files = _uv_files(folder)
    places = [*pip.get("find-links", "").split(), *os.environ.get("UV_FIND_LINKS", "").split(",")]
    find_links = [_index(place, folder) for place in places if place.strip()]
    find_links += _listed_in(files, "find-links")
    flat = tuple(replace(index, is_flat=True) for index in find_links)
    if no_index := _no_index_setting(pip, files):
        return IndexSettings((), flat, no_index=no_index)

    named = _uv_indexes(folder, files)
    first = [one.index for one in named if not (one.is_default or one.is_explicit)]
    first += [_index(url, folder) for url in os.environ.get("UV_EXTRA_INDEX_URL", "").split()]
    first += _listed_in(files, "extra-index-url")
    default = _default_index(folder, pip, files)
    last = [] if default.is_explicit else [default.index]
    last += [_index(url, folder) for url in pip.get("extra-index-url", "").split()]

    strategies = [file.get("index-strategy", "") for file in files]
    strategy = next(filter(None, [os.environ.get("UV_INDEX_STRATEGY"), *strategies]), "")
    pools = [*((index,) for index in dict.fromkeys(first)), tuple(last)]
    if strategy == "unsafe-best-match":
        pools = [(*first, *last)]
    return IndexSettings(tuple(filter(None, pools)), flat, _pinned(folder, named))


def _no_index_setting(pip: dict[str, str], files: list[_UvFile]) -> str:
    if pip.get("no-index", "").lower() in _TRUE:
        return "pip's `no-index`"
    setting_it = [file.path for file in files if file.get("no-index", False)]
    return f"`no-index` in {setting_it[0]}" if setting_it else ""


def _default_index(folder: Path, pip: dict[str, str], files: list[_UvFile]) -> _UvIndex:
    """Take the most particular setting: a variable, the project's file, and then the user's."""
    for name in ("PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL"):
        if text := os.environ.get(name, "").strip():
            return _from_variable(text, folder, files)
    pips = pip.get("index-url")
    for file in files:
        if pips and not file.is_projects:
            break
        for one in _indexes_in(file):
            if one.is_default:
                return one
        if url := file.get("index-url", ""):
            return _UvIndex(_index(url, file.path.parent))
    return _UvIndex(_index(pips, folder) if pips else Index(""))


def _uv_indexes(folder: Path, files: list[_UvFile]) -> list[_UvIndex]:
    """List those of UV_INDEX and of each `[[index]]`. Of two with one name, the first counts."""
    found = [_from_variable(text, folder, files) for text in os.environ.get("UV_INDEX", "").split()]
    found += [one for file in files for one in _indexes_in(file)]
    by_name: dict[object, _UvIndex] = {}
    for one in found:
        by_name.setdefault(one.name or one, one)
    return list(by_name.values())


def _from_variable(text: str, folder: Path, files: list[_UvFile]) -> _UvIndex:
    """Read an address, `NAME=ADDRESS`, or the name of an index that a file defines."""
    for one in (one for file in files for one in _indexes_in(file)):
        if one.name == text:
            return _UvIndex(one.index, one.name)
    named = re.fullmatch(r"([\w.-]+)=(.+)", text)
    name, place = named.groups() if named else ("", text)
    return _UvIndex(_index(place, folder, name), name)


def _indexes_in(file: _UvFile) -> list[_UvIndex]:
    indexes = []
    for table in file.get("index", []):
        name, url = dig(table, "name", default=""), dig(table, "url", default="")
        if not url:
            raise UsageError(f"{file.path} has an `[[index]]` with no `url`", "add one")
        index = replace(
            _index(url, file.path.parent, name),
            is_flat=dig(table, "format", default="") == "flat",
            ignored_statuses=tuple(dig(table, "ignore-error-codes", default=list[int]())),
        )
        is_default, is_explicit = (
            dig(table, key, default=False) for key in ("default", "explicit")
        )
        indexes.append(_UvIndex(index, name, is_default, is_explicit))
    return indexes


def _listed_in(files: list[_UvFile], key: str) -> list[Index]:
    return [_index(str(place), file.path.parent) for file in files for place in file.get(key, [])]


def _pinned(folder: Path, named: list[_UvIndex]) -> dict[str, Pool]:
    """Read which packages the nearest `[tool.uv.sources]` ties to an index."""
    for parent in (folder, *folder.parents):
        sources = dig(_uv_table(parent), "sources", default=dict[str, Any]())
        pinned: dict[str, Pool] = {}
        for package, source in sources.items():
            choices = source if isinstance(source, list) else [source]
            names = [dig(choice, "index", default="") for choice in choices]
            if pool := tuple(one.index for one in named if one.name and one.name in names):
                pinned[canonicalize_name(package)] = pool
        if sources:
            return pinned
    return {}


def _index(place: str, folder: Path, name: str = "") -> Index:
    """Make an index of an address or a path. uv's variables may give a named one credentials."""
    place = place.strip()
    if not re.match(r"\w\w+:", place):  # one letter is a drive
        return Index(Path(os.path.abspath(folder / os.path.expanduser(place))).as_uri())
    start = f"UV_INDEX_{re.sub(r'[^A-Za-z0-9]', '_', name).upper()}"
    user, password = (os.environ.get(f"{start}_{part}", "") for part in ("USERNAME", "PASSWORD"))
    if name and (user or password):
        parts = urlsplit(place)
        login = f"{quote(user, safe='')}:{quote(password, safe='')}"
        place = parts._replace(netloc=f"{login}@{parts.netloc.rpartition('@')[2]}").geturl()
    return Index(place)


def _uv_files(folder: Path) -> list[_UvFile]:
    """List uv's files, strongest first. A broken one is an error: it may name a private index."""
    if chosen := os.environ.get("UV_CONFIG_FILE"):
        return [_UvFile(folder / chosen, read_toml(folder / chosen), is_projects=True)]
    if os.environ.get("UV_NO_CONFIG", "").lower() in _TRUE:
        return []

    files = []
    # uv reads only the nearest, or that of the workspace's root. Those further up do no harm.
    for parent in (folder, *folder.parents):
        if (parent / "uv.toml").is_file():
            files.append(_UvFile(parent / "uv.toml", read_toml(parent / "uv.toml"), True))
        elif table := _uv_table(parent):
            files.append(_UvFile(parent / "pyproject.toml", table, True))

    if sys.platform == "win32":
        users, systems = os.environ.get("APPDATA", ""), [os.environ.get("PROGRAMDATA", "")]
    else:
        users = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        systems = [*(os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"), "/etc"]
    for choices in ([users], systems):
        paths = [Path(choice, "uv", "uv.toml") for choice in choices if choice]
        if path := next(filter(os.path.isfile, paths), None):
            files.append(_UvFile(path, read_toml(path)))
    return files


def _uv_table(folder: Path) -> dict[str, Any]:
    path = folder / "pyproject.toml"
    if not (os.path.isfile(path) and re.search(r"\buv\b", read_text(path))):
        return {}
    return dig(read_toml(path), "tool", "uv", default={})
