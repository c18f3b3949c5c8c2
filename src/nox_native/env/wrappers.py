"""Let built programs find the libraries that they link, also when nox does not start them.

On Linux and macOS, a wrapper around rustc gives them a search path. On Windows, a runner puts the
DLLs beside them. Both pass on to the user's own wrapper or runner.
"""

from __future__ import annotations

import hashlib
import os
import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nox_native.env import python_programs, variables
from nox_native.env.edits import Edit, PrependPath, SetVariable
from nox_native.host import activation, platforms, programs
from nox_native.model import catalogue_files, scripts
from nox_native.model.scripts import Script
from nox_native.model.tool import Tool
from nox_native.plan.plans import Plan
from nox_native.project.cargo_settings import target_variable
from nox_native.store import scripts as stored_scripts
from nox_native.windows import cargo_runner, linking, system

_WRAPPER_VARIABLE = "RUSTC_WRAPPER"
_WINDOWS_TRIPLES = (platforms.WINDOWS.triple, "x86_64-pc-windows-gnu")
# The older kind of search path, unlike the newer, also serves the libraries that a library opens.
_MORE_FLAGS = {"linux": "-Clink-arg=-Wl,--disable-new-dtags", "macos": ""}
# A library of ours may use a newer copy of another than the one that the linker is shown first.
_LIBRARY_FLAGS = {"linux": "-Clink-arg=-Wl,--allow-shlib-undefined", "macos": ""}
# Under a key of its own, so that cargo never has to merge it with a runner of the user's.
_RUNNER_TABLE = "target.'cfg(all(windows))'"


@dataclass
class Setup:
    """A plan's edits to the environment, and the scripts that they name."""

    edits: list[Edit]
    scripts: dict[Path, Script] = field(default_factory=dict)
    cargo_tables: dict[str, dict[str, object]] = field(default_factory=dict)
    """For plain cargo: what it reads only from its config, by table and key."""
    warnings: list[str] = field(default_factory=list)

    def add_script(self, script: Script) -> str:
        """Note a script that must be written, and return its path."""
        path = stored_scripts.path_of(script)
        self.scripts[path] = script
        return str(path)

    @property
    def script_files(self) -> list[Path]:
        """The path of each script, under every one of its names."""
        return [
            path.with_name(name)
            for path, script in self.scripts.items()
            for name in (script.name, *script.other_names)
        ]

    def write_scripts(self) -> None:
        for path, script in self.scripts.items():
            stored_scripts.write(script, path)


def for_sessions(plan: Plan) -> Setup:
    """Work out the variables of a session or an activated shell."""
    setup = of_tools(plan, plan.tools)
    if wrapper := _rustc_wrapper(plan, plan.tools, _wrapper_in_force(plan, setup.edits), setup):
        setup.edits = [edit for edit in setup.edits if edit.name != _WRAPPER_VARIABLE]
        setup.edits.append(SetVariable(_WRAPPER_VARIABLE, setup.add_script(wrapper)))
    setup.edits += _relink_variable(plan, plan.tools)
    users_rustdoc = _users_variable("RUSTDOC") or _users_variable("CARGO_BUILD_RUSTDOC") or ""
    if rustdoc := _rustdoc_wrapper(plan, plan.tools, users_rustdoc):
        setup.edits.append(SetVariable("RUSTDOC", setup.add_script(rustdoc)))
    if plan.cargo and (dlls := linking.dlls_to_place(plan.tools)):
        # A plain build on Windows is for whichever of the two the user's Rust is.
        for triple in [plan.target_triple] if plan.target_triple else _WINDOWS_TRIPLES:
            _add_runner(plan, setup, dlls, triple)
    setup.warnings += filter(None, (python_programs.find(tool).warning for tool in plan.tools))
    return setup


def for_plain_cargo(plan: Plan, tools: Sequence[Tool]) -> Setup:
    """Work out the generated cargo config, with `tools` in place of the plan's."""
    setup = of_tools(plan, tools)
    users_wrapper = plan.cargo_settings.program("build", "rustc-wrapper")
    if wrapper := _rustc_wrapper(plan, tools, users_wrapper, setup):
        setup.cargo_tables["build"] = {"rustc-wrapper": setup.add_script(wrapper)}
    setup.edits += _relink_variable(plan, tools)
    if rustdoc := _rustdoc_wrapper(plan, tools, ""):
        setup.cargo_tables["build"]["rustdoc"] = setup.add_script(rustdoc)
    if any(is_found_only_on_path(tool) for tool in tools):
        setup.edits = [_as_whole_path(edit) for edit in setup.edits]
    _add_cargos_own_settings(plan, setup)
    dlls = linking.dlls_to_place(tools)
    if dlls and plan.host.windows and not plan.cargo_settings.has_conditional_runner():
        setup.cargo_tables[_RUNNER_TABLE] = {"runner": _runner_command(setup, dlls, [])}
    return setup


def of_tools(plan: Plan, tools: Sequence[Tool]) -> Setup:
    """Work out only what the tools themselves set."""
    setup = Setup(variables.edits_for(plan, tools))
    for script in variables.scripts_for(plan, tools):
        setup.add_script(script)
    return setup


def _add_cargos_own_settings(plan: Plan, setup: Setup) -> None:
    """Turn the variables that cargo itself reads into keys, since `[env]` does not reach it."""
    keys = {"CARGO_BUILD_BUILD_DIR": ("build", "build-dir")}
    for triple in (plan.host.triple, plan.target_triple):
        for key in ("linker", "runner"):
            keys[target_variable(triple, key)] = (f"target.{triple}", key)
    for edit in setup.edits:
        if isinstance(edit, SetVariable) and edit.name in keys:
            table, key = keys[edit.name]
            setup.cargo_tables.setdefault(table, {})[key] = edit.value


def _linked_folders(plan: Plan, tools: Sequence[Tool]) -> list[str]:
    """List the folders of the tools that crates link, where a search path can lead to them."""
    folders = []
    for tool in tools:
        for reason in tool.requirement.reasons:
            if reason.links and tool.requirement.platform == plan.host and not plan.host.windows:
                relative = tool.exports.lib[0] if tool.exports.lib else Path(reason.links).parent
                folders.append(str(tool.root / relative))
        # Its `env` may lead a crate to a tool that was not taken for a library.
        is_undecided = tool.exports.library is None and not variables.library_prefix(plan, tool)
        if tool.is_users_conda_tool and tool.exports.env and is_undecided:
            folders.append(str(tool.root / "lib"))
    return list(dict.fromkeys(folders))


def _relink_variable(plan: Plan, tools: Sequence[Tool]) -> list[Edit]:
    """Set the variable whose change makes cargo link again. The wrapper has cargo watch it."""
    folders = variables.library_folders(plan, tools)
    if plan.cargo is None or plan.host.windows or not folders:
        return []
    digest = hashlib.sha256(os.fsencode(os.pathsep.join(folders))).hexdigest()[:12]
    return [SetVariable("NOX_NATIVE_LIBRARIES", digest)]


def is_found_only_on_path(tool: Tool) -> bool:
    """Tell whether build scripts run a program of this tool that no variable names."""
    if tool.recipe.is_compiler:
        return True
    has_programs = any(entry.bin for entry in catalogue_files.entries_of(tool))
    is_named = any("/bin/" in (value or "") for value in tool.exports.env.values())
    return has_programs and (bool(tool.members) or not is_named)


def _as_whole_path(edit: Edit) -> Edit:
    """Turn an addition to PATH into its whole value, which is all that cargo's config can set."""
    if not (isinstance(edit, PrependPath) and edit.name == "PATH"):
        return edit
    users_path = activation.users_variables().get("PATH", "")
    return SetVariable("PATH", os.pathsep.join([*edit.folders, users_path]))


def _wrapper_in_force(plan: Plan, edits: list[Edit]) -> str:
    """Name the wrapper that cargo would run without ours, or return ""."""
    for edit in edits:
        if isinstance(edit, SetVariable) and edit.name == _WRAPPER_VARIABLE:
            return edit.value
    for name in (_WRAPPER_VARIABLE, "CARGO_BUILD_RUSTC_WRAPPER"):
        if (value := _users_variable(name)) is not None:
            return os.path.join(plan.project.working_folder, value) if os.sep in value else value
    return plan.cargo_settings.program("build", "rustc-wrapper")


def _rustdoc_wrapper(plan: Plan, tools: Sequence[Tool], users_rustdoc: str) -> Script | None:
    """Wrap rustdoc too, which links the examples in documentation by itself."""
    if plan.cargo is None or not variables.library_folders(plan, tools):
        return None
    beside_cargo = programs.find("rustdoc", os.path.dirname(plan.cargo.program))
    configured = plan.cargo_settings.program("build", "rustdoc")
    return _wrapper(plan, tools, users_rustdoc or configured or beside_cargo or "rustdoc")


def _rustc_wrapper(
    plan: Plan, tools: Sequence[Tool], next_wrapper: str, setup: Setup
) -> Script | None:
    """Make the outermost wrapper. A hermetic build has one more, which renames folders."""
    if plan.cargo is None or plan.host.windows or not plan.is_hermetic:
        return _wrapper(plan, tools, next_wrapper)
    values = {"next": shlex.quote(next_wrapper) if next_wrapper else ""}
    remapping = _named_like(next_wrapper, scripts.shipped("rustc-remap", values))
    return _wrapper(plan, tools, setup.add_script(remapping)) or remapping


def _named_like(next_wrapper: str, script: Script) -> Script:
    """The cc crate goes by a wrapper's name to tell whether it caches C too."""
    return Script(os.path.basename(next_wrapper) or script.name, script.text)


def _wrapper(plan: Plan, tools: Sequence[Tool], next_wrapper: str) -> Script | None:
    """Make the wrapper, if anything is linked that needs a search path."""
    folders, library_folders = _linked_folders(plan, tools), variables.library_folders(plan, tools)
    if plan.cargo is None or plan.host.windows or not (folders or library_folders):
        return None
    values = {
        "folders": shlex.join(folders),
        "library-folders": shlex.join(library_folders),
        "library-flags": _LIBRARY_FLAGS[plan.host.system],
        "triple": plan.host.triple,
        "next": shlex.quote(next_wrapper) if next_wrapper else "",
        "more-flags": _MORE_FLAGS[plan.host.system],
    }
    return _named_like(next_wrapper, scripts.shipped("rustc-wrapper", values))


def _add_runner(plan: Plan, setup: Setup, dlls: list[str], triple: str) -> None:
    name = target_variable(triple, "runner")
    users_runner = (_users_variable(name) or "").split() or plan.cargo_settings.runner(triple)
    if not users_runner and plan.cargo_settings.has_conditional_runner():
        obstacle = "your cargo config has a runner under `cfg(...)`; name the target there instead"
    elif not users_runner and not plan.host.windows:
        return  # nothing here runs these programs
    else:
        command = [_without_spaces(word) for word in _runner_command(setup, dlls, users_runner)]
        spaced = [word for word in command if len(word.split()) > 1]
        if not spaced:
            setup.edits.append(SetVariable(name, " ".join(command)))
            return
        obstacle = f"cargo would split {spaced[0]} at its space; run `nox-native cargo-config`"
    if plan.cargo and plan.cargo.has_folder_for_each_test(plan.cargo_settings):
        warning = f"tests may load System32's copies of our DLLs, since {obstacle}"
        setup.warnings = [warning]


def _runner_command(setup: Setup, dlls: list[str], users_runner: list[str]) -> list[str]:
    source = Path(cargo_runner.__file__).read_text("utf-8")
    script = Script("runner.py", f"{source}\n\nmain({dlls!a}, {users_runner!a})\n")
    # A virtual environment may be gone while the generated config lives on.
    python = getattr(sys, "_base_executable", sys.executable)
    return [python, "-I", "-S", setup.add_script(script)]


def _without_spaces(word: str) -> str:
    return system.short_path(word) if " " in word and sys.platform == "win32" else word


def _users_variable(name: str) -> str | None:
    """Read a variable, unless it holds a script of ours that was set with no record."""
    value = activation.users_variables().get(name)
    is_ours = value and re.search(r"scripts[\\/][0-9a-f]{12}[\\/]|[\\/]runner\.py$", value)
    return None if is_ours else value
