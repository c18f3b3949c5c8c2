"""Replace the placeholder that conda packages hold for their install folder."""

from __future__ import annotations

import mmap
import os
import re
from pathlib import Path

from nox_native.base.errors import NoxNativeError
from nox_native.binaries import signatures

SAME_LENGTH = "binary, same length"
"""A mode of our own: the folder is padded with slashes in front, and not the string with NULs."""
_WINDOWS_BINARIES = (".dll", ".exe", ".lib", ".pyd")


def relocate(path: Path, old: str | Path, folder: Path, mode: str | None, *, room: int = 0) -> None:
    """Put `folder` in place of the placeholder in one file. `mode` is conda's `file_mode`.

    If `old` is the folder that has replaced it already, `room` is the placeholder's length.
    """
    old_bytes = os.fsencode(old.as_posix() if isinstance(old, Path) else old)
    new = os.fsencode(folder.as_posix())
    room = room or len(old_bytes)
    if mode == SAME_LENGTH:
        old_bytes, new = old_bytes.rjust(room, b"/"), new.rjust(room, b"/")
    if mode not in ("binary", SAME_LENGTH):
        _replace_in_text(path, old_bytes, new)
    elif path.suffix.lower() in _WINDOWS_BINARIES:
        return  # conda leaves these too, so their placeholders have no room to spare
    elif len(new) > room:
        fix = "set NOX_NATIVE_HOME to a shorter one"
        raise NoxNativeError(f"{folder} is too long a path for {path.name}", fix)
    elif path.stat().st_size > 0:  # an empty file cannot be mapped
        _replace_in_binary(path, old_bytes, new, room)
        signatures.renew(path)


def _replace_in_text(path: Path, old: bytes, new: bytes) -> None:
    text = path.read_bytes()
    if path.suffix == ".pc":
        text, new = text.replace(_for_pkg_config(old), old), _for_pkg_config(new)
    elif re.search(rb"\s", new):  # a #! line cannot hold a space, so leave the search to PATH
        shebang = rb"\A#!" + re.escape(old) + rb"/bin/(\S+)(?=\n)"
        text = re.sub(shebang, rb"#!/usr/bin/env \1", text)
    path.write_bytes(text.replace(old, new))


def _for_pkg_config(folder: bytes) -> bytes:
    """Escape a path, since pkg-config splits its flags as a shell would."""
    return re.sub(rb"""([\s'"#\\])""", rb"\\\1", folder)


def _replace_in_binary(path: Path, old: bytes, new: bytes, room: int) -> None:
    """Pad each changed C string with NULs, so that everything else keeps its offset."""
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as data:
        start = data.find(old)
        while start >= 0 and (end := data.find(b"\0", start)) >= 0:
            text = data[start:end]
            end += text.count(old) * (room - len(old))  # the padding of an earlier relocation
            data[start:end] = text.replace(old, new).ljust(end - start, b"\0")
            start = data.find(old, end)
