"""Meet the needs of one build, including that for pkg-config, which depends on the others."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass

from nox_native.model.catalogue import PKG_CONFIG, Claim, Need
from nox_native.model.crates import Graph, union
from nox_native.plan.catalogue import needs
from nox_native.plan.catalogue.supply import Supplier, Supply
from nox_native.project.config import Config
from nox_native.project.native_crates import Manifests


@dataclass(frozen=True)
class Demand:
    """The crates of some builds, and what is known about them."""

    graphs: list[Graph]
    config: Config
    manifests: Manifests

    def on(self, system: str) -> list[Need]:
        return needs.on_system(self._everywhere, system)

    @functools.cached_property
    def _everywhere(self) -> list[Need]:
        return needs.needs_of(self.graphs, self.config, self.manifests)

    def for_pkg_config(self, libraries: list[Need], system: str) -> list[Need]:
        """Call for pkg-config, if crates must find these libraries or others with it.

        Most crates that run it carry their own copy of the library, and are no reason.
        """
        graph = union(self.graphs)
        if not any(crate.name == PKG_CONFIG for crate in graph):
            return []
        askers = [need.name for need in libraries if need.entry.signs.modules]
        for name, recipe in self.config.users_recipes.items():
            if any(source.kind == "conda" for source in recipe.sources):
                askers.append(name)
        if system == "linux":  # elsewhere, most crates have another way
            unknown = needs.unknown_crates(graph, self.config, self.manifests)
            askers += [str(one.crate) for one in unknown if one.uses_pkg_config]
        claims = [Claim(who, is_certain=False) for who in askers]
        need = needs.need_for_pkg_config(claims, self.config)
        is_listed = any(other.name == PKG_CONFIG for other in self.on(system))
        return [need] if need and not is_listed else []


def supply_build(demand: Demand, supplier: Supplier, system: str) -> Supply:
    """Meet the needs of a build whose programs run on `system`."""
    wanted = demand.on(system)
    supplier.add(wanted)
    ours = {part.name for tool in supplier.supply.tools for part in tool.parts}
    libraries = [need for need in wanted if need.name in ours]
    supplier.add(demand.for_pkg_config(libraries, supplier.host.system))
    return supplier.supply


def essentials(plain_build: Callable[[], Demand], system: str) -> Callable[[Need], bool]:
    """Make the test of whether a build with no optional feature has a need too."""
    plain_needs = functools.cache(lambda: plain_build().on(system))

    def is_essential(need: Need) -> bool:
        for plain in plain_needs():
            if plain.name == need.name and set(plain.claims) <= set(need.claims):
                return True
        return need.name == PKG_CONFIG

    return is_essential
