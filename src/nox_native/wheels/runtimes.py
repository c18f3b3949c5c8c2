"""How each library that is opened at run time reaches a wheel's user: inside the wheel, or in its maker's."""

from __future__ import annotations

import os
import posixpath
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.diagnose.binaries import reader as binaries
from nox_native.host.programs import require
from nox_native.model import versions
from nox_native.plan.planner import Plan
from nox_native.store.folders import Tool
from nox_native.wheels import dependencies as requirements
from nox_native.wheels.portable.contents import LIBRARY

# ONNX Runtime's providers fail unless it loads them itself; the others stand in for BLAS and FFTW when loaded.
_NEVER_PRELOADED = re.compile(r"onnxruntime_providers|nvblas|cufftw")


@dataclass(frozen=True)
class Runtime:
    label: str
    bundled: bool
    requirements: list[str]
    folders: list[str]
    """Where the maker's wheels keep the libraries, as patterns under site-packages."""
    libraries: list[str]
    """The names of the files to load."""
    variables: dict[str, str]
    """Each variable that must hold a library's path, and that library."""
    links: dict[str, str]
    """The other names that libraries go by."""
    names: list[str]
    """Every name that a repair must leave alone."""
    files: list[str] = field(default_factory=list)
    licenses: dict[str, str] = field(default_factory=dict)
    aliases: list[str] = field(default_factory=list)
    """Empty libraries that answer to another name of a library, and lead to it."""


def choose(plan: Plan, bundle: bool | None, *, program: bool) -> list[tuple[Tool, bool]]:
    """Each run-time tool, and whether it is bundled. This needs nothing installed, so a refusal costs no download."""
    chosen = []
    for tool in plan.tools:
        recipe = tool.want.need.recipe
        if not recipe.runtime:
            continue
        if bundle and recipe.proprietary:
            raise UsageError(
                f"{tool.label} cannot be bundled: it holds NVIDIA's libraries, which are under NVIDIA's own licences",
                "leave out --bundle, and the wheel will depend on NVIDIA's wheels",
            )
        if tool.entry is None:
            raise UsageError(
                f"{tool.name} is your own copy, and a wheel's users can only get a locked release",
                f"remove the `path` of {tool.name} from {tool.want.need.setting.file} for this build",
            )
        bundled = (program and not recipe.proprietary) if bundle is None else bundle
        if not bundled and tool.entry.source != "pypi":
            raise UsageError(
                f"{tool.label} comes from no wheel that yours could depend on", "add --bundle"
            )
        chosen.append((tool, bundled))
    return chosen


def describe(plan: Plan, tool: Tool, bundled: bool, scratch: Path) -> Runtime:
    """Read an installed tool. Its recipe already says where the maker's wheel has what."""
    exports, layout = tool.exports, tool.want.source.layout
    everything = libraries(tool)
    real = [path for path in everything if not path.is_symlink()]
    links = {path.name: path.resolve().name for path in everything if path.is_symlink()}
    named = {
        variable: tool.path(value.removeprefix("{root}/"))
        for variable, value in exports.env.items()
        if value and value.startswith("{root}/")
    }
    variables = {
        variable: path.resolve().name for variable, path in named.items() if path in everything
    }
    files, owners = (real, [tool]) if bundled else ([], [])
    if (msvc := plan.tool("msvc-runtime")) and (imported := _imported(real, libraries(msvc))):
        files, owners = [*files, *imported], [*owners, msvc]  # a clean Windows has no MSVCP140.dll
    by_name = (
        []
        if variables or plan.host.system != "linux"
        else [tool.root / exports.lib[0] / each for each in links]
    )
    fields = versions.fields(tool.version)
    globs = [versions.fill(glob, fields) for glob, to in layout.files.items() if to in exports.lib]
    return Runtime(
        label=tool.label,
        bundled=bundled,
        requirements=[] if bundled else requirements.of(tool),
        folders=list(dict.fromkeys(map(posixpath.dirname, globs))) or list(exports.lib),
        libraries=[path.name for path in real if not _NEVER_PRELOADED.search(path.name)],
        variables=variables,
        links=links,
        names=[path.name for path in everything],
        files=list(map(str, files)),
        licenses={name: path for owner in owners for name, path in _licenses(owner).items()},
        aliases=[_alias(path, scratch) for path in by_name],
    )


def libraries(tool: Tool) -> list[Path]:
    paths = (path for folder in tool.exports.lib for path in tool.path(folder).iterdir())
    return sorted(path for path in paths if LIBRARY.search(path.name))


def _licenses(tool: Tool) -> dict[str, str]:
    folder = tool.root / "licenses"
    return {
        path.relative_to(folder).as_posix(): str(path)
        for path in sorted(folder.rglob("*"))
        if path.is_file()
    }


def _imported(importers: list[Path], offered: list[Path]) -> list[Path]:
    """Those of `offered` that are imported, directly or by each other."""
    left, found, pending = {path.name.lower(): path for path in offered}, [], list(importers)
    while pending:
        for each in binaries.read(pending.pop()).imports:
            if path := left.pop(each.name.lower(), None):
                found.append(path)
                pending.append(path)
    return found


def _alias(link: Path, scratch: Path) -> str:
    """A wheel cannot hold a link. But a loaded library answers to its SONAME, and dlsym searches what it needs."""
    path = scratch / link.name
    command = [
        require("cc", os.environ.get("PATH", "")),
        "-shared",
        "-nostdlib",
        f"-Wl,-soname,{link.name}",
    ]
    done = subprocess.run(
        [*command, "-Wl,--no-as-needed", "-o", path, link.resolve()],
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise NoxNativeError(
            f"cc cannot link {link.name}: {done.stderr.strip()}", "run `nox-native doctor`"
        )
    return str(path)
