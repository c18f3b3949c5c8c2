"""Follow imports as the loader would, and record what each name resolves to."""

from __future__ import annotations

import os
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nox_native.diagnose.binaries.reader import Binary, Import, Unreadable, read
from nox_native.diagnose.catalog import identify
from nox_native.diagnose.scan.opens import opened_by_name
from nox_native.diagnose.scan.search_order import Machine, Place, names_in


class Files:
    """Reads each file once in a scan."""

    def __init__(self) -> None:
        self._read: dict[str, Binary | Unreadable] = {}

    def __getitem__(self, path: Path) -> Binary | Unreadable:
        key = os.path.join(os.path.realpath(path.parent), path.name)
        if key not in self._read:
            try:
                self._read[key] = read(
                    Path(os.path.abspath(path) if ".." not in path.parts else key)
                )
            except Unreadable as problem:
                self._read[key] = problem
        return self._read[key]


@dataclass(frozen=True)
class Resolution:
    place: Place | None = None
    binary: Binary | None = None
    supplied: bool = False
    """A part of the system that is taken on trust, not read."""
    damage: str = ""
    """Why the file at `place` cannot be loaded."""
    wrong_arch: tuple[Binary, ...] = ()
    """Files that the loader passed over."""
    hidden: tuple[Place, ...] = ()
    """Files that come later in the search order."""


@dataclass(frozen=True)
class Edge:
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
        return re.split(r"[/\\]", self.wanted.name)[-1]


@dataclass(frozen=True)
class Load:
    """Everything that loading one file brings into a process."""

    root: Binary
    machine: Machine
    edges: list[Edge] = field(default_factory=list)

    @property
    def binaries(self) -> list[Binary]:
        return list(
            dict.fromkeys(
                [self.root, *(each.found.binary for each in self.edges if each.found.binary)]
            )
        )


def walk(root: Binary, machine: Machine, files: Files, nearby: Sequence[Path] = ()) -> Load:
    """Breadth first, and what is needed at the start before what is loaded later. `nearby` is the last resort."""
    load = Load(root, machine)
    itself = Resolution(Place(root.path, "beside"), root)
    loaded = {machine.key(name): itself for name in _names(root, root.path.name)}
    queues: tuple[deque[tuple[tuple[Binary, ...], Import, bool]], ...] = (deque(), deque(), deque())
    visited = set()

    def visit(chain: tuple[Binary, ...], optional: bool) -> None:
        visited.add(chain[-1])
        for each in (*chain[-1].imports, *opened_by_name(chain[-1], machine, root=len(chain) == 1)):
            turn = 2 if optional or each.optional else int(each.when != "start")
            queues[turn].append((chain, each, turn == 2))

    visit((root,), False)
    while queue := next(filter(None, queues), None):
        chain, wanted, optional = queue.popleft()
        earlier = loaded.get(machine.key(wanted.name))
        found = earlier or _resolve(wanted.name, chain, machine, files, nearby)
        load.edges.append(Edge(chain, wanted, found, first=earlier is None, optional=optional))
        if found.binary and found.binary not in visited:
            for name in _names(found.binary, wanted.name):
                loaded.setdefault(machine.key(name), found)
            visit((*chain, found.binary), optional)
    return load


def _names(binary: Binary, asked: str) -> list[str]:
    """The names under which the loader remembers a library that it has loaded."""
    return [asked, binary.own_name if binary.system == "linux" else binary.path.name]


def _resolve(
    name: str, chain: Sequence[Binary], machine: Machine, files: Files, nearby: Sequence[Path]
) -> Resolution:
    role = identify(name).role
    if machine.virtual(name) or role == "host":
        return Resolution(supplied=True)
    places = list(machine.candidates(name, chain))
    trusted = machine.supplies(name) or role == "msvc"
    if (
        not places
        and trusted
        and (machine.root is None or (machine.system == "windows" and role != "msvc"))
    ):
        return Resolution(supplied=True)
    wrong_arch: list[Binary] = []
    for index, place in enumerate([*places, *_nearby(name, machine, nearby)]):
        if (
            machine.system == "windows"
            and place.origin == "system"
            and (machine.supplies(name) or role == "driver")
        ):
            return Resolution(place, supplied=True)
        binary = files[place.path]
        if isinstance(binary, Unreadable):
            return Resolution(place, damage=str(binary))
        if binary.system != machine.system:
            return Resolution(place, damage=f"is a {binary.system.title()} file")
        if binary.arch == chain[0].arch:
            return Resolution(
                place, binary, wrong_arch=tuple(wrong_arch), hidden=tuple(places[index + 1 :])
            )
        wrong_arch.append(binary)
    return Resolution(wrong_arch=tuple(wrong_arch))


def _nearby(name: str, machine: Machine, folders: Sequence[Path]) -> Iterator[Place]:
    for folder in folders:
        actual = names_in(folder).get(name.lower())
        if actual and machine.key(actual) == machine.key(name):
            yield Place(folder / actual, "scanned folder")
