"""Read from a macOS library what a wheel that bundles it must respect."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable
from pathlib import Path

from nox_native.binaries.reader import read_binary
from nox_native.model.versions import numbers


def install_name(library: Path) -> str:
    """Return the file name by which programs that link a library ask for it."""
    return posixpath.basename(read_binary(library).own_name) or library.name


def oldest_system(libraries: Iterable[Path]) -> str:
    """Return the oldest macOS that can load all of these, as "14.0". With no limit, return ""."""
    limits = [read_binary(library).oldest_system for library in libraries]
    return max(limits, key=numbers, default="")
