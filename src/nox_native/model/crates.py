"""The crates that one build uses."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import Struct

from nox_native.base import wildcards
from nox_native.host.platforms import Platform
from nox_native.model.targets import Side, Target


class Crate(Struct, frozen=True):
    name: str
    version: str
    features: frozenset[str]
    """The features that this build turns on."""
    folder: str = ""
    """Set for a workspace member or a path dependency."""
    commit: str = ""
    """Set for a git dependency."""
    side: Side = Side.TARGET

    def has_any_feature(self, patterns: Iterable[str]) -> bool:
        """Tell whether one of these features is on. `*` is a wildcard."""
        return any(
            wildcards.matches(name, pattern) for pattern in patterns for name in self.features
        )

    def __str__(self) -> str:
        return f"{self.name} {self.version.partition('+')[0]}"


Graph = tuple[Crate, ...]


class TargetGraph(Struct, frozen=True):
    """The crates of a build for one target."""

    target: Target
    crates: Graph

    def by_machine(self, host: Platform) -> dict[Target, Graph]:
        """Sort the crates by the machine that they are compiled for. The target comes first."""
        native = Target.native(host)
        if self.target.platform == host:
            return {native: self.crates}
        for_target = tuple(crate for crate in self.crates if crate.side is Side.TARGET)
        for_host = tuple(crate for crate in self.crates if crate.side is Side.BUILD)
        return {self.target: for_target, native: for_host}


def group_by_name(graph: Graph) -> dict[str, list[Crate]]:
    """Index a graph by name. A name can occur with several versions, sets of features or sides."""
    crates: dict[str, list[Crate]] = {}
    for crate in graph:
        crates.setdefault(crate.name, []).append(crate)
    return crates


def union(graphs: Iterable[Graph]) -> Graph:
    return tuple(dict.fromkeys(crate for graph in graphs for crate in graph))
