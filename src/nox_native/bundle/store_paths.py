"""Take the paths of the toolchain directory out of shipped files."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterable
from pathlib import Path

from nox_native.binaries import signatures
from nox_native.model.tool import Tool
from nox_native.store import marker
from nox_native.store.relocate import relocate

_PIECE_SIZE = 1 << 22
_LONGEST_PATH = 4096
# A package's files first get this in place of their folder, to be the same from every store.
_STAND_IN = Path("/opt/toolchain/tools/prefix-000000000000")
# Where a system keeps what a conda package keeps in its own folder. The rest is under /usr.
_SYSTEMS_PLACES = {
    b"/ssl/cacert.pem": b"/etc/ssl/certs/ca-certificates.crt",
    b"/ssl": b"/etc/ssl",
    b"/etc": b"/etc",
    b"/var": b"/var",
    b"": b"/usr",
}
_FOLDER_IN_STORE = rb"[/\\](?:tools[/\\][\w.-]+?-|scripts[/\\])[0-9a-f]{12}"
_ON_MACOS = {b"/ssl/cacert.pem": b"/etc/ssl/cert.pem"}


class StorePaths:
    def __init__(self, tools: Iterable[Tool], system: str) -> None:
        self._roots = [tool.root for tool in tools if tool.locked]
        self._system = system
        self._homes = sorted({root.parents[1] for root in (*self._roots, _STAND_IN)})

    def remove_from_copy(self, copy: Path, original: Path) -> None:
        """Clean the copy of a file. Of a tool's files, only those that it has patched are read."""
        real = original.resolve()
        root = next((root for root in self._roots if real.is_relative_to(root.resolve())), None)
        inventory = _inventory(root) if root else None
        if root and inventory and inventory.installed_at:
            relocated = inventory.relocated.get(real.relative_to(root.resolve()).as_posix())
            if relocated is None:
                return
            room, mode = relocated
            relocate(copy, root, _STAND_IN, mode, room=room)
        self.remove_from(copy)

    def remove_from(self, path: Path) -> None:
        is_changed = False
        with path.open("r+b") as file:
            for start in range(0, path.stat().st_size, _PIECE_SIZE):
                file.seek(start)
                piece = file.read(_PIECE_SIZE + _LONGEST_PATH)
                cleaned = without_tools(piece, self._homes, self._system, before=_PIECE_SIZE)
                if cleaned != piece:
                    file.seek(start)
                    file.write(cleaned)
                    is_changed = True
        if is_changed:
            signatures.renew(path)


_inventory = functools.cache(marker.read)


def without_tools(data: bytes, homes: Iterable[Path], system: str, *, before: int) -> bytes:
    """Turn each path of a tool or script that starts before an offset into the system's.

    A library then finds the system's settings. Slashes keep the length, since a Rust string has
    no NUL at its end that could move.
    """
    places = _SYSTEMS_PLACES | (_ON_MACOS if system == "macos" else {})
    endings = b"|".join(re.escape(ending) for ending in places if ending)

    def replace(match: re.Match[bytes]) -> bytes:
        place = places[match[1] or b""]
        is_possible = match.start() < before and len(place) <= len(match[0])
        return place.rjust(len(match[0]), b"/") if is_possible else match[0]

    for home in homes:
        for spelling in {os.fsencode(home), os.fsencode(home.as_posix())}:
            tool = re.escape(spelling) + _FOLDER_IN_STORE
            data = re.sub(tool + rb"(?:(" + endings + rb")\b)?", replace, data)
    return data
