"""Read a library or program in either format."""

from __future__ import annotations

import os
from pathlib import Path

from nox_native.diagnose.binaries.binary import Binary, UnreadableError
from nox_native.diagnose.binaries.elf import read_elf
from nox_native.diagnose.binaries.pe import read_pe

_ELF_MAGIC = b"\x7fELF"
_PE_MAGIC = b"MZ"
_MACH_O_MAGICS = (b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


def read_binary(path: Path) -> Binary:
    try:
        magic = _first_bytes(path)
        if magic == _ELF_MAGIC:
            return read_elf(path)
        if magic.startswith(_PE_MAGIC):
            return read_pe(path)
    except UnreadableError:
        raise
    except PermissionError:
        raise UnreadableError("cannot be read: permission denied") from None
    except Exception as error:  # on damaged input, both parsers raise nearly every built-in type
        detail = str(error)[:80] or type(error).__name__
        raise UnreadableError(f"is damaged or cut short ({detail})") from None
    if not magic:
        raise UnreadableError("is empty")
    if magic in _MACH_O_MAGICS:
        raise UnreadableError("is a macOS file, and only Windows and Linux files can be scanned")
    raise UnreadableError("is not a Windows or Linux library or program")


def looks_native(path: Path) -> bool:
    try:
        return _first_bytes(path).startswith((_ELF_MAGIC, _PE_MAGIC))
    except (OSError, UnreadableError):
        return False


def _first_bytes(path: Path) -> bytes:
    if not os.path.isfile(path):  # opening a pipe would wait for ever
        raise UnreadableError("is not a regular file")
    with path.open("rb") as file:
        return file.read(4)
