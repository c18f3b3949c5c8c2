"""Read libraries and programs without loading them."""

from __future__ import annotations

import os
from pathlib import Path

from nox_native.diagnose.binaries.binary import Binary, Import, System, Unreadable, numbers

__all__ = ["Binary", "Import", "System", "Unreadable", "looks_native", "numbers", "read"]

_MACH_O = (b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


def read(path: Path) -> Binary:
    try:
        magic = _magic(path)
        if magic == b"\x7fELF":
            from nox_native.diagnose.binaries.elf import read_elf

            return read_elf(path)
        if magic.startswith(b"MZ"):
            from nox_native.diagnose.binaries.pe import read_pe

            return read_pe(path)
    except Unreadable:
        raise
    except PermissionError:
        raise Unreadable("cannot be read: permission denied") from None
    except Exception as error:  # on damaged input both parsers raise nearly every built-in type
        raise Unreadable(
            f"is damaged or cut short ({str(error)[:80] or type(error).__name__})"
        ) from None
    if magic in _MACH_O:
        raise Unreadable("is a macOS file, and only Windows and Linux files can be scanned")
    raise Unreadable("is not a Windows or Linux library or program" if magic else "is empty")


def looks_native(path: Path) -> bool:
    try:
        return _magic(path).startswith((b"\x7fELF", b"MZ"))
    except (OSError, Unreadable):
        return False


def _magic(path: Path) -> bytes:
    if not os.path.isfile(path):  # opening a pipe would wait for ever
        raise Unreadable("is not a regular file")
    with path.open("rb") as file:
        return file.read(4)
