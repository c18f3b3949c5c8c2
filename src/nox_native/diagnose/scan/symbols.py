"""Report the symbols that a file needs and the libraries that were found do not export."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from nox_native.binaries.binary import Binary
from nox_native.diagnose import knowledge
from nox_native.diagnose.catalog import identify
from nox_native.diagnose.codes import finding
from nox_native.diagnose.scan.walk import Edge, Load
from nox_native.model.findings import Finding
from nox_native.model.versions import numbers

# From this release of Visual C++ on, std::mutex has a layout that crashes an older
# msvcp140.dll, although every symbol is in place.
_NEW_MUTEX_RELEASE = (14, 40)
_MOST_NAMES_SHOWN = 3
_CODES_BY_ROLE = {
    "msvc": "cxx-runtime-too-old",
    "libstdc++": "cxx-runtime-too-old",
    "glibc": "glibc-too-old",
}


def symbol_findings(load: Load) -> Iterator[Finding]:
    for edge in load.edges:
        if edge.found.binary and (problem := _check_one_library(edge, edge.found.binary)):
            yield problem
    if load.root.system == "linux":
        yield from _check_whole_process(load)
    elif any(identify(edge.name).role == "msvc" and edge.found.trusted for edge in load.edges):
        message = "the Visual C++ runtime is needed, and Windows does not come with it"
        yield finding("cxx-runtime-needed", message)


def lacks_what_other_has(edge: Edge, library: Binary, other: Binary) -> bool:
    """Tell whether `other` has something that the importer needs and `library` lacks."""
    if library.exports is not None and other.exports:
        needed = edge.wanted.symbols | edge.importer.undefined
        if (needed - library.exports) & other.exports:
            return True
    return bool((edge.wanted.versions - library.versions) & other.versions)


def _check_one_library(edge: Edge, library: Binary) -> Finding | None:
    known = identify(edge.name)
    importer = edge.importer.path.name
    if lacking := _describe_what_is_lacking(edge, library):
        fix = f"use the {edge.name} that {importer} was built against"
        if known.role in _CODES_BY_ROLE:
            fix = known.fix
        return finding(
            _CODES_BY_ROLE.get(known.role, "symbol-missing"),
            f"{importer} needs {lacking} from {edge.name}, which {library.path} lacks",
            fix,
            "warning" if edge.optional else "error",
        )
    if known.role == "msvc" and _mutexes_will_crash(edge, library):
        major, minor = edge.importer.linker
        message = f"{importer} was built with Visual C++ {major}.{minor}, and its mutexes crash"
        message += f" on {library.path} ({library.version})"
        return finding("cxx-runtime-too-old", message, known.fix)
    return None


def _describe_what_is_lacking(edge: Edge, library: Binary) -> str:
    # The loader only warns about a library that has no versions at all.
    if library.versions and (versions := edge.wanted.versions - library.versions):
        return f"version {max(sorted(versions), key=numbers)}"
    if library.exports is not None:
        return _list_briefly(edge.wanted.symbols - library.exports)
    return ""


def _mutexes_will_crash(edge: Edge, runtime: Binary) -> bool:
    symbols = edge.wanted.symbols
    uses_new_layout = (
        edge.importer.linker >= _NEW_MUTEX_RELEASE
        and "_Mtx_lock" in symbols
        and "_Mtx_init_in_situ" not in symbols
    )
    release = numbers(runtime.version)
    return uses_new_layout and bool(release) and release < _NEW_MUTEX_RELEASE


def _check_whole_process(load: Load) -> Iterator[Finding]:
    """Check a Linux load, where a symbol may come from any library in the process."""
    exported: set[str] = set()
    defined_versions: set[str] = set()
    for binary in load.binaries:
        if binary.exports is None:
            return  # any symbol could be among those that we cannot read
        exported |= binary.exports
        defined_versions |= binary.versions
    all_in_sight = all(edge.found.binary or edge.wanted.when != "start" for edge in load.edges)
    from_host_program = re.compile(knowledge.load("systems")["linux"]["from-host"])

    def is_missing(symbol: str) -> bool:
        name, _, version = symbol.partition("@")
        if f"{name}@" in exported:  # an unversioned symbol satisfies any version
            return False
        if not load.root.program and from_host_program.fullmatch(name):
            return False
        # A version that nothing defines is reported once, and not for each of its symbols.
        return version in defined_versions if version else all_in_sight

    for binary in load.binaries:
        if missing := {symbol for symbol in binary.undefined - exported if is_missing(symbol)}:
            yield _undefined_symbols(load, binary, missing)


def _undefined_symbols(load: Load, binary: Binary, missing: set[str]) -> Finding:
    message = f"{binary.path.name} needs {_list_briefly(missing)}, which no loaded library exports"
    places = [edge.found.place for edge in load.edges if edge.importer is binary]
    suspects = [str(place.path) for place in places if place and place.origin != "system"]
    if suspects:
        return finding("symbol-missing", f"{message}; it links {_list_briefly(suspects)}")
    if load.root.program:
        return finding("symbol-missing", message)
    # A library that links only what the distribution installed is more likely a plug-in.
    fix = "unless it is a plug-in whose host exports them, use the libraries that it was built against"
    return finding("symbol-missing", message, fix, "warning")


def _list_briefly(names: Collection[str]) -> str:
    shown = ", ".join(name[:200] for name in sorted(names)[:_MOST_NAMES_SHOWN])
    more = len(names) - _MOST_NAMES_SHOWN
    return f"{shown} and {more} more" if more > 0 else shown
