"""Read from a macOS library what a wheel that bundles it must respect."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable
from pathlib import Path
from typing import Any


def install_name(library: Path) -> str:
    """Return the file name by which programs that link a library ask for it."""
    for load, _, data in _load_commands(library):
        if load.get_cmd_name() == "LC_ID_DYLIB":
            return posixpath.basename(bytes(data).rstrip(b"\0").decode())
    return library.name


def oldest_system(libraries: Iterable[Path]) -> str:
    """Return the oldest macOS that can load all of these, as "14.0". With no limit, return ""."""
    encoded = 0
    for library in libraries:
        for load, command, _ in _load_commands(library):
            if load.get_cmd_name() == "LC_BUILD_VERSION":
                encoded = max(encoded, command.minos)
    return f"{encoded >> 16}.{(encoded >> 8) & 0xFF}" if encoded else ""


def _load_commands(library: Path) -> list[Any]:
    from macholib.MachO import MachO  # noqa: PLC0415 - it is installed on macOS alone

    headers = MachO(str(library), allow_unknown_load_commands=True).headers
    return [command for header in headers for command in header.commands]
