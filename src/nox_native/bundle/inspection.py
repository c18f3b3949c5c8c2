"""Check a bundle's files as the loader of a machine without the toolchain would see them."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from nox_native.binaries.binary import Binary, UnreadableError
from nox_native.binaries.elf import newest_glibc
from nox_native.bundle.contents import Contents
from nox_native.diagnose.scan import symbols
from nox_native.diagnose.scan.loaders.choice import unseen_loader
from nox_native.diagnose.scan.walk import BinaryCache, Edge, Load, walk
from nox_native.model import versions
from nox_native.model.findings import errors_in


def faults(contents: Contents, root: Path) -> list[str]:
    job, cache = contents.job, BinaryCache()
    found: list[str] = []
    reached: set[Path] = set()
    for place in (*contents.programs, *contents.cdylibs, *contents.libraries):
        if (root / place).resolve() in reached and place in contents.libraries:
            continue
        binary = cache.read(root / place)
        if isinstance(binary, UnreadableError):
            found.append(f"{place} {binary}")
            continue
        # A library with no RUNPATH is served by the program's rpath, or by the start-up code.
        inherits = place in contents.libraries and not binary.runpath
        search = [root / job.in_lib("")] if inherits else []
        load = walk(binary, unseen_loader(job.target.system, search), cache)
        reached.update(loaded.path.resolve() for loaded in load.binaries)
        found += _faults_of(load, contents, root)
    return list(dict.fromkeys(found))


def _faults_of(load: Load, contents: Contents, root: Path) -> Iterator[str]:
    for edge in load.edges:
        if not _is_met(edge, contents, root):
            importer = edge.importer.path.name
            yield f"{importer} needs {edge.wanted.name}, and would not find it in the bundle"
    # A plug-in, or a library that one opens, takes symbols from what has been loaded before.
    if load.root.program or load.root.system != "linux":
        yield from (finding.message for finding in errors_in(symbols.symbol_findings(load)))
    for binary in load.binaries if contents.job.target.has_glibc else ():
        needed, floor = _glibc_needed_by(binary), contents.job.plan.project.config.glibc
        if versions.numbers(needed) > versions.numbers(floor):
            yield f"{binary.path.name} needs glibc {needed}, but the bundle is for {floor}"


def _is_met(edge: Edge, contents: Contents, root: Path) -> bool:
    if edge.found.binary:
        return edge.found.binary.path.resolve().is_relative_to(root.resolve())
    if edge.found.trusted:  # if the bundle has its own, the system's must not run instead
        return contents.job.in_lib(edge.wanted.name) not in contents.libraries
    return edge.optional or bool(contents.job.rule_that_leaves_out(edge.name))


def _glibc_needed_by(binary: Binary) -> str:
    return newest_glibc(version for wanted in binary.imports for version in wanted.versions)
