"""Read a library or program in any of the three formats."""

from __future__ import annotations

import os
import re
from pathlib import Path

from nox_native.binaries.binary import Binary, UnreadableError
from nox_native.binaries.elf import read_elf
from nox_native.binaries.macho import read_macho
from nox_native.binaries.pe import read_pe

_ELF_MAGIC = b"\x7fELF"
_PE_MAGIC = b"MZ"
# For 64 and 32 bits, and universal. A Java class looks universal too, with 45 parts or more.
_MACH_O_MAGIC = re.compile(rb"[\xcf\xce]\xfa\xed\xfe|\xca\xfe\xba[\xbe\xbf]\0\0\0[\x01-\x10]")


def read_binary(path: Path) -> Binary:
    try:
        magic = _first_bytes(path)
        if magic.startswith(_ELF_MAGIC):
            return read_elf(path)
        if magic.startswith(_PE_MAGIC):
            return read_pe(path)
        if _MACH_O_MAGIC.match(magic):
            return read_macho(path)
    except UnreadableError:
        raise
    except PermissionError:
        raise UnreadableError("cannot be read: permission denied") from None
    except Exception as error:  # on damaged input, the parsers raise nearly every built-in type
        detail = str(error)[:80] or type(error).__name__
        raise UnreadableError(f"is damaged or cut short ({detail})") from None
    if not magic:
        raise UnreadableError("is empty")
    raise UnreadableError("is not a library or program")


def looks_native(path: Path) -> bool:
    try:
        magic = _first_bytes(path)
    except (OSError, UnreadableError):
        return False
    return magic.startswith((_ELF_MAGIC, _PE_MAGIC)) or bool(_MACH_O_MAGIC.match(magic))


def _first_bytes(path: Path) -> bytes:
    if not os.path.isfile(path):  # opening a pipe would wait for ever
        raise UnreadableError("is not a regular file")
    with path.open("rb") as file:
        return file.read(8)
