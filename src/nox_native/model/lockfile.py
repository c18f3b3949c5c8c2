"""Read and write `nox-native.lock`. The tested pins in `toolchains/pins/` have the same format.

A lock says what to install, never where to get it, so one lock serves every network.
"""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict

from nox_native.base import limits
from nox_native.base.errors import UsageError
from nox_native.base.files import write_in_project
from nox_native.base.toml_files import Table, parse_toml, read_shipped_toml, read_toml, toml_value
from nox_native.model import lockfile_format_1, recipe_files, versions
from nox_native.model.rules import FIRST_REVISION

VERSION = 2
_HEADER = "# Written by nox-native. Commit it; change it with `nox -s lock`."
_LEFT_OUT_IF_EMPTY = {"version": "", "cuda": 0, "publisher": "", "license": "", "definition": ""}
_HOW_TO_REMAKE = "restore it from version control, or delete it, then run `nox -s lock`"


# The field names of these two classes are the file's keys.
class Archive(Struct, frozen=True):
    # The package and the file end up in paths and addresses, so neither may lead to another folder.
    package: Annotated[str, Meta(pattern=r"\A(?!\.+\Z)[\w.-]+\Z")]
    version: str
    file: Annotated[str, Meta(pattern=r"\A([\w-]+/)?(?!\.\.?\Z)[^/\\:\0]+\Z")]
    """A file name. It starts with the subdirectory for conda, and with the date for Rust's own."""
    size: int
    sha256: Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
    license: str = ""
    depends: tuple[str, ...] | None = None
    """The names of the packages that it needs. None while these and the licence are unknown."""

    @property
    def _identity(self) -> tuple[object, ...]:
        """An archive stays the same one when its licence and dependencies become known."""
        return self.package, self.version, self.file, self.size, self.sha256

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Archive) and self._identity == other._identity

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self._identity)

    @property
    def is_described(self) -> bool:
        return self.depends is not None


class LockedTool(Struct, frozen=True):
    name: str
    version: Annotated[str, Meta(pattern=r"\A[\w.+!-]*\Z")]
    platform: str
    cuda: int
    source: str
    publisher: str
    license: str
    definition: str
    """For a user-defined tool, a digest of its origin in the configuration."""
    archives: Annotated[tuple[Archive, ...], Meta(min_length=1)]
    target: str = ""
    """For Rust or a compiler that is for another machine than it runs on, that one's triple."""
    component: str = ""
    """For Rust, the one of rustup's components that this entry adds."""
    channel: str = ""
    """For Rust, the beta, nightly or date that was asked for."""
    glibc: str = ""
    """Set if it was chosen for an older glibc than usual."""

    @property
    def size(self) -> int:
        return sum(archive.size for archive in self.archives)


def read(path: Path) -> list[LockedTool] | None:
    """Read a lock, or return None if there is none."""
    return list(_parse(path, limits.read_bytes(path))) if path.exists() else None


@functools.lru_cache(maxsize=8)
def _parse(path: Path, content: bytes) -> list[LockedTool]:
    """One plan reads the lock many times, and parsing takes far longer than reading."""
    table = Table(parse_toml(content, path, _HOW_TO_REMAKE), path)
    version = table.values.get("version")
    if type(version) is int and version > VERSION:
        problem = f"{path} has format {version}, which is newer than this nox-native"
        raise UsageError(problem, "upgrade nox-native")
    try:
        if version == 1:
            table = lockfile_format_1.as_format_2(table)
        elif version != VERSION:
            table.fail("version", "is missing or wrong", "")
        return _parse_tools(table)
    except UsageError as error:  # nobody edits a lock by hand, so every fault has the same fix
        raise UsageError(error.message, _HOW_TO_REMAKE) from None


def read_revision(path: Path) -> int | None:
    """Read which revision of the recipes made a lock, or return None if there is no lock."""
    if not path.exists():
        return None
    return Table(read_toml(path, _HOW_TO_REMAKE), path).get("recipes", FIRST_REVISION)


def _parse_tools(table: Table) -> list[LockedTool]:
    by_id: dict[str, Archive] = {}
    for keys in table.tables("archive"):
        archive = recipe_files.with_defaults(keys, {"version": "", "size": 0}).convert(Archive)
        if by_id.setdefault(keys.get("id", archive.file), archive) != archive:
            keys.fail("file", f"names {archive.file} twice, with different contents", "")
    tools = []
    for keys in table.tables("tool"):
        archives = [by_id[name] for name in keys.choices("archives", by_id)]
        whole = recipe_files.with_defaults(keys, _LEFT_OUT_IF_EMPTY)
        tools.append(whole.convert(LockedTool, archives=archives))
    return tools


def in_file_order(tools: Iterable[LockedTool]) -> list[LockedTool]:
    """Sort tools as `write` does, without repeats."""

    def position(tool: LockedTool) -> tuple[object, ...]:
        version = versions.parse(tool.version)
        variant = tool.target, tool.component, tool.channel, tool.glibc, tool.cuda
        return tool.name, tool.platform, variant, version, tool.definition

    return sorted(dict.fromkeys(tools), key=position)


def write(path: Path, tools: Iterable[LockedTool], revision: int = FIRST_REVISION) -> None:
    """Write a lock file: the tools, which name their archives, and then each archive once."""
    tools = in_file_order(tools)
    ids = _ids_of([archive for tool in tools for archive in tool.archives])
    lines = [_HEADER, f"version = {VERSION}"]
    if revision != FIRST_REVISION:
        lines.append(f"recipes = {revision}")
    for tool in tools:
        lines += ["", "[[tool]]", *_assignments({**asdict(tool), "archives": None}), "archives = ["]
        lines += [f"  {toml_value(ids[archive])}," for archive in tool.archives]
        lines.append("]")
    for archive, name in ids.items():
        fields = {"id": "" if name == archive.file else name, **asdict(archive)}
        lines += ["", "[[archive]]", *_assignments(fields)]
    text = "\n".join(lines) + "\n"
    # git may have checked the file out with Windows' line ends. That is no reason to rewrite it.
    if path.exists() and limits.read_bytes(path).replace(b"\r\n", b"\n") == text.encode():
        return
    write_in_project(path.parent, path, text)


def _ids_of(archives: list[Archive]) -> dict[Archive, str]:
    """Name each archive by its file. Different files of one name, as from two URLs, get numbers."""
    described_first = sorted(archives, key=lambda one: (one.file, one.sha256, not one.is_described))
    ids: dict[Archive, str] = {}
    counts: Counter[str] = Counter()
    for archive in dict.fromkeys(described_first):
        counts[archive.file] += 1
        count = counts[archive.file]
        ids[archive] = archive.file if count == 1 else f"{archive.file}:{count}"
    return ids


def _assignments(fields: dict[str, object]) -> list[str]:
    return [f"{key} = {toml_value(value)}" for key, value in fields.items() if value or value == ()]


def pins_path(name: str) -> Path:
    return recipe_files.FOLDER / "pins" / f"{name}.toml"


@functools.cache
def read_pins(name: str) -> list[LockedTool]:
    """Read the tested pins of a shipped recipe."""
    path = pins_path(name)
    return _parse_tools(Table(read_shipped_toml(path), path)) if path.exists() else []
