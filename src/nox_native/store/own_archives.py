"""Unpack an archive that the user names with `path` under [tools]."""

from __future__ import annotations

from pathlib import Path

from nox_native.base import file_locks, files, report
from nox_native.model.requirements import PlatformRequirement
from nox_native.store import folders, marker, staging
from nox_native.store.unpack import Unpacker


def unpack(requirement: PlatformRequirement, archive: Path) -> None:
    """Unpack `archive` into the toolchain directory, unless it is already there and whole."""
    root = folders.own_archive_folder(requirement, archive)
    file_locks.hold_shared(str(folders.usage_lock(root)))
    if not marker.damaged_files(root):
        return
    with file_locks.acquire(folders.install_lock(root)):
        if not marker.damaged_files(root):
            return  # another process got there first
        report.say(f"unpacking {archive}")
        work = folders.work_folder(root)
        staged = work / "t"
        files.remove_tree(work)
        layout = requirement.own_copy_layout
        limit = requirement.source.max_unpacked_mb
        try:
            unpacker = Unpacker(staged, root, layout, version="", max_mb=limit)
            unpacker.add(archive, archive.name, requirement.name)
            unpacker.finish()
            label = f"{requirement.name} from {archive.name}"
            staging.put_in_place(staged, root, label, unpacker.checksums)
        finally:
            files.remove_tree(work)
