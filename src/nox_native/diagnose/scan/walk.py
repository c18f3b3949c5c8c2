"""Follow imports as the loader would, and record what each name resolves to."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from nox_native.binaries.binary import SYSTEM_NAMES, Binary, Import, UnreadableError, file_name
from nox_native.binaries.reader import read_binary
from nox_native.diagnose.catalog import identify
from nox_native.diagnose.scan.loaders.listings import names_in
from nox_native.diagnose.scan.loaders.loader import Chain, Loader, Place
from nox_native.diagnose.scan.opens import opened_by_name


class BinaryCache:
    """Reads each file once in a scan."""

    def __init__(self) -> None:
        self._results: dict[str, Binary | UnreadableError] = {}

    def read(self, path: Path) -> Binary | UnreadableError:
        key = os.path.join(os.path.realpath(path.parent), path.name)
        if key not in self._results:
            # Show the path as the user knows it, unless `..` could lead back through a link.
            shown = key if ".." in path.parts else os.path.abspath(path)
            try:
                self._results[key] = read_binary(Path(shown))
            except UnreadableError as problem:
                self._results[key] = problem
        return self._results[key]


class Resolution(Struct, frozen=True):
    """What the loader finds for one name."""

    place: Place | None = None
    binary: Binary | None = None
    trusted: bool = False
    """A part of the system that is taken on trust, not read."""
    damage: str = ""
    """Why the file at `place` cannot be loaded."""
    wrong_arch: tuple[Binary, ...] = ()
    """Files that the loader passed over."""
    hidden: tuple[Place, ...] = ()
    """Files that come later in the search order."""


class Edge(Struct, frozen=True):
    """One import, and what it resolves to."""

    chain: tuple[Binary, ...]
    wanted: Import
    found: Resolution
    first: bool
    """Whether this import is the one that brought the library in."""
    optional: bool

    @property
    def importer(self) -> Binary:
        return self.chain[-1]

    @property
    def name(self) -> str:
        return self.wanted.file_name


class Load(Struct, frozen=True):
    """Everything that loading one file brings into a process."""

    root: Binary
    loader: Loader
    edges: list[Edge] = []

    @property
    def binaries(self) -> list[Binary]:
        loaded = [edge.found.binary for edge in self.edges if edge.found.binary]
        return list(dict.fromkeys([self.root, *loaded]))


def walk(root: Binary, loader: Loader, cache: BinaryCache, nearby: Sequence[Path] = ()) -> Load:
    """Follow imports breadth first. The `nearby` folders are searched as a last resort."""
    load = Load(root, loader)
    loaded: dict[str, Resolution] = {}
    visited = set()
    # What is needed at the start is loaded first, then what is opened later, then the optional.
    at_start: deque[tuple[tuple[Binary, ...], Import]] = deque()
    later: deque[tuple[tuple[Binary, ...], Import]] = deque()
    optional: deque[tuple[tuple[Binary, ...], Import]] = deque()

    def visit(chain: tuple[Binary, ...], key: str, found: Resolution, is_optional: bool) -> None:
        binary = chain[-1]
        visited.add(binary)
        # The loader remembers a library under the name that was asked for, and under its own.
        own_name = binary.path.name if binary.system == "windows" else binary.own_name
        loaded.setdefault(key, found)
        loaded.setdefault(loader.comparable(own_name), found)
        for wanted in (*binary.imports, *opened_by_name(binary, loader, is_root=binary is root)):
            if is_optional or wanted.optional:
                optional.append((chain, wanted))
            elif wanted.when == "start":
                at_start.append((chain, wanted))
            else:
                later.append((chain, wanted))

    itself = Resolution(Place(root.path, "beside"), root)
    visit((root,), loader.comparable(root.path.name), itself, False)
    while queue := at_start or later or optional:
        chain, wanted = queue.popleft()
        key = loader.remembered_as(wanted.name, chain[-1])
        earlier = loaded.get(key)
        found = earlier or _resolve(wanted.name, chain, loader, cache, nearby)
        edge = Edge(chain, wanted, found, first=earlier is None, optional=queue is optional)
        load.edges.append(edge)
        if found.binary and found.binary not in visited:
            visit((*chain, found.binary), key, found, edge.optional)
    return load


def _resolve(
    name: str, chain: Chain, loader: Loader, cache: BinaryCache, nearby: Sequence[Path]
) -> Resolution:
    role = identify(file_name(name)).role
    if loader.needs_no_file(name, chain) or role == "host":
        return Resolution(trusted=True)
    places = loader.candidates(name, chain)
    if not places and _may_be_taken_on_trust(name, loader):
        return Resolution(trusted=True)

    is_windows_own = loader.system == "windows" and (
        loader.is_system_library(name) or role == "driver"
    )
    wrong_arch: list[Binary] = []
    for index, place in enumerate([*places, *_nearby_copies(name, loader, nearby)]):
        if is_windows_own and place.origin == "system":
            return Resolution(place, trusted=True)
        binary = cache.read(place.path)
        if isinstance(binary, UnreadableError):
            return Resolution(place, damage=str(binary))
        if binary.system != loader.system:
            return Resolution(place, damage=f"is a {SYSTEM_NAMES[binary.system]} file")
        if binary.runs_on(chain[0].arch):
            hidden = tuple(places[index + 1 :])
            return Resolution(place, binary, wrong_arch=tuple(wrong_arch), hidden=hidden)
        wrong_arch.append(binary)
    return Resolution(wrong_arch=tuple(wrong_arch))


def _may_be_taken_on_trust(name: str, loader: Loader) -> bool:
    """Tell whether a library that we cannot find is nevertheless expected to be there."""
    system_is_unseen = loader.root is None
    if identify(name).role == "msvc":
        return system_is_unseen
    return loader.is_system_library(name) and (system_is_unseen or loader.system == "windows")


def _nearby_copies(name: str, loader: Loader, folders: Sequence[Path]) -> Iterator[Place]:
    for folder in folders:
        real_name = names_in(folder).get(name.lower())
        if real_name and loader.comparable(real_name) == loader.comparable(name):
            yield Place(folder / real_name, "scanned folder")
