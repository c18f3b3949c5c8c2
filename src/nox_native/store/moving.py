"""Mend a tool that has moved with the toolchain directory. conda's files name their own folder."""

from __future__ import annotations

from pathlib import Path

from nox_native.base import file_locks, files, report
from nox_native.base.records import replace
from nox_native.store import folders, marker
from nox_native.store.locations import has_moved
from nox_native.store.relocate import relocate


def mend(root: Path, label: str) -> bool:
    """Patch a tool's files for where it is now. Returns False if it must be installed anew."""
    if not has_moved(root):
        return True
    if not folders.is_writable(root):
        report.warn_once(f"{label} was installed for another path than {root}, which is read-only")
        return True
    with file_locks.acquire(folders.install_lock(root)):
        inventory = marker.read(root)
        if not has_moved(root):
            return True  # another process got there first
        # A process that was killed here has left files that differ, so none is patched twice.
        if inventory is None or not inventory.installed_at or marker.damaged_files(root):
            return False
        report.say(
            f"{label} has moved from {inventory.installed_at}, and is patched for its new path"
        )
        for name, (room, mode) in inventory.relocated.items():
            scratch = root / f"{name}.moving"  # the file may be running, or have other hard links
            files.copy_writable(root / name, scratch)
            relocate(scratch, Path(inventory.installed_at), root, mode, room=room)
            files.replace(scratch, root / name)
        mended = inventory.renewed(root, inventory.relocated)
        marker.write(root, label, replace(mended, installed_at=str(root)))
    return True
