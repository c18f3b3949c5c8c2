"""Search a file's string constants, a piece at a time."""

from __future__ import annotations

import re

from nox_native.diagnose.binaries.binary import Binary

_PIECE, _OVERLAP = 4 << 20, 256


def search_constants(binary: Binary, pattern: str) -> str:
    """The first match of `pattern` (its last group, if it has one), or nothing."""
    wanted = re.compile(pattern.encode())
    with binary.path.open("rb") as file:
        for start in binary.constants[::_PIECE]:
            file.seek(start)
            if match := wanted.search(
                file.read(min(_PIECE + _OVERLAP, binary.constants.stop - start))
            ):
                return match[match.lastindex or 0].decode("latin-1")
    return ""
