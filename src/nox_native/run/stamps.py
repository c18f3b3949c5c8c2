"""Notice that a file has changed, without reading it. On the warm path."""

import os

Stamp = tuple[int, int, int] | None
"""A file's modification time, change time and size. None if there is no such file."""


def stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size
