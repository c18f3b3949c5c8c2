"""Lock every need on every platform, whatever this machine has. What cannot be had is noted."""

from __future__ import annotations

from dataclasses import dataclass

from nox_native.base import report
from nox_native.base.errors import NoxNativeError
from nox_native.host.platforms import PLATFORMS, Platform
from nox_native.model import versions
from nox_native.model.catalogue import Need
from nox_native.model.lockfile import LockedTool
from nox_native.model.recipes import CUDA_VERSIONS
from nox_native.plan.catalogue import advice
from nox_native.plan.catalogue.groups import GroupPinner
from nox_native.plan.catalogue.steps import Demand
from nox_native.sources.errors import ClashError, NotPublishedError


@dataclass(frozen=True)
class CatalogueLocker:
    demand: Demand
    pinner: GroupPinner
    before: list[LockedTool]
    """The lock as it was. Its entry stays where the channel cannot give a newer one."""

    def lock_every_need(self) -> list[LockedTool]:
        config = self.demand.config
        tools = []
        for name in config.platforms:
            platform = PLATFORMS[name]
            needs = self.demand.on(platform.system)
            needs += self.demand.for_pkg_config(needs, platform.system)
            needs = [need for need in needs if _belongs_in_lock(need, platform)]
            groups = [[need] for need in needs if need.entry.is_program]
            groups.append([need for need in needs if not need.entry.is_program])
            for group in groups:
                has_cuda_builds = any(need.entry.has_cuda_builds for need in group)
                is_open = has_cuda_builds and not config.cuda
                for cuda in CUDA_VERSIONS if is_open else [config.cuda]:
                    tools += self._lock_group(group, platform, cuda)
        return list(dict.fromkeys(tools))

    def _lock_group(self, group: list[Need], platform: Platform, cuda: int) -> list[LockedTool]:
        builds = [need.build_for(platform, cuda) for need in group]
        tools = []
        for need, build, outcome in zip(group, builds, self.pinner.pin(builds), strict=True):
            if isinstance(outcome, LockedTool):
                tools.append(outcome)
            elif isinstance(outcome, ClashError):
                # It may be for another feature than its rival, so lock it with all that it suits.
                again = self.pinner.pin([build, *(one for one in builds if one.name != need.name)])
                tools += [tool for tool in again if isinstance(tool, LockedTool)]
            elif earlier := build.find_in(self.before):
                report.warn_once(f"{build} stays as it was: {outcome.message}")
                tools.append(earlier)
            else:
                _note_left_out(need, platform, outcome)
        return tools


def _belongs_in_lock(need: Need, platform: Platform) -> bool:
    setting = need.setting
    if setting.path or setting.left_to_host or not setting.applies_to(platform):
        return False
    if not need.entry.conda:
        _note_left_out(need, platform, NoxNativeError("conda-forge does not have it"))
        return False
    if not versions.satisfiable(need.requirement.reasons_constraint):
        return False  # only all features at once ask for this, or else the build will say so
    need.requirement.check_satisfiable()  # refuses a configured version that the crates cannot use
    return True


def _note_left_out(need: Need, platform: Platform, cause: NoxNativeError) -> None:
    is_absent = isinstance(cause, NotPublishedError)
    why = "conda-forge has none that fits" if is_absent else cause.message
    what_to_do = advice.install_on_host([need], platform)
    report.say_once(f"not locked for {platform.name}: {need}: {why}; there, {what_to_do}")
