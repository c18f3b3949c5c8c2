"""Work out how the lock file must change: to hold one run's tools, or to cover the project."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable

from msgspec import Struct

from nox_native.base import report, settings
from nox_native.base.errors import NoxNativeError
from nox_native.base.records import replace
from nox_native.host import platforms
from nox_native.host.platforms import PLATFORMS, Platform
from nox_native.model import lockfile, versions
from nox_native.model.crates import Graph, TargetGraph, union
from nox_native.model.lockfile import LockedTool
from nox_native.model.needs import Build, Need
from nox_native.model.packages import RUST, SCCACHE, Package, Role
from nox_native.model.provisions import NotOfferedError
from nox_native.model.targets import Target
from nox_native.plan import advice, compilers, cues, match, older_locks, rust
from nox_native.plan.cues import Cue
from nox_native.plan.host import Host
from nox_native.plan.match import Matcher
from nox_native.plan.resolve import Resolver, builds_to_lock
from nox_native.plan.survey import Survey
from nox_native.project.cargo import Cargo
from nox_native.project.cargo_settings import CargoSettings
from nox_native.project.discovery import Project
from nox_native.project.native_crates import Manifests
from nox_native.project.selection import Selection
from nox_native.sources.errors import ClashError, NotPublishedError


class LockUpdate(Struct, frozen=True):
    """A change to the project's lock file that is yet to be written."""

    before: list[LockedTool] | None
    """None if there was no lock file."""
    after: list[LockedTool]
    left_out: tuple[str, ...] = ()
    """The tools that some build needs, and that cannot be had."""

    @property
    def changes_anything(self) -> bool:
        def contents(tools: list[LockedTool]) -> set[tuple[LockedTool, int]]:
            return {(tool, sum(one.is_described for one in tool.archives)) for tool in tools}

        return self.before is None or contents(self.before) != contents(self.after)


class Locker(Struct, frozen=True, dict=True):
    """Only the committed configuration shapes the lock file."""

    project: Project
    cargo: Cargo | None
    resolver: Resolver
    _left_out: list[str] = []

    def extended(self, lock: list[LockedTool], missing: list[Build]) -> list[LockedTool]:
        """Add what this run lacks, and as much as can be had for other features and platforms."""
        others = self._for_other_builds(missing)
        tools = [tool for tool in lock if not self._is_ruled_out(tool)]
        # A tested pin that suits every feature spares us a second version, so those go first.
        for build in others:
            if not build.find_in(tools) and (pin := build.tested_pin()):
                tools.append(pin)
        for build in missing:
            if not build.find_in(tools):
                tools.append(self.resolver.choose_anew(build))
        for build in others:
            if not build.find_in(tools) and not build.package.on_request:
                try:
                    tools.append(self.resolver.choose_anew(build))
                except NoxNativeError as error:
                    report.warn(f"left out of the lock: {error.message}")
        return lockfile.in_file_order(tools)

    def relock(self, before: list[LockedTool] | None, more_targets: Collection[str]) -> LockUpdate:
        """Work out a lock file that covers exactly what the project needs.

        The versions that the resolver knows stay, where they still fit.
        """
        reusable = list(self.resolver.known)
        triples = {*more_targets, *(tool.target for tool in before or () if tool.target)}
        targets = sorted({*map(Target, triples), *self._wishes.targets}, key=str)
        needs = self._needs_of_project(targets)
        after = self._lock_catalogue([need for need in needs if need.package.catalogued])
        for build in self._builds_of(needs, strict=True):
            if build.find_in(after):
                continue
            try:
                tool = build.find_in(reusable) or self.resolver.newest(build)
            except NotPublishedError as error:
                if self._is_essential(build):
                    raise
                report.warn(f"left out of the lock: {error.message}")
                self._left_out.append(build.name)
            else:
                after.append(tool if settings.locked() else build.with_current_file_name(tool))

        after += self._lock_parts_of_rust(after, targets)
        left_out = tuple(dict.fromkeys(self._left_out))
        if not settings.locked():
            return LockUpdate(before, self.resolver.indexes.described(after), left_out)
        # A tool that a later release adds for its own sessions must not outdate the lock file.
        packages = self.project.shared_config.packages
        on_request = [package for package in packages.values() if package.on_request]
        excused = {package.name for package in on_request}
        excused |= {
            name for one in on_request for source in one.sources for name in source.requires
        }
        added = [tool for tool in after if tool not in (before or ())]
        if before is None or any(tool.name not in excused for tool in added):
            problem = f"{self.project.lock_path} is missing or out of date"
            raise NoxNativeError(f"{problem}, and NOX_NATIVE_LOCKED is set", advice.how_to_lock())
        return LockUpdate(before, after, left_out)

    # What the project needs

    def _needs_of_project(self, targets: Collection[Target]) -> list[Need]:
        """List the needs of every feature, platform and session, and of builds for `targets`."""
        config = self.project.shared_config
        needs = []
        for platform in map(PLATFORMS.__getitem__, config.platforms):
            native = Target.native(platform)
            found = self._cues([native, *targets])
            matcher = replace(self._matcher, host=platform, for_lock=True, cues=found)
            of_crates = matcher.needs_of(TargetGraph(native, graph) for graph in self._graphs)
            of_crates += matcher.need_for_pkg_config(union(self._graphs), of_crates)
            needs += [*of_crates, *self._needs_of_sessions(platform, targets)]
        for platform in dict.fromkeys(filter(None, (target.platform for target in targets))):
            if platform.name in config.platforms:
                continue
            matcher = replace(self._matcher, host=platform, for_lock=True)
            graphs = (TargetGraph(Target.native(platform), graph) for graph in self._graphs)
            needs += [
                one for one in matcher.needs_of(graphs) if one.package.role is not Role.PROGRAM
            ]
        return [need for need in needs if need.is_shared]

    def _cues(self, targets: list[Target]) -> list[Cue]:
        project, config = self.project, self.project.shared_config
        if project.manifest is None:
            return []
        host = Host(project, self.cargo, is_bare=True)
        named = [
            one for target in targets for one in cues.programs_in_settings(project, host, target)
        ]
        shared = [program for program in named if program.is_shared]
        return [*cues.of_programs(shared, project, config), *self._cues_of_files]

    @functools.cached_property
    def _cues_of_files(self) -> list[Cue]:
        return cues.of_files(self.project, self.project.shared_config)

    @functools.cached_property
    def _wishes(self) -> rust.Wishes:
        return rust.wishes_in(self.project, self.project.root, self.project.shared_config)

    @functools.cached_property
    def _graphs(self) -> list[Graph]:
        survey = Survey(self.cargo, self.project.shared_config, (Target("all"),))
        return [graph.crates for graph in survey.of_every_feature(Selection())]

    @functools.cached_property
    def _matcher(self) -> Matcher:
        cargo, project = self.cargo, self.project
        manifests = Manifests(CargoSettings(project.working_folder, cargo.cfg if cargo else None))
        return Matcher(
            project.shared_config,
            manifests,
            platforms.host(),
            has_crates=cargo is not None,
            reads_scripts=not older_locks.predates_targets(project),
        )

    def _needs_of_sessions(self, platform: Platform, targets: Collection[Target]) -> list[Need]:
        config = self.project.shared_config
        needs = []
        for name, package in config.packages.items():
            if package.on_request and self._may_be_requested(package):
                need = config.need(name, "the session", platform)
                if name == RUST:
                    need = rust.need_in(self.project, self.project.root, config, platform)
                needs.append(need)
                if package.is_compiler:
                    needs += [replace(need, target=target) for target in targets]
            if package.engines and (config.engines or name in config.tools):
                needs.append(config.need(name, "the engines session", platform))
        return needs

    def _may_be_requested(self, package: Package) -> bool:
        config = self.project.shared_config
        if package.is_compiler:
            return compilers.are_needed_by(self.project, config)
        return bool(self.project.manifest) or (package.name == SCCACHE and config.sccache)

    def _builds_of(self, needs: Iterable[Need], *, strict: bool) -> list[Build]:
        """List the builds to lock, apart from the catalogue's.

        With `strict`, a configured version that a crate cannot use is an error.
        """
        parts = []
        for need in needs:
            if not need.package.catalogued:
                parts += _satisfiable_parts(need, strict)
        config = self.project.shared_config
        merged = match.merge(parts, for_lock=True)
        return [build for need in merged for build in builds_to_lock(need, config)]

    def _for_other_builds(self, missing: list[Build]) -> list[Build]:
        try:
            needs = self._needs_of_project([one.target for one in missing if one.cross_triple])
        except NoxNativeError as error:
            problem = "the lock covers only this build's features until you run `nox -s lock`"
            report.warn(f"{problem}: {error.message}")
            needs = []
        for platform in map(PLATFORMS.__getitem__, self.project.shared_config.platforms):
            needs += [build.on(platform) for build in missing]
        return self._builds_of(needs, strict=False)

    def _is_essential(self, build: Build) -> bool:
        """Tell whether a plain build on this machine needs exactly this."""
        if build.platform != platforms.host() or build.package.on_request or build.source.cuda:
            return False
        graphs = Survey(self.cargo, self.project.shared_config).of_plain_build(Selection())
        essential = self._matcher.needs_of(graphs)
        certain = [need for need in essential if need.is_certain]
        return (build.name, build.constraint) in [(one.name, one.constraint) for one in certain]

    def _is_ruled_out(self, tool: LockedTool) -> bool:
        """Tell whether the configuration no longer allows a locked tool."""
        config = self.project.shared_config
        platform = PLATFORMS.get(tool.platform)
        if platform is None or tool.name not in config.packages:
            # Keep what a newer nox-native locked, but not a tool whose definition is gone.
            return bool(tool.definition)
        need = config.need(tool.name, "", platform)
        if tool.channel and not (need.setting.version or need.setting.channel):
            return False  # a rust-toolchain.toml chose it
        need = replace(
            need, target=Target(tool.target or platform.triple), component=tool.component
        )
        sources = need.package.sources_for(platform, tool.target)
        return not any(need.from_source(source).accepts(tool) for source in sources)

    def _lock_parts_of_rust(
        self, lock: list[LockedTool], targets: list[Target]
    ) -> list[LockedTool]:
        """Lock, for each platform's Rust, the parts of a plain build and of one for each target."""
        project, config = self.project, self.project.shared_config
        self.resolver.known[:0] = lock
        tools = []
        for platform in map(PLATFORMS.__getitem__, config.platforms):
            need = rust.need_in(project, project.root, config, platform)
            for whole in filter(lambda build: build.find_in(lock), builds_to_lock(need, config)):
                for more in ([], *([target] for target in targets)):
                    tools += self._lock_group(rust.parts_of(whole, self._wishes, more))
        return list(dict.fromkeys(tools))

    # The catalogue

    def _lock_catalogue(self, needs: list[Need]) -> list[LockedTool]:
        """Lock each need whatever this machine has. What cannot be had is noted."""
        groups: dict[tuple[Platform, str], list[Build]] = {}
        for need in needs:
            if not versions.satisfiable(need.reasons_constraint):
                continue  # only all features at once ask for this, or else the build will say so
            if need.is_for_us_to_supply and not need.sources:
                self._leave_out(need, NoxNativeError("conda-forge does not have it"))
            for build in builds_to_lock(need, self.project.shared_config):
                build.check_satisfiable()  # refuses a configured version that no crate can use
                folder = "" if build.package.is_library else build.name
                groups.setdefault((build.platform, folder), []).append(build)

        tools = []
        for group in groups.values():
            for cuda in sorted({build.source.cuda for build in group} - {0}) or [0]:
                builds = [build for build in group if build.source.cuda in (0, cuda)]
                tools += self._lock_group(builds)
        return list(dict.fromkeys(tools))

    def _lock_group(self, group: list[Build]) -> list[LockedTool]:
        tools = []
        for build, outcome in zip(group, self.resolver.resolve_group(group), strict=True):
            if isinstance(outcome, LockedTool):
                tools.append(outcome)
            elif isinstance(outcome, ClashError):
                # It may be for another feature than its rival, so lock it with all that it suits.
                others = [other for other in group if other.name != build.name]
                again = self.resolver.resolve_group([build, *others])
                tools += [tool for tool in again if isinstance(tool, LockedTool)]
            elif self._may_go_without(build, outcome):
                self._leave_out(build, outcome)
            else:
                raise NoxNativeError(f"{build} cannot be locked: {outcome.message}", outcome.fix)
        return tools

    def _may_go_without(self, build: Build, cause: NoxNativeError) -> bool:
        """Tell a thing that cannot be had from a failure. Offline, we cannot know which it is."""
        if isinstance(cause, NotOfferedError):
            return True
        was_locked = build.find_in(lockfile.read(self.project.lock_path) or ())
        return settings.offline() and not was_locked and not self._is_essential(build)

    def _leave_out(self, need: Need, cause: NoxNativeError) -> None:
        assert need.platform
        why = cause.message
        if need.part_of_rust:
            report.say_once(f"not locked for {need.platform.name}: {need.part_of_rust}: {why}")
            self._left_out.append(need.part_of_rust)
            return
        if isinstance(cause, NotPublishedError):
            why = "conda-forge has none that fits"
        what = f"{need.name} (for {need.asked_by})"
        what_to_do = advice.install_on_host([need], need.platform.system)
        report.say_once(f"not locked for {need.platform.name}: {what}: {why}; there, {what_to_do}")
        self._left_out.append(need.name)


def _satisfiable_parts(need: Need, strict: bool) -> list[Need]:
    """Split a need that no one version satisfies.

    Its crates may belong to different platforms or features, and so never meet in one build.
    """
    if versions.satisfiable(need.constraint):
        return [need]
    parts = [replace(need, reasons=(reason,)) for reason in need.reasons]
    if strict:
        for part in parts:
            part.check_satisfiable()
    return [part for part in parts if versions.satisfiable(part.constraint)]
