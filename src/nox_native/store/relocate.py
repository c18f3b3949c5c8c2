"""conda packages hold a placeholder for their install folder. Put the real one in its place."""

from __future__ import annotations

import mmap
import os
import re
from pathlib import Path

from nox_native.base.errors import NoxNativeError


def relocate(path: Path, placeholder: str, folder: Path, mode: str | None) -> None:
    old, new = placeholder.encode(), os.fsencode(folder.as_posix())
    if mode != "binary":
        text = path.read_bytes()
        if re.search(rb"\s", new):  # a #! line cannot hold a space, so leave the search to PATH
            text = re.sub(
                rb"\A#!" + re.escape(old) + rb"/bin/(\S+)(?=\n)", rb"#!/usr/bin/env \1", text
            )
        path.write_bytes(text.replace(old, new))
        return
    if len(new) > len(old):
        raise NoxNativeError(
            f"{folder} is too long a path for {path.name}", "set NOX_NATIVE_HOME to a shorter one"
        )
    if path.stat().st_size == 0:
        return
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as data:
        start = data.find(old)
        while start >= 0 and (end := data.find(b"\0", start)) >= 0:
            data[start:end] = (
                data[start:end].replace(old, new).ljust(end - start, b"\0")
            )  # a C string keeps its room
            start = data.find(old, end)
