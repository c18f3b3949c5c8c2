"""Ask cargo for as many crate graphs as it takes to know what a project needs."""

from __future__ import annotations

from collections.abc import Callable

from msgspec import Struct

from nox_native.host import platforms
from nox_native.model.crates import Graph, TargetGraph
from nox_native.model.targets import Target
from nox_native.plan.match import feature_sensitive_crates
from nox_native.project import features
from nox_native.project.cargo import Cargo
from nox_native.project.config import Config
from nox_native.project.selection import Selection


class Survey(Struct, frozen=True):
    cargo: Cargo | None
    """Without one, every graph is empty."""
    config: Config
    targets: tuple[Target, ...] = ()
    """Empty for a plain build for this machine."""
    listed_targets: tuple[Target, ...] = ()
    """Those to ask about besides."""

    def of(self, selection: Selection) -> list[TargetGraph]:
        """Return a selection's graphs."""
        return self._for_each_target(selection, self._graphs_of)

    def of_plain_build(self, base: Selection) -> list[TargetGraph]:
        """Return the graphs of a build that turns on no optional feature."""
        return self.of(base.with_default_features(self.config.features))

    def of_every_feature(self, base: Selection) -> list[TargetGraph]:
        """Return enough graphs to cover every feature of every member."""
        return self._for_each_target(base, self._graphs_of_every_feature)

    def _for_each_target(
        self, selection: Selection, ask: Callable[[Cargo, Selection], list[Graph]]
    ) -> list[TargetGraph]:
        """Ask about one target at a time. Given several, cargo folds their trees together."""
        selections = {} if self.targets else {Target.native(platforms.host()): selection}
        for target in (*self.targets, *self.listed_targets):
            selections[target] = selection.without("--target").plus(f"--target={target}")
        found = []
        for target, its_selection in selections.items():
            graphs = ask(self.cargo, its_selection) if self.cargo else [()]
            found += [TargetGraph(target, graph) for graph in graphs]
        return found

    def _graphs_of(self, cargo: Cargo, selection: Selection) -> list[Graph]:
        """There are two if dev-dependencies may or may not be built, and could turn on a mock."""
        graph = cargo.graph(selection)
        if selection.dev is None and feature_sensitive_crates(graph, self.config):
            return [cargo.graph(Selection(selection.flags, dev=False)), graph]
        return [graph]

    def _graphs_of_every_feature(self, cargo: Cargo, base: Selection) -> list[Graph]:
        """`--all-features` alone would not do.

        A mock feature hides the real library, and one for a newer version hides that for an older.
        """
        whole = cargo.graph(base.plus("--workspace", "--all-features"))
        sensitive = feature_sensitive_crates(whole, self.config)
        if not sensitive:
            return [whole]
        return [*cargo.graphs(features.each_feature_alone(cargo, sensitive, base)), whole]
