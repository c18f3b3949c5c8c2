"""Make a plan: which tools a build uses, at which versions, in which folders."""

from __future__ import annotations

import functools
from dataclasses import replace
from pathlib import Path

from nox_native.base import settings
from nox_native.base.errors import NoxNativeError, UnavailableError, UsageError
from nox_native.host import activation, platforms
from nox_native.host.platforms import Platform
from nox_native.model.crates import Graph, union
from nox_native.model.findings import Finding
from nox_native.model.lockfile import LockedTool
from nox_native.model.recipes import RUST, SCCACHE
from nox_native.model.requirements import PlatformRequirement, Requirement
from nox_native.model.tool import Tool
from nox_native.plan import (
    coverage,
    crate_pairs,
    older_locks,
    own_copies,
    python_wheels,
    rust,
    standard_libraries,
    survey,
)
from nox_native.plan.catalogue import steps
from nox_native.plan.catalogue.groups import GroupPinner
from nox_native.plan.catalogue.host_copies import HostSearch
from nox_native.plan.catalogue.steps import Demand
from nox_native.plan.catalogue.supply import Supplier, Supply
from nox_native.plan.choosing import Chooser
from nox_native.plan.compilers.choice import CompilerChoice, CompilerChooser
from nox_native.plan.pinning import Pinner, group_pinner
from nox_native.plan.plans import Plan, Request
from nox_native.plan.stepping_aside import StepAside
from nox_native.project.cargo import Cargo
from nox_native.project.cargo_settings import CargoSettings
from nox_native.project.config import Config
from nox_native.project.discovery import Project
from nox_native.project.native_crates import Manifests
from nox_native.project.selection import Selection
from nox_native.sources.resolve import Indexes
from nox_native.store import folders


def make_plan(
    request: Request, cargo: Cargo | None, indexes: Indexes, *, extend_lock: bool
) -> Plan:
    """Plan for a request. This writes no lock and installs nothing.

    With `extend_lock`, the plan also says how the lock must grow to hold its tools.
    """
    while True:
        try:
            return _attempt(request, cargo, indexes, extend_lock)
        except UnavailableError as error:
            request = request.without(error)


def _attempt(request: Request, cargo: Cargo | None, indexes: Indexes, extend_lock: bool) -> Plan:
    project, host = older_locks.as_its_lock_knows_it(request.project), platforms.host()
    selection = request.selection
    if not request.every_feature:
        selection = selection.with_default_features(project.config.features)
    cargo_settings = CargoSettings(project.working_folder)
    triples = cargo_settings.target_triples(selection, host)
    target_triple = triples[0] if triples else ""
    runs_on = platforms.for_triple(target_triple) or host
    probes: dict[str, bool] = {}
    search = HostSearch(
        host, cargo_settings, project.root, project.variables_over(activation.users_variables())
    )

    graphs = _survey(request, cargo, selection)
    graph = union(graphs or [])

    def is_needed_by_plain_build(config: Config, name: str) -> bool:
        essential = survey.requirements_of_plain_build(cargo, request.selection, config, runs_on)
        return any(requirement.name == name for requirement in essential)

    def choose(config: Config) -> tuple[list[PlatformRequirement], Chooser]:
        requirements = survey.requirements_of(graphs, config, runs_on)
        if request.unavailable and cargo:
            requirements = _without_unavailable(requirements, request, cargo, config, runs_on)
        requirements += _tools_on_request(request, config, target_triple)
        compilers = CompilerChoice(host, is_hermetic=False)
        if not request.in_container:  # which has its own
            compilers = CompilerChooser(project, config, graph, search).choose(target_triple)
        requirements += compilers.requirements
        step_aside = StepAside(config, request.every_feature, search.variable)
        chooser = Chooser(
            config,
            project.lock_path,
            host,
            target_triple,
            request.every_feature,
            functools.partial(is_needed_by_plain_build, config),
            probes,
            step_aside,
            compilers,
        )
        return chooser.choose(requirements), chooser

    chosen, chooser = choose(project.config)
    for error in request.unavailable:
        if any(error.is_about(other.name, other.constraint) for other in chosen):
            raise error  # a plain build needs it
    shared = chosen
    if project.has_local_config:
        try:
            shared, _ = choose(project.shared_config)
        except NoxNativeError:  # the local file may be what makes this machine work
            shared = []

    not_ours = {
        name
        for name, setting in project.config.tools.items()
        if setting.path or setting.left_to_host
    }
    groups = group_pinner(project, indexes)
    demand = Demand(graphs or [], project.config, Manifests(cargo_settings))
    supply = _supply(request, cargo, demand, search, groups, chooser)
    pins = Pinner(project, cargo, groups).pin(
        [requirement for requirement in chosen if requirement.name not in not_ours],
        [requirement for requirement in shared if requirement.name not in not_ours],
        extend_lock=extend_lock,
        may_leave_out=request.every_feature,
        catalogued=supply.locked,
    )
    return Plan(
        request=request,
        selection=selection,
        host=host,
        target_triple=target_triple,
        cargo_settings=cargo_settings,
        cargo=cargo,
        graph=graph,
        tools=(*_locate(chosen, pins.tools, project.root), *supply.tools),
        left_out=(
            *chooser.left_out,
            *supply.left_out,
            *(
                _describe(error)
                for error in request.unavailable
                if error.tool in project.config.recipes
            ),
        ),
        not_supplied=(*chooser.step_aside.not_supplied, *supply.not_supplied),
        supply=supply,
        compilers=chooser.compilers,
        manifests=demand.manifests,
        notes=(
            *rust.toolchain_file_warnings(project),
            *chooser.warnings,
            *older_locks.warnings(request.project, project, graphs, runs_on),
        ),
        findings=(
            *chooser.step_aside.findings,
            *chooser.compilers.findings,
            *crate_pairs.mismatches(graph),
            *(unmet.finding for unmet in supply.unmet),
        ),
        lacking_standard_libraries=_check_targets(project, cargo, chosen, triples, search),
        seen=search.seen,
        probes=probes,
        lock_update=pins.lock_update,
        local_lock=pins.local_lock,
    )


def _supply(
    request: Request,
    cargo: Cargo | None,
    demand: Demand,
    search: HostSearch,
    groups: GroupPinner,
    chooser: Chooser,
) -> Supply:
    """Decide where the catalogue's libraries and programs come from."""
    host, target_triple = search.host, chooser.target_triple
    runs_on = platforms.for_triple(target_triple) if target_triple else host
    libraries_left_to = ""
    if runs_on != host:
        libraries_left_to = f"the host, since the build is for {target_triple}"
    elif request.in_container:
        libraries_left_to = "the container: install it there in `before-all`"

    def plain_build() -> Demand:
        if not request.every_feature:
            return demand
        graphs = survey.graphs_of_plain_build(cargo, request.selection, demand.config)
        return replace(demand, graphs=graphs or [])

    system = (runs_on or host).system
    supplier = Supplier(
        host,
        request.project.root,
        search,
        groups,
        is_essential=steps.essentials(plain_build, system),
        a_download_failed=any(
            error.tool not in demand.config.recipes for error in request.unavailable
        ),
        libraries_left_to=libraries_left_to,
        compilers=chooser.compilers,
    )
    return steps.supply_build(demand, supplier, system)


def check_host_is_covered(project: Project) -> None:
    """Refuse a locked run on a platform that the lock leaves out."""
    host = platforms.host()
    if host.name not in project.shared_config.platforms and settings.locked():
        problem = f"`platforms` leaves out {host.name}, which this machine is"
        raise UsageError(problem, "add it, and run `nox -s lock`")


def _survey(request: Request, cargo: Cargo | None, selection: Selection) -> list[Graph] | None:
    if request.project.manifest is None:
        return None
    if cargo is None:
        return [()]  # there are crates, but nothing can tell us which
    if request.every_feature:
        return survey.graphs_of_every_feature(cargo, selection, request.project.config)
    return survey.graphs_of(cargo, selection, request.project.config)


def _without_unavailable(
    requirements: list[Requirement],
    request: Request,
    cargo: Cargo,
    config: Config,
    platform: Platform,
) -> list[Requirement]:
    """Drop the tools that cannot be had, except for what a plain build needs of them."""
    essential = survey.requirements_of_plain_build(cargo, request.selection, config, platform)
    dropped = {error.tool for error in request.unavailable}
    kept = [other for other in requirements if not request.lacks(other.name, other.constraint)]
    return [*kept, *(requirement for requirement in essential if requirement.name in dropped)]


def _describe(error: UnavailableError) -> str:
    return f"{error.tool}, which only some features need: {error}"


def _tools_on_request(request: Request, config: Config, target_triple: str) -> list[Requirement]:
    project = request.project
    names = [*request.extra_tools, *([SCCACHE] if project.config.sccache else [])]
    requirements = [coverage.on_request(name, project.working_folder, config) for name in names]
    if rust.uses_our_rust(project):
        requirements.append(rust.requirement_for(project, config, target_triple))
    return requirements


def _check_targets(
    project: Project,
    cargo: Cargo | None,
    chosen: list[PlatformRequirement],
    triples: list[str],
    search: HostSearch,
) -> tuple[Finding, ...]:
    """Report each target for which this build's Rust has no standard library."""
    for requirement in chosen:
        if requirement.name == RUST and not requirement.setting.path:
            return tuple(standard_libraries.lacking_in_ours(project, requirement, triples))
    return tuple(standard_libraries.lacking_in_hosts(cargo, triples, search)) if cargo else ()


def _locate(
    requirements: list[PlatformRequirement], pinned: list[LockedTool], project_root: Path
) -> tuple[Tool, ...]:
    """Give each tool its folder. `pinned` has a version for each that is not the user's copy."""
    versions = iter(pinned)
    tools = []
    for requirement in requirements:
        if requirement.setting.path:
            tools.append(own_copies.locate(requirement, project_root))
        else:
            locked = python_wheels.for_this_python(requirement, next(versions))
            tools.append(folders.locate(requirement, locked))
    return tuple(tools)
