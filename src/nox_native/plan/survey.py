"""Ask cargo for as many crate graphs as it takes to know what a project requires."""

from __future__ import annotations

from nox_native.host.platforms import Platform
from nox_native.model.crates import Graph
from nox_native.model.requirements import Requirement
from nox_native.plan import matching
from nox_native.plan.catalogue import needs
from nox_native.project import features
from nox_native.project.cargo import Cargo
from nox_native.project.config import Config
from nox_native.project.selection import Selection


def graphs_of(cargo: Cargo, selection: Selection, config: Config) -> list[Graph]:
    """Return a selection's graph.

    There are two if dev-dependencies may or may not be built, and could turn on a mock.
    """
    graph = cargo.graph(selection)
    if selection.dev is None and _feature_sensitive_crates(graph, config):
        return [cargo.graph(Selection(selection.flags, dev=False)), graph]
    return [graph]


def graphs_of_every_feature(cargo: Cargo, base: Selection, config: Config) -> list[Graph]:
    """Return enough graphs to cover every feature of every member.

    `--all-features` alone would not do: a mock feature hides the real library, and a feature
    for a newer version hides the one for an older.
    """
    whole = cargo.graph(base.plus("--workspace", "--all-features"))
    sensitive = _feature_sensitive_crates(whole, config)
    if not sensitive:
        return [whole]
    selections = features.each_feature_alone(cargo, sensitive, base)
    return [*cargo.graphs(selections), whole]


def requirements_of(
    graphs: list[Graph] | None, config: Config, platform: Platform | None
) -> list[Requirement]:
    """List what all these graphs require. `graphs` is None for a project with no Rust.

    `platform` is where the built programs run, or None for a lock, which covers every platform.
    """
    if graphs is None:
        return matching.requirements_of(None, config, platform)
    requirements = []
    for graph in graphs:
        requirements += matching.requirements_of(graph, config, platform)
    return matching.merge(requirements, for_lock=platform is None)


def requirements_of_plain_build(
    cargo: Cargo | None, base: Selection, config: Config, platform: Platform
) -> list[Requirement]:
    """List what a build requires when it turns on no optional feature."""
    return requirements_of(graphs_of_plain_build(cargo, base, config), config, platform)


def graphs_of_plain_build(
    cargo: Cargo | None, base: Selection, config: Config
) -> list[Graph] | None:
    return graphs_of(cargo, base.with_default_features(config.features), config) if cargo else None


def _feature_sensitive_crates(graph: Graph, config: Config) -> set[str]:
    return matching.feature_sensitive_crates(graph, config) | needs.feature_sensitive_crates(graph)
