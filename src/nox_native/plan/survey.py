"""Put questions to cargo until the needs of a selection, or of every feature, are known."""

from __future__ import annotations

from nox_native.plan import matching as needs
from nox_native.project import features
from nox_native.project.cargo import Cargo, Graph
from nox_native.project.config import Config
from nox_native.project.selection import Selection


def graphs_of(cargo: Cargo, selection: Selection, config: Config) -> list[Graph]:
    """One graph; or two, where dev-dependencies may or may not be built and could switch on a mock."""
    graph = cargo.graph(selection)
    if selection.dev is None and needs.unsettled(graph, config):
        return [cargo.graph(Selection(selection.flags, dev=False)), graph]
    return [graph]


def graphs_of_every_feature(cargo: Cargo, base: Selection, config: Config) -> list[Graph]:
    """`--all-features` alone would not do: a mock feature hides the SDK, and `v_1_7` hides `v_1_6`."""
    whole = cargo.graph(base.plus("--workspace", "--all-features"))
    unsettled = needs.unsettled(whole, config)
    if not unsettled:
        return [whole]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(4) as pool:
        each = pool.map(
            lambda one: graphs_of(cargo, one, config), features.one_by_one(cargo, unsettled, base)
        )
        return [*(graph for graphs in each for graph in graphs), whole]


def needs_of(
    graphs: list[Graph] | None, config: Config, *, for_lock: bool = False
) -> list[needs.Need]:
    if graphs is None:
        return needs.of_graph(None, config)
    return needs.merge(
        (need for graph in graphs for need in needs.of_graph(graph, config)), for_lock=for_lock
    )
