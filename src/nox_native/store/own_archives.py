"""Unpack an archive that the user names with `path` under [tools]."""

from __future__ import annotations

from pathlib import Path

from nox_native.base import file_locks, report
from nox_native.model.needs import Build
from nox_native.store import folders, locations, marker, staging
from nox_native.store.unpack import Unpacker


def unpack(build: Build, archive: Path) -> None:
    """Unpack `archive` into the toolchain directory, unless it is already there and whole."""
    root = locations.own_archive_folder(build, archive)
    file_locks.hold_shared(str(folders.usage_lock(root)))
    if not marker.damaged_files(root):
        return
    with file_locks.acquire(folders.install_lock(root)):
        if not marker.damaged_files(root):
            return  # another process got there first
        report.say(f"unpacking {archive}")
        with staging.folder_for(root) as staged:
            unpacker = Unpacker(staged, build.own_copy_layout, "", build.source.max_unpacked_mb)
            unpacker.add(archive, archive.name, build.name)
            unpacker.finish(root)
            staging.put_in_place(
                staged, root, f"{build.name} from {archive.name}", unpacker.checksums
            )
