"""Read and write `nox-native.lock`. The tested pins in `toolchains/pins/` have the same format.

A lock says what to install, never where to get it, so one lock serves every network.
"""

from __future__ import annotations

import functools
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from nox_native.base.errors import UsageError
from nox_native.base.files import write_in_project
from nox_native.base.toml_files import Table, parse_toml, read_shipped_toml, read_toml, toml_value
from nox_native.model import lockfile_format_1, recipe_files, versions
from nox_native.model.rules import FIRST_REVISION

VERSION = 2
_HEADER = "# Written by nox-native. Commit it; change it with `nox -s lock`."
_HOW_TO_REMAKE = "restore it from version control, or delete it, then run `nox -s lock`"


# The field names of these two classes are the file's keys.
@dataclass(frozen=True)
class Archive:
    package: str
    version: str
    file: str
    """A file name. For conda, it starts with the channel's subdirectory."""
    size: int
    sha256: str
    license: str = field(default="", compare=False)
    depends: tuple[str, ...] | None = field(default=None, compare=False)
    """The names of the packages that it needs. None while these and the licence are unknown."""

    @property
    def is_described(self) -> bool:
        return self.depends is not None


@dataclass(frozen=True)
class LockedTool:
    name: str
    version: str
    platform: str
    cuda: int
    source: str
    publisher: str
    license: str
    definition: str
    """For a user-defined tool, a digest of its origin in the configuration."""
    archives: tuple[Archive, ...]
    target: str = ""
    """For Rust or a compiler that is for another machine than it runs on, that one's triple."""

    @property
    def size(self) -> int:
        return sum(archive.size for archive in self.archives)


def read(path: Path) -> list[LockedTool] | None:
    """Read a lock, or return None if there is none."""
    return list(_parse(path, path.read_bytes())) if path.exists() else None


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
        archive = _parse_archive(keys)
        if by_id.setdefault(keys.get("id", archive.file), archive) != archive:
            keys.fail("file", f"names {archive.file} twice, with different contents", "")
    return [_parse_tool(tool, by_id) for tool in table.tables("tool")]


def _parse_tool(table: Table, archives_by_id: dict[str, Archive]) -> LockedTool:
    archives = tuple(archives_by_id[name] for name in table.choices("archives", archives_by_id))
    if not archives:
        table.fail("archives", "is missing", "")
    version = table.get("version", "")
    if not re.fullmatch(r"[\w.+!-]*", version):
        table.fail("version", "is not a version", "")
    return LockedTool(
        name=table.required_text("name"),
        version=version,
        platform=table.required_text("platform"),
        cuda=table.get("cuda", 0),
        source=table.required_text("source"),
        publisher=table.get("publisher", ""),
        license=table.get("license", ""),
        definition=table.get("definition", ""),
        archives=archives,
        target=table.get("target", ""),
    )


def _parse_archive(table: Table) -> Archive:
    sha256 = table.required_text("sha256")
    if not re.fullmatch(r"[0-9a-f]{64}", sha256):
        table.fail("sha256", "is not a SHA-256", "")
    # These two names end up in paths and addresses, so neither may lead to another folder.
    package = table.required_text("package")
    if not re.fullmatch(r"[\w.-]+", package) or not package.strip("."):
        table.fail("package", "is not a package's name", "")
    file = table.required_text("file")
    if not re.fullmatch(r"([\w-]+/)?(?!\.\.?$)[^/\\:\0]+", file):
        table.fail("file", "is not a file's name", "")
    return Archive(
        package=package,
        version=table.get("version", ""),
        file=file,
        size=table.get("size", 0),
        sha256=sha256,
        license=table.get("license", ""),
        depends=table.list_of("depends", str) if "depends" in table.values else None,
    )


def in_file_order(tools: Iterable[LockedTool]) -> list[LockedTool]:
    """Sort tools as `write` does, without repeats."""

    def position(tool: LockedTool) -> tuple[object, ...]:
        version = versions.parse(tool.version)
        return tool.name, tool.platform, tool.target, tool.cuda, version, tool.definition

    return sorted(dict.fromkeys(tools), key=position)


def write(path: Path, tools: Iterable[LockedTool], revision: int = FIRST_REVISION) -> None:
    """Write a lock file: the tools, which name their archives, and then each archive once."""
    tools = in_file_order(tools)
    ids = _ids_of([archive for tool in tools for archive in tool.archives])
    lines = [_HEADER, f"version = {VERSION}"]
    if revision != FIRST_REVISION:
        lines.append(f"recipes = {revision}")
    for tool in tools:
        lines += ["", "[[tool]]", *_assignments({**vars(tool), "archives": None}), "archives = ["]
        lines += [f"  {toml_value(ids[archive])}," for archive in tool.archives]
        lines.append("]")
    for archive, name in ids.items():
        fields = {"id": "" if name == archive.file else name, **vars(archive)}
        lines += ["", "[[archive]]", *_assignments(fields)]
    text = "\n".join(lines) + "\n"
    # git may have checked the file out with Windows' line ends. That is no reason to rewrite it.
    if path.exists() and path.read_bytes().replace(b"\r\n", b"\n") == text.encode():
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
