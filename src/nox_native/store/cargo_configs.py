"""Remember which generated cargo configs name our tools.

Plain cargo records no use of a tool, so `prune` keeps whatever these files name.
"""

from __future__ import annotations

import os
from pathlib import Path

from nox_native.base.files import write_atomically
from nox_native.store import folders


def register(path: Path) -> None:
    write_atomically(_records_folder() / folders.path_digest(path), bytes(path))


def read_all() -> dict[Path, str]:
    """Return the text of each registered file that still exists."""
    texts = {}
    for record in _records_folder().glob("[0-9a-f]*"):
        path = Path(os.fsdecode(record.read_bytes()))
        if path.is_file():
            texts[path] = path.read_text("utf-8", "replace")
    return texts


def _records_folder() -> Path:
    return folders.home() / "cargo-configs"
