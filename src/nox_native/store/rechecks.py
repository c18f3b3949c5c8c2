"""Remember the change times with which a tool's files were last read and found whole.

Copying a tool, or sharing one of its files with another, moves those times past the marker's. The
marker is not rewritten, since saved results depend on it and only an install may touch it.
"""

from __future__ import annotations

import contextlib
import json
from pathlib import Path

from nox_native.base import files

FOLDER = "rechecks"
_VERSION = 1


def read(root: Path) -> dict[str, int]:
    try:
        return dict(json.loads(_path_for(root).read_bytes())["changed"])
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def write(root: Path, change_times: dict[str, int]) -> None:
    record = {"version": _VERSION, "changed": change_times}
    with contextlib.suppress(OSError):  # only speed is lost
        files.write_atomically(_path_for(root), json.dumps(record))


def _path_for(root: Path) -> Path:
    return root.parents[1] / FOLDER / f"{root.name}.json"
