"""Turn a plan's tools into edits to the environment."""

from __future__ import annotations

import functools
import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath

from nox_native.base import settings
from nox_native.base.toml_files import read_shipped_toml
from nox_native.env import compilers as compiler_variables
from nox_native.env import hermetic, python_programs
from nox_native.env.edits import (
    AppendFlags,
    DefaultVariable,
    Edit,
    PrependPath,
    RestoreVariable,
    SetVariable,
    UnsetVariable,
)
from nox_native.host import activation, platforms
from nox_native.host.platforms import Platform
from nox_native.model import catalogue_files, scripts, versions
from nox_native.model.recipes import RUST, Variables
from nox_native.model.scripts import Script
from nox_native.model.tool import Tool
from nox_native.plan import rust
from nox_native.plan.plans import Plan
from nox_native.store import library_records
from nox_native.store import scripts as stored_scripts


def edits_for(plan: Plan, tools: Sequence[Tool] | None = None) -> list[Edit]:
    """List the edits of a plan: those for its tools, or `tools` in their place, and its own."""
    return _with_projects_variables(
        plan, edits_of_tools(plan, plan.tools if tools is None else tools)
    )


def edits_of_tools(plan: Plan, tools: Sequence[Tool]) -> list[Edit]:
    """List the edits that make tools usable.

    Where two tools set the same variable, the later one wins, unless it is a search path.
    """
    compilers = compiler_variables.set_up(plan, tools)
    edits: list[Edit] = [*_search_paths(plan, tools, compilers.folders), *_variables(plan, tools)]
    edits += _flags(plan, tools)
    by_tools = {edit.name for edit in edits}
    edits += [
        edit for edit in (*hermetic.edits(plan), *compilers.edits) if edit.name not in by_tools
    ]
    edits += _given_back(plan, {edit.name for edit in edits})
    if plan.cargo and settings.offline():
        edits.append(SetVariable("CARGO_NET_OFFLINE", "true"))
    if plan.short_target_folder:
        edits.append(SetVariable("CARGO_TARGET_DIR", plan.short_target_folder))
    if plan.hermetic_build_folder:
        edits.append(SetVariable("CARGO_BUILD_BUILD_DIR", plan.hermetic_build_folder))
    return edits


def _with_projects_variables(plan: Plan, edits: list[Edit]) -> list[Edit]:
    """Add the `[env]` table. It wins over a tool's value, but search paths and flags add up."""
    by_name = {edit.name: edit for edit in edits}
    for variable in plan.project.config.env:
        name, value = variable.name, variable.value(plan.project.root)
        ours = by_name.get(name)
        if value is None:
            by_name[name] = UnsetVariable(name)
        elif isinstance(ours, AppendFlags) and variable.is_default:
            pass  # one variable takes one edit, and the tool cannot do without its flags
        elif isinstance(ours, AppendFlags):
            by_name[name] = SetVariable(name, f"{value} {ours.quoted}")
        elif name in ("PATH", plan.host.loader_variable) or _is_search_path(name):
            folders = [str(plan.project.root / part) for part in value.split(os.pathsep) if part]
            folders += ours.folders if isinstance(ours, PrependPath) else []
            by_name[name] = PrependPath(name, folders)
        elif variable.is_default:
            by_name.setdefault(name, DefaultVariable(name, value))
        elif name != "CARGO_BUILD_BUILD_DIR" or ours is None:  # ours lies inside the project's
            by_name[name] = SetVariable(name, value)
    return list(by_name.values())


def scripts_for(plan: Plan, tools: Sequence[Tool]) -> list[Script]:
    """List the scripts that the edits for `tools` name."""
    of_tools = [script for tool in tools for script in _scripts_of(tool).values()]
    for tool in tools:
        of_tools += python_programs.find(tool).scripts
    return [*of_tools, *compiler_variables.set_up(plan, tools).scripts]


def _scripts_of(tool: Tool) -> dict[str, Script]:
    """Read the scripts that a tool's variables name, by variable."""
    return {name: scripts.shipped(file) for name, file in tool.exports.scripts.items()}


def library_prefix(plan: Plan, tool: Tool) -> Path | None:
    """Return the folder with a tool's `lib` and `include`, if this build may link what it holds."""
    if plan.target_triple and platforms.for_triple(plan.target_triple) != plan.host:
        return None
    is_library = tool.exports.library
    if is_library is None:
        is_library = tool.recipe.user_defined and library_records.read(tool.root) is not None
    if not is_library:
        return None
    is_conda_on_windows = plan.host.windows and tool.locked and tool.locked.source == "conda"
    return tool.root / "Library" if is_conda_on_windows else tool.root


def library_folders(plan: Plan, tools: Sequence[Tool]) -> list[str]:
    """List the `lib` folder of each tool that this build may link."""
    prefixes = [library_prefix(plan, tool) for tool in tools]
    return list(dict.fromkeys(str(prefix / "lib") for prefix in prefixes if prefix))


def _library_variables(plan: Plan, tool: Tool) -> Variables:
    prefix = library_prefix(plan, tool)
    if prefix is None:
        return {}
    values = {"prefix": Path("{root}", prefix.relative_to(tool.root)).as_posix()}
    templates = catalogue_files.package_rules().env[plan.host.system]
    return {name: versions.fill(template or "", values) for name, template in templates.items()}


def _search_paths(
    plan: Plan, tools: Sequence[Tool], compilers_folders: dict[str, str]
) -> list[PrependPath]:
    host = plan.host
    paths: dict[str, list[str]] = {"PATH": []}
    # The user's copy may be in /usr/bin, whose other programs must not hide ours.
    for tool in sorted(tools, key=lambda tool: tool.is_own_copy_of_ours):
        if tool.requirement.platform != host:
            continue
        if tool.name in compilers_folders:
            paths["PATH"].append(compilers_folders[tool.name])
        programs = python_programs.find(tool)
        paths["PATH"] += programs.folders
        bin_folders = () if programs.replace_bin else tool.exports.bin
        for name, folders in (("PATH", bin_folders), (host.loader_variable, tool.exports.lib)):
            for folder in folders:
                path = _root(tool, host) / versions.fill(folder, _placeholders(tool, host))
                paths.setdefault(name, []).append(str(path))

    # rustup may be installed although this shell is too old to have it on PATH.
    if plan.cargo and not plan.tool(RUST):
        cargo_folder = os.path.dirname(plan.cargo.program)
        on_path = activation.users_variables().get("PATH", "").split(os.pathsep)
        if rust.pinned_by_rustup(plan.project) or cargo_folder not in map(os.path.abspath, on_path):
            paths["PATH"].append(cargo_folder)
    return [PrependPath(name, list(dict.fromkeys(folders))) for name, folders in paths.items()]


def _variables(plan: Plan, tools: Sequence[Tool]) -> list[Edit]:
    host = plan.host
    separator = ";" if host.windows else ":"
    edits: dict[str, Edit] = {}
    folders: dict[str, list[str]] = {}
    for tool in tools:
        variables: Variables = _library_variables(plan, tool) | tool.exports.env
        for reason in tool.requirement.reasons:
            variables |= reason.env
        for written_name, template in variables.items():
            name = written_name.upper() if host.windows else written_name
            if tool.recipe.catalogued and name in edits:
                continue  # a tool that the project names decides
            if template is None:
                edits[name] = UnsetVariable(name)
            elif template and _is_search_path(name):
                parts = list(filter(None, template.split(separator)))
                if tool.recipe.catalogued and plan.hides_hosts_libraries:
                    parts = [part for part in parts if part.startswith("{root}")]
                folders.setdefault(name, []).extend(_expand(part, tool, host) for part in parts)
            else:
                edits[name] = SetVariable(name, _expand(template, tool, host))
        for name, script in _scripts_of(tool).items():
            edits[name] = SetVariable(name, str(stored_scripts.path_of(script)))

    for name, ours in folders.items():
        # Once the variable is set, cargo ignores what its own config gives it.
        from_cargo = filter(None, plan.cargo_settings.variable(name).split(separator))
        edits[name] = PrependPath(name, list(dict.fromkeys([*ours, *from_cargo])))
    return list(edits.values())


def _given_back(plan: Plan, edited: set[str]) -> list[RestoreVariable]:
    """List the variables of the tools that we do not supply, which an activated shell may hold."""
    families = {entry.requirement.recipe.family for entry in plan.not_supplied}
    names = []
    for recipe in plan.project.config.recipes.values():
        if recipe.family in families:
            names += recipe.variables
    return [RestoreVariable(name) for name in dict.fromkeys(names) if name not in edited]


def _is_search_path(name: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in _search_path_patterns())


@functools.cache
def _search_path_patterns() -> list[str]:
    patterns: list[str] = read_shipped_toml(Path(__file__).with_name("search_paths.toml"))[
        "variables"
    ]
    return patterns


def _flags(plan: Plan, tools: Sequence[Tool]) -> list[AppendFlags]:
    edits: dict[str, AppendFlags] = {}
    for tool in tools:
        if any(crate.name in tool.recipe.no_flags_with for crate in plan.graph):
            continue
        # Flags are split by a POSIX shell's rules, so their paths use forward slashes.
        root = _root(tool, plan.host).as_posix()
        placeholders = {**_placeholders(tool, plan.host), "root": root}
        for name, templates in tool.exports.flags.items():
            edit = edits.setdefault(name, AppendFlags(name, [], plan.cargo_settings.variable(name)))
            edit.flags += [versions.fill(template, placeholders) for template in templates]
    return list(edits.values())


def _expand(template: str, tool: Tool, host: Platform) -> str:
    is_one_path = template.startswith("{root}/") and " " not in template
    if is_one_path and host.windows:
        template = template.replace("/", "\\")
    return versions.fill(template, {**_placeholders(tool, host), "root": str(_root(tool, host))})


def _root(tool: Tool, host: Platform) -> PurePath:
    return PureWindowsPath(tool.root) if host.windows else PurePosixPath(tool.root)


def _placeholders(tool: Tool, host: Platform) -> dict[str, str]:
    return {**versions.placeholders(tool.version), "exe": host.exe}
