"""Report a library that hides a better copy of itself, later in the search order."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from nox_native.binaries.binary import Binary
from nox_native.diagnose.catalog import identify
from nox_native.diagnose.codes import finding
from nox_native.diagnose.scan.symbols import lacks_what_other_has
from nox_native.diagnose.scan.walk import BinaryCache, Edge, Load
from nox_native.model.findings import Finding
from nox_native.model.versions import numbers

_SAMPLE_SIZE = 1 << 20


def shadowed(edge: Edge, winner: Binary, load: Load, cache: BinaryCache) -> Iterator[Finding]:
    """Report the first hidden copy that matters, if any does."""
    role = identify(edge.name).role
    winner_origin = edge.found.place.origin if edge.found.place else ""
    for place in edge.found.hidden:
        if place.origin == "system":
            continue  # beating the system's copy is the point
        hidden = cache.read(place.path)
        if not isinstance(hidden, Binary) or not hidden.runs_on(winner.arch):
            continue
        if same_content(winner.path, hidden.path):
            continue

        is_older = _is_older(winner, hidden)
        lacks_symbols = lacks_what_other_has(edge, winner, hidden)
        # PATH is full of other programs' private copies, so a copy there is seldom the one meant.
        is_casual = place.origin in ("variable", "current folder")
        may_be_meant = not is_casual or is_older or winner_origin == "variable"
        # An old Visual C++ runtime is judged only by what its importers need.
        if not lacks_symbols and (role == "msvc" or not may_be_meant):
            continue

        is_harmful = lacks_symbols or (
            is_older and (place.origin != "variable" or role == "inference-runtime")
        )
        yield finding(
            "library-shadowed",
            f"{edge.name} resolves to {_with_version(winner)}, which hides {_with_version(hidden)}",
            _fix(winner.path, winner_origin, hidden.path, load.loader.variable),
            "error" if is_harmful and not edge.optional else "warning",
        )
        return


def same_content(one: Path, other: Path) -> bool:
    """Compare two files by size, start and end. Libraries run to hundreds of megabytes."""
    return one.samefile(other) or _sample(one) == _sample(other)


def _sample(path: Path) -> tuple[int, bytes, bytes]:
    with path.open("rb") as file:
        start = file.read(_SAMPLE_SIZE)
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - _SAMPLE_SIZE))
        return size, start, file.read()


def _is_older(one: Binary, other: Binary) -> bool:
    return bool(one.version and other.version) and numbers(one.version) < numbers(other.version)


def _with_version(binary: Binary) -> str:
    return f"{binary.path} ({binary.version})" if binary.version else str(binary.path)


def _fix(winner: Path, origin: str, hidden: Path, variable: str) -> str:
    if origin == "system":
        return f"copy {hidden} beside the program, or load it by its full path: PATH never beats System32"
    if origin in ("search", "variable"):
        return f"take {winner.parent} off {variable}, or put {hidden.parent} before it"
    return f"replace {winner} with {hidden}, or remove the copy that you do not want"
