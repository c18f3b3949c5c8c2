"""Describe our clang for one target: its flags, its programs, and the libraries made for it here.

The target's family has the flags. `clang_front` runs the programs, and `run.clang_runtime`
compiles the libraries.
"""

from __future__ import annotations

import functools
import re
import sys
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from nox_native.env import clang_front, linkage, msvc
from nox_native.model import families, scripts, versions
from nox_native.model.families import Family, Libcxx
from nox_native.model.packages import Layout
from nox_native.model.scripts import Script
from nox_native.model.tool import Tool
from nox_native.plan.plans import Plan
from nox_native.store import folders
from nox_native.store import scripts as stored_scripts

_COMPILERS = {"clang": [], "clang++": ["--driver-mode=g++"]}
_BUILDER = "nox_native.run.clang_runtime"


class RuntimeRecipe(Struct, frozen=True):
    """How to compile the libraries that a target's programs link."""

    root: str
    label: str
    zig: str
    folder: str
    """Where the commands run."""
    flags: list[str]
    archives: list[tuple[list[str], list[list[str]]]]
    """For each, its names, and the further arguments for each of its objects."""


def is_clang(tool: Tool) -> bool:
    return tool.package.is_compiler and tool.need.source.kind == "pypi"


def among(plan: Plan, tools: Iterable[Tool] | None = None) -> list[Clang]:
    return [
        Clang(plan, tool) for tool in (plan.tools if tools is None else tools) if is_clang(tool)
    ]


class Clang(Struct, frozen=True, dict=True):
    plan: Plan
    tool: Tool

    @property
    def family(self) -> Family:
        return families.of(self.tool.need.target)

    @functools.cached_property
    def required(self) -> list[Tool]:
        """The tools that have the target's headers and libraries."""
        return list(filter(None, map(self.plan.tool, self.tool.need.source.requires)))

    @property
    def zig(self) -> str:
        return str(self.tool.path(self.tool.exports.provides[0]))

    @property
    def apple_sdk(self) -> str:
        if self.tool.need.target.system != "macos":
            return ""
        return self.plan.machine.apple_sdk or str(self.tool.root / "MacOSX.sdk")

    def name_of(self, role: str) -> str:
        return f"{self.tool.need.target}-{role}{self.tool.need.platform.exe}"

    # Flags

    @functools.cached_property
    def _libcxx(self) -> Libcxx | None:
        has_own = self.apple_sdk and self.plan.machine.apple_sdk
        return None if has_own else self.family.libcxx

    @functools.cached_property
    def _placeholders(self) -> dict[str, str]:
        paths = {"zig": self.tool.root, "sdk": Path(self.apple_sdk)}
        paths["runtime"] = self.runtime_folder
        paths |= {tool.name: tool.root for tool in self.required}
        values = {"exe": self.tool.need.platform.exe}
        for tool in self.required[:1]:
            paths["sysroot"], values["sysroot-version"] = tool.root, tool.version
        return values | {name: path.as_posix() for name, path in paths.items()}

    @functools.cached_property
    def _rusts_parts(self) -> dict[str, str]:
        """Rust has lld, and for some targets a C library."""
        cargo, triple = self.plan.cargo, self.tool.need.target.triple
        libraries = cargo.library_folder(triple) if cargo else None
        if libraries is None:
            return {}
        programs = libraries.parents[1] / self.plan.machine.rust_triple / "bin"
        builtins = next(libraries.glob("libcompiler_builtins-*.rlib"), Path("-lc"))
        paths = {"rust-programs": programs, "rust-linkers": programs / "gcc-ld"}
        paths |= {"rust-libraries": libraries, "rust-builtins": builtins}
        return {name: path.as_posix() for name, path in paths.items()}

    def _fill(self, templates: Iterable[str]) -> list[str]:
        filled = [versions.fill(template, self._placeholders) for template in templates]
        return [versions.fill(one, self._rusts_parts) if "{rust-" in one else one for one in filled]

    def _language_flags(self) -> list[str]:
        flags = self._fill(self.family.clang_flags)
        if self._libcxx:
            flags += [*families.common_libcxx().flags, *self._libcxx.flags]
        if self._header_names:
            flags += ["-ivfsoverlay", str(stored_scripts.path_of(self._header_names))]
        return [*flags, "-Wno-unused-command-line-argument"]

    def _cxx_headers(self) -> list[str]:
        if self._libcxx is None:
            return []
        names = ("libcxx",) if self.family.msvc else ("libcxx", "libcxxabi")
        return [(self.tool.root / "lib" / name / "include").as_posix() for name in names]

    def clang_flags(self) -> list[str]:
        flags = [*self._language_flags(), f"-resource-dir={(self.tool.root / 'lib').as_posix()}"]
        return [*flags, *(f"-stdlib++-isystem{folder}" for folder in self._cxx_headers())]

    def libclang_flags(self) -> list[str]:
        """bindgen adds clang's own headers with `-isystem`, and libc++'s must come before those."""
        return [*self._language_flags(), *(f"-I{folder}" for folder in self._cxx_headers())]

    # Programs

    def front(self) -> Script:
        """Make the program that answers to the name of each part of the toolchain."""
        family, commands = self.family, self._commands()
        c_libraries = self._fill(family.default_libraries)
        lazy = [
            sys.executable,
            "-m",
            _BUILDER,
            *map(str, map(stored_scripts.path_of, self._recipe)),
        ]
        settings = {
            "prefix": f"{self.tool.need.target}-",
            "commands": commands,
            "linker": family.linker,
            "link-flags": self._link_flags(),
            "default-libraries": {
                "clang": c_libraries,
                "clang++": [*family.default_cxx_libraries, *c_libraries],
            },
            "runtime": str(self.runtime_folder),
            "make-runtime": lazy if self._recipe else [],
            "msvc": bool(family.msvc),
            "is-cross": bool(self.tool.need.cross_triple),
        }
        first, *others = map(self.name_of, commands)
        return Script(
            first,
            scripts.calling_main(clang_front.__file__, settings),
            tuple(others),
            python=scripts.lasting_python(),
        )

    def _commands(self) -> dict[str, list[str]]:
        """Say how the command of each role starts."""
        commands = {
            role: [self.zig, "clang", *mode, *self.clang_flags()]
            for role, mode in _COMPILERS.items()
        }
        commands["clang++"] += self.family.cxx_flags
        # Zig's ld.lld, since Rust's for Windows cannot read compressed debug information.
        for role in ("ar", "ranlib", "ld.lld", self.family.archiver):
            commands[role] = [self.zig, role]
        if self.family.msvc:
            commands[self.family.linker] = [self.zig, "lld-link"]
        elif self.family.linker and self.family.linker not in commands:
            commands[self.family.linker] = self._fill([self.family.linker_program])
        return commands

    def _link_flags(self) -> dict[str, list[str]]:
        """Say how the command of each role ends when it links."""
        if stand_in := self.family.msvc:
            overlay = f"/vfsoverlay:{stored_scripts.path_of(self._library_names)}"
            flags = [*stand_in.linker_flags, f"/libpath:{self.runtime_folder}", overlay]
            return {self.family.linker: flags}
        flags = self._fill(self.family.link_flags)
        # On Windows no wrapper around rustc names these.
        side = linkage.of_machine(self.plan, self.tool.need.target, self.plan.tools)
        flags += [f"-L{folder.as_posix()}" for folder in side.link_dirs]
        return dict.fromkeys((*_COMPILERS, self.family.linker), flags)

    def cmake_file(self, folder: Path) -> Script:
        """Make the toolchain file, for the programs in `folder`."""
        values = {role.replace("++", "xx"): self.name_of(role) for role in self._commands()}
        values = {role: (folder / name).as_posix() for role, name in values.items()}
        is_cross = bool(self.tool.need.cross_triple)
        values |= {**self._placeholders, "is-cross": "TRUE" if is_cross else "FALSE"}
        text = scripts.shipped("clang.cmake").text + self.family.cmake
        text += self.family.cmake_cross if is_cross else ""
        escaped = {name: escape_for_cmake(value) for name, value in values.items()}
        return Script("clang.cmake", versions.fill(text, escaped))

    @property
    def scripts(self) -> list[Script]:
        """Those that the front and the flags name."""
        overlays = [self._header_names, self._library_names] if self.family.msvc else []
        return [*filter(None, overlays), *self._recipe]

    @functools.cached_property
    def _header_names(self) -> Script | None:
        if not self.family.msvc or self.tool.need.platform.windows:
            return None
        return msvc.header_names(self.required)

    @functools.cached_property
    def _library_names(self) -> Script:
        assert self.family.msvc
        return msvc.library_names(self.family.msvc, self.required, self.runtime_folder)

    # The libraries that are compiled on this machine

    @functools.cached_property
    def runtime_folder(self) -> Path:
        ingredients = [repr((self.family, families.common_libcxx()))]
        ingredients += [tool.root.name for tool in (self.tool, *self.required)]
        if self.family.msvc:
            ingredients += [path.read_text("utf-8") for path in msvc.SOURCES.iterdir()]
        return folders.somewhere_writable(
            folders.tool_folder("clang-runtime", ingredients, Layout())
        )

    @functools.cached_property
    def runtime(self) -> RuntimeRecipe | None:
        """Describe them, if the target has any."""
        if self._libcxx is None:
            return None
        common, stand_in = families.common_libcxx(), self.family.msvc
        folder = self.tool.root / "lib"
        patterns = [*common.sources, *self._libcxx.sources]
        flags = [*common.build_flags, *self._libcxx.build_flags, *self.family.cxx_flags]
        if not stand_in:
            patterns += common.abi_sources
            flags += common.abi_flags
        paths = [path for pattern in patterns for path in sorted(folder.glob(pattern))]
        jobs = [
            [path.relative_to(folder).as_posix(), *flags]
            for path in paths
            if path.name not in self._libcxx.left_out
        ]
        archives = msvc.startup_archives(stand_in) if stand_in else []
        jobs = [*msvc.cxx_jobs(stand_in), *jobs] if stand_in else jobs
        archives.append((list(self._libcxx.archives), jobs))
        label = f"the C++ library for {self.tool.need.target}"
        return RuntimeRecipe(
            str(self.runtime_folder), label, self.zig, str(folder), self.clang_flags(), archives
        )

    @functools.cached_property
    def _recipe(self) -> list[Script]:
        """The file from which the front has them compiled, unless every program needs them."""
        if self.runtime is None or self.family.msvc:
            return []
        return [Script("runtime.json", msgspec.json.encode(self.runtime).decode())]


def escape_for_cmake(text: str) -> str:
    """Make text safe between double quotes."""
    return re.sub(r'([\\"$;])', r"\\\1", text)
