"""Record what an installed folder of libraries holds, which its name alone cannot tell."""

from __future__ import annotations

import functools
import hashlib
import json
import re
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

from nox_native.base import limits
from nox_native.model.lockfile import LockedTool
from nox_native.model.tool import Tool

OUR_COPIES = "lib/ours"
"""Holds the libraries that give way to the system's. In `lib`, each is a link to one of the two."""

_FILE = ".nox-native-libraries.json"
_VERSION = 2


class LibraryRecord(Struct, frozen=True, dict=True):
    libraries: list[str]
    """The entries of the lock file that it was made from, as `identify` names them.

    Empty if builds may not link it."""
    packages: list[str]
    """The store's folders that it is linked from. Empty if it was unpacked by itself."""
    files: dict[str, str]
    """The conda package that owns each file."""

    def owner_of(self, library: str) -> str:
        """Name the package of a library, by any of its file names. Returns "" for a stranger."""
        return self._owners_by_stem.get(stem_of(library), "")

    @functools.cached_property
    def _owners_by_stem(self) -> dict[str, str]:
        owners: dict[str, str] = {}
        for path, package in sorted(self.files.items()):
            if re.search(r"\.(so\.[.\d]+|dylib|dll)$", path):
                owners[stem_of(path)] = package
            elif path.endswith((".so", ".a")):  # mostly in the package with the headers
                owners.setdefault(stem_of(path), package)
        return owners


def may_be_linked(tool: Tool) -> bool:
    """Tell whether builds may link what a tool holds. For a user's conda tool, its files decide."""
    if tool.exports.library is not None:
        return tool.exports.library
    record = read(tool.root) if tool.package.user_defined else None
    return record is not None and bool(record.libraries)


def identify(locked: LockedTool) -> str:
    hashes = "".join(sorted(archive.sha256 for archive in locked.archives))
    return f"{locked.name} {hashlib.sha256(hashes.encode()).hexdigest()[:16]}"


def stem_of(file_name: str) -> str:
    """Shorten a library's file name to the part that all its names share."""
    return file_name.rpartition("/")[2].partition(".")[0].lower()


def are_of_a_library(paths: list[str]) -> bool:
    """Tell a library's package from a program's, which may have a header for its plugins."""

    def has(pattern: str) -> bool:
        return any(re.fullmatch(f"(Library/)?({pattern})", path) for path in paths)

    has_headers = has(r"include/.+|(lib|share)/pkgconfig/.+\.pc")
    return has_headers and (has(r"lib/[^/]+\.(so|dylib|a|lib)") or not has("bin/.+"))


def write(root: Path, record: LibraryRecord) -> None:
    (root / _FILE).write_text(json.dumps({"version": _VERSION, **asdict(record)}))


def packages_of(root: Path) -> list[str]:
    record = read(root)
    return record.packages if record else []


def read(root: Path) -> LibraryRecord | None:
    """Return None for a folder that is no prefix, and holds no library to link."""
    try:
        values = limits.read_json(root / _FILE)
        if values["version"] == 1:  # which names only the shared libraries' packages, by stem
            files = {f"lib/{stem}.so": package for stem, package in dict(values["owners"]).items()}
            values |= {"packages": [], "files": files}
        return msgspec.convert(values, LibraryRecord)
    except (OSError, ValueError, KeyError, TypeError, msgspec.ValidationError):
        return None
