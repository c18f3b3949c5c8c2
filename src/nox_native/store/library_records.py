"""Record what an installed folder of libraries holds, which its name alone cannot tell."""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path

from nox_native.model.lockfile import LockedTool

OUR_COPIES = "lib/ours"
"""Holds the libraries that give way to the system's. In `lib`, each is a link to one of the two."""

_FILE = ".nox-native-libraries.json"
_VERSION = 1


@dataclass(frozen=True)
class LibraryRecord:
    libraries: list[str]
    """The entries of the lock that it was made from, as `identify` names them."""
    always_ours: list[str]
    """The packages of which the system's copy must not run."""
    owners: dict[str, str]
    """The package of each shared library, by its stem."""


def identify(locked: LockedTool) -> str:
    hashes = "".join(sorted(archive.sha256 for archive in locked.archives))
    return f"{locked.name} {hashlib.sha256(hashes.encode()).hexdigest()[:16]}"


def stem_of(file_name: str) -> str:
    """Shorten a library's file name to the part that all its names share."""
    return file_name.partition(".")[0].lower()


def owners_of_libraries(paths_by_package: dict[str, list[str]]) -> dict[str, str]:
    owners = {}
    for package, paths in sorted(paths_by_package.items()):
        for path in paths:
            if re.search(r"\.(so\.[.\d]+|dylib|dll)$", path):
                owners[stem_of(path.rpartition("/")[2])] = package
            elif path.endswith(".so"):  # mostly a link, in the package with the headers
                owners.setdefault(stem_of(path.rpartition("/")[2]), package)
    return owners


def are_of_a_library(paths: list[str]) -> bool:
    """Tell a library's package from a program's, which may have a header for its plugins."""

    def has(pattern: str) -> bool:
        return any(re.fullmatch(f"(Library/)?({pattern})", path) for path in paths)

    has_headers = has(r"include/.+|(lib|share)/pkgconfig/.+\.pc")
    return has_headers and (has(r"lib/[^/]+\.(so|dylib|a|lib)") or not has("bin/.+"))


def write(root: Path, record: LibraryRecord) -> None:
    (root / _FILE).write_text(json.dumps({"version": _VERSION, **asdict(record)}))


def read(root: Path) -> LibraryRecord | None:
    """Return None for a folder that holds no library to link."""
    try:
        values = json.loads((root / _FILE).read_bytes())
        return LibraryRecord(
            list(values["libraries"]), list(values["always_ours"]), dict(values["owners"])
        )
    except (OSError, ValueError, KeyError, TypeError):
        return None
