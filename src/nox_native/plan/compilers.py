"""Work out which C and C++ compilers a build needs, for this machine and for each target."""

from __future__ import annotations

import functools
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from nox_native.base.toml_files import read_shipped_toml
from nox_native.model.crates import TargetGraph
from nox_native.model.needs import Need
from nox_native.model.packages import GCC
from nox_native.model.provisions import HostsCopy, Ours, Provision, UsersCopy
from nox_native.model.rules import Reason
from nox_native.model.targets import Target
from nox_native.plan.host import Host
from nox_native.plan.provide import Policy, provide
from nox_native.project.cargo_settings import target_variable
from nox_native.project.config import Config
from nox_native.project.discovery import Project


@dataclass
class Compilers:
    provisions: list[Provision] = field(default_factory=list)
    users_variables: set[str] = field(default_factory=set)
    """Those of the variables which we would set that the user has decided."""
    hosts_linkers: dict[Target, str] = field(default_factory=dict)
    """The host's cross compilers that work. rustc would not find one unless told."""
    emulators: dict[Target, str] = field(default_factory=dict)
    """The program that runs a target's programs, if there is one and the user has no runner."""

    @property
    def our_programs(self) -> set[str]:
        """Name the programs that come with our native compiler. Empty if that is not used."""
        for provision in self.provisions:
            if isinstance(provision, Ours) and not provision.need.cross_triple:
                return {Path(path).name for path in provision.need.source.exports.provides}
        return set()


@functools.cache
def facts() -> dict[str, Any]:
    return read_shipped_toml(Path(__file__).with_name("compilers.toml"))


def are_needed_by(project: Project, config: Config) -> bool:
    """Tell whether a project compiles or links anything, as far as we can know."""
    has_build_system = not config.tools.keys().isdisjoint((GCC, *facts()["build-systems"]))
    return bool(project.manifest) or config.hermetic or has_build_system or config.builds_tools


@dataclass(frozen=True)
class CompilerPlanner:
    project: Project
    host: Host
    policy: Policy

    def plan(self, graphs: list[TargetGraph]) -> Compilers:
        """These are decided before all else, since they decide which libraries a build sees."""
        compilers = Compilers()
        if self.policy.in_container or not are_needed_by(self.project, self.policy.config):
            return compilers
        # A crate that compiles C does so in its build script, for its own side.
        crates = {crate.name for graph in graphs for crate in graph.crates}
        targets = [Target.native(self.host.platform), *(graph.target for graph in graphs)]
        for target in dict.fromkeys(targets):
            if need := self._need_for(target):
                self._add(need, crates, compilers)
        return compilers

    def _need_for(self, target: Target) -> Need | None:
        """Make the need for our compiler for a target, if we have one."""
        config = self.policy.config
        for name in (name for name, package in config.packages.items() if package.is_compiler):
            need = replace(config.need(name, "", self.host.platform), target=target)
            if need.sources:
                return need
        return None

    def _add(self, need: Need, crates: set[str], compilers: Compilers) -> None:
        target = need.target
        decided = self._decided_by_user(target)
        compilers.users_variables |= set(decided.values())
        need = replace(need, reasons=self._reasons(need, crates, set(decided)))
        provision = provide(need, self.host, self.policy)
        if isinstance(provision, Ours) and provision.hosts_flaw:
            provision = Ours(replace(provision.need, reasons=(Reason(provision.hosts_flaw),)))
        compilers.provisions.append(provision)

        if need.cross_triple and isinstance(provision, Ours):
            compilers.emulators[target] = self._emulator(target)
        is_hosts = isinstance(provision, HostsCopy | UsersCopy) and not need.setting.path
        if need.cross_triple and is_hosts and "linker" not in decided:
            name = self.host.compiler_name("c", target)
            compilers.hosts_linkers[target] = self.host.program(name)

    def _reasons(self, need: Need, crates: set[str], decided: set[str]) -> tuple[Reason, ...]:
        """Say who asks for the compiler; or else, which languages the host's must compile."""
        setting, has_rust = need.setting, self.project.manifest is not None
        if setting.always or setting.path or (setting.file and not has_rust):
            return (Reason(setting.file),)
        if self.policy.hermetic:
            return (Reason("a hermetic build"),)
        # Whoever has set up a linker for cross builds has a compiler for them too.
        if "linker" in decided if need.cross_triple else self._users_tools_have_a_compiler():
            return ()
        needs_c = not has_rust or not crates.isdisjoint(facts()["c-crates"])
        languages = []
        if (has_rust and "linker" not in decided) or (needs_c and "c" not in decided):
            languages.append("c")
        if not crates.isdisjoint(facts()["cxx-crates"]) and "cxx" not in decided:
            languages.append("cxx")
        return tuple(Reason("the build", language=one, is_certain=False) for one in languages)

    def _decided_by_user(self, target: Target) -> dict[str, str]:
        """Find the purposes that the user has filled, each with the variable that we would set."""
        decided = {}
        for purpose in ("c", "cxx", "toolchain-file"):
            name = facts()["variables"][purpose]
            if any(map(self._is_set, target.spellings(name, self.host.platform))):
                decided[purpose] = target.spell(name)
        linker = target_variable(target.triple, "linker")
        is_in_settings = self.host.cargo_settings.names_linker(target.triple)
        is_in_flags = "linker=" in self.host.variable("RUSTFLAGS")
        if self._is_set(linker) or ((is_in_settings or is_in_flags) and not self.policy.hermetic):
            decided["linker"] = linker
        return decided

    def _is_set(self, name: str) -> bool:
        """Tell whether the project's config sets a variable, or their shell does so for builds."""
        if any(name in tool.variables for tool in self.policy.config.users_packages.values()):
            return True
        if self.host.projects_variables.get(name):
            return True
        return not self.policy.hermetic and bool(self.host.variable(name))

    def _users_tools_have_a_compiler(self) -> bool:
        for tool in self.policy.config.users_packages.values():
            is_here = tool.sources_for(self.host.platform)
            if is_here and not set(tool.conda_names).isdisjoint(facts()["compiler-packages"]):
                return True
        return False

    def _emulator(self, target: Target) -> str:
        if self.host.cargo_settings.runner(target.triple):
            return ""
        if self.host.variable(target_variable(target.triple, "runner")):
            return ""
        return os.path.basename(self.host.program(f"qemu-{target.arch}|qemu-{target.arch}-static"))
