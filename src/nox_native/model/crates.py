"""The crates that one build uses."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase


@dataclass(frozen=True)
class Crate:
    name: str
    version: str
    features: frozenset[str]
    """The features that this build turns on."""
    folder: str = ""
    """Set for a workspace member or a path dependency."""
    commit: str = ""
    """Set for a git dependency."""

    def has_any_feature(self, patterns: Iterable[str]) -> bool:
        """Tell whether one of these features is on. `*` is a wildcard."""
        return any(fnmatchcase(name, pattern) for pattern in patterns for name in self.features)

    def __str__(self) -> str:
        return f"{self.name} {self.version.partition('+')[0]}"


Graph = tuple[Crate, ...]


def group_by_name(graph: Graph) -> dict[str, list[Crate]]:
    """Index a graph by name. A name can occur with several versions or sets of features."""
    crates: dict[str, list[Crate]] = {}
    for crate in graph:
        crates.setdefault(crate.name, []).append(crate)
    return crates


def union(graphs: Iterable[Graph]) -> Graph:
    return tuple(dict.fromkeys(crate for graph in graphs for crate in graph))
