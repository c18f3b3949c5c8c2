"""Describe our toolchain for Windows: its flags, its programs, and how builds find them.

It is clang for Microsoft's ABI, with mingw-w64's headers and import libraries, and libc++. What
Microsoft's own libraries would add is in `toolchains/scripts/windows/`, and `run.windows_runtime`
compiles that.
"""

from __future__ import annotations

import functools
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nox_native.base.toml_files import read_shipped_toml
from nox_native.model import recipe_files
from nox_native.model.packages import Layout
from nox_native.model.scripts import Script
from nox_native.model.tool import Tool
from nox_native.plan.plans import Plan
from nox_native.store import folders
from nox_native.store import scripts as stored_scripts
from nox_native.windows import compiler_front

SOURCES = recipe_files.FOLDER / "scripts" / "windows"
EMPTY_LIBRARY = "empty.lib"
ROLES = ("clang", "clang++", "link", "lib", "ar", "ranlib")


@functools.cache
def facts() -> dict[str, Any]:
    return read_shipped_toml(SOURCES / "toolchain.toml")


@dataclass(frozen=True)
class WindowsCompiler:
    tool: Tool
    required: tuple[Tool, ...]
    """The tools that have Windows' headers and libraries."""

    @staticmethod
    def of(plan: Plan, tool: Tool) -> WindowsCompiler:
        return WindowsCompiler(tool, tuple(filter(None, map(plan.tool, tool.need.source.requires))))

    @property
    def zig(self) -> Path:
        return self.tool.path(self.tool.exports.provides[0])

    @property
    def libcxx(self) -> Path:
        return self.tool.root / "lib" / "libcxx"

    @functools.cached_property
    def runtime(self) -> Path:
        """The folder of the libraries that are compiled on this machine."""
        ingredients = [path.read_text("utf-8") for path in SOURCES.iterdir()]
        ingredients += [tool.root.name for tool in (self.tool, *self.required)]
        return folders.somewhere_writable(
            folders.tool_folder("windows-runtime", ingredients, Layout())
        )

    @property
    def scripts(self) -> list[Script]:
        """Those that the flags name."""
        if self.tool.need.platform.windows:
            return [self._library_names]
        return [self._header_names, self._library_names]

    def clang_flags(self) -> list[str]:
        flags = [*self._language_flags(), f"-resource-dir={(self.tool.root / 'lib').as_posix()}"]
        return [*flags, f"-stdlib++-isystem{(self.libcxx / 'include').as_posix()}"]

    def libclang_flags(self) -> list[str]:
        """bindgen adds clang's own headers with `-isystem`, and libc++'s must come before those."""
        return [*self._language_flags(), f"-I{(self.libcxx / 'include').as_posix()}"]

    def front(self) -> Script:
        """Make the program that answers to the name of each part of the toolchain."""
        linker = [*facts()["linker-flags"], f"/libpath:{self.runtime}"]
        linker.append(f"/vfsoverlay:{stored_scripts.path_of(self._library_names)}")
        source = Path(compiler_front.__file__).read_text("utf-8")
        call = f"main({str(self.zig)!a}, {self.clang_flags()!a}, {linker!a})"
        first, *others = [self.name_of(role) for role in ROLES]
        # A virtual environment may be gone while the generated cargo config lives on.
        python = getattr(sys, "_base_executable", sys.executable)
        return Script(first, f"{source}\n\n{call}\n", tuple(others), python=python)

    def name_of(self, role: str) -> str:
        return f"{self.tool.need.target}-{role}{self.tool.need.platform.exe}"

    def _folders(self, name: str) -> list[Path]:
        return [tool.root / name for tool in self.required]

    def _language_flags(self) -> list[str]:
        flags = [f"--target={self.tool.need.target}", *facts()["clang-flags"]]
        flags += [f"-idirafter{folder.as_posix()}" for folder in self._folders("include")]
        if not self.tool.need.platform.windows:
            flags += ["-ivfsoverlay", str(stored_scripts.path_of(self._header_names))]
        return flags

    @functools.cached_property
    def _header_names(self) -> Script:
        """With this, clang finds `Windows.h` on a disk that minds case."""
        folder = self._folders("include")[0]
        return _overlay(folder, {path.name: path for path in folder.glob("*.h")})

    @functools.cached_property
    def _library_names(self) -> Script:
        """With this, lld finds `libuser32.a` as `User32.lib`."""
        paths = [path for folder in self._folders("lib") for path in folder.glob("lib*.a")]
        names = {f"{path.stem.removeprefix('lib')}.lib": path for path in paths}
        names |= {
            f"{name}.lib": self.runtime / EMPTY_LIBRARY for name in facts()["empty-libraries"]
        }
        return _overlay(self.runtime, names)


def _overlay(folder: Path, files: dict[str, Path]) -> Script:
    """Make a file that has LLVM's programs see `files` in `folder`, under names in any case."""
    entries = [
        {"type": "file", "name": name, "external-contents": str(files[name])}
        for name in sorted(files)
    ]
    root = {"type": "directory", "name": str(folder), "contents": entries}
    overlay = {"version": 0, "case-sensitive": "false", "roots": [root]}
    return Script("overlay.yaml", json.dumps(overlay, ensure_ascii=False))


def among(plan: Plan) -> list[WindowsCompiler]:
    compilers = [tool for tool in plan.tools if tool.package.is_compiler]
    return [
        WindowsCompiler.of(plan, one) for one in compilers if one.need.target.system == "windows"
    ]
