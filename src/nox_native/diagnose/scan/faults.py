"""Findings about the file that a name resolves to: missing, damaged, shadowed, renamed or for another processor."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from nox_native.diagnose.binaries.reader import Binary, numbers
from nox_native.diagnose.catalog import described, identify
from nox_native.diagnose.codes import finding
from nox_native.diagnose.scan.search_order import Machine, Place, names_in
from nox_native.diagnose.scan.symbols import lacking
from nox_native.diagnose.scan.walk import Edge, Files, Load
from nox_native.model.findings import Finding, Severity

_SAMPLE = 1 << 20
_RTX_NAMES = ("tensorrt_rtx", "libtensorrt_rtx")


def file_findings(load: Load, files: Files, nearby: Sequence[Path]) -> Iterator[Finding]:
    reported = set()
    for edge in load.edges:
        found, key = edge.found, load.machine.key(edge.name)
        if key in reported or found.supplied or identify(edge.name).role == "driver":
            continue
        reported.add(key)
        severity: Severity = "warning" if edge.optional else "error"
        if found.binary and edge.first:
            yield from renamed(edge.name, found.binary, edge.importer)
            yield from _shadowed(edge, found.binary, load, files)
        elif found.damage and found.place:
            yield finding(
                "library-corrupt",
                f"{_needs(edge)}, but {found.place.path} {found.damage}",
                "",
                severity,
            )
        elif found.wrong_arch and not found.binary:
            other = found.wrong_arch[0]
            message = f"{_needs(edge)} for {load.root.arch}, but {other.path} is for {other.arch}"
            yield finding(
                "library-wrong-arch",
                message,
                f"replace it with the {load.root.arch} build",
                severity,
            )
        elif not found.binary:
            yield from _missing(edge, load.machine, nearby, severity)


def off_path_findings(loads: Sequence[Load]) -> Iterator[Finding]:
    names = defaultdict(set)
    for load in loads:
        for edge in load.edges:
            if edge.first and edge.found.place and edge.found.place.origin == "scanned folder":
                names[edge.found.place.path.parent, load.machine.variable].add(edge.name)
    for (folder, variable), libraries in names.items():
        message = f"the loader does not search {folder}, which holds {', '.join(sorted(libraries))}"
        yield finding(
            "library-off-path",
            message,
            f"put that folder on {variable}, or have the program load them first",
        )


def renamed(name: str, binary: Binary, importer: Binary | None = None) -> Iterator[Finding]:
    asked, real = identify(name), identify(binary.own_name)
    if asked.role and real.role:
        differs = asked.product != real.product or (
            asked.version and real.version and asked.version != real.version
        )
    else:
        differs = importer is not None and _another_version(name, binary)
    if differs:
        message = f"{binary.path} is really {described(binary.own_name)}"
        message += (
            f", but {importer.path.name} needs {described(name)}"
            if importer
            else f", not {described(name)}"
        )
        fix = f"give the file its own name back, then {asked.fix}" if asked.fix else ""
        yield finding("library-renamed", message, fix, "error" if asked.role else "warning")


def _another_version(name: str, binary: Binary) -> bool:
    # Wheel repair tools add a hash to the name, on purpose.
    asked, own = (numbers(re.sub(r"-[0-9a-f]{8,}", "", each)) for each in (name, binary.own_name))
    if binary.system == "linux":  # libx.so, libx.so.1 and libx.so.1.2 are one library
        return any(a != b for a, b in zip(asked, own, strict=False))
    return bool(own) and asked != own and _stem(name) == _stem(binary.own_name)


def _stem(name: str) -> str:
    return re.sub(r"[^a-z]", "", name.lower())


def _needs(edge: Edge) -> str:
    verb = {"start": "needs", "delay-loaded": "delay-loads", "opened by name": "opens"}[
        edge.wanted.when
    ]
    return f"{edge.importer.path.name} {verb} {described(edge.name)}"


def _missing(
    edge: Edge, machine: Machine, nearby: Sequence[Path], severity: Severity
) -> Iterator[Finding]:
    known = identify(edge.name)
    folders = list(
        dict.fromkeys(
            [*(each.path for each in machine.folders(edge.chain)), edge.importer.path.parent]
        )
    )
    others = [
        folder / name
        for folder in (*folders, *nearby)
        for name in names_in(folder).values()
        if _stem(name) == _stem(edge.name)
        or (known.role == "tensorrt" and name.startswith(_RTX_NAMES))
    ]
    same = [each for each in others if each.name == edge.name and each.is_file()]
    others = [
        each
        for each in others
        if each.name != edge.name and identify(each.name).title != (known.title or None)
    ]
    where = (
        "which is not found"
        if edge.name == edge.wanted.name
        else f"but there is no {edge.wanted.name}"
    )
    message = f"{_needs(edge)}, {where}"
    fix = known.fix or f"install it, and put its folder on {machine.variable}"
    if same:
        message += f"; the loader does not search {same[0].parent}, where it is"
        fix = f"put {same[0].parent} on {machine.variable}"
    elif others:
        message += (
            f"; {others[0].parent} has {described(others[0].name)}, which cannot stand in for it"
        )
    if (
        nearby
        and not others
        and known.role == "tensorrt"
        and identify(edge.chain[0].path.name).role == "provider"
    ):
        severity = "warning"  # every GPU build of ONNX Runtime ships this provider, used or not
        message += "; that matters only if the TensorRT provider is used"
    yield finding("library-missing", message, fix, severity)
    if (
        known.role == "cuda"
        and not same
        and (majors := sorted({identify(each.name).version for each in others} - {""}))
    ):
        message = f"{edge.importer.path.name} is built for {known.title}, but the libraries found are CUDA {majors[-1]}"
        fix = f"install {known.title} as well (major versions can share a machine), or use a build for CUDA {majors[-1]}"
        yield finding("cuda-major-mismatch", message, fix, severity)


def _shadowed(edge: Edge, winner: Binary, load: Load, files: Files) -> Iterator[Finding]:
    origin = edge.found.place.origin if edge.found.place else ""
    for place in edge.found.hidden:
        loser = (
            files[place.path] if place.origin != "system" else None
        )  # beating the system's copy is the point
        if (
            not isinstance(loser, Binary)
            or loser.arch != winner.arch
            or same_content(winner.path, loser.path)
        ):
            continue
        older = bool(winner.version and loser.version) and numbers(winner.version) < numbers(
            loser.version
        )
        poorer = lacking(edge, winner, loser)
        # An old Visual C++ runtime is judged by what its importers need, not by the newer copies on PATH.
        if not poorer and (identify(edge.name).role == "msvc" or not _meant(origin, place, older)):
            continue
        message = f"{edge.name} resolves to {_labelled(winner)}, which hides {_labelled(loser)}"
        if origin == "system":
            fix = f"copy {loser.path} beside the program, or load it by its full path: PATH never beats System32"
        elif origin in ("search", "variable"):
            fix = f"take {winner.path.parent} off {load.machine.variable}, or put {loser.path.parent} before it"
        else:
            fix = (
                f"replace {winner.path} with {loser.path}, or remove the copy that you do not want"
            )
        harmful = poorer or (
            older and (place.origin != "variable" or identify(edge.name).role == "ort")
        )
        yield finding(
            "library-shadowed",
            message,
            fix,
            "error" if harmful and not edge.optional else "warning",
        )
        return


def _meant(winner: str, loser: Place, older: bool) -> bool:
    """Whether the hidden copy may be the one intended. PATH is full of other programs' private copies."""
    return loser.origin not in ("variable", "current folder") or older or winner == "variable"


def _labelled(binary: Binary) -> str:
    return f"{binary.path} ({binary.version})" if binary.version else str(binary.path)


def same_content(one: Path, other: Path) -> bool:
    """Judged by size, start and end: the libraries run to hundreds of megabytes."""

    def sample(path: Path) -> tuple[int, bytes, bytes]:
        with path.open("rb") as file:
            start, size = file.read(_SAMPLE), file.seek(0, os.SEEK_END)
            file.seek(max(0, size - _SAMPLE))
            return size, start, file.read()

    return one.samefile(other) or sample(one) == sample(other)
