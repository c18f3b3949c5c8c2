"""The catalogue's two parts in planning: supplying one build, and locking every need."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass

from nox_native.base import report
from nox_native.base.errors import NoxNativeError
from nox_native.host.platforms import PLATFORMS, Platform
from nox_native.model import versions
from nox_native.model.catalogue import PKG_CONFIG, Claim, Need
from nox_native.model.crates import Graph, union
from nox_native.model.lockfile import LockedTool
from nox_native.model.requirements import PlatformRequirement
from nox_native.plan.catalogue import advice, needs
from nox_native.plan.catalogue.groups import GroupPinner
from nox_native.plan.catalogue.supply import Supplier, Supply
from nox_native.project.config import Config
from nox_native.project.native_crates import Manifests
from nox_native.sources.errors import ClashError, NotPublishedError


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
        for name, recipe in self.config.recipes.items():
            if recipe.user_defined and any(source.kind == "conda" for source in recipe.sources):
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


def lock_every_need(demand: Demand, pinner: GroupPinner) -> list[LockedTool]:
    """Lock every need on every platform, whatever this machine has. What cannot be had is noted."""
    tools = []
    for name in demand.config.platforms:
        platform = PLATFORMS[name]
        wanted = demand.on(platform.system)
        wanted += demand.for_pkg_config(wanted, platform.system)
        wanted = [need for need in wanted if _belongs_in_lock(need, platform)]
        has_cuda_builds = any(len(need.entry.cuda_builds) > 1 for need in wanted)
        for position in (0, -1) if has_cuda_builds else (0,):
            builds = []
            for need in wanted:
                cuda = need.entry.cuda_builds[position]
                builds.append(
                    (need, need.build_for(platform, cuda and (demand.config.cuda or cuda)))
                )
            for need, build in builds:
                if need.entry.is_program:
                    tools += _lock_group([(need, build)], pinner)
            tools += _lock_group([pair for pair in builds if not pair[0].entry.is_program], pinner)
    return tools


def _belongs_in_lock(need: Need, platform: Platform) -> bool:
    setting = need.setting
    if setting.path or setting.left_to_host or not setting.applies_to(platform):
        return False
    if not need.entry.conda:
        _note_left_out(need, platform, NoxNativeError("conda-forge does not have it"))
        return False
    if versions.satisfiable(need.requirement.reasons_constraint):
        need.requirement.check_satisfiable()  # which refuses the configured version, if need be
        return True
    return False  # only all features at once ask for this, or the build itself will say so


def _lock_group(
    group: list[tuple[Need, PlatformRequirement]], pinner: GroupPinner
) -> list[LockedTool]:
    """Lock libraries together. One that clashes may be for another feature, and is locked too."""
    tools = []
    outcomes = pinner.pin([build for _, build in group])
    for position, outcome in enumerate(outcomes):
        need, build = group[position]
        if isinstance(outcome, LockedTool):
            tools.append(outcome)
        elif isinstance(outcome, ClashError):
            others = [other for _, other in group if other.name != build.name]
            tools += [one for one in pinner.pin([build, *others]) if isinstance(one, LockedTool)]
        else:
            _note_left_out(need, build.platform, outcome)
    return tools


def _note_left_out(need: Need, platform: Platform, cause: NoxNativeError) -> None:
    why = (
        "conda-forge has none that fits" if isinstance(cause, NotPublishedError) else cause.message
    )
    what_to_do = advice.install_on_host([need], platform)
    report.say_once(f"not locked for {platform.name}: {need}: {why}; there, {what_to_do}")
