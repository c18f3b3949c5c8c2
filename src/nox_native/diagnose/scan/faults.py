"""Judge the file that each import resolves to: missing, damaged, renamed, or of another kind."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from nox_native.binaries.binary import Binary, file_name
from nox_native.diagnose.catalog import identify, with_product
from nox_native.diagnose.codes import finding
from nox_native.diagnose.scan.loaders.listings import names_in
from nox_native.diagnose.scan.loaders.loader import Loader
from nox_native.diagnose.scan.run_paths import rpath_missing
from nox_native.diagnose.scan.shadowing import shadowed
from nox_native.diagnose.scan.walk import BinaryCache, Edge, Load
from nox_native.model.findings import Finding, Severity
from nox_native.model.versions import numbers

_VERBS = {"start": "needs", "delay-loaded": "delay-loads", "opened by name": "opens"}


def file_findings(load: Load, cache: BinaryCache, nearby: Sequence[Path]) -> Iterator[Finding]:
    judged = set()
    for edge in load.edges:
        found = edge.found
        key = load.loader.comparable(edge.name)
        if key in judged or found.trusted or identify(edge.name).role == "driver":
            continue
        judged.add(key)
        severity: Severity = "warning" if edge.optional else "error"
        if found.binary:
            if edge.first:
                yield from renamed(edge.name, found.binary, edge.importer)
                yield from shadowed(edge, found.binary, load, cache)
        elif found.damage and found.place:
            message = f"{_describe(edge)}, but {found.place.path} {found.damage}"
            yield finding("library-corrupt", message, severity=severity)
        elif found.wrong_arch:
            arch, other = load.root.arch, found.wrong_arch[0]
            message = f"{_describe(edge)} for {arch}, but {other.path} is for {other.arch}"
            yield finding(
                "library-wrong-arch", message, f"replace it with the {arch} build", severity
            )
        else:
            yield from _missing(edge, load.loader, nearby, severity)


def off_path_findings(loads: Sequence[Load]) -> Iterator[Finding]:
    """Report the libraries that are in the scanned folder, but not where the loader looks."""
    names_by_folder = defaultdict(set)
    for load in loads:
        for edge in load.edges:
            place = edge.found.place
            if edge.first and place and place.origin == "scanned folder":
                names_by_folder[place.path.parent, load.loader.variable].add(edge.name)
    for (folder, variable), names in names_by_folder.items():
        message = f"the loader does not search {folder}, which holds {', '.join(sorted(names))}"
        fix = f"put that folder on {variable}, or have the program load them first"
        yield finding("library-off-path", message, fix)


def renamed(name: str, binary: Binary, importer: Binary | None = None) -> Iterator[Finding]:
    """Report a file called `name` that was linked as another product or version."""
    own_name = file_name(binary.own_name)
    asked, real = identify(name), identify(own_name)
    if asked.role and real.role:
        other_version = asked.version and real.version and asked.version != real.version
        if asked.product == real.product and not other_version:
            return
    elif importer is None or not _names_another_version(name, binary):
        return
    message = f"{binary.path} is really {with_product(own_name)}"
    if importer:
        message += f", but {importer.path.name} needs {with_product(name)}"
    else:
        message += f", not {with_product(name)}"
    fix = f"give the file its own name back, then {asked.fix}" if asked.fix else ""
    yield finding("library-renamed", message, fix, "error" if asked.role else "warning")


def _names_another_version(name: str, binary: Binary) -> bool:
    asked, own = _version_in(name), _version_in(file_name(binary.own_name))
    if binary.system != "windows":  # libx.so, libx.so.1 and libx.so.1.2 are one library
        shared_length = min(len(asked), len(own))
        return asked[:shared_length] != own[:shared_length]
    return bool(own) and asked != own and _letters_of(name) == _letters_of(binary.own_name)


def _version_in(name: str) -> tuple[int, ...]:
    return numbers(re.sub(r"-[0-9a-f]{8,}", "", name))  # wheel repair tools add a hash on purpose


def _letters_of(name: str) -> str:
    return re.sub(r"[^a-z]", "", name.lower())


def _describe(edge: Edge) -> str:
    return f"{edge.importer.path.name} {_VERBS[edge.wanted.when]} {with_product(edge.name)}"


def _missing(
    edge: Edge, loader: Loader, nearby: Sequence[Path], severity: Severity
) -> Iterator[Finding]:
    known = identify(edge.name)
    out_of_reach, lookalikes = _similar_files(edge, loader, nearby)
    if run_path_problem := rpath_missing(edge, out_of_reach, severity):
        yield run_path_problem
        return
    if edge.wanted.name in (edge.name, f"@rpath/{edge.name}"):
        message = f"{_describe(edge)}, which is not found"
    else:  # it was asked for by its path
        message = f"{_describe(edge)}, but there is no {edge.wanted.name}"
    fix = known.fix or f"install it, and put its folder on {loader.variable}"
    if out_of_reach:
        folder = out_of_reach[0].parent
        message += f"; the loader does not search {folder}, where it is"
        fix = f"put {folder} on {loader.variable}"
    elif lookalikes:
        other = lookalikes[0]
        message += f"; {other.parent} has {with_product(other.name)}, which cannot stand in for it"

    # Every GPU build of the runtime ships this provider, whether or not it is used.
    by_a_provider = identify(edge.chain[0].path.name).role == "provider"
    if nearby and not lookalikes and known.role == "tensorrt" and by_a_provider:
        severity = "warning"
        message += f"; that matters only if the {known.product} provider is used"
    yield finding("library-missing", message, fix, severity)

    other_versions = {identify(path.name).version for path in lookalikes} - {""}
    if known.role == "cuda" and other_versions and not out_of_reach:
        present = f"CUDA {max(other_versions)}"
        message = f"{edge.importer.path.name} is built for {known.title}, but the libraries found are {present}"
        fix = f"install {known.title} as well (major versions can share a machine), or use a build for {present}"
        yield finding("cuda-major-mismatch", message, fix, severity)


def _similar_files(
    edge: Edge, loader: Loader, nearby: Sequence[Path]
) -> tuple[list[Path], list[Path]]:
    """Find copies of a missing library where the loader does not look, and files like it."""
    known = identify(edge.name)
    searched = [place.path for place in loader.folders(edge.chain)]
    copies, lookalikes = [], []
    for folder in dict.fromkeys([*searched, edge.importer.path.parent, *nearby]):
        for name in names_in(folder).values():
            if name == edge.name:
                if (folder / name).is_file():
                    copies.append(folder / name)
            elif _letters_of(name) == _letters_of(edge.name) or name.startswith(known.lookalikes):
                is_same_release = known.title and identify(name).title == known.title
                if not is_same_release:
                    lookalikes.append(folder / name)
    return copies, lookalikes
