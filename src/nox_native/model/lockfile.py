"""Read and write `nox-native.lock`. The tested pins in `toolchains/pins/` have the same format.

A lock says what to install, never where to get it, so one lock serves every network.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from nox_native.base.errors import UsageError
from nox_native.base.files import write_in_project
from nox_native.base.toml_files import Table, parse_toml, read_shipped_toml, read_toml, toml_value
from nox_native.model import recipe_files, revisions, versions

VERSION = 1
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
        if version != VERSION:
            table.fail("version", "is missing or wrong", "")
        return [_parse_tool(tool) for tool in table.tables("tool")]
    except UsageError as error:  # nobody edits a lock by hand, so every fault has the same fix
        raise UsageError(error.message, _HOW_TO_REMAKE) from None


def read_revision(path: Path) -> int | None:
    """Read which revision of the recipes made a lock, or return None if there is no lock."""
    if not path.exists():
        return None
    return Table(read_toml(path, _HOW_TO_REMAKE), path).get("recipes", revisions.FIRST)


def _parse_tool(table: Table) -> LockedTool:
    archives = tuple(_parse_archive(archive) for archive in table.tables("archives"))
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
    return Archive(package, table.get("version", ""), file, table.get("size", 0), sha256)


def in_file_order(tools: Iterable[LockedTool]) -> list[LockedTool]:
    """Sort tools as `write` does, without repeats."""

    def position(tool: LockedTool) -> tuple[object, ...]:
        return tool.name, tool.platform, tool.cuda, versions.parse(tool.version), tool.definition

    return sorted(dict.fromkeys(tools), key=position)


def write(path: Path, tools: Iterable[LockedTool], revision: int = revisions.FIRST) -> None:
    """Write a lock, with one line for each archive so that diffs are small."""
    lines = [_HEADER, f"version = {VERSION}"]
    if revision != revisions.FIRST:
        lines.append(f"recipes = {revision}")
    for tool in in_file_order(tools):
        fields = asdict(tool)
        archives = fields.pop("archives")
        lines += ["", "[[tool]]", *_assignments(fields), "archives = ["]
        for archive in archives:
            lines.append(f"  {{ {', '.join(_assignments(archive))} }},")
        lines.append("]")
    text = "\n".join(lines) + "\n"
    # git may have checked the file out with Windows' line ends. That is no reason to rewrite it.
    if path.exists() and path.read_bytes().replace(b"\r\n", b"\n") == text.encode():
        return
    write_in_project(path.parent, path, text)


def _assignments(fields: dict[str, object]) -> list[str]:
    return [f"{key} = {toml_value(value)}" for key, value in fields.items() if value]


def pins_path(name: str) -> Path:
    return recipe_files.FOLDER / "pins" / f"{name}.toml"


@functools.cache
def read_pins(name: str) -> list[LockedTool]:
    """Read the tested pins of a shipped recipe."""
    path = pins_path(name)
    tools = Table(read_shipped_toml(path), path).tables("tool") if path.exists() else []
    return [_parse_tool(tool) for tool in tools]
