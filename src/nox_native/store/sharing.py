"""Store equal files once, as hard links: Rust has libLLVM twice, and many tools have libstdc++."""

from __future__ import annotations

import contextlib
import filecmp
import os
from pathlib import Path

from nox_native.store.marker import Inventory

_BYTES_WORTH_SHARING = 500_000


def link_equal_files(staged: Path, inventory: Inventory, home: Path) -> list[str]:
    """Link the files of a finished folder to their equals, there or in the toolchain directory.

    Returns the names of those that have become links.
    """
    large = {name: size for name, size in inventory.sizes.items() if size >= _BYTES_WORTH_SHARING}
    if not large:
        return []
    # On Windows, a DLL that one tool has loaded would lock the other tool's link to it.
    others = [] if os.name == "nt" else [*home.glob("tools/*"), *home.glob("packages/*")]
    checksums = inventory.checksums or {}
    first_with: dict[tuple[int, int | None], Path] = {}
    linked = []
    for name, size in large.items():
        ours = staged / name
        if ours.lstat().st_nlink > 1:
            continue
        first = first_with.setdefault((size, checksums.get(name)), ours)
        candidates = (folder / name for folder in others) if first is ours else [first]
        if any(_link_if_equal(theirs, ours, staged.with_name("same")) for theirs in candidates):
            linked.append(name)
    return linked


def _link_if_equal(theirs: Path, ours: Path, scratch: Path) -> bool:
    with contextlib.suppress(OSError):  # there is no such file, or this disk has no hard links
        has_same_mode = theirs.lstat().st_mode == ours.stat().st_mode
        if has_same_mode and filecmp.cmp(theirs, ours, shallow=False):
            os.link(theirs, scratch)
            os.replace(scratch, ours)
            return True
    return False
