"""Search a binary's string constants, a piece at a time."""

from __future__ import annotations

import re

from nox_native.binaries.binary import Binary

_PIECE_SIZE = 4 << 20
_OVERLAP = 256


def search_constants(binary: Binary, pattern: str) -> str:
    """Return the first match of `pattern`, or its last group if it has one. "" if there is none."""
    compiled = re.compile(pattern.encode())
    section = binary.constants
    with binary.path.open("rb") as file:
        for start in range(section.start, section.stop, _PIECE_SIZE):
            file.seek(start)
            piece = file.read(min(_PIECE_SIZE + _OVERLAP, section.stop - start))
            if match := compiled.search(piece):
                return match[match.lastindex or 0].decode("latin-1")
    return ""
