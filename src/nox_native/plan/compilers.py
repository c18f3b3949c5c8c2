"""Work out which C and C++ compilers a build needs, for this machine and for each target."""

from __future__ import annotations

import functools
import os
import re
from pathlib import Path
from typing import Any

from msgspec import Struct

from nox_native.base.records import replace
from nox_native.base.toml_files import read_shipped_toml
from nox_native.host import visual_studio
from nox_native.model import families, versions
from nox_native.model.crates import TargetGraph
from nox_native.model.findings import Finding
from nox_native.model.needs import Need
from nox_native.model.packages import GCC
from nox_native.model.provisions import HostsCopy, Ours, Provision, UsersCopy
from nox_native.model.rules import Reason
from nox_native.model.targets import Target
from nox_native.plan import cues
from nox_native.plan.cues import LINKER, RUNNER, WRAPPER, NamedProgram
from nox_native.plan.host import APPLE_SDK, Host
from nox_native.plan.provide import Policy, provide
from nox_native.project.cargo_settings import target_variable
from nox_native.project.config import Config
from nox_native.project.discovery import Project


class Compilers(Struct):
    provisions: list[Provision] = []
    users_variables: set[str] = set()
    """Those of the variables which we would set that the user has decided."""
    hosts_linkers: dict[Target, str] = {}
    """The host's cross compilers that work. rustc would not find one unless told."""
    runners: dict[Target, str] = {}
    """The emulator for a target's programs, if there is one and the user has no runner."""
    visual_studio: str | None = None
    """The version that compiles for Windows; empty if ours does; None if neither does."""
    cl: str = ""
    """The folder of Microsoft's compiler, if it is used and is not on PATH."""
    named_programs: list[NamedProgram] = []
    """Those that the user's settings name, and that the build will look for on PATH."""
    fallbacks: dict[str, str] = {}
    """Variables that tell a compiler what it cannot find out on this machine."""
    warnings: list[str] = []
    notes: list[str] = []
    findings: list[Finding] = []
    """What our compilers cannot build."""

    @property
    def crosses_from_windows(self) -> bool:
        """Tell whether ours compiles there for another system, which no Visual Studio can drive."""
        ours = [provision.need for provision in self.provisions if isinstance(provision, Ours)]
        return any(need.platform.windows and need.cross_triple for need in ours)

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


class CompilerPlanner(Struct, frozen=True):
    project: Project
    host: Host
    policy: Policy

    def plan(self, graphs: list[TargetGraph]) -> Compilers:
        """These are decided before all else, since they decide which libraries a build sees."""
        compilers = Compilers()
        if self.policy.in_container or not are_needed_by(self.project, self.policy.config):
            return compilers
        native = Target.native(self.host.platform)
        for target in dict.fromkeys([native, *(graph.target for graph in graphs)]):
            # A crate that compiles C does so in its build script, for its own side.
            its_graphs = [graph for graph in graphs if target in (native, graph.target)]
            need, named = self._need_for(target), self._named_programs(target)
            if need and target.system == "windows":
                self._add_for_windows(need, its_graphs, compilers)
            elif need:
                self._add(need, its_graphs, named, compilers)
            compilers.named_programs += [one for one in named if self._is_run(one, compilers)]
            if runner := self._runner(target):
                compilers.runners[target] = runner
            if target.has_glibc and not self._keeps_to_glibc(target, graphs, compilers):
                compilers.findings.append(_glibc_is_not_kept(target, self.policy.config))
        self._add_fallbacks(graphs, compilers)
        return compilers

    def _named_programs(self, target: Target) -> list[NamedProgram]:
        if self.project.manifest is None:
            return []
        named = cues.programs_in_settings(self.project, self.host, target)
        if self.policy.hermetic:  # which keeps this machine's compilers and linkers out
            return [one for one in named if one.is_shared or one.purpose in (WRAPPER, RUNNER)]
        return named

    def _is_run(self, program: NamedProgram, compilers: Compilers) -> bool:
        """Tell whether a build runs a program, which neither ours replaces nor Rust brings."""
        target = program.target
        if program.purpose == LINKER:
            is_ours = any(
                isinstance(one, Ours) and one.need.target == target for one in compilers.provisions
            )
            return (
                not is_ours or target_variable(target.triple, LINKER) in compilers.users_variables
            )
        since = facts()["linkers-in-rust"].get(target.triple, {}).get(program.name)
        return not (since and versions.fits(self.host.rust_version, f">={since}"))

    def _add_fallbacks(self, graphs: list[TargetGraph], compilers: Compilers) -> None:
        crates = {crate.name for graph in graphs for crate in graph.crates}
        for fallback in facts()["fallbacks"]:
            if crates.isdisjoint(fallback["crates"]) or self.host.variable(fallback["variable"]):
                continue
            name, *arguments = fallback["unless"]
            program = self.host.program(name)
            if not (program and self.host.run(program, *arguments).ok):
                compilers.fallbacks[fallback["variable"]] = fallback["value"]
                compilers.warnings.append(fallback["warning"])

    def _need_for(self, target: Target) -> Need | None:
        """Make the need for our compiler for a target, if we have one."""
        config = self.policy.config
        for name in (name for name, package in config.packages.items() if package.is_compiler):
            need = replace(config.need(name, "", self.host.platform), target=target)
            if need.sources:
                return need
        return None

    def _add(
        self, need: Need, graphs: list[TargetGraph], named: list[NamedProgram], compilers: Compilers
    ) -> None:
        target = need.target
        decided = self._decided_by_user(target)
        filled = set(decided)
        for program in (one for one in named if not self.host.program(one.name)):
            if re.fullmatch(facts()["names-of-gcc"], program.name) and not self._may_have_gcc():
                decided.pop(program.purpose, None)  # ours takes its place
                filled.discard(program.purpose)
            elif program.name in facts()["built-on-cc"] and not need.cross_triple:
                filled.discard(program.purpose)
        compilers.users_variables |= set(decided.values())
        crates = {crate.name for graph in graphs for crate in graph.crates}
        need = replace(need, reasons=self._reasons(need, crates, filled))
        if need.cross_triple and not need.reasons:
            return
        provision = provide(need, self.host, self.policy)
        if isinstance(provision, Ours) and provision.hosts_flaw:
            provision = Ours(replace(provision.need, reasons=(Reason(provision.hosts_flaw),)))
        compilers.provisions.append(provision)

        if isinstance(provision, Ours) and not self.host.apple_sdk:
            fix = f"copy the SDK from a Mac, and name it in {APPLE_SDK}; or build on a Mac"
            compilers.findings += self._cannot_build(need, graphs, fix)
        is_hosts = isinstance(provision, HostsCopy) and self._lacks_linker(target, set(decided))
        if need.cross_triple and is_hosts:
            compilers.hosts_linkers[target] = self.host.working_compiler("c", target)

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
            compilers.findings += self._cannot_build(need, graphs, _how_to_get_visual_studio(need))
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
        if self.policy.config.glibc and need.target.has_glibc:
            return (Reason(f"glibc {self.policy.config.glibc}"),)
        if self.policy.hermetic and not need.cross_triple:
            return (Reason("a hermetic build"),)
        languages = self._languages(need, crates, decided)
        if self.policy.hermetic and languages:
            return (Reason("a hermetic build"),)
        return tuple(Reason("the build", language=one, is_certain=False) for one in languages)

    def _languages(self, need: Need, crates: set[str], decided: set[str]) -> list[str]:
        if not need.cross_triple and self._users_tools_have_a_compiler():
            return []
        # Whoever has set up such a target's linker has its compiler too.
        if need.cross_triple and "linker" in decided and families.of(need.target).linker_compiles:
            return []
        has_rust = self.project.manifest is not None
        needs_c = not has_rust or not crates.isdisjoint(facts()["c-crates"])
        languages = []
        if (has_rust and self._lacks_linker(need.target, decided)) or (
            needs_c and "c" not in decided
        ):
            languages.append("c")
        if not crates.isdisjoint(facts()["cxx-crates"]) and "cxx" not in decided:
            languages.append("cxx")
        return languages

    def _lacks_linker(self, target: Target, decided: set[str]) -> bool:
        is_built_in = families.of(target).is_linked_by_rust_on(self.host.platform)
        return not is_built_in and "linker" not in decided

    def _decided_by_user(self, target: Target) -> dict[str, str]:
        """Find the purposes that the user has filled, each with the variable that we would set."""
        # A hermetic build, and one for an old glibc, heed only the project's own configuration.
        is_strict = self.policy.hermetic or bool(self.policy.config.glibc and target.has_glibc)
        decided = {}
        for purpose in ("c", "cxx", "toolchain-file"):
            name = facts()["variables"][purpose]
            names = [
                *target.spellings(name, self.host.platform),
                *families.of(target).users_variables,
            ]
            if any(self._is_set(one, is_strict) for one in names):
                decided[purpose] = target.spell(name)
        linker = target_variable(target.triple, "linker")
        is_in_settings = self.host.cargo_settings.names_linker(target.triple)
        is_in_flags = "linker=" in self.host.variable("RUSTFLAGS")
        if self._is_set(linker, is_strict) or ((is_in_settings or is_in_flags) and not is_strict):
            decided["linker"] = linker
        return decided

    def _keeps_to_glibc(
        self, target: Target, graphs: list[TargetGraph], compilers: Compilers
    ) -> bool:
        """Tell whether the `glibc` setting, if there is one, holds for a target's programs."""
        if not self.policy.config.glibc or all(graph.target != target for graph in graphs):
            return True
        is_ours = any(
            isinstance(one, Ours) and one.need.target == target for one in compilers.provisions
        )
        # These two outrank the variables that we set.
        strongest = target.spellings(facts()["variables"]["c"], self.host.platform)[0]
        has_stronger = "linker=" in self.host.rustflags or self.host.variable(strongest)
        is_overruled = has_stronger and not self.policy.hermetic
        return is_ours and not is_overruled and not self._decided_by_user(target)

    def _is_set(self, name: str, is_strict: bool) -> bool:
        """Tell whether the project's config sets a variable, or their shell does so for builds."""
        if any(name in tool.variables for tool in self.policy.config.users_packages.values()):
            return True
        if self.host.projects_variables.get(name):
            return True
        return not is_strict and bool(self.host.variable(name))

    def _users_tools_have_a_compiler(self) -> bool:
        for tool in self.policy.config.users_packages.values():
            is_here = tool.sources_for(self.host.platform)
            if is_here and not set(tool.conda_names).isdisjoint(facts()["compiler-packages"]):
                return True
        return False

    def _may_have_gcc(self) -> bool:
        """Tell whether a tool of the user's may hold one. What an archive holds is not known."""
        for tool in self.policy.config.users_packages.values():
            if any(source.kind in ("url", "") for source in tool.sources_for(self.host.platform)):
                return True
            if any(name.startswith(("gcc", "gxx")) for name in tool.conda_names):
                return True
        return self._users_tools_have_a_compiler()

    def _runner(self, target: Target) -> str:
        family = families.of(target)
        if not family.runner or family.runs_by_itself_on(self.host.platform):
            return ""
        if self.host.cargo_settings.runner(target.triple):
            return ""
        if self.host.variable(target_variable(target.triple, "runner")):
            return ""
        return os.path.basename(self.host.program(family.runner))

    def _cannot_build(self, need: Need, graphs: list[TargetGraph], fix: str) -> list[Finding]:
        """Name each crate that takes a part of the target's own toolchain, which ours lacks."""
        findings = []
        for graph in graphs:
            for crate in graph.by_machine(self.host.platform).get(need.target, ()):
                for rule in families.of(need.target).cannot_build:
                    if rule.is_about(crate) and rule.reason_for(crate):
                        message = f"{crate} cannot be built with {need.name}: {rule.why}"
                        findings.append(Finding("compiler-missing", "error", message, fix))
        return list(dict.fromkeys(findings))


def _how_to_get_visual_studio(need: Need) -> str:
    fix = f"install Build Tools: {visual_studio.INSTALL_BUILD_TOOLS}"
    if need.cross_triple:
        return f"build on Windows, and there {fix}"
    if need.setting.file:
        return f"remove `{need.name}` from {need.setting.file}, and {fix}"
    return fix


def _glibc_is_not_kept(target: Target, config: Config) -> Finding:
    return Finding(
        "compiler-missing",
        "warning",
        f"programs for {target} may need more than glibc {config.glibc}, since our compiler does not make them",
        "remove your own choice of compiler or linker for that target, or the `glibc` setting",
    )
