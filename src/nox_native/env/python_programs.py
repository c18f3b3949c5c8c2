"""Let a tool that is written in Python run, from the entry points of its packages."""

from __future__ import annotations

import re
import shlex
import sys
from pathlib import Path
from platform import python_version
from typing import TYPE_CHECKING

from msgspec import Struct

from nox_native.model import scripts, versions
from nox_native.model.scripts import Script
from nox_native.model.tool import Tool
from nox_native.store import scripts as stored_scripts

if TYPE_CHECKING:
    from importlib.metadata import Distribution

# conda leaves the packages that suit any Python in the first of these, for its installer to move.
_CONDAS_FOLDERS = ("site-packages", "lib/python3.*/site-packages", "Lib/site-packages")
_PLAIN_NAME = re.compile(r"\w[\w.+-]*")  # it becomes a file's


class PythonPrograms(Struct, frozen=True):
    scripts: tuple[Script, ...] = ()
    """What the launchers run, and then the launchers."""
    replace_bin: bool = False
    """The tool's `bin` holds only its own Python, which must not hide the user's."""
    warning: str = ""

    @property
    def folders(self) -> list[str]:
        """The launchers' folder, if there are any."""
        return [str(stored_scripts.path_of(script).parent) for script in self.scripts[1:]]


def find(tool: Tool) -> PythonPrograms:
    """Make a launcher for each program of an installed tool's packages."""
    source = tool.need.source
    if not (source.may_be_python and tool.locked):
        return PythonPrograms()
    from packaging.utils import canonicalize_name

    from nox_native.env import python_packages

    folders = _import_folders(tool)
    installed = python_packages.found_in(folders)
    names = [canonicalize_name(versions.name_in(spec)) for spec in source.specs]
    named = [installed[name] for name in names if name in installed]
    dependencies = [name for package in named for name in python_packages.dependencies_of(package)]

    is_conda = source.kind == "conda"
    if is_conda:  # any other package has put its programs into `bin`
        for_any_python = python_packages.found_in([str(tool.root / _CONDAS_FOLDERS[0])])
        is_only_python = set(names) <= set(for_any_python)
    else:
        is_only_python = not (tool.root / "bin").exists()
    programs = _programs_of(named) or _plain_scripts(tool, is_only_python)
    if is_only_python and not programs:  # a theme or a plugin is run through what it depends on
        programs = _programs_of([installed[name] for name in dependencies if name in installed])
    if not programs:
        return PythonPrograms()

    lacking = [name for name in dependencies if name not in installed]
    if lacking and not is_conda:
        problem = f"{tool.name} cannot be run, since the lock lacks its dependency {lacking[0]}"
        return PythonPrograms(warning=f"{problem}; run `nox -s lock -- {tool.name}`")
    for package in () if is_conda else named:
        wanted = package.metadata.json.get("requires_python", "")
        if not versions.admits_python(str(wanted), python_version()):
            problem = f"{tool.name} cannot be run, since {package.name} requires Python {wanted}"
            return PythonPrograms(warning=f"{problem}; run `nox -s lock -- {tool.name}`")
    return PythonPrograms(_launchers(tool, folders, programs), is_conda and is_only_python)


def _import_folders(tool: Tool) -> list[str]:
    if tool.need.source.kind == "pypi":
        return [str(tool.root)]
    found = [path.resolve() for pattern in _CONDAS_FOLDERS for path in tool.root.glob(pattern)]
    return list(dict.fromkeys(map(str, found)))


def _plain_scripts(tool: Tool, is_only_python: bool) -> dict[str, str]:
    """Find the programs that are files, to which an installer would give a `#!` line."""
    if tool.need.source.kind == "conda":
        paths = list(tool.root.glob("python-scripts/*")) if is_only_python else []
    else:
        paths = list(tool.root.glob("bin/*"))
    programs = {}
    for path in filter(Path.is_file, sorted(paths)):
        with path.open("rb") as file:
            first_line = file.readline(200)
        is_unfinished = first_line.startswith(b"#!python") or path.parent.name != "bin"
        if is_unfinished and b"python" in first_line and _PLAIN_NAME.fullmatch(path.name):
            programs[path.name] = str(path)
    return programs


def _programs_of(packages: list[Distribution]) -> dict[str, str]:
    """Map each program's name to the function that it calls."""
    programs = {}
    for package in packages:
        for entry in package.entry_points.select(group="console_scripts"):
            if _PLAIN_NAME.fullmatch(entry.name):
                programs[entry.name] = f"{entry.module}:{entry.attr}"
    return programs


def _launchers(tool: Tool, folders: list[str], programs: dict[str, str]) -> tuple[Script, ...]:
    windows = tool.need.platform.windows
    bin_folders = [str(tool.path(folder)) for folder in tool.exports.bin]
    source = scripts.shipped("python-program.py").text
    runner = Script("run.py", f"{source}\n\nmain({programs!a}, {folders!a}, {bin_folders!a})\n")
    if tool.need.source.kind == "conda":
        python = str(tool.root / ("python.exe" if windows else "bin/python"))
    else:  # a virtual environment may be gone while an activated shell lives on
        python = getattr(sys, "_base_executable", sys.executable)

    command = [python, "-I", "-S", str(stored_scripts.path_of(runner))]
    if windows:
        quoted = " ".join(f'"{word}"'.replace("%", "%%") for word in command)
        text, ending = f'@{quoted} "%~n0" %*\n', ".cmd"
    else:
        text, ending = f'#!/bin/sh\nexec {shlex.join(command)} "${{0##*/}}" "$@"\n', ""
    first, *others = [name + ending for name in programs]
    return runner, Script(first, text, tuple(others))
