"""Let built programs find the libraries that they link, also when nox does not start them.

On Linux and macOS, a wrapper around rustc gives them an rpath. On Windows, a runner puts the
DLLs beside them. Both pass on to the user's own wrapper or runner.
"""

from __future__ import annotations

import hashlib
import os
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from nox_native.base.records import replace
from nox_native.env import cargo_env, clang, hermetic, linkage, python_programs, variables
from nox_native.env.edits import Edit, PrependPath, SetVariable
from nox_native.env.linkage import Linkage
from nox_native.host import activation, platforms, programs
from nox_native.model import scripts
from nox_native.model.scripts import Script
from nox_native.model.targets import Target
from nox_native.model.tool import Tool
from nox_native.plan.plans import Plan
from nox_native.project.cargo_settings import target_variable
from nox_native.store import scripts as stored_scripts
from nox_native.windows import cargo_runner, linking, system

_WRAPPER_VARIABLE = "RUSTC_WRAPPER"
_WINDOWS_TRIPLES = (platforms.WINDOWS.triple, "x86_64-pc-windows-gnu")
# DT_RPATH, unlike DT_RUNPATH, also serves the libraries that a library opens.
_RPATH_FLAGS = {"linux": "-Clink-arg=-Wl,--disable-new-dtags"}
# A library of ours may use a newer copy of another than the one that the linker is shown first.
_LIBRARY_FLAGS = {"linux": "-Clink-arg=-Wl,--allow-shlib-undefined"}
# Under a key of its own, so that cargo never has to merge it with a runner of the user's.
_RUNNER_TABLE = "target.'cfg(all(windows))'"


class Setup(Struct):
    """A plan's edits to the environment, and the scripts that they name."""

    edits: list[Edit]
    scripts: dict[Path, Script] = {}
    cargo_tables: dict[str, dict[str, object]] = {}
    """For plain cargo: what it reads only from its config, by table and key."""
    warnings: list[str] = []

    def add_script(self, script: Script) -> str:
        """Note a script that must be written, and return its path."""
        path = stored_scripts.path_of(script)
        self.scripts[path] = script
        return str(path)

    @property
    def script_files(self) -> list[Path]:
        """The path of each script under every one of its names, and of the symlinks beside it."""
        paths = []
        for path, script in self.scripts.items():
            names = (script.name, *script.other_names, *(link for link, _ in script.symlinks))
            paths += [path.parent / name for name in names]
        return paths

    def write_scripts(self) -> None:
        for path, script in self.scripts.items():
            stored_scripts.write(script, path)


def for_sessions(plan: Plan) -> Setup:
    """Work out the variables of a session or an activated shell."""
    setup = of_tools(plan, plan.tools)
    linkages = linkage.of_each_machine(plan, plan.tools)
    _set_wrapper(plan, linkages, setup)
    for_key = plan.cargo_settings.variable_for("build", "rustdoc")
    users_rustdoc = _users_variable("RUSTDOC") or _users_variable(for_key) or ""
    if rustdoc := _wrap_rustdoc(plan, linkages, users_rustdoc, setup):
        setup.edits.append(SetVariable("RUSTDOC", rustdoc))
    dlls = dlls_to_place(plan, linkages)
    # A plain build on Windows is for whichever of the two the user's Rust is.
    plain = map(Target, _WINDOWS_TRIPLES) if plan.host.windows else ()
    for target in (*(plan.targets or plain), *plan.listed_targets) if plan.cargo else ():
        _add_runner(plan, setup, target, dlls)
    setup.edits = cargo_env.with_overrides(plan, setup.edits)
    setup.warnings += variables.warnings(plan)
    setup.warnings += filter(None, (python_programs.find(tool).warning for tool in plan.tools))
    return setup


def without_rpaths(plan: Plan) -> Setup:
    """Work out the variables of a build whose programs must not name our folders."""
    setup = of_tools(plan, plan.tools)
    _set_wrapper(plan, linkage.of_each_machine(plan, plan.tools), setup, rpaths=False)
    setup.edits = cargo_env.with_overrides(plan, setup.edits)
    return setup


def for_plain_cargo(plan: Plan, tools: Sequence[Tool]) -> Setup:
    """Work out the generated cargo config, with `tools` in place of the plan's."""
    setup = of_tools(plan, tools)
    linkages = linkage.of_each_machine(plan, tools)
    users_wrapper = plan.cargo_settings.program("build", "rustc-wrapper")
    wrapper = users_wrapper
    if not plan.host.windows and any(map(is_found_only_on_path, tools)):
        wrapper = _wrap_for_path(wrapper, setup)
        (path,) = (
            one for one in setup.edits if isinstance(one, PrependPath) and one.name == "PATH"
        )
        setup.edits.append(SetVariable(cargo_env.PATH_FOR_BUILD_SCRIPTS, ":".join(path.folders)))
    if (wrapper := _wrap_rustc(plan, linkages, wrapper, setup)) != users_wrapper:
        setup.cargo_tables["build"] = {"rustc-wrapper": wrapper}
    if rustdoc := _wrap_rustdoc(plan, linkages, "", setup):
        setup.cargo_tables["build"]["rustdoc"] = rustdoc
    _add_cargos_own_settings(plan, setup)
    for (table, key), program in cargo_env.others_programs(plan).items():
        setup.cargo_tables.setdefault(table, {}).setdefault(key, program)
    dlls = dlls_to_place(plan, linkages)
    for target in plan.compilers.runners:
        runner = _runner_for(plan, setup, target, dlls)
        setup.cargo_tables.setdefault(f"target.{target}", {})["runner"] = runner
    has_runner = plan.cargo_settings.has_conditional_runner(plan.host.triple)
    if dlls and plan.host.windows and not has_runner:
        setup.cargo_tables[_RUNNER_TABLE] = {"runner": _runner_command(setup, dlls, [])}
    return setup


def dlls_to_place(plan: Plan, linkages: Sequence[Linkage]) -> list[str]:
    """List the DLLs for the first Windows machine of a build, which is its target if any is."""
    dlls = next((one.copy_beside for one in linkages if one.copy_beside), ())
    return [str(dll) for dll in dlls if not linking.is_left_to_system(plan, dll)]


def of_tools(plan: Plan, tools: Sequence[Tool]) -> Setup:
    """Work out only what the tools themselves set."""
    setup = Setup(variables.edits_for(plan, tools))
    for script in variables.scripts_for(plan, tools):
        setup.add_script(script)
    return setup


def _add_cargos_own_settings(plan: Plan, setup: Setup) -> None:
    """Turn the variables that cargo itself reads into keys, since `[env]` does not reach it."""
    keys = {"CARGO_BUILD_BUILD_DIR": ("build", "build-dir")}
    for target in (Target.native(plan.host), *plan.targets, *plan.listed_targets):
        keys[target_variable(target.triple, "linker")] = (f"target.{target}", "linker")
    for edit in setup.edits:
        if isinstance(edit, SetVariable) and edit.name in keys:
            table, key = keys[edit.name]
            setup.cargo_tables.setdefault(table, {})[key] = edit.value


def is_found_only_on_path(tool: Tool) -> bool:
    """Tell whether build scripts run a program of this tool that no variable names."""
    if tool.package.is_compiler:
        return not clang.is_clang(tool)
    has_programs = any(part.package.entry and part.package.entry.programs for part in tool.parts)
    is_named = any("/bin/" in (value or "") for value in tool.exports.env.values())
    return has_programs and (bool(tool.members) or not is_named)


def _wrap_for_path(inner: str, setup: Setup) -> str:
    """Let plain cargo's build scripts find our programs. Its config could only replace PATH."""
    values = {
        "next": shlex.quote(inner) if inner else "",
        "startup": shlex.quote(setup.add_script(scripts.shipped("build-path.c"))),
    }
    return setup.add_script(_named_like(inner, scripts.shipped("rustc-path", values)))


def wrapper_in_force(plan: Plan, edits: list[Edit]) -> str:
    """Name the wrapper that cargo would run without ours, or return ""."""
    for edit in edits:
        if isinstance(edit, SetVariable) and edit.name == _WRAPPER_VARIABLE:
            return edit.value
    for name in (_WRAPPER_VARIABLE, plan.cargo_settings.variable_for("build", "rustc-wrapper")):
        if (value := _users_variable(name)) is not None:
            return os.path.join(plan.project.working_folder, value) if os.sep in value else value
    return plan.cargo_settings.program("build", "rustc-wrapper")


def _set_wrapper(plan: Plan, linkages: list[Linkage], setup: Setup, *, rpaths: bool = True) -> None:
    wrapper = users_wrapper = wrapper_in_force(plan, setup.edits)
    if cargo_env.PATH_FOR_BUILD_SCRIPTS in cargo_env.own_variables(plan):
        wrapper = _wrap_for_path(wrapper, setup)  # plain cargo reuses these build scripts
    wrapper = _wrap_rustc(plan, linkages, wrapper, setup, rpaths=rpaths)
    if wrapper != users_wrapper:
        setup.edits = [edit for edit in setup.edits if edit.name != _WRAPPER_VARIABLE]
        setup.edits.append(SetVariable(_WRAPPER_VARIABLE, wrapper))


def _wrap_rustdoc(plan: Plan, linkages: list[Linkage], users_rustdoc: str, setup: Setup) -> str:
    """Wrap rustdoc too, which links the examples in documentation by itself. Else return ""."""
    if plan.cargo is None or plan.host.windows or not any(one.libraries for one in linkages):
        return ""
    beside_cargo = programs.find("rustdoc", os.path.dirname(plan.cargo.program))
    configured = plan.cargo_settings.program("build", "rustdoc")
    return _wrap(plan, linkages, users_rustdoc or configured or beside_cargo or "rustdoc", setup)


def _wrap_rustc(
    plan: Plan, linkages: list[Linkage], inner: str, setup: Setup, *, rpaths: bool = True
) -> str:
    """Return the outermost wrapper. A hermetic build has one more, which keeps the host out."""
    if plan.cargo is None or plan.host.windows:
        return inner
    if plan.is_hermetic:
        calls = []
        for pair in hermetic.rustflags_to_replace(plan):
            texts = ["".join(f"{flag}\x1f" for flag in flags) for flags in pair]
            calls.append(f"replace {_quoted(texts)}")
        values = {
            "next": shlex.quote(inner) if inner else "",
            "has-replacements": "yes" if calls else "",
            "replacements": "\n  ".join(calls),
        }
        inner = setup.add_script(_named_like(inner, scripts.shipped("rustc-remap", values)))
    return _wrap(plan, linkages, inner, setup, rpaths=rpaths)


def _wrap(
    plan: Plan, linkages: list[Linkage], inner: str, setup: Setup, *, rpaths: bool = True
) -> str:
    """Put a wrapper around `inner` for each machine whose programs link something of ours."""
    digest = plan.libraries_digest
    for one in linkages:
        is_for_older_glibc = digest and plan.project.config.glibc and one.target.has_glibc
        if one.libraries or (rpaths and one.rpaths_on_request) or is_for_older_glibc:
            startup = _add_startup_code(one, setup) if rpaths else []
            wrapper = _wrapper(plan, one, inner, digest, startup, rpaths)
            inner = setup.add_script(_named_like(inner, wrapper))
            digest = ""  # once is enough
    return inner


def _add_startup_code(side: Linkage, setup: Setup) -> list[str]:
    """Write the C files with which a program leads its libraries to their data."""
    files, calls = [], []
    for tool in side.libraries if side.target.system != "windows" else ():
        for name, path in linkage.data_variables(tool).items():
            arguments = ", ".join(map(_c_string, (str(tool.root / programs.MARKER), name, path)))
            calls.append(f"set_default({arguments});")
        for entry in (part.package.entry for part in tool.members):
            if entry and entry.start_up:
                root = "".join(f"{ord(letter)}, " for letter in str(tool.root))
                files.append(scripts.shipped(entry.start_up, {"root": root}))
    if calls:
        files.append(scripts.shipped("library-data.c", {"calls": "\n  ".join(calls)}))
    return [setup.add_script(file) for file in files]


def _c_string(text: str) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(text)) + '"'


def _named_like(inner: str, script: Script) -> Script:
    """The cc crate goes by a wrapper's name to tell whether it caches C too."""
    return replace(script, name=os.path.basename(inner) or script.name)


def _wrapper(
    plan: Plan, side: Linkage, inner: str, digest: str, startup: list[str], rpaths: bool
) -> Script:
    assert plan.cargo
    whole_dirs = []
    asked_for: dict[str, Path] = {}
    for tool in side.libraries:
        paths = linkage.asked_for(tool)
        if paths is None:
            whole_dirs.append(linkage.prefix_of(tool) / "lib")
        asked_for = {path.name: path for path in paths or ()} | asked_for
    links = tuple((f"lib/{name}", str(path)) for name, path in sorted(asked_for.items()))
    workspace = plan.cargo.workspace
    outside = {crate.folder for crate in plan.graph if crate.folder}
    outside = {folder for folder in outside if not Path(folder).is_relative_to(workspace)}
    has_rpaths = rpaths and side.target.system in ("linux", "macos")
    values = {
        "next": shlex.quote(inner) if inner else "",
        "digest": digest,
        "triple": re.sub(r"[^\w.-]", "_", side.target.triple),
        "is-native": "yes" if plan.machine.is_native(side.target) else "",
        "has-libraries": "yes" if side.libraries else "",
        "link-dirs": _quoted(side.link_dirs),
        "whole-dirs": _quoted(whole_dirs),
        "asked-for": hashlib.sha256(ascii(links).encode()).hexdigest()[:12],
        "crate-folders": _quoted([workspace, *sorted(outside)]),
        "rpaths": _quoted(side.link_dirs if has_rpaths else ()),
        "rpaths-on-request": _quoted(side.rpaths_on_request if has_rpaths else ()),
        "startup-flags": _quoted(
            [f"-Clink-arg={word}" for word in ("-fPIC", *startup)] if startup else []
        ),
        "rpath-flags": _RPATH_FLAGS.get(side.target.system, ""),
        "library-flags": _LIBRARY_FLAGS.get(side.target.system, ""),
    }
    return replace(scripts.shipped("rustc-wrapper", values), symlinks=links)


def _quoted(paths: Sequence[Path | str]) -> str:
    return shlex.join(map(str, paths))


def _runner_for(plan: Plan, setup: Setup, target: Target, dlls: list[str]) -> list[str]:
    """Work out what cargo must put in front of a target's programs. Empty to leave that alone."""
    emulator = [plan.compilers.runners[target]] if target in plan.compilers.runners else []
    if not dlls or target.system != "windows":
        return emulator
    users = (_users_variable(target_variable(target.triple, "runner")) or "").split()
    inner = emulator or users or plan.cargo_settings.runner(target.triple)
    return _runner_command(setup, dlls, inner) if inner or plan.host.windows else []


def _add_runner(plan: Plan, setup: Setup, target: Target, dlls: list[str]) -> None:
    command = [_without_spaces(word) for word in _runner_for(plan, setup, target, dlls)]
    if not command:
        return
    name = target_variable(target.triple, "runner")
    spaced = [word for word in command if len(word.split()) > 1]
    if not spaced:
        setup.edits.append(SetVariable(name, " ".join(command)))
    elif plan.cargo and plan.cargo.has_folder_for_each_test(plan.cargo_settings):
        obstacle = f"cargo would split {spaced[0]} at its space; run `nox-native cargo-config`"
        setup.warnings = [f"tests may load System32's copies of our DLLs, since {obstacle}"]


def _runner_command(setup: Setup, dlls: list[str], users_runner: list[str]) -> list[str]:
    script = Script("runner.py", scripts.calling_main(cargo_runner.__file__, dlls, users_runner))
    return [scripts.lasting_python(), "-I", "-S", setup.add_script(script)]


def _without_spaces(word: str) -> str:
    return system.short_path(word) if " " in word and sys.platform == "win32" else word


def _users_variable(name: str) -> str | None:
    """Read a variable, unless it holds a script of ours that was set with no record."""
    value = activation.users_variables().get(name)
    is_ours = value and re.search(r"scripts[\\/][0-9a-f]{12}[\\/]|[\\/]runner\.py$", value)
    return None if is_ours else value
