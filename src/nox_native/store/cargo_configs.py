"""Remember which generated cargo configs name our tools.

Plain cargo records no use of a tool, so `prune` keeps whatever these files name. Besides each
file's path we keep a hard link to it, whose count shows that the file lives on after its checkout
has moved. Where the checkout is on another disk, we can only keep a copy.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from nox_native.base.files import write_atomically
from nox_native.project.cargo_settings import GENERATED_MARK
from nox_native.store import folders


def register(path: Path) -> None:
    name = folders.path_digest(path)
    write_atomically(_records_folder() / name, bytes(path))
    link = _records_folder() / "links" / str(path.stat().st_ino)  # one link for each file
    link.parent.mkdir(exist_ok=True)
    copy = _records_folder() / "snapshots" / name
    with contextlib.suppress(OSError):  # it is there already, or would cross disks
        os.link(path, link)
    if link.exists() and link.samefile(path):
        copy.unlink(missing_ok=True)
    else:
        write_atomically(copy, path.read_bytes(), private=True)
    forget_deleted()


def read_all() -> Iterator[tuple[str, str]]:
    """Yield each registered file that may still exist: where it is, in words, and its text."""
    for record in _records_folder().glob("[0-9a-f]*"):
        with contextlib.suppress(OSError):
            path = Path(os.fsdecode(record.read_bytes()))
            if path.is_file():
                yield str(path), _read(path)
            else:
                copy = _records_folder() / "snapshots" / record.name
                yield f"{path}, if that has moved; if it is gone, delete {copy}", _read(copy)
    for link in _records_folder().glob("links/*"):
        with contextlib.suppress(OSError):
            if link.stat().st_nlink > 1:
                yield "in a checkout that has moved", _read(link)


def forget_deleted() -> None:
    for link in _records_folder().glob("links/*"):
        with contextlib.suppress(OSError):
            if link.stat().st_nlink == 1 and _read(link).startswith(GENERATED_MARK):
                link.unlink()


def _read(path: Path) -> str:
    return path.read_text("utf-8", "replace")


def _records_folder() -> Path:
    return folders.home() / "cargo-configs"
