"""The format of `nox-native.lock` and of the tested pins: what to install, never where it comes from."""

from __future__ import annotations

import functools
import hashlib
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from nox_native.base.errors import UsageError
from nox_native.base.files import write_atomically
from nox_native.base.toml_files import Table, read_toml, toml_value
from nox_native.host.platforms import Platform
from nox_native.model import recipes, versions
from nox_native.model.recipes import Source
from nox_native.plan.matching import Need

VERSION = 1
_HEADER = "# Written by nox-native. Commit it; change it with `nox -s lock`.\n"
_REMAKE = "restore it from version control, or delete it, then run `nox -s lock`"


@dataclass(frozen=True)
class Archive:
    package: str
    version: str
    file: str
    """A file name; for conda, with its subdirectory."""
    size: int
    sha256: str


@dataclass(frozen=True)
class Entry:
    name: str
    version: str
    platform: str
    cuda: int
    source: str
    publisher: str
    license: str
    definition: str
    """For a project's own tool, a digest of what its configuration asks for."""
    archives: tuple[Archive, ...]

    @property
    def size(self) -> int:
        return sum(archive.size for archive in self.archives)


@dataclass(frozen=True)
class Want:
    """A need on one platform, from one source: the thing that one entry of the lock answers."""

    need: Need
    platform: Platform
    source: Source

    @property
    def definition(self) -> str:
        if not self.need.recipe.own:
            return ""
        what = self.source.sha256 if self.source.kind == "url" else " ".join(self.source.specs)
        return hashlib.sha256(f"{self.source.kind} {what}".encode()).hexdigest()[:12]

    def is_about(self, entry: Entry) -> bool:
        return (entry.name, entry.platform, entry.cuda) == (
            self.need.name,
            self.platform.name,
            self.source.cuda,
        )

    def find(self, entries: Iterable[Entry]) -> Entry | None:
        return next((entry for entry in entries if self.accepts(entry)), None)

    def accepts(self, entry: Entry) -> bool:
        same_source = (entry.source, entry.definition) == (self.source.kind, self.definition)
        return (
            self.is_about(entry) and same_source and (not entry.version or self.fits(entry.version))
        )

    def fits(self, version: str) -> bool:
        return versions.fits(version, self.need.constraint)

    def __str__(self) -> str:
        cuda = f"(CUDA {self.source.cuda})" if self.source.cuda else ""
        return " ".join(
            filter(None, (self.need.name, self.need.constraint, cuda, "for", self.platform.name))
        )


def read(path: Path) -> list[Entry] | None:
    if not path.exists():
        return None
    table = Table(read_toml(path, _REMAKE), path)
    version = table.values.get("version")
    if type(version) is int and version > VERSION:
        raise UsageError(
            f"{path} has format {version}, which is newer than this nox-native",
            "upgrade nox-native",
        )
    try:
        if version != VERSION:
            table.fail("version", "is missing or wrong", "")
        return [_entry(tool) for tool in table.tables("tool")]
    except UsageError as error:
        raise UsageError(error.message, _REMAKE) from None


def _entry(tool: Table) -> Entry:
    archives = tuple(map(_archive, tool.tables("archives")))
    if not archives:
        tool.fail("archives", "is missing", "")
    if not re.fullmatch(r"[\w.+!-]*", tool.get("version", "")):
        tool.fail("version", "is not a version", "")
    return Entry(
        name=tool.text("name"),
        version=tool.get("version", ""),
        platform=tool.text("platform"),
        cuda=tool.get("cuda", 0),
        source=tool.text("source"),
        publisher=tool.get("publisher", ""),
        license=tool.get("license", ""),
        definition=tool.get("definition", ""),
        archives=archives,
    )


def _archive(table: Table) -> Archive:
    if not re.fullmatch(r"[0-9a-f]{64}", table.text("sha256")):
        table.fail("sha256", "is not a SHA-256", "")
    if not re.fullmatch(r"[\w.-]+", table.text("package")) or not table.text("package").strip("."):
        table.fail("package", "is not a package's name", "")
    if not re.fullmatch(r"([\w-]+/)?(?!\.\.?$)[^/\\:\0]+", table.text("file")):
        table.fail("file", "is not a file's name", "")
    package, version, file = table.text("package"), table.get("version", ""), table.text("file")
    return Archive(package, version, file, table.get("size", 0), table.text("sha256"))


def write(path: Path, entries: Iterable[Entry]) -> None:
    """One line per archive, in a fixed order, so that diffs are small. Equal content leaves the file alone."""
    ordered = sorted(
        set(entries),
        key=lambda e: (e.name, e.platform, e.cuda, versions.parse(e.version), e.definition),
    )
    lines = [_HEADER + f"version = {VERSION}"]
    for entry in ordered:
        fields = asdict(entry)
        archives = [f"  {{ {', '.join(_pairs(archive))} }}," for archive in fields.pop("archives")]
        lines += ["", "[[tool]]", *_pairs(fields), "archives = [", *archives, "]"]
    text = "\n".join(lines) + "\n"
    if not (path.exists() and path.read_bytes().replace(b"\r\n", b"\n") == text.encode()):
        write_atomically(path, text)


def _pairs(fields: dict[str, object]) -> list[str]:
    return [f"{key} = {toml_value(value)}" for key, value in fields.items() if value]


def pins_path(name: str) -> Path:
    return recipes.FOLDER / "pins" / f"{name}.toml"


@functools.cache
def _pins(name: str) -> list[Entry]:
    return read(pins_path(name)) or []


def tested_pin(want: Want) -> Entry | None:
    """The first of the recipe's tested versions that fits."""
    pins = _pins(want.need.name)
    tested = want.need.recipe.tested
    return want.find(
        pin
        for each in tested
        for pin in pins
        if versions.fits(pin.version, versions.of_prefix(each))
    )
