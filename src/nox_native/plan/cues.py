"""Find what calls for a program apart from crates: cargo's settings, and the project's files."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from nox_native.base import limits
from nox_native.base.records import replace
from nox_native.model.packages import Package
from nox_native.model.rules import Reason
from nox_native.model.targets import Target
from nox_native.plan import older_locks
from nox_native.plan.host import Host
from nox_native.project import workspaces
from nox_native.project.cargo_settings import target_variable
from nox_native.project.config import Config
from nox_native.project.discovery import Project

LINKER, LINKERS_BACK_END, WRAPPER, RUNNER = "linker", "-fuse-ld", "wrapper", "runner"
COMPILER_VARIABLES = {"c": "CC", "cxx": "CXX"}
WRAPPERS = {
    "rustc-wrapper": ("RUSTC_WRAPPER", "CARGO_BUILD_RUSTC_WRAPPER"),
    "rustc-workspace-wrapper": ("RUSTC_WORKSPACE_WRAPPER", "CARGO_BUILD_RUSTC_WORKSPACE_WRAPPER"),
}
"""Keys of cargo's [build], each with the variables that override it, the strongest first."""
_BARE_NAME = re.compile(r"[\w+][\w.+-]*")

Cue = tuple[Package, Reason]


class NamedProgram(Struct, frozen=True):
    """A program that a setting has cargo, rustc or a build script look for on PATH."""

    name: str
    purpose: str
    """One of the four names above, or a key of `COMPILER_VARIABLES`."""
    target: Target
    named_in: str
    is_shared: bool
    """The setting is the project's, and not this machine's."""


class _Value(Struct, frozen=True):
    words: list[str]
    named_in: str
    is_shared: bool


def programs_in_settings(project: Project, host: Host, target: Target) -> list[NamedProgram]:
    """List the programs that cargo's config and the variables name for a target."""
    reader, found = _SettingsReader(project, host, target), []

    def add(name: str, purpose: str, setting: _Value) -> None:
        if _BARE_NAME.fullmatch(name):
            name = name.removesuffix(".exe")
            found.append(NamedProgram(name, purpose, target, setting.named_in, setting.is_shared))

    linkers = reader.of_key(LINKER, target_variable(target.triple, LINKER))[:1]
    for flags in reader.rustflags():
        text = " ".join(flags.words)
        for name in re.findall(r"(?:-C ?|--codegen[ =])linker=(\S+)", text)[-1:]:
            linkers = [replace(flags, words=[name])]
        for option, name in re.findall(r"(-fuse-ld|--ld-path)=([^\s,]+)", text)[-1:]:
            add(f"ld.{name}" if option == "-fuse-ld" else name, LINKERS_BACK_END, flags)
    for linker in linkers:
        add(linker.words[0], LINKER, linker)
    for runner in reader.of_key(RUNNER, target_variable(target.triple, RUNNER))[:1]:
        add(runner.words[0], RUNNER, runner)
    for key, variables in WRAPPERS.items():
        for wrapper in reader.of_key(key, *variables)[:1]:
            add(wrapper.words[0], WRAPPER, wrapper)
    for purpose, variable in COMPILER_VARIABLES.items():
        for compiler in reader.of_variables(*target.spellings(variable, host.platform))[:1]:
            for word in compiler.words[:2]:  # as in "ccache clang"
                add(word, purpose, compiler)
    return found


class _SettingsReader(Struct, frozen=True):
    """Lists the values of a setting, the strongest first."""

    project: Project
    host: Host
    target: Target

    def of_variables(self, *names: str) -> list[_Value]:
        found = []
        for name in names:
            if words := self.host.variable(name).replace("\x1f", " ").split():
                file = self.host.cargo_settings.file_that_sets("env", name)
                is_shared = name in self.host.projects_variables or self._is_projects(file)
                found.append(_Value(words, name, is_shared))
        return found

    def of_key(self, key: str, *variables: str) -> list[_Value]:
        found = self.of_variables(*variables)
        for path, words in self.host.cargo_settings.values_for(self.target.triple, key):
            is_shared = self._is_projects(path)
            name = path.relative_to(self.project.root).as_posix() if is_shared else str(path)
            found.append(_Value(words, name, is_shared))
        return found

    def rustflags(self) -> list[_Value]:
        """Either of two variables replaces all other flags."""
        others = (target_variable(self.target.triple, "rustflags"), "CARGO_BUILD_RUSTFLAGS")
        replacing = self.of_variables("CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS")
        return replacing[:1] or self.of_key("rustflags", *others)

    def _is_projects(self, cargo_config: Path | None) -> bool:
        return bool(cargo_config and cargo_config.is_relative_to(self.project.root))


def of_programs(programs: Iterable[NamedProgram], project: Project, config: Config) -> list[Cue]:
    """Call for the tools that have these programs. We may have none for some."""
    cues = []
    for program in () if older_locks.predates_targets(project) else programs:
        if package := config.package_with_program(program.name):
            is_certain = program.purpose != RUNNER
            reason = reason_for_program(package, program.name, program.named_in, is_certain)
            cues.append((package, replace(reason, is_shared=program.is_shared)))
    return cues


def reason_for_program(package: Package, name: str, who: str, is_certain: bool) -> Reason:
    """Whoever runs a program by its name is content with the host's, whichever we prefer."""
    unless_program = name if package.prefer == "ours" else ""
    return Reason(who, unless_program=unless_program, is_certain=is_certain)


def of_files(project: Project, config: Config) -> list[Cue]:
    """Call for the tools that the project's own files are written for."""
    cues = []
    for package, path, pattern in _files_to_look_at(project, config):
        if path.is_file() and re.search(pattern.encode(), limits.read_bytes(path)):
            cues.append((package, Reason(path.name, is_certain=False)))
    return cues


def targets_of_tools(project: Project, config: Config) -> list[str]:
    """List the targets for which the project's tools run cargo."""
    packages = [package for package, _ in of_files(project, config)]
    packages += [config.packages[name] for name in config.tools]
    wanted = [package for package in packages if not config.setting(package.name).left_to_host]
    return [package.builds_for for package in wanted if package.builds_for]


def files_looked_at(project: Project) -> set[Path]:
    return {path for _, path, _ in _files_to_look_at(project, project.config)}


def _files_to_look_at(project: Project, config: Config) -> Iterator[tuple[Package, Path, str]]:
    if project.manifest is None or older_locks.predates_targets(project):
        return
    folders = dict.fromkeys([project.root, *workspaces.crate_folders(project.manifest)])
    for package in config.packages.values():
        for name, pattern in package.project_files.items():
            yield from ((package, folder / name, pattern) for folder in folders)
