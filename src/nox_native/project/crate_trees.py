"""Read the crates of one build, with their features and sides, from the output of `cargo tree`."""

from __future__ import annotations

import re

from msgspec import Struct

from nox_native.model.crates import Crate, Graph
from nox_native.model.targets import Side

FLAGS = ("--prefix=indent", "--charset=ascii", "--format={p}|{f}")
LINKED_FLAGS = ("--prefix=depth", "--format={p}|{l}", "--edges=normal,no-proc-macro")

_INDENT = re.compile(r"(?:[|` ][- ]{2} )*")
_WIDTH_OF_A_LEVEL = 4
_SEEN_BEFORE = " (*)"
# As in "app v1.0.0 (proc-macro) (/path/to/app)|default,std".
_LABEL = re.compile(
    r"(?P<name>\S+) v(?P<version>\S+?)(?P<macro> \(proc-macro\))?(?: \((?P<source>.*)\))?"
    r"\|(?P<features>[^|]*)"
)
_ABSOLUTE_PATH = re.compile(r"/|\\\\|[A-Za-z]:\\")


class _Parent(Struct):
    side: Side
    dependencies: list[tuple[str, bool]]
    """Each one's label, and whether it is for the build script."""
    is_listing_build_dependencies: bool = False


class LinkedCrate(Struct, eq=False):
    """A crate whose code ends up in what is built."""

    crate: Crate
    license: str
    is_public: bool
    """True if it is from cargo's default registry."""
    dependencies: list[LinkedCrate]


def parse_linked(text: str) -> list[LinkedCrate]:
    """Read the answer to `LINKED_FLAGS`, and return its roots."""
    roots: list[LinkedCrate] = []
    known: dict[str, LinkedCrate] = {}
    parents: list[LinkedCrate] = []
    for depth, package, license in re.findall(r"(?m)^(\d+)(.*)\|(.*?)(?: \(\*\))?$", text):
        if package not in known:
            crate = _crate_of(f"{package}|", Side.TARGET)
            known[package] = LinkedCrate(crate, license, not package.endswith(")"), [])
        del parents[int(depth) :]
        siblings = parents[-1].dependencies if parents else roots
        if known[package] not in siblings:
            siblings.append(known[package])
        parents.append(known[package])
    return roots


def parse(text: str) -> Graph:
    """List the crates. One that is compiled for both sides comes twice.

    cargo prints a crate's dependencies only once, so they are followed anew for each side.
    """
    roots, dependencies = _read(text)
    crates: dict[tuple[str, Side], Crate] = {}
    pending = [(label, Side.TARGET) for label in reversed(roots)]
    while pending:
        label, side = pending.pop()
        side = _side_of(label, side)
        if (label, side) in crates:
            continue
        crates[label, side] = _crate_of(label, side)
        other_side = Side.TARGET if side is Side.BUILD else Side.BUILD
        its_own = dependencies.get((label, side), dependencies.get((label, other_side), []))
        for dependency, is_for_build_script in reversed(its_own):
            pending.append((dependency, Side.BUILD if is_for_build_script else side))
    return tuple(crates.values())


def _read(text: str) -> tuple[list[str], dict[tuple[str, Side], list[tuple[str, bool]]]]:
    """Return the roots, and what is printed below each crate on each side."""
    roots = []
    dependencies: dict[tuple[str, Side], list[tuple[str, bool]]] = {}
    parents: list[_Parent] = []
    for line in text.splitlines():
        indent = _INDENT.match(line).end()  # type: ignore[union-attr]
        depth, label = indent // _WIDTH_OF_A_LEVEL, line[indent:].removesuffix(_SEEN_BEFORE)
        if label.startswith("[") and depth < len(parents):
            parents[depth].is_listing_build_dependencies = label == "[build-dependencies]"
        if not _LABEL.fullmatch(label):
            continue
        del parents[depth:]
        side = Side.TARGET
        if parents:
            parent = parents[-1]
            parent.dependencies.append((label, parent.is_listing_build_dependencies))
            side = Side.BUILD if parent.is_listing_build_dependencies else parent.side
        else:
            roots.append(label)
        side = _side_of(label, side)
        if not line.endswith(_SEEN_BEFORE):
            parents.append(_Parent(side, dependencies.setdefault((label, side), [])))
    return roots, dependencies


def _side_of(label: str, inherited: Side) -> Side:
    match = _LABEL.fullmatch(label)
    return Side.BUILD if match and match["macro"] else inherited


def _crate_of(label: str, side: Side) -> Crate:
    match = _LABEL.fullmatch(label)
    assert match
    source = match["source"] or ""
    folder = source if _ABSOLUTE_PATH.match(source) else ""
    features = frozenset(match["features"].split(",")) - {""}
    commit = "" if folder else source.partition("#")[2]
    return Crate(match["name"], match["version"], features, folder, commit, side)
