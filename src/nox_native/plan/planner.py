"""Make a plan: survey the crates, match their needs, provide for each, and resolve the versions."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from nox_native.base import settings
from nox_native.base.errors import NoxNativeError, UnavailableError, UsageError
from nox_native.base.records import replace
from nox_native.host import platforms
from nox_native.model import lockfile, versions
from nox_native.model.crates import TargetGraph, union
from nox_native.model.findings import Finding
from nox_native.model.needs import Build, Need
from nox_native.model.packages import RUST, SCCACHE
from nox_native.model.provisions import Missing, Ours, Provision, UsersCopy
from nox_native.model.rules import Reason
from nox_native.model.targets import Target
from nox_native.model.tool import Tool
from nox_native.plan import (
    cues,
    match,
    older_locks,
    own_copies,
    prefixes,
    providers,
    python_wheels,
    resolve,
    rust,
    standard_libraries,
)
from nox_native.plan.compilers import CompilerPlanner, Compilers
from nox_native.plan.cues import NamedProgram
from nox_native.plan.host import Host
from nox_native.plan.match import Matcher
from nox_native.plan.pinning import Pinner, Pins, lone_builds
from nox_native.plan.plans import Plan, Request
from nox_native.plan.provide import Policy, provide
from nox_native.plan.survey import Survey
from nox_native.project.cargo import Cargo
from nox_native.project.config import Config
from nox_native.project.discovery import Project
from nox_native.project.native_crates import Manifests
from nox_native.sources.resolve import Indexes
from nox_native.store import locations


def make_plan(
    request: Request, cargo: Cargo | None, indexes: Indexes, *, extend_lock: bool
) -> Plan:
    """Plan for a request. This writes no lock file and installs nothing.

    With `extend_lock`, the plan also says how the lock file must grow to hold its tools.
    """
    while True:
        try:
            return _Planner(request, cargo, indexes, extend_lock).plan()
        except UnavailableError as error:
            request = request.without(error)


def check_host_is_covered(project: Project) -> None:
    """Refuse a locked run on a platform that the lock file leaves out."""
    host = platforms.host()
    if host.name not in project.shared_config.platforms and settings.locked():
        problem = f"`platforms` leaves out {host.name}, which this machine is"
        raise UsageError(problem, "add it, and run `nox -s lock`")


class _Planner:
    """One attempt at a plan."""

    def __init__(
        self, request: Request, cargo: Cargo | None, indexes: Indexes, extend_lock: bool
    ) -> None:
        self._request = request
        self._cargo = cargo
        self._extend_lock = extend_lock
        self._project = project = older_locks.as_its_lock_knows_it(request.project)
        self._host = Host(project, cargo, request.selection, passed_trials=request.passed_trials)
        self._manifests = Manifests(self._host.cargo_settings)
        self._resolver = resolve.for_project(project, indexes)

        self._selection = request.selection
        if not request.every_feature:
            self._selection = request.selection.with_default_features(project.config.features)
        self._targets = self._host.targets(self._selection)
        self._wished = rust.wishes_in(project, project.working_folder, project.config).targets
        self._listed: tuple[Target, ...] = ()
        if request.every_target and project.manifest and not self._targets:
            self._listed = tuple(one for one in self._wished if not self._host.is_native(one))
        self._survey = Survey(cargo, request.project.config, self._targets, self._listed)

    def plan(self) -> Plan:
        project, host = self._project, self._host
        compilers, policy, provisions = self._provide_all(project.config)
        for error in self._request.unavailable:
            if any(error.is_about(one.name, one.constraint) for one in lone_builds(provisions)):
                raise error  # a plain build needs it
        pinner = Pinner(project, self._cargo, self._resolver, host, policy, self._extend_lock)
        pins = pinner.pin(provisions, shared=self._shared_builds(provisions))
        return Plan(
            request=self._request,
            selection=self._selection,
            machine=host,
            targets=self._targets,
            listed_targets=self._listed,
            cargo=self._cargo,
            graphs=tuple(self._graphs),
            manifests=self._manifests,
            is_hermetic=policy.hermetic,
            compilers=compilers,
            provisions=tuple(pins.provisions),
            tools=tuple(self._locate(pins)),
            notes=(
                *rust.toolchain_file_warnings(project, self._selection),
                *self._news_since_lock(),
                *compilers.warnings,
            ),
            lacking_standard_libraries=tuple(self._lacking_standard_libraries(pins)),
            lock_update=pins.lock_update,
            local_lock=pins.local_lock,
        )

    def _lacking_standard_libraries(self, pins: Pins) -> list[Finding]:
        if any(isinstance(one, Ours) and one.need.name == RUST for one in pins.provisions):
            parts = [one for one in pins.provisions if one.need.part_of_rust]
            return [
                one.finding for one in parts if isinstance(one, Missing) and one.need.cross_triple
            ]
        if self._cargo is None:
            return []
        targets = (*self._targets, *self._wished)
        lacking = standard_libraries.lacking(self._cargo, targets, self._selection, self._host)
        return [library.finding for library in lacking]

    # Survey and match

    @functools.cached_property
    def _graphs(self) -> list[TargetGraph]:
        if self._request.every_feature:
            return self._survey.of_every_feature(self._selection)
        return self._survey.of(self._selection)

    def _matcher(self, config: Config, named: Sequence[NamedProgram] = ()) -> Matcher:
        project = self._project
        found = cues.of_programs(named, project, config)
        if self._request.every_target:  # which is to say that cargo may not be what is run
            found += cues.of_files(project, config)
        return Matcher(
            config,
            self._manifests,
            self._host.platform,
            has_crates=project.manifest is not None,
            cues=found,
            sessions_tools=self._request.extra_tools,
            reads_scripts=not older_locks.predates_targets(project),
        )

    def _needs(self, matcher: Matcher, plain_needs: Callable[[], list[Need]]) -> list[Need]:
        request, config = self._request, matcher.config
        needs = matcher.needs_of(self._graphs)
        # Drop the tools that cannot be had, except for what a plain build needs of them.
        if dropped := {error.tool for error in request.unavailable if _is_lone(error.tool, config)}:
            needs = [need for need in needs if not request.lacks(need.name, need.constraint)]
            needs += [need for need in plain_needs() if need.name in dropped]
        names = [*request.extra_tools, *([SCCACHE] if self._project.config.sccache else [])]
        needs += [config.need(name, "the session", self._host.platform) for name in names]
        return match.merge([*needs, *self._redistributed(config)])

    def _redistributed(self, config: Config) -> list[Need]:
        """List what only a bundle needs: a copy of what the target's system usually has."""
        platform = self._targets[0].platform if self._targets else self._host.platform
        if not (self._request.to_ship and platform):
            return []
        needs = [config.need(name, "the bundle", platform) for name in config.bundle.redistribute]
        return [need for need in needs if need.sources and not need.package.is_runtime]

    def _news_since_lock(self) -> list[str]:
        if self._project is self._request.project:
            return []
        known = self._matcher(self._project.config).needs_of(self._graphs)
        today = self._matcher(self._request.project.config).needs_of(self._graphs)
        return older_locks.news_since_lock(known, today)

    # Provide

    def _provide_all(self, config: Config) -> tuple[Compilers, Policy, list[Provision]]:
        request, host = self._request, self._host

        @functools.cache
        def plain_needs() -> list[Need]:
            return matcher.needs_of(self._survey.of_plain_build(request.selection))

        def is_essential(need: Need) -> bool:
            return not request.every_feature or any(_agree(need, one) for one in plain_needs())

        further = (*self._targets[1:], *self._listed)
        policy = Policy(
            config,
            hermetic=config.hermetic and not request.in_container,
            in_container=request.in_container,
            to_ship=request.to_ship,
            every_feature=request.every_feature,
            is_essential=is_essential,
            a_download_failed=any(not _is_lone(one.tool, config) for one in request.unavailable),
            lock=lockfile.read(self._project.lock_path),
            further_targets=[one for one in further if not host.is_native(one)],
            serves_other_targets=not older_locks.predates_targets(self._project),
        )
        compilers = CompilerPlanner(self._project, host, policy).plan(self._graphs)
        policy = replace(policy, our_programs=compilers.our_programs)
        matcher = self._matcher(config, compilers.named_programs)

        needs = [
            self._as_it_holds_here(need, compilers, policy)
            for need in self._needs(matcher, plain_needs)
        ]
        provisions = providers.provide_all([need for need in needs if need.reasons], host, policy)
        provisions += rust.provisions(self._project, config, self._selection, self._targets)
        provisions += compilers.provisions
        self._add_dependencies(provisions, policy)
        provisions += self._libraries_for_plain_cargo(provisions, policy)

        # Whether crates need pkg-config depends on which libraries are ours.
        met = [one for one in provisions if _is_in_a_folder(one) or not one.need.package.is_library]
        crates = union(graph.crates for graph in self._graphs)
        for need in matcher.need_for_pkg_config(crates, [one.need for one in met]):
            provisions.append(provide(need, host, policy))
        return compilers, policy, provisions

    def _as_it_holds_here(self, need: Need, compilers: Compilers, policy: Policy) -> Need:
        """Drop the reasons that hold only for lack of something that the build has."""

        def has(name: str) -> bool:
            if name in policy.our_programs:
                return True
            path = "" if policy.hermetic or policy.our_programs else self._host.program(name)
            return bool(path) and self._host.run(path, "--version").ok

        def holds(reason: Reason) -> bool:
            if excused := reason.unless_visual_studio:
                used = "" if compilers.crosses_from_windows else compilers.visual_studio
                return used is not None and not (used and versions.fits(used, excused))
            if reason.unless_apple_sdk:
                return need.is_asked_for_by_name or not self._host.has_apple_sdk
            if reason.opens:  # another machine's programs only need it in a bundle
                return is_native or (policy.to_ship and need.platform is not None)
            if reason.embeds_python:
                return is_native and self._host.python is not None
            return not (reason.unless_program and has(reason.unless_program))

        def with_version(reason: Reason) -> Reason:
            if not (reason.embeds_python and self._host.python):
                return reason
            return replace(reason, versions=versions.starting_with(self._host.python.version))

        is_native = self._host.is_native(need.target)
        return replace(need, reasons=tuple(map(with_version, filter(holds, need.reasons))))

    def _add_dependencies(self, provisions: list[Provision], policy: Policy) -> None:
        """Add the tools that those which run on this machine require, and so on."""
        platform = self._host.platform
        for provision in provisions:  # which grows
            build = _build_of(provision)
            for name in build.source.requires if build and build.platform == platform else ():
                if all(other.need.name != name for other in provisions):
                    need = policy.config.need(name, provision.need.name, platform)
                    provisions.append(provide(need, self._host, policy))

    def _libraries_for_plain_cargo(
        self, provisions: list[Provision], policy: Policy
    ) -> list[Provision]:
        """After `cargo-config`, give every build the libraries of every feature.

        That one file serves all of the project's builds, and cargo applies it to ours too.
        """
        if self._request.every_feature or not self._project.has_generated_cargo_config:
            return []
        try:
            graphs = Survey(self._cargo, policy.config).of_every_feature(self._selection.widened())
        except NoxNativeError:  # as offline, where another feature's crates are not there
            return []
        known = {one.need.name for one in provisions if self._host.is_native(one.need.target)}
        optional = replace(policy, every_feature=True, is_essential=lambda _: False)
        added: dict[str, Provision] = {}
        for need in self._matcher(policy.config).needs_of(graphs):
            is_library = need.package.catalogued and need.package.is_library
            if is_library and need.name not in known and not need.embeds_python:
                reasons = tuple(replace(reason, is_certain=False) for reason in need.reasons)
                provision = provide(replace(need, reasons=reasons), self._host, optional)
                if _is_in_a_folder(provision):
                    added.setdefault(need.name, provision)
        return list(added.values())

    def _shared_builds(self, provisions: list[Provision]) -> list[Build]:
        """List what this run would need without the local file. Only that enters the lock file."""
        if not self._project.has_local_config:
            return lone_builds(provisions)
        try:
            _, _, shared = self._provide_all(self._project.shared_config)
        except NoxNativeError:  # the local file may be what makes this machine work
            return []
        config = self._project.config
        return [build for build in lone_builds(shared) if config.setting(build.name).is_for_us]

    # Locate

    def _locate(self, pins: Pins) -> list[Tool]:
        """Give each tool its folder. The catalogue's come last, so the others win on PATH."""
        withheld = prefixes.withheld_packages(pins.provisions, self._project.config)
        tools = []
        for provision in sorted(pins.provisions, key=lambda one: one.need.package.catalogued):
            if isinstance(provision, UsersCopy) and provision.need.setting.path:
                tools.append(own_copies.locate(provision.need, self._project.root))
            elif not isinstance(provision, Ours) or provision.need.is_solved_with_others:
                continue
            elif provision.need.name == RUST:
                assert provision.locked
                ours = [one for one in pins.provisions if isinstance(one, Ours)]
                parts = [one.locked for one in ours if one.locked and one.need.part_of_rust]
                tools.append(rust.folder_of(provision.need, provision.locked, parts))
            else:
                assert provision.locked
                locked = python_wheels.for_this_python(provision.need, provision.locked)
                tool = locations.locate(provision.need, locked)
                tools.append(prefixes.without(withheld, tool, self._host))
        return [*tools, *prefixes.locate(pins.provisions, withheld, self._host)]


def _is_lone(name: str, config: Config) -> bool:
    return name in config.packages and not config.packages[name].catalogued


def _is_in_a_folder(provision: Provision) -> bool:
    """Tell whether the plan has a tool for a provision: ours, or one at the user's `path`."""
    is_at_path = isinstance(provision, UsersCopy) and not provision.named_by
    return is_at_path or isinstance(provision, Ours)


def _build_of(provision: Provision) -> Build | None:
    if isinstance(provision, Ours):
        return provision.need
    return own_copies.build_for(provision.need) if _is_in_a_folder(provision) else None


def _agree(need: Need, other: Need) -> bool:
    """Tell whether one copy of a package could meet two needs."""
    if (need.name, need.target) != (other.name, other.target):
        return False
    both = versions.all_of(need.constraint, other.constraint)
    return need.constraint == other.constraint or versions.satisfiable(both)
