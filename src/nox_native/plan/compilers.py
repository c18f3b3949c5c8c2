"""Work out which C and C++ compilers a build needs, for this machine and for each target."""

from __future__ import annotations

import functools
import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from nox_native.base.toml_files import Table, read_shipped_toml
from nox_native.host import visual_studio
from nox_native.model.crates import TargetGraph
from nox_native.model.findings import Finding
from nox_native.model.needs import Need
from nox_native.model.packages import GCC
from nox_native.model.provisions import HostsCopy, Ours, Provision, UsersCopy
from nox_native.model.recipe_files import parse_rule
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
    visual_studio: str | None = None
    """The version that compiles for Windows; empty if ours does; None if neither does."""
    cl: str = ""
    """The folder of Microsoft's compiler, if it is used and is not on PATH."""
    notes: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    """What our compiler for Windows cannot build."""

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
            need = self._need_for(target)
            if need and target.system == "windows":
                self._add_for_windows(need, graphs, compilers)
            elif need:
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

    def _add_for_windows(self, need: Need, graphs: list[TargetGraph], compilers: Compilers) -> None:
        """Choose Visual Studio or ours. The parts of the two cannot be mixed."""
        setting = need.setting
        if setting.always or setting.path or (setting.file and self.project.manifest is None):
            reasons: tuple[Reason, ...] = (Reason(setting.file),)
        elif self.project.manifest is None or self._has_own_windows_toolchain(need):
            return
        else:
            reasons = (Reason("the build", language="c", is_certain=False),)
        # A working Visual Studio serves a hermetic build too, unless `[tools]` asks for ours.
        provision = provide(
            replace(need, reasons=reasons), self.host, replace(self.policy, hermetic=False)
        )
        if isinstance(provision, Ours) and provision.hosts_flaw:
            compilers.notes.append(f"{need.name} compiles and links on {provision.hosts_flaw}")
            provision = Ours(replace(provision.need, reasons=(Reason(provision.hosts_flaw),)))
        compilers.provisions.append(provision)

        if isinstance(provision, Ours | UsersCopy):
            compilers.visual_studio = ""
            compilers.findings += _needing_visual_studio(need, graphs, self.host)
            if need.cross_triple:
                compilers.emulators[need.target] = self._emulator(need.target)
        elif isinstance(provision, HostsCopy):
            compilers.visual_studio = provision.found.version
            compilers.cl = "" if self.host.program("cl") else self.host.visual_studio.msvc_bin
        else:
            compilers.visual_studio = self.host.visual_studio.version

    def _has_own_windows_toolchain(self, need: Need) -> bool:
        """Tell whether the user builds with a third toolchain, such as xwin's or MinGW."""
        found = self.host.find(need)
        if found and not found.flaw:
            return False
        if not need.cross_triple and not self.host.rust_triple.endswith("-msvc"):
            return True
        if self.host.variable(target_variable(need.target.triple, "linker")):
            return True
        # A config that only names a faster linker still needs libraries from somewhere.
        settings, flags = self.host.cargo_settings, self.host.rustflags
        has_libraries = self.host.variable("LIB") or re.search(r"(?i)(?<!\S)-L|libpath:", flags)
        return bool(has_libraries) and (
            settings.names_linker(need.target.triple) or "linker=" in flags
        )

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
        qemu = f"qemu-{target.arch}|qemu-{target.arch}-static"
        return os.path.basename(
            self.host.program("wine|wine64" if target.system == "windows" else qemu)
        )


def _needing_visual_studio(need: Need, graphs: list[TargetGraph], host: Host) -> list[Finding]:
    """Name each crate of a Windows build that takes a part of Microsoft's own toolchain."""
    fix = f"install Build Tools: {visual_studio.INSTALL_BUILD_TOOLS}"
    if need.cross_triple:
        fix = f"build on Windows, and there {fix}"
    elif need.setting.file:
        fix = f"remove `{need.name}` from {need.setting.file}, and {fix}"
    rules = [parse_rule(Table(rule, "compilers.toml")) for rule in facts()["needs-visual-studio"]]
    findings = []
    for graph in graphs:
        for crate in graph.by_machine(host.platform).get(need.target, ()):
            for rule in rules:
                if rule.is_about(crate) and rule.reason_for(crate):
                    message = f"{crate} cannot be built with {need.name}: {rule.why}"
                    findings.append(Finding("compiler-missing", "error", message, fix))
    return list(dict.fromkeys(findings))
