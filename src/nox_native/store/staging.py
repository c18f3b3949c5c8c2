"""Move a finished tool from its staging folder into place."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from nox_native.base import files
from nox_native.base.errors import NoxNativeError
from nox_native.base.records import replace
from nox_native.store import folders, marker, sharing


@contextlib.contextmanager
def folder_for(root: Path) -> Iterator[Path]:
    """Name an absent folder in which to build `root`. Hold its install lock for the block.

    After a failure, the downloads beside it stay, to be resumed.
    """
    work = folders.work_folder(root)
    unwanted = work / "build"
    files.remove_tree(unwanted)
    try:
        yield work / "build" / "t"  # short, for Windows' limit on paths
        unwanted = work
    finally:
        with contextlib.suppress(OSError):  # `prune` clears what a virus scanner holds on to
            files.remove_tree(unwanted)
            work.rmdir()


def put_in_place(
    staged: Path,
    root: Path,
    label: str,
    checksums: Mapping[str, int],
    relocated: dict[str, tuple[int, str]] | None = None,
) -> None:
    """Rename `staged` to `root`. `checksums` are those of its files that are known already.

    If a damaged copy is there, only its faulty files are replaced, since it may be in use.
    """
    inventory = marker.measure(staged, checksums)
    if not root.exists():
        for name in sharing.link_equal_files(staged, inventory, root.parents[1]):
            inventory.mtimes[name] = (staged / name).stat().st_mtime_ns
    inventory = replace(inventory, installed_at=str(root), relocated=relocated or {})
    root.parent.mkdir(parents=True, exist_ok=True)
    try:
        if not root.exists():
            marker.write(staged, label, inventory)
            files.replace(staged, root)
            return
        for name in inventory.differing(root, read_all=True):
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            files.replace(staged / name, root / name)
        mtimes = {name: (root / name).lstat().st_mtime_ns for name in inventory.sizes}
        marker.write(root, label, replace(inventory, mtimes=mtimes))
    except PermissionError as error:
        blocked = error.filename2 or error.filename
        raise NoxNativeError(
            f"cannot put {label} in place: {blocked} is in use or protected",
            "close the programs that use it, then run the command again",
        ) from None
