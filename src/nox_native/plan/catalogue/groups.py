"""Find versions for conda tools that must go together, in the lock or else from the channel."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, field

from nox_native.base import settings
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.host.platforms import Platform
from nox_native.model.lockfile import LockedTool
from nox_native.model.requirements import PlatformRequirement
from nox_native.plan import matching
from nox_native.project.config import Config
from nox_native.sources.errors import ClashError, NotPublishedError
from nox_native.sources.resolve import Indexes

RELOCK = "run `nox -s lock` without that variable, and commit the result"

Outcome = LockedTool | NoxNativeError


class NotLockedError(NoxNativeError):
    """A locked run may not ask the channel."""


@dataclass
class GroupPinner:
    indexes: Indexes
    config: Config
    known: list[LockedTool]
    """What the locks hold, and what has been solved since."""
    _users_tools: list[LockedTool] = field(default_factory=list)

    def pin(self, group: list[PlatformRequirement]) -> list[Outcome]:
        """Give each of a group a version, or the reason why not. In a clash, the earlier wins."""
        failures: dict[int, NoxNativeError] = {}
        try:
            tools = self._versions_for(group)
        except UsageError:
            raise
        except NoxNativeError:
            tools, failures = self._as_many_as_fit(group)
        self.known += [tool for tool in tools if tool not in self.known]
        successes = iter(tools)
        return [failures.get(index) or next(successes) for index in range(len(group))]

    def newest(self, requirement: PlatformRequirement) -> LockedTool:
        """Find any tool's newest release. A user's conda tool agrees with the others if it can."""
        if not (requirement.recipe.user_defined and requirement.source.kind == "conda"):
            return self.indexes.newest(requirement)
        if not requirement.find_in(self._users_tools):
            with contextlib.suppress(ClashError, NotPublishedError):
                self._users_tools += self._solve([requirement])
        return requirement.find_in(self._users_tools) or self.indexes.newest(requirement)

    def _as_many_as_fit(
        self, group: list[PlatformRequirement]
    ) -> tuple[list[LockedTool], dict[int, NoxNativeError]]:
        accepted: list[PlatformRequirement] = []
        tools: list[LockedTool] = []
        failures = {}
        for index, requirement in enumerate(group):
            try:
                tools = self._versions_for([*accepted, requirement])
                accepted.append(requirement)
            except ClashError as error:
                failures[index] = self._describe_clash(requirement, accepted, error)
            except NoxNativeError as error:
                failures[index] = error
        return tools, failures

    def _describe_clash(
        self, requirement: PlatformRequirement, others: list[PlatformRequirement], error: ClashError
    ) -> NoxNativeError:
        if self._clashes([requirement]):
            return NotPublishedError(requirement, detail=error.message)
        rivals = [other for other in others if self._clashes([other, requirement])] or others
        names = " and ".join(rival.with_askers for rival in rivals)
        return ClashError(
            f"no release of {requirement.with_askers} goes together with {names}",
            "update the older crate, or build the two apart",
        )

    def _clashes(self, group: list[PlatformRequirement]) -> bool:
        try:
            self._versions_for(group)
        except ClashError:
            return True
        return False

    def _versions_for(self, group: list[PlatformRequirement]) -> list[LockedTool]:
        tools = _agreeing_entries(group, self.known, [])
        if tools is not None:
            return tools
        if settings.locked():
            raise NotLockedError("the lock does not have it, and NOX_NATIVE_LOCKED is set", RELOCK)
        return self._solve(group)

    def _solve(self, group: list[PlatformRequirement]) -> list[LockedTool]:
        """Ask the channel. The user's conda tools join in, as long as that has a solution."""
        platform = group[0].platform
        preferred = {
            archive
            for tool in (*self.known, *self._users_tools)
            if tool.platform == platform.name and tool.source == "conda"
            if tool.definition or tool.name not in self.config.recipes
            for archive in tool.archives
        }
        names = {requirement.name for requirement in group}
        others = [
            other for other in self._unlocked_users_tools(platform) if other.name not in names
        ]
        if others:
            with contextlib.suppress(ClashError, NotPublishedError):
                tools = self.indexes.together([*group, *others], preferred)
                self._users_tools += tools[len(group) :]
                return tools[: len(group)]
        return self.indexes.together(group, preferred)

    def _unlocked_users_tools(self, platform: Platform) -> list[PlatformRequirement]:
        unlocked = []
        for name in self.config.users_recipes:
            requirement = self.config.require(name, self.config.tools[name].file)
            for build in matching.every_build_on(platform, requirement, self.config):
                is_locked = build.find_in((*self.known, *self._users_tools))
                if build.source.kind == "conda" and not is_locked:
                    unlocked.append(build)
        return unlocked


def _can_share_folder(tools: list[LockedTool]) -> bool:
    """Tell whether no package is among these tools in two builds."""
    archives = {archive for tool in tools for archive in tool.archives}
    return len(archives) == len({archive.package for archive in archives})


def _agreeing_entries(
    group: list[PlatformRequirement], lock: list[LockedTool], chosen: list[LockedTool]
) -> list[LockedTool] | None:
    """Search a lock for one entry for each of a group. It may hold several for one library."""
    if not group:
        return chosen
    for tool in filter(group[0].accepts, lock):
        if _can_share_folder([*chosen, tool]):
            tools = _agreeing_entries(group[1:], lock, [*chosen, tool])
            if tools is not None:
                return tools
    return None
