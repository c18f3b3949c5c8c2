"""What a plan is asked to cover, and what it says."""

from __future__ import annotations

import functools
import os
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from nox_native.base.errors import UnavailableError
from nox_native.base.records import replace
from nox_native.host.platforms import Platform
from nox_native.host.stamps import Trial
from nox_native.model import recipe_files
from nox_native.model.crates import Graph, TargetGraph, union
from nox_native.model.findings import Finding
from nox_native.model.lockfile import LockedTool
from nox_native.model.packages import Role
from nox_native.model.provisions import (
    Found,
    HostsCopy,
    LeftOut,
    Missing,
    Ours,
    Provision,
    UsersCopy,
)
from nox_native.model.targets import Target
from nox_native.model.tool import Tool
from nox_native.plan import crate_pairs, providers, target_folder, unknown_crates
from nox_native.plan.compilers import Compilers
from nox_native.plan.host import Host
from nox_native.plan.locking import LockUpdate
from nox_native.plan.target_folder import TargetFolder
from nox_native.plan.unknown_crates import UnknownCrate
from nox_native.project.cargo import Cargo
from nox_native.project.cargo_settings import CargoSettings
from nox_native.project.discovery import Project
from nox_native.project.native_crates import Manifests
from nox_native.project.selection import Selection
from nox_native.store import folders, library_records


class Request(Struct, frozen=True):
    """What a plan is asked to cover."""

    project: Project
    selection: Selection
    extra_tools: tuple[str, ...] = ()
    """Tools that the session itself needs."""
    every_feature: bool = False
    every_target: bool = False
    """Unless the selection names targets, cover those that the project lists too."""
    unavailable: tuple[UnavailableError, ...] = ()
    """The tools that earlier attempts could not get. Those of optional features are left out."""
    in_container: bool = False
    """The build runs in a container, whose libraries are not this machine's."""
    to_ship: bool = False
    """The programs are for a bundle, so the host's libraries will not do."""
    passed_trials: frozenset[Trial] = frozenset()
    """What the last run of the same command found out about the host's compilers."""

    def without(self, error: UnavailableError) -> Request:
        """Make the request for another attempt, or raise the error if none could succeed."""
        if not self.every_feature or self.lacks(error.tool, error.constraint):
            raise error
        return replace(self, unavailable=(*self.unavailable, error))

    def lacks(self, tool: str, constraint: str) -> bool:
        return any(error.is_about(tool, constraint) for error in self.unavailable)


class Plan(Struct, frozen=True, dict=True):
    request: Request
    selection: Selection
    """The requested selection, with the configured features added."""
    machine: Host
    """This one, with all that was seen of it."""
    targets: tuple[Target, ...]
    """What cargo builds for. Empty for a plain build for this machine."""
    listed_targets: tuple[Target, ...]
    """Those that a plain build is also ready for, since the project lists them."""
    cargo: Cargo | None
    """None for a project with no Rust, and in a preview where our Rust is not installed yet."""
    graphs: tuple[TargetGraph, ...]
    manifests: Manifests
    is_hermetic: bool
    """False for a build in a container, whatever is configured."""
    compilers: Compilers
    provisions: tuple[Provision, ...]
    """Who supplies each need."""
    tools: tuple[Tool, ...]
    """The folders of those that are ours, or at a `path` of the user's."""
    notes: tuple[str, ...]
    lacking_standard_libraries: tuple[Finding, ...]
    lock_update: LockUpdate | None
    local_lock: list[LockedTool] | None

    @property
    def project(self) -> Project:
        return self.request.project

    @property
    def host(self) -> Platform:
        return self.machine.platform

    @property
    def cargo_settings(self) -> CargoSettings:
        return self.machine.cargo_settings

    @functools.cached_property
    def graph(self) -> Graph:
        """The crates of every target and side."""
        return union(graph.crates for graph in self.graphs)

    @property
    def foreign_targets(self) -> list[Target]:
        """The targets that cannot link this machine's libraries."""
        targets = (*self.targets, *self.listed_targets)
        return [target for target in targets if not self.machine.is_native(target)]

    @property
    def is_cross(self) -> bool:
        """Tell whether cargo is told to build for another machine."""
        return not all(map(self.machine.is_native, self.targets))

    def runs_here(self, tool: Tool) -> bool:
        is_program = tool.package.role in (Role.PROGRAM, Role.COMPILER)
        return is_program or self.machine.is_native(tool.need.target)

    @property
    def from_host(self) -> list[HostsCopy]:
        """What the host has, or a variable of the user's names, apart from Rust and compilers."""
        copies = []
        for one in self.provisions:
            if isinstance(one, HostsCopy):
                copies.append(one)
            elif isinstance(one, UsersCopy) and one.named_by:
                copies.append(HostsCopy(one.need, Found(one.named_by)))
        return [copy for copy in copies if not copy.need.package.is_toolchain]

    @property
    def not_supplied(self) -> list[LeftOut]:
        """What the build needs, and must get from elsewhere."""
        left = [one for one in self.provisions if isinstance(one, LeftOut) and one.left_to]
        return [one for one in left if not one.need.package.is_toolchain]

    @property
    def missing(self) -> list[Missing]:
        return [one for one in self.provisions if isinstance(one, Missing)]

    @property
    def skipped(self) -> list[str]:
        """The tools that preparing for every feature passes over, and why."""
        left_out = [one for one in self.provisions if isinstance(one, LeftOut)]
        reasons = [one.skipped for one in left_out if one.skipped]
        for error in self.request.unavailable:
            package = self.project.config.packages.get(error.tool)
            if package and not package.catalogued:
                reasons.append(f"{error.tool}, which only some features need: {error}")
        return reasons

    @property
    def why_not_the_hosts(self) -> list[str]:
        """Say where ours is used although the host has a copy."""
        ours = [one for one in self.provisions if isinstance(one, Ours) and one.hosts_flaw]
        notes = [f"the host's {one.hosts_flaw}, so ours is used" for one in ours]
        return [*self.compilers.notes, *notes]

    @functools.cached_property
    def findings(self) -> list[Finding]:
        """What will go wrong in this build, or may."""
        findings = [*crate_pairs.mismatches(self.graph), *self.compilers.findings]
        for provision in self.provisions:
            findings += providers.findings_on(provision)
            if isinstance(provision, LeftOut | Missing) and provision.finding:
                findings.append(provision.finding)
        return list(dict.fromkeys(findings))

    @property
    def warnings(self) -> list[str]:
        findings = dict.fromkeys((*self.findings, *self.lacking_standard_libraries))
        return [*self.notes, *(f"{found.message}\n  fix: {found.fix}" for found in findings)]

    def tool(self, name: str) -> Tool | None:
        return next((tool for tool in self.tools if tool.name == name), None)

    @functools.cached_property
    def unknown_crates(self) -> list[UnknownCrate]:
        """The crates that look native, and whose needs we do not know."""
        return unknown_crates.among(self.graph, self.project.config, self.manifests)

    @property
    def note_on_unread_crates(self) -> str:
        """Say for which crates `unknown_crates` could not tell, if there are any."""
        names = ", ".join(sorted(str(crate) for crate in self.manifests.unread))
        return names and f"we cannot tell whether these are native, for lack of a manifest: {names}"

    def providers_asked_for(self, platform: Platform) -> list[str]:
        """List the execution providers that the crates' features name, and that a platform has."""
        names = []
        for package in recipe_files.shipped().values():
            if package.provider_features:
                names += package.provider_features.wanted(self.graph, platform)
        return names

    def plugins(self, variables: Mapping[str, str]) -> dict[str, Path]:
        """Find the file of each provider that comes as a plugin, by its variable."""
        files = {}
        for tool in self.tools:
            plugin = tool.package.plugin
            if plugin and plugin.variable in variables:
                for provider in tool.need.source.providers:
                    files[provider] = Path(variables[plugin.variable])
        return files

    @property
    def libraries_digest(self) -> str:
        """Tell apart builds that link other libraries of ours or the user's. Empty for none."""
        if self.request.to_ship:  # it has a folder of its own, and must be the same in every store
            return ""
        tools = [tool for tool in self.tools if tool.need.target not in self.listed_targets]
        linked = [
            tool for tool in tools if library_records.may_be_linked(tool) or tool.need.older_glibc
        ]
        roots = [str(tool.root) for tool in linked]
        return folders.path_digest(Path(os.pathsep.join(roots)))[:8] if roots else ""

    @functools.cached_property
    def target_folder(self) -> TargetFolder | None:
        """Where cargo builds. Finding out runs cargo, so it waits until someone asks."""
        if self.cargo is None:
            return None
        return target_folder.find(
            self.cargo,
            self.cargo_settings,
            self.graph,
            self.host,
            hermetic=self.is_hermetic,
            libraries=self.libraries_digest,
            to_ship=self.request.to_ship,
        )

    @property
    def cargos_folders(self) -> dict[str, str]:
        """The variables that send cargo's output to another folder than plain cargo's."""
        may_differ = self.host.windows or self.is_hermetic or self.libraries_digest
        return self.target_folder.variables if may_differ and self.target_folder else {}

    @property
    def hides_hosts_libraries(self) -> bool:
        """Our compiler does not see the host's headers, which are for another glibc."""
        return self.is_hermetic or bool(self.compilers.our_programs)

    @property
    def short_target_folder(self) -> str:
        """The folder that replaces a target folder too deep for Windows, or ""."""
        return self.target_folder.short if self.host.windows and self.target_folder else ""

    @property
    def cargo_arguments(self) -> list[str]:
        """What the configuration adds to a cargo command: default features, and the manifest."""
        requested = self.request.selection
        arguments = [flag for flag in self.selection.flags if flag not in requested.flags]
        manifest = self.project.manifest
        is_elsewhere = manifest and manifest.parent != self.project.working_folder
        if is_elsewhere and not requested.manifest_path:
            arguments.append(f"--manifest-path={manifest}")
        return arguments
