"""Turn a plan's tools into edits to the environment."""

from __future__ import annotations

import functools
import os
import shlex
from collections.abc import Sequence
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath

from nox_native.base import settings, wildcards
from nox_native.base.toml_files import read_shipped_toml
from nox_native.env import compilers as compiler_variables
from nox_native.env import hermetic, linkage, python_programs
from nox_native.env.edits import (
    AppendFlags,
    DefaultVariable,
    Edit,
    KeepSecret,
    PrependPath,
    RestoreVariable,
    SetVariable,
    UnsetVariable,
)
from nox_native.host import activation
from nox_native.host.platforms import Platform
from nox_native.model import conda_rules, scripts, versions
from nox_native.model.needs import Need
from nox_native.model.packages import RUST
from nox_native.model.rules import Variables
from nox_native.model.scripts import Script
from nox_native.model.targets import Target
from nox_native.model.tool import Tool
from nox_native.plan import rust
from nox_native.plan.plans import Plan
from nox_native.store import library_records
from nox_native.store import scripts as stored_scripts

_QUOTED_FLAGS = "CC_SHELL_ESCAPED_FLAGS"  # without it, the cc crate splits flags at every space
# Lets crates ask pkg-config in a cross build, but not about this machine's libraries.
_PKG_CONFIG_FOR_A_TARGET = {"PKG_CONFIG_ALLOW_CROSS": "1", "PKG_CONFIG_LIBDIR": os.devnull}


def edits_for(plan: Plan, tools: Sequence[Tool]) -> list[Edit]:
    """List the edits for some tools, and those of the project's `[env]`."""
    return _with_projects_variables(plan, edits_of_tools(plan, tools))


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
    edits = _for_each_side(plan, tools, edits)
    edits += _given_back(plan, {edit.name for edit in edits})
    if plan.cargo and settings.offline():
        edits.append(SetVariable("CARGO_NET_OFFLINE", "true"))
    return [*edits, *(SetVariable(name, path) for name, path in plan.cargos_folders.items())]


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
        elif name not in plan.cargos_folders:  # ours lies inside the project's
            by_name[name] = SetVariable(name, value)
    names = [variable.name for variable in plan.project.config.env]
    plain = SetVariable | DefaultVariable | UnsetVariable
    secrets = [name for name in names if isinstance(by_name.get(name), plain)]
    return [*by_name.values(), KeepSecret(secrets)]


def scripts_for(plan: Plan, tools: Sequence[Tool]) -> list[Script]:
    """List the scripts that the edits for `tools` name."""
    of_tools = [script for tool in tools for script in _scripts_of(tool).values()]
    for tool in tools:
        of_tools += python_programs.find(tool).scripts
    return [*of_tools, *compiler_variables.set_up(plan, tools).scripts]


def _scripts_of(tool: Tool) -> dict[str, Script]:
    """Read the scripts that a tool's variables name, by variable."""
    return {name: scripts.shipped(file) for name, file in tool.exports.scripts.items()}


def _for_library(plan: Plan, tool: Tool, by_system: dict[str, dict[str, str]]) -> dict[str, str]:
    """Fill in the variables through which a build for this machine alone finds a library."""
    is_for_this_machine = not plan.is_cross and plan.machine.is_native(tool.need.target)
    if not (is_for_this_machine and library_records.may_be_linked(tool)):
        return {}
    values = {"prefix": Path("{root}", linkage.prefix_of(tool).relative_to(tool.root)).as_posix()}
    templates = by_system.get(plan.host.system, {})
    return {name: versions.fill(template, values) for name, template in templates.items()}


def _for_each_side(plan: Plan, tools: Sequence[Tool], edits: list[Edit]) -> list[Edit]:
    """In a cross build, add each machine's libraries in variables that only its side reads."""
    by_name = {edit.name: edit for edit in edits}
    for side in linkage.of_each_machine(plan, tools):
        is_foreign = not plan.machine.is_native(side.target)
        if not (is_foreign or plan.is_cross):
            continue
        prefixes = [linkage.prefix_of(tool).as_posix() for tool in side.libraries]
        for plain_name, templates in conda_rules.read().cross_env.items() if prefixes else ():
            name = side.target.spell(plain_name)
            items = [one.replace("{prefix}", prefix) for prefix in prefixes for one in templates]
            # Build scripts may read only the strongest spelling, so the user's value is repeated.
            users = hermetic.users_value(plan, side.target, plain_name)
            if _is_search_path(plain_name):
                by_name[name] = PrependPath(name, [*items, *filter(None, users.split(os.pathsep))])
                continue
            earlier = by_name.get(name)
            flags = earlier.value if isinstance(earlier, SetVariable) else users
            by_name[name] = SetVariable(name, f"{flags} {shlex.join(items)}".strip())
            if shlex.join(items) != " ".join(items):
                by_name[_QUOTED_FLAGS] = SetVariable(_QUOTED_FLAGS, "1")
        if prefixes and is_foreign and not plan.machine.has_pkg_config_set_up_for(side.target):
            for plain_name, value in _PKG_CONFIG_FOR_A_TARGET.items():
                name = side.target.spell(plain_name)
                by_name[name] = SetVariable(name, value)
    return list(by_name.values())


def rival_of(plan: Plan, tool: Tool) -> Need | None:
    """Find an earlier target's need for the same library, whose copy must not be overruled.

    Variables such as HDF5_DIR cannot be spelt for one target.
    """
    native = Target.native(plan.host)
    order = [*(native if plan.machine.is_native(one) else one for one in plan.targets), native]
    order += plan.listed_targets
    families = {part.package.family for part in tool.parts if _plain_variables(part)}
    if tool.need.target not in order:  # a compiler, or a Rust, for a target of this platform
        return None
    for provision in plan.provisions:
        need = provision.need
        is_earlier = need.target in order[: order.index(tool.need.target)]
        if is_earlier and need.package.family in families and not need.package.is_toolchain:
            return need
    return None


def warnings(plan: Plan) -> list[str]:
    """Say where two machines of one build would need different values in a variable."""
    messages = []
    for tool in plan.tools:
        if rival := rival_of(plan, tool):
            names = ", ".join(_plain_variables(*tool.parts))
            messages.append(
                f"{rival.name} is needed for both {rival.target} and {tool.need.target}, but "
                f"{names} cannot hold a value for each, so only {rival.target} is served"
                "\n  fix: build for one target at a time; or, for a build script, let it do without"
            )
    return messages


def _plain_variables(*tools: Tool) -> list[str]:
    """Name those of some tools' own variables that are not spelt for a target."""
    names = [name for tool in tools for name in tool.need.source.exports.env]
    names += [name for tool in tools for reason in tool.need.reasons for name in reason.env]
    return [name for name in dict.fromkeys(names) if "{TRIPLE}" not in name]


def _search_paths(
    plan: Plan, tools: Sequence[Tool], compilers_folders: dict[str, str]
) -> list[PrependPath]:
    host = plan.host
    paths: dict[str, list[str]] = {"PATH": []}
    # The user's copy may be in /usr/bin, whose other programs must not hide ours.
    for tool in sorted(tools, key=lambda one: bool(one.own_copy) and not one.package.user_defined):
        if not plan.runs_here(tool):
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
        variables: Variables = {
            **_for_library(plan, tool, conda_rules.read().env),
            **tool.exports.env,
        }
        for reason in tool.need.reasons:
            variables |= reason.env
        overruled = _plain_variables(*tool.parts) if rival_of(plan, tool) else []
        for written_name, template in variables.items():
            name = tool.need.fill(written_name.upper() if host.windows else written_name)
            if written_name in overruled:
                continue
            if tool.package.catalogued and name in edits:
                continue  # a tool that the project names decides
            if template is None:
                edits[name] = UnsetVariable(name)
            elif template and _is_search_path(name):
                parts = list(filter(None, template.split(separator)))
                if tool.package.catalogued and plan.hides_hosts_libraries:
                    parts = [part for part in parts if part.startswith("{root}")]
                folders.setdefault(name, []).extend(_expand(part, tool, host) for part in parts)
            else:
                edits[name] = SetVariable(name, _expand(template, tool, host))
        for name, script in _scripts_of(tool).items():
            edits[name] = SetVariable(name, str(stored_scripts.path_of(script)))

    for tool in tools:
        is_run = plan.runs_here(tool) or tool.need.target in plan.compilers.runners
        for name, path in linkage.data_variables(tool).items() if is_run else ():
            edits.setdefault(name, DefaultVariable(name, path))
    for name, ours in folders.items():
        # Once the variable is set, cargo ignores what its own config gives it.
        from_cargo = filter(None, hermetic.cargos_value(plan, name).split(separator))
        edits[name] = PrependPath(name, list(dict.fromkeys([*ours, *from_cargo])))
    return list(edits.values())


def _given_back(plan: Plan, edited: set[str]) -> list[RestoreVariable]:
    """List the variables of the tools that we do not supply, which an activated shell may hold."""
    families = {left.need.package.family for left in plan.not_supplied}
    names = []
    for package in plan.project.config.packages.values():
        if package.family in families:
            names += package.variables
    return [RestoreVariable(name) for name in dict.fromkeys(names) if name not in edited]


def _is_search_path(name: str) -> bool:
    return any(wildcards.matches(name, pattern) for pattern in _search_path_patterns())


@functools.cache
def _search_path_patterns() -> list[str]:
    return list(read_shipped_toml(Path(__file__).with_name("search_paths.toml"))["variables"])


def _flags(plan: Plan, tools: Sequence[Tool]) -> list[AppendFlags]:
    edits: dict[str, AppendFlags] = {}
    for tool in tools:
        if any(crate.name in tool.package.no_flags_with for crate in plan.graph):
            continue
        of_library = _for_library(plan, tool, conda_rules.read().flags)
        flags = {**{name: (flag,) for name, flag in of_library.items()}, **tool.exports.flags}
        # Flags are split by a POSIX shell's rules, so their paths use forward slashes.
        root = _root(tool, plan.host).as_posix()
        placeholders = {**_placeholders(tool, plan.host), "root": root}
        for name, templates in flags.items():
            edit = edits.setdefault(name, AppendFlags(name, [], hermetic.cargos_value(plan, name)))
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
