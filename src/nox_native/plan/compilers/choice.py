"""Choose between the host's compiler and ours, for this machine and for a build's target."""

from __future__ import annotations

import os
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

from nox_native.host.platforms import Platform
from nox_native.model import versions
from nox_native.model.crates import Graph
from nox_native.model.findings import Finding
from nox_native.model.recipes import GCC, Recipe
from nox_native.model.requirements import Requirement
from nox_native.plan import older_locks
from nox_native.plan.catalogue.host_copies import HostSearch
from nox_native.plan.compilers import facts
from nox_native.project.cargo_settings import target_variable
from nox_native.project.config import Config
from nox_native.project.discovery import Project

# Each includes a header and links, since a compiler can be installed without either.
_TRIALS = {"c": ("-xc", "-include", "stdlib.h"), "cxx": ("-xc++", "-include", "cstdlib")}
_NATIVE_PROGRAMS = {"c": "cc", "cxx": "c++"}
_CROSS_PROGRAMS = {"c": GCC, "cxx": "g++"}
_HEADERS = Path("/usr/include")


@dataclass
class CompilerChoice:
    host: Platform
    is_hermetic: bool
    requirements: list[Requirement] = field(default_factory=list)
    hosts_cross_compiler: str = ""
    """Its path, if it works. rustc would not find it unless told."""
    users_variables: set[str] = field(default_factory=set)
    """Those of the variables which we would set that the user has decided."""
    bindgen_flags: dict[str, str] = field(default_factory=dict)
    """What the user gives libclang, by target."""
    emulator: str = ""
    """The program that runs the target's programs, if there is one and the user has no runner."""
    findings: list[Finding] = field(default_factory=list)

    @property
    def hides_hosts_libraries(self) -> bool:
        """Our compiler does not see the host's headers, which are for another glibc."""
        return self.is_hermetic or bool(self.our_programs)

    @property
    def our_programs(self) -> set[str]:
        """Name the programs that come with our native compiler. Empty if that is not used."""
        for requirement in self.requirements:
            is_ours = not (requirement.setting.path or requirement.setting.left_to_host)
            if requirement.name == GCC and is_ours:
                (source,) = requirement.recipe.sources_for(self.host)
                return {Path(path).name for path in source.exports.provides}
        return set()


@dataclass
class CompilerChooser:
    project: Project
    config: Config
    graph: Graph
    search: HostSearch

    def choose(self, target_triple: str) -> CompilerChoice:
        choice = CompilerChoice(self.search.host, self.config.hermetic)
        if facts.is_needed_by(self.project, self.config):
            for triple in dict.fromkeys(filter(None, (self.search.host.triple, target_triple))):
                if recipe := facts.recipe_for(triple, self.search.host, self.config):
                    self._choose_for(triple, recipe, choice)
        return choice

    def _choose_for(self, triple: str, recipe: Recipe, choice: CompilerChoice) -> None:
        host, setting = self.search.host, self.config.setting(recipe.name)
        if not setting.applies_to(host) or (setting.left_to_host and not self.config.hermetic):
            return
        is_listed = setting.always or setting.path or (setting.file and not self.project.manifest)
        decided = self._decided_by_user(triple)
        choice.users_variables |= set(decided.values())
        if self.config.hermetic or is_listed:
            who = setting.file if is_listed else "a hermetic build"
        elif lacking := self._what_the_host_lacks(triple, set(decided)):
            who = f"this machine, which has no working {lacking}"
        else:
            if triple != host.triple and "linker" not in decided:
                choice.hosts_cross_compiler = self.search.program(self._program("c", triple))
            return

        target = "" if triple == host.triple else triple
        requirement = replace(self.config.require(recipe.name, who), target=target)
        is_unasked = not (self.config.hermetic or is_listed)
        if is_unasked and older_locks.lacks(self.project, requirement):
            code = "cross-compiler-missing" if target else "compiler-missing"
            choice.findings.append(older_locks.finding_on_lack(code, requirement))
            return
        choice.requirements.append(requirement)
        choice.bindgen_flags[triple] = self._users_bindgen_flags(triple)
        if target:
            choice.emulator = self._emulator(target)

    def _users_bindgen_flags(self, triple: str) -> str:
        name = facts.variable("libclang-flags")
        return self.search.variable(facts.for_target(name, triple)) or self.search.variable(name)

    def _emulator(self, triple: str) -> str:
        settings = self.search.cargo_settings
        has_runner = settings.runner(triple) or settings.has_conditional_runner()
        if has_runner or self.search.variable(target_variable(triple, "runner")):
            return ""
        name = f"qemu-{triple.partition('-')[0]}"
        return os.path.basename(self.search.program(f"{name}|{name}-static"))

    def _decided_by_user(self, triple: str) -> dict[str, str]:
        """Find the roles that the user has filled, each with the variable that we would set."""
        decided = {}
        for role in ("c", "cxx", "toolchain-file"):
            name = facts.variable(role)
            if any(map(self._is_set, facts.spellings(name, triple, self.search.host))):
                decided[role] = facts.for_target(name, triple)
        linker = target_variable(triple, "linker")
        is_in_settings = self.search.cargo_settings.names_linker(triple)
        is_in_flags = "linker=" in self.search.variable("RUSTFLAGS")
        if self._is_set(linker) or ((is_in_settings or is_in_flags) and not self.config.hermetic):
            decided["linker"] = linker
        return decided

    def _is_set(self, variable: str) -> bool:
        """Tell whether the project's config sets a variable, or their shell does so for builds."""
        for recipe in self.config.users_recipes.values():
            if variable in recipe.variables:
                return True
        if self.search.projects_variables.get(variable):
            return True
        return not self.config.hermetic and bool(self.search.variable(variable))

    def _what_the_host_lacks(self, triple: str, decided: set[str]) -> str:
        """Name a compiler that the build needs, that the user has not chosen, and that fails."""
        if triple == self.search.host.triple and self._users_tools_have_a_compiler():
            return ""
        if triple != self.search.host.triple and "linker" in decided:
            return ""  # whoever has set up cross builds has a compiler for them too
        crates = {crate.name for crate in self.graph}
        has_rust = self.project.manifest is not None
        needs_c = not has_rust or not crates.isdisjoint(facts.listed("c-crates"))
        needs_cxx = not crates.isdisjoint(facts.listed("cxx-crates"))
        languages = []
        if (has_rust and "linker" not in decided) or (needs_c and "c" not in decided):
            languages.append("c")
        if needs_cxx and "cxx" not in decided:
            languages.append("cxx")
        for language in languages:
            if not self._works(self._program(language, triple), language):
                return self._program(language, triple)
        return ""

    def _users_tools_have_a_compiler(self) -> bool:
        for recipe in self.config.users_recipes.values():
            for source in recipe.sources_for(self.search.host):
                packages = map(versions.name_in, source.specs) if source.kind == "conda" else ()
                if not set(packages).isdisjoint(facts.listed("compiler-packages")):
                    return True
        return False

    def _program(self, language: str, triple: str) -> str:
        if triple == self.search.host.triple:
            return _NATIVE_PROGRAMS[language]
        return facts.usual_prefix(triple) + _CROSS_PROGRAMS[language]

    def _works(self, name: str, language: str) -> bool:
        program = self.search.program(name)
        if not program:
            return False
        # These change when the answer does.
        self.search.program("ld")
        self.search.exists(_HEADERS / ("stdlib.h" if language == "c" else "c++"))
        if (program, language) not in self.search.trials:
            self.search.trials[program, language] = self._compiles(program, language)
        return self.search.trials[program, language]

    def _compiles(self, program: str, language: str) -> bool:
        with tempfile.TemporaryDirectory() as scratch:
            source = Path(scratch, "empty")
            source.write_text("int main() { return 0; }\n")
            return self.search.run([program, *_TRIALS[language], str(source), f"-o{source}.out"]).ok
