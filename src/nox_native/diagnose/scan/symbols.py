"""Findings about what a library that was found does not export."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from nox_native.diagnose.binaries.reader import Binary, numbers
from nox_native.diagnose.catalog import identify
from nox_native.diagnose.codes import finding
from nox_native.diagnose.knowledge import table
from nox_native.diagnose.scan.walk import Edge, Load
from nox_native.model.findings import Finding

# From this release on, std::mutex is laid out in a way that crashes an older msvcp140.dll, with every symbol in place.
_NEW_MUTEX = (14, 40)


def symbol_findings(load: Load) -> Iterator[Finding]:
    for edge in load.edges:
        if edge.found.binary:
            yield from _from_one_library(edge, edge.found.binary)
    if load.root.system == "linux":
        yield from _from_any_library(load)
    elif any(identify(edge.name).role == "msvc" and edge.found.supplied for edge in load.edges):
        yield finding(
            "cxx-runtime-needed",
            "the Visual C++ runtime is needed, and Windows does not come with it",
        )


def lacking(edge: Edge, library: Binary, other: Binary) -> bool:
    """Whether `other` has something that the importer needs and `library` lacks."""
    symbols = (edge.wanted.symbols | edge.importer.undefined) - (library.exports or frozenset())
    if library.exports is not None and symbols & (other.exports or frozenset()):
        return True
    return bool((edge.wanted.versions - library.versions) & other.versions)


def _from_one_library(edge: Edge, library: Binary) -> Iterator[Finding]:
    known = identify(edge.name)
    runtime = known.role in ("msvc", "libstdc++")
    importer = edge.importer.path.name
    absent = edge.wanted.symbols - library.exports if library.exports is not None else frozenset()
    # The loader only warns about a library that has no versions at all.
    versions = edge.wanted.versions - library.versions if library.versions else frozenset()
    if absent or versions:
        what = f"version {max(sorted(versions), key=numbers)}" if versions else _some(absent)
        fix = (
            known.fix
            if runtime or known.role == "glibc"
            else f"use the {edge.name} that {importer} was built against"
        )
        yield finding(
            "cxx-runtime-too-old" if runtime else "symbol-missing",
            f"{importer} needs {what} from {edge.name}, which {library.path} lacks",
            fix,
            "warning" if edge.optional else "error",
        )
    elif known.role == "msvc" and _mutex_clash(edge, library):
        built = "{}.{}".format(*edge.importer.linker)
        message = (
            f"{importer} was built with Visual C++ {built}, and its mutexes crash on {library.path}"
        )
        yield finding("cxx-runtime-too-old", f"{message} ({library.version})", known.fix)


def _mutex_clash(edge: Edge, runtime: Binary) -> bool:
    taken = edge.wanted.symbols
    new_layout = (
        edge.importer.linker >= _NEW_MUTEX
        and "_Mtx_lock" in taken
        and "_Mtx_init_in_situ" not in taken
    )
    return new_layout and () < numbers(runtime.version) < _NEW_MUTEX


def _from_any_library(load: Load) -> Iterator[Finding]:
    """On Linux a symbol may come from any library in the process, so all of them must be in sight."""
    binaries = load.binaries
    unseen = [edge for edge in load.edges if not edge.found.binary and edge.wanted.when == "start"]
    if any(each.exports is None for each in binaries):
        return
    exported: set[str] = set().union(*(each.exports or () for each in binaries))
    defined: set[str] = set().union(*(each.versions for each in binaries))
    from_host = re.compile(table("systems")["linux"]["from-host"])
    for binary in binaries:
        absent = set()
        for symbol in binary.undefined - exported:
            name, _, version = symbol.partition("@")
            if f"{name}@" in exported or (not load.root.program and from_host.fullmatch(name)):
                continue
            # A version that nothing defines is reported once, above, not for each of its symbols.
            if (version in defined) if version else not unseen:
                absent.add(symbol)
        if absent:
            yield _undefined(load, binary, absent)


def _undefined(load: Load, binary: Binary, absent: set[str]) -> Finding:
    """A library that links only what the distribution installed is more likely a plug-in than broken."""
    places = [edge.found.place for edge in load.edges if edge.importer is binary]
    suspects = [str(each.path) for each in places if each and each.origin != "system"]
    message = f"{binary.path.name} needs {_some(absent)}, which no loaded library exports"
    if suspects or load.root.program:
        return finding(
            "symbol-missing", f"{message}; it links {_some(suspects)}" if suspects else message
        )
    fix = "unless it is a plug-in whose host exports them, use the libraries that it was built against"
    return finding("symbol-missing", message, fix, "warning")


def _some(names: Collection[str]) -> str:
    shown = ", ".join(name[:200] for name in sorted(names)[:3])
    return shown if len(names) <= 3 else f"{shown} and {len(names) - 3} more"
