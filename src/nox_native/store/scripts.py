"""Keep scripts in folders that are named after their text, so that none ever changes."""

from __future__ import annotations

import contextlib
import hashlib
from pathlib import Path

from nox_native.base import files
from nox_native.model.scripts import Script
from nox_native.store import folders


def path_of(script: Script) -> Path:
    """Place a script in the toolchain directory, or if that is read-only, in the user's cache."""
    relative = Path("scripts", hashlib.sha256(script.content).hexdigest()[:12], script.name)
    return folders.somewhere_writable(folders.home() / relative)


def write(script: Script, path: Path) -> None:
    for name, target in script.symlinks:
        link = path.parent / name
        link.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileExistsError):
            link.symlink_to(target)
    for name in (*script.other_names, path.name):
        files.write_atomically(path.with_name(name), script.content, executable=True)
