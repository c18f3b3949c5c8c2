"""Give all that we supply in one run its version, and work out what the lock files must gain."""

from __future__ import annotations

from msgspec import Struct

from nox_native.base import settings
from nox_native.base.records import replace
from nox_native.host.platforms import Platform
from nox_native.model.lockfile import LockedTool
from nox_native.model.needs import Build
from nox_native.model.provisions import HostsCopy, Ours, Provision
from nox_native.plan import resolve
from nox_native.plan.host import Host
from nox_native.plan.locking import Locker, LockUpdate
from nox_native.plan.provide import Policy, missing, provide
from nox_native.plan.resolve import Resolver
from nox_native.project.cargo import Cargo
from nox_native.project.discovery import Project


class Pins(Struct, frozen=True):
    provisions: list[Provision]
    """Each that is ours has its version. What of the catalogue has none has become missing."""
    lock_update: LockUpdate | None
    local_lock: list[LockedTool] | None
    """The new contents of this machine's own lock file for the project, if it must change."""


def lone_builds(provisions: list[Provision]) -> list[Build]:
    """List the tools of ours that are resolved and installed each by itself."""
    ours = [provision.need for provision in provisions if isinstance(provision, Ours)]
    return [build for build in ours if not build.is_solved_with_others]


class Pinner(Struct, frozen=True):
    project: Project
    cargo: Cargo | None
    resolver: Resolver
    host: Host
    policy: Policy
    extend_lock: bool

    def pin(self, provisions: list[Provision], *, shared: list[Build]) -> Pins:
        """`shared` is what the run would need without the local file. Only that is committed."""
        provisions = list(provisions)
        # The catalogue's versions come first, since the user's conda tools are solved with them.
        self._pin_catalogue(provisions)
        self._pin_parts_of_rust(provisions)
        lock = self._lock_that_holds([build for build in shared if build.is_shared])
        self.resolver.known[:0] = lock or ()
        for index, provision in enumerate(provisions):
            if isinstance(provision, Ours) and provision.locked is None:
                provisions[index] = replace(provision, locked=self.resolver.resolve(provision.need))
        return self._record(provisions, lock)

    def _pin_catalogue(self, provisions: list[Provision]) -> None:
        libraries: dict[Platform, dict[int, Ours]] = {}
        for index, provision in enumerate(provisions):
            if not (isinstance(provision, Ours) and provision.need.package.catalogued):
                continue
            if provision.need.package.is_library:
                libraries.setdefault(provision.need.platform, {})[index] = provision
            else:
                (provisions[index],) = self._pin_group([provision])
        for of_one_platform in libraries.values():
            self._pin_libraries(of_one_platform, provisions)

    def _pin_parts_of_rust(self, provisions: list[Provision]) -> None:
        parts = {}
        for index, provision in enumerate(provisions):
            if isinstance(provision, Ours) and provision.need.part_of_rust:
                parts[index] = provision
        for index, provision in zip(parts, self._pin_group(list(parts.values())), strict=True):
            provisions[index] = provision

    def _pin_libraries(self, libraries: dict[int, Ours], provisions: list[Provision]) -> None:
        # In a clash, the earlier wins.
        order = sorted(libraries, key=lambda at: not self.policy.is_essential(libraries[at].need))
        pinned = self._pin_group([libraries[index] for index in order])
        if brought := self._hosts_copies_brought(provisions, pinned):
            libraries |= brought
            order += brought
            pinned = self._pin_group([libraries[index] for index in order])
        for index, provision in zip(order, pinned, strict=True):
            if isinstance(provision, Ours) or index not in brought:
                provisions[index] = provision

    def _pin_group(self, group: list[Ours]) -> list[Provision]:
        outcomes = self.resolver.resolve_group([ours.need for ours in group])
        pinned: list[Provision] = []
        for ours, outcome in zip(group, outcomes, strict=True):
            if isinstance(outcome, LockedTool):
                pinned.append(replace(ours, locked=outcome))
            else:
                pinned.append(missing(ours.need, outcome, self.policy, ours.hosts_flaw))
        return pinned

    def _hosts_copies_brought(
        self, provisions: list[Provision], pinned: list[Provision]
    ) -> dict[int, Ours]:
        """Take over each library of the host's that ours depend on. A program can load only one."""
        tools = [one.locked for one in pinned if isinstance(one, Ours) and one.locked]
        packages = {archive.package for tool in tools for archive in tool.archives}
        platform = pinned[0].need.platform
        brought = {}
        for index, provision in enumerate(provisions):
            package = provision.need.package
            is_brought = package.is_library and packages.intersection(package.conda_names[:1])
            is_hosts = isinstance(provision, HostsCopy) and provision.need.platform == platform
            if is_hosts and package.catalogued and is_brought:
                ours = provide(provision.need, self.host, replace(self.policy, hermetic=True))
                if isinstance(ours, Ours):
                    brought[index] = ours
        return brought

    def _lock_that_holds(self, builds: list[Build]) -> list[LockedTool] | None:
        """Extend the lock file's entries, if this run may. A locked run fails if it had to."""
        lock = self.policy.lock
        lacking = [build for build in builds if not build.find_in(lock or ())]
        if lock is not None and not lacking:
            return lock
        if settings.locked():
            for build in lacking if self.policy.every_feature and lock is not None else ():
                self.resolver.choose_anew(build)  # no lock file could hold one that does not exist
            raise resolve.out_of_date_error(self.project, lacking)
        if not self.extend_lock:
            return lock
        return Locker(self.project, self.cargo, self.resolver).extended(lock or [], lacking)

    def _record(self, provisions: list[Provision], lock: list[LockedTool] | None) -> Pins:
        """Enter each new version in the project's lock file, or else in this machine's own."""
        shared = list(lock or ())
        local_before = resolve.read_local_lock(self.project)
        local = list(local_before)
        for provision in provisions:
            if not isinstance(provision, Ours) or provision.locked in (None, *shared):
                continue
            entries = shared if self._may_share(provision.need) else local
            if provision.locked and provision.locked not in entries:
                entries.append(provision.locked)

        before, update = self.policy.lock, None
        if lock is not None and shared != before:
            kept = [tool for tool in shared if tool in (before or ())]
            added = [tool for tool in shared if tool not in kept]
            update = LockUpdate(before, [*kept, *self.resolver.indexes.described(added)])
        return Pins(provisions, update, local if local != local_before else None)

    def _may_share(self, build: Build) -> bool:
        """Tell whether a group's versions are those that it would have without the local file."""
        config, shared = self.project.config, self.project.shared_config
        names = [build.name]
        if build.package.catalogued:
            names += [name for name in config.tools if config.packages[name].catalogued]
        is_same = all(config.setting(name) == shared.setting(name) for name in names)
        may_write = self.extend_lock and not settings.locked()
        return build.is_solved_with_others and build.is_shared and is_same and may_write
