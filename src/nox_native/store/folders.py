"""The toolchain directory: one immutable folder per tool, named after all that went into it."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from nox_native.base import files
from nox_native.base.errors import NoxNativeError
from nox_native.host.programs import MARKER
from nox_native.model import versions
from nox_native.model.lockfile import Entry, Want
from nox_native.model.recipes import Exports, Layout

VERSION = 1
_WORTH_SHARING = 4_000_000


@dataclass(frozen=True)
class Tool:
    """A tool with a version and a folder, whether or not it is installed yet."""

    want: Want
    entry: Entry | None
    """None for the user's own copy."""
    version: str
    root: Path
    exports: Exports

    @property
    def name(self) -> str:
        return self.want.need.name

    @property
    def label(self) -> str:
        cuda = f"(CUDA {self.entry.cuda})" if self.entry and self.entry.cuda else ""
        return " ".join(filter(None, (self.name, self.version, cuda)))

    def path(self, relative: str) -> Path:
        return self.root / versions.fill(relative, versions.fields(self.version))

    @property
    def key_files(self) -> list[Path]:
        """What every run checks. `setup` checks every file."""
        return [
            *([self.root / MARKER] if self.entry else []),
            *map(self.path, self.exports.provides),
        ]

    @property
    def installed(self) -> bool:
        return all(path.exists() for path in self.key_files)


def tools_folder(home: Path) -> Path:
    return home / "tools"


def folder_for(home: Path, name: str, hashes: list[str], layout: Layout) -> Path:
    recipe = json.dumps([VERSION, sorted(hashes), asdict(layout)])
    return tools_folder(home) / f"{name}-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"


def locate(home: Path, want: Want, entry: Entry) -> Tool:
    root = folder_for(
        home, entry.name, [archive.sha256 for archive in entry.archives], want.source.layout
    )
    return Tool(want, entry, entry.version, root, want.source.exports)


def work_folder(root: Path) -> Path:
    """Where a tool's downloads and half-built folder wait. Only the holder of `install_lock` touches it."""
    return root.parents[1] / "work" / root.name


def install_lock(root: Path) -> Path:
    return root.parents[1] / "locks" / f"{root.name}.install"


def damaged(root: Path) -> list[str]:
    """The files of an installed tool that are gone or have changed size."""
    try:
        marker = json.loads((root / MARKER).read_bytes())
        sizes: dict[str, int] = marker["files"]
    except (OSError, ValueError, KeyError, TypeError):
        return [MARKER]
    return [name for name, size in sizes.items() if _size(root / name) != size]


def publish(staged: Path, root: Path, label: str) -> None:
    """Rename a finished folder into place. Over a damaged one, move only what is wrong, as it may be in use."""
    sizes = {
        path.relative_to(staged).as_posix(): _size(path)
        for folder, folders, names in os.walk(staged)
        for name in (*names, *folders)
        if (path := Path(folder, name)).is_symlink() or not path.is_dir()
    }
    sizes.pop(MARKER, None)
    if not root.exists():
        _share(staged, root, [name for name, size in sizes.items() if size > _WORTH_SHARING])
    files.write_atomically(
        staged / MARKER, json.dumps({"version": VERSION, "tool": label, "files": sizes})
    )
    root.parent.mkdir(parents=True, exist_ok=True)
    try:
        if not root.exists():
            files.replace(staged, root)
            return
        for name in [*(name for name, size in sizes.items() if _size(root / name) != size), MARKER]:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            files.replace(staged / name, root / name)
    except PermissionError as error:
        raise NoxNativeError(
            f"cannot put {label} in place: {error.filename2 or error.filename} is in use or protected",
            "close the programs that use it, then run the command again",
        ) from None


def _share(staged: Path, root: Path, names: list[str]) -> None:
    """Hard-link big files that another tool has too, as every conda tool has libstdc++. DLLs would share locks."""
    import filecmp

    for name in names if os.name != "nt" else ():
        for twin in (other / name for other in root.parent.glob("*")):
            with contextlib.suppress(OSError):  # there is none, or this disk has no hard links
                if twin.lstat().st_mode == (staged / name).stat().st_mode and filecmp.cmp(
                    twin, staged / name, shallow=False
                ):
                    os.link(twin, staged.with_name("twin"))
                    os.replace(staged.with_name("twin"), staged / name)
                    break


def _size(path: Path) -> int:
    try:
        return path.lstat().st_size
    except OSError:
        return -1
