"""Point rustc, the cc crate, bindgen, CMake and whatever looks on PATH at the same compiler.

In a Rust project each variable names its target. A plain CC would also serve builds for wasm32.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from nox_native.base.records import replace
from nox_native.env import clang, hermetic
from nox_native.env.clang import Clang
from nox_native.env.edits import Edit, RestoreVariable, SetVariable, quote_flag
from nox_native.model import scripts, versions
from nox_native.model.packages import GCC
from nox_native.model.scripts import Script
from nox_native.model.targets import Target
from nox_native.model.tool import Tool
from nox_native.plan.compilers import facts
from nox_native.plan.host import APPLE_SDK
from nox_native.plan.plans import Plan
from nox_native.project.cargo_settings import target_variable
from nox_native.store import scripts as stored_scripts


class CompilerSetup(Struct):
    variables: dict[str, str] = {}
    given_back: list[str] = []
    """The variables that an activated shell may hold, and that do not suit this build."""
    folders: dict[str, str] = {}
    """The folder for PATH that has the usual names of a tool's programs, by the tool's name."""
    scripts: list[Script] = []

    @property
    def edits(self) -> list[Edit]:
        settings = [SetVariable(name, value) for name, value in self.variables.items()]
        return [*settings, *map(RestoreVariable, self.given_back)]

    def add_script(self, script: Script) -> Path:
        self.scripts.append(script)
        return stored_scripts.path_of(script)


def set_up(plan: Plan, tools: Sequence[Tool]) -> CompilerSetup:
    """Work out how builds find each compiler among `tools`."""
    setup = CompilerSetup(dict(plan.compilers.fallbacks))
    for target, linker in plan.compilers.hosts_linkers.items():
        setup.variables[target_variable(target.triple, "linker")] = linker
    # Crates run a bare nvcc, which looks for cl only on PATH.
    name = facts()["variables"]["nvcc-host-compiler"]
    uses_nvcc = any(one.need.name == "nvcc" for one in plan.provisions)
    if uses_nvcc and plan.compilers.cl and not plan.machine.variable(name):
        setup.variables[name] = plan.compilers.cl
    for compiler in clang.among(plan, tools):
        _add_clang(compiler, setup)
    for tool in tools:
        if tool.package.is_compiler and not clang.is_clang(tool):
            _add_gcc(plan, tool, setup)
    for target in plan.foreign_targets:
        if target.system == "windows":
            setup.variables |= _for_wine(plan, target)
        elif target.has_glibc and plan.host.system == "linux":
            setup.variables |= _for_qemu(plan, target)
    return setup


def _add_clang(compiler: Clang, setup: CompilerSetup) -> None:
    plan, family, names = compiler.plan, compiler.family, facts()["variables"]
    target, is_cross = compiler.tool.need.target, bool(compiler.tool.need.cross_triple)
    setup.scripts += compiler.scripts
    folder = setup.add_script(compiler.front()).parent

    def path_of(role: str) -> str:
        return str(folder / compiler.name_of(role))

    values = {
        names["c"]: path_of("clang"),
        names["cxx"]: path_of("clang++"),
        names["archiver"]: path_of(family.archiver),
        names["indexer"]: path_of("ranlib"),
        names["toolchain-file"]: str(setup.add_script(compiler.cmake_file(folder))),
        **family.variables,
    }
    if is_cross and plan.host.windows:
        values[names["generator"]] = facts()["generator-for-any-compiler"]
    variables = {target.spell(name): value for name, value in values.items()}
    if plan.project.manifest is None:
        variables = values
    if not plan.foreign_targets:  # blake3 and others read only this, and else take MASM's files
        variables[names["c"]] = path_of("clang")
    if family.linker:
        variables[target_variable(target.triple, "linker")] = path_of(family.linker)
    if compiler.apple_sdk:
        variables |= {APPLE_SDK: compiler.apple_sdk, **_oldest_macos(plan)}
    variables |= _for_bindgen(plan, target, compiler.libclang_flags())
    for name, value in variables.items():
        if name not in plan.compilers.users_variables:
            setup.variables[name] = value


def _oldest_macos(plan: Plan) -> dict[str, str]:
    """Give C rustc's deployment target. With no Xcode to ask, the cc crate would take 10.7."""
    name = facts()["variables"]["oldest-macos"]
    if plan.cargo is None or plan.machine.variable(name):
        return {}
    triples = [target.triple for target in plan.foreign_targets if target.system == "macos"]
    answers = [
        plan.cargo.ask_rustc("--print=deployment-target", f"--target={one}") for one in triples
    ]
    oldest = max((answer.partition("=")[2].strip() for answer in answers), key=versions.numbers)
    return {name: oldest} if oldest else {}


def _add_gcc(plan: Plan, tool: Tool, setup: CompilerSetup) -> None:
    target = tool.need.target
    if tool.own_copy:
        c_compiler = tool.key_files[0]
    else:
        specs = setup.add_script(scripts.shipped("gcc.specs"))
        c_compiler = setup.add_script(_front(plan, tool, target, specs))
        setup.folders[tool.name] = str(c_compiler.parent)
    cxx_compiler = c_compiler.with_name(re.sub(f"{GCC}(?!.*{GCC})", "g++", c_compiler.name))
    by_role = {"c": c_compiler, "cxx": cxx_compiler}
    if not tool.own_copy:
        by_role["toolchain-file"] = setup.add_script(_cmake_file(tool, c_compiler, cxx_compiler))

    decided = plan.compilers.users_variables
    for role, path in by_role.items():
        name = facts()["variables"][role]
        if target.spell(name) in decided:
            continue
        if plan.project.manifest:
            setup.variables[target.spell(name)] = str(path)
        if tool.need.cross_triple or not _takes_plain_names(plan):
            continue
        if not plan.foreign_targets:
            setup.variables[name] = str(path)
        else:
            setup.given_back.append(name)

    linker = target_variable(target.triple, "linker")
    if plan.project.manifest and linker not in decided:
        setup.variables[linker] = str(c_compiler)
    if not tool.own_copy:
        setup.variables |= _for_bindgen(plan, target, [f"--sysroot={_sysroot(tool)}"])


def _takes_plain_names(plan: Plan) -> bool:
    """Tell whether other programs than build scripts must be told, which know no other names."""
    return plan.project.manifest is None or plan.is_hermetic


def _prefix(tool: Tool) -> str:
    """Return what conda puts before the names of a compiler's programs."""
    return Path(tool.exports.provides[0]).name.removesuffix(GCC)


def _sysroot(tool: Tool) -> Path:
    return tool.root / _prefix(tool).removesuffix("-") / "sysroot"


def _front(plan: Plan, tool: Tool, target: Target, specs: Path) -> Script:
    """Make the script that runs a compiler's programs by their usual names."""
    plain_names = facts()["programs"]
    names = [target.program_prefix + name for name in plain_names]
    if not tool.need.cross_triple:
        names = [*plain_names, *names]
    values = {
        "names": " ".join(names),
        "root": shlex.quote(str(tool.root)),
        "prefix": _prefix(tool),
        "specs": shlex.quote(str(specs)),
        "usual-prefix": target.program_prefix,
        "hermetic": "yes" if plan.is_hermetic else "",
    }
    return replace(scripts.shipped("gcc-front", values), name=names[0], other_names=(*names[1:],))


def _cmake_file(tool: Tool, c_compiler: Path, cxx_compiler: Path) -> Script:
    """Make the toolchain file. Given one, the cmake crate says nothing about the target itself."""
    cross = []
    if tool.need.cross_triple:
        cross = [
            "set(CMAKE_SYSTEM_NAME Linux)",
            f"set(CMAKE_SYSTEM_PROCESSOR {tool.need.target.arch})",
            f"set(CMAKE_C_COMPILER {_quote_for_cmake(c_compiler)})",
            f"set(CMAKE_CXX_COMPILER {_quote_for_cmake(cxx_compiler)})",
        ]
    values = {
        "cross": "\n".join(cross),
        "sysroot-include": _quote_for_cmake(_sysroot(tool) / "usr/include"),
        "sysroot-lib": _quote_for_cmake(_sysroot(tool) / "usr/lib64"),
    }
    return scripts.shipped("gcc.cmake", values)


def _quote_for_cmake(path: Path) -> str:
    return f'"{clang.escape_for_cmake(path.as_posix())}"'


def _for_bindgen(plan: Plan, target: Target, ours: list[str]) -> dict[str, str]:
    """Give libclang the compiler's flags.

    bindgen reads only one spelling of the variable, so the user's flags are repeated here.
    """
    name = facts()["variables"]["libclang-flags"]
    packages = plan.project.config.packages.values()
    break_with_flags = {crate for package in packages for crate in package.no_flags_with}
    if plan.project.manifest is None or any(crate.name in break_with_flags for crate in plan.graph):
        return {}
    flags = hermetic.users_value(plan, target, name)
    return {target.spell(name): " ".join([*map(quote_flag, ours), flags]).strip()}


def _for_wine(plan: Plan, target: Target) -> dict[str, str]:
    """Let programs under Wine find the DLLs that they would find on PATH."""
    name = facts()["variables"]["wine-path"]
    tools = [tool for tool in plan.tools if tool.need.target == target]
    folders = [str(tool.path(folder)) for tool in tools for folder in tool.exports.lib]
    if not folders:
        return {}
    return {name: ";".join(filter(None, [*folders, plan.machine.variable(name)]))}


def _for_qemu(plan: Plan, target: Target) -> dict[str, str]:
    """Let qemu-user find the glibc that the target's compiler links against."""
    name, sysroot = facts()["variables"]["emulator"], ""
    for tool in plan.tools:
        if tool.need.target == target and tool.package.is_compiler and not tool.own_copy:
            root = Clang(plan, tool).required[0].root if clang.is_clang(tool) else _sysroot(tool)
            sysroot = str(root)
    if target in plan.compilers.hosts_linkers and not plan.machine.variable(name):
        sysroot = plan.machine.sysroot_of(plan.compilers.hosts_linkers[target])
    return {name: sysroot} if sysroot else {}
