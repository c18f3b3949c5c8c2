"""Give each build an exact version: the lock file's, else a tested pin, else the index's newest."""

from __future__ import annotations

import contextlib

from msgspec import Struct, field

from nox_native.base import settings
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.host.platforms import Platform
from nox_native.model import catalogue_files, lockfile
from nox_native.model.lockfile import LockedTool
from nox_native.model.needs import Build, Need
from nox_native.model.provisions import NotOfferedError
from nox_native.plan import advice
from nox_native.project.config import Config
from nox_native.project.discovery import Project
from nox_native.sources.errors import ClashError, NotPublishedError
from nox_native.sources.resolve import Indexes
from nox_native.store import folders

Outcome = LockedTool | NoxNativeError


class NotLockedError(NotOfferedError):
    """A locked run goes on without what only stands in for the host's copy."""

    def __init__(self, build: Build) -> None:
        problem = "the lock does not have it, and NOX_NATIVE_LOCKED is set"
        fix = advice.how_to_lock(build.cross_triple)
        if not build.is_shared:  # so `lock` would not add it
            name = "@".join(filter(None, (build.name, build.release)))
            fix = f"run `nox-native add {name}` without that variable, and commit the result"
        super().__init__(problem, fix)


def out_of_date_error(project: Project, lacking: list[Build]) -> NoxNativeError:
    """Word why a locked run cannot go on."""
    is_there = project.lock_path.exists()
    state = f"is out of date: it has no {lacking[0]}" if is_there else "is missing"
    target = next((build.cross_triple for build in lacking if build.cross_triple), "")
    problem = f"{project.lock_path} {state}, and NOX_NATIVE_LOCKED is set"
    return NoxNativeError(problem, advice.how_to_lock(target))


def for_project(project: Project, indexes: Indexes) -> Resolver:
    """Make a resolver that starts from what the project's two lock files hold."""
    known = [*(lockfile.read(project.lock_path) or ()), *read_local_lock(project)]
    return Resolver(indexes, project.config, known)


def read_local_lock(project: Project) -> list[LockedTool]:
    """Read the versions that only this machine's configuration has asked for."""
    try:
        return lockfile.read(folders.local_lock(project.root)) or []
    except UsageError:  # it is only a memory, so a damaged one is made anew
        return []


def builds_to_lock(need: Need, config: Config) -> list[Build]:
    """List every build that some machine of a need's platform might use, and those they require."""
    builds = []
    is_ours = need.is_for_us_to_supply and not need.why_ours_is_useless
    for source in need.sources if is_ours else ():
        is_allowed = config.cuda in (0, source.cuda) and source.offers(need.constraint)
        if (source.cuda and not is_allowed) or not source.offers(need.reasons_constraint):
            continue
        build = need.from_source(source)
        builds.append(build)
        for name in source.requires:
            builds += builds_to_lock(config.need(name, need.name, build.platform), config)
    return builds


class Resolver(Struct):
    indexes: Indexes
    config: Config
    known: list[LockedTool]
    """What the lock files hold, and what has been solved since."""
    keeps_to_lock: bool = field(default_factory=settings.locked)
    """If set, the channel is not asked for what the catalogue has."""
    _users_tools: list[LockedTool] = []

    def resolve(self, build: Build) -> LockedTool:
        """Find the version of a tool that has a folder to itself."""
        return build.find_in(self.known) or self.choose_anew(build)

    def choose_anew(self, build: Build) -> LockedTool:
        """Like `newest`, with the error that lets a plan for every feature go on without it."""
        try:
            return self.newest(build)
        except UsageError:
            raise
        except NoxNativeError as error:
            raise build.unavailable(error) from error

    def newest(self, build: Build) -> LockedTool:
        """Take the tested pin, or else the newest release, whatever is locked."""
        if pin := build.tested_pin():
            return pin
        # A user's conda tool agrees with the others if it can.
        is_users_conda_tool = build.package.user_defined and build.source.kind == "conda"
        if is_users_conda_tool and not build.find_in(self._users_tools):
            with contextlib.suppress(ClashError, NotPublishedError):
                self._users_tools += self._solve([build])
        return build.find_in(self._users_tools) or self.indexes.newest(build)

    def resolve_group(self, group: list[Build]) -> list[Outcome]:
        """Give each of some packages that share a folder a version, or the reason why not.

        In a clash, the earlier wins.
        """
        if not group:
            return []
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

    def _as_many_as_fit(
        self, group: list[Build]
    ) -> tuple[list[LockedTool], dict[int, NoxNativeError]]:
        accepted: list[Build] = []
        tools: list[LockedTool] = []
        failures = {}
        for index, build in enumerate(group):
            try:
                tools = self._versions_for([*accepted, build])
                accepted.append(build)
            except ClashError as error:
                failures[index] = self._describe_clash(build, accepted, error)
            except NoxNativeError as error:
                failures[index] = error
        return tools, failures

    def _describe_clash(
        self, build: Build, others: list[Build], error: ClashError
    ) -> NoxNativeError:
        if self._clashes([build]):
            return NotPublishedError(build, detail=error.message)
        rivals = [other for other in others if self._clashes([other, build])] or others
        names = " and ".join(rival.with_askers for rival in rivals)
        return ClashError(
            f"no release of {build.with_askers} goes together with {names}",
            "update the older crate, or build the two apart",
        )

    def _clashes(self, group: list[Build]) -> bool:
        try:
            self._versions_for(group)
        except ClashError:
            return True
        return False

    def _versions_for(self, group: list[Build]) -> list[LockedTool]:
        rust = self.resolve(group[0].whole_rust) if group[0].part_of_rust else None
        # Parts may be locked for several releases, and then those of the project's own are best.
        if rust and (tools := _agreeing_entries(group, self.known, [rust])):
            return tools[1:]
        if tools := _agreeing_entries(group, self.known, []):
            return tools
        if self.keeps_to_lock:
            raise NotLockedError(group[-1])
        return self.indexes.parts_of_rust(group, rust) if rust else self._solve(group)

    def _solve(self, group: list[Build]) -> list[LockedTool]:
        """Ask the channel. The user's conda tools join in, as long as that has a solution."""
        platform = group[0].platform
        preferred = {
            archive
            for tool in (*self.known, *self._users_tools)
            if tool.platform == platform.name and tool.source == "conda"
            if tool.definition or tool.name in catalogue_files.entries()
            for archive in tool.archives
        }
        names = {build.name for build in group}
        others = [
            other for other in self._unlocked_users_tools(platform) if other.name not in names
        ]
        if others:
            with contextlib.suppress(ClashError, NotPublishedError):
                tools = self.indexes.together([*group, *others], preferred)
                self._users_tools += tools[len(group) :]
                return tools[: len(group)]
        return self.indexes.together(group, preferred)

    def _unlocked_users_tools(self, platform: Platform) -> list[Build]:
        unlocked = []
        for name in self.config.users_packages:
            need = self.config.need(name, self.config.tools[name].file, platform)
            for build in builds_to_lock(need, self.config):
                is_locked = build.find_in((*self.known, *self._users_tools))
                if build.source.kind == "conda" and not is_locked:
                    unlocked.append(build)
        return unlocked


def _can_share_folder(tools: list[LockedTool]) -> bool:
    """Tell whether no package is among these tools in two builds."""
    archives = {archive for tool in tools for archive in tool.archives}
    return len(archives) == len({archive.package for archive in archives})


def _agreeing_entries(
    group: list[Build], lock: list[LockedTool], chosen: list[LockedTool]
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
