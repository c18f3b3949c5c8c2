"""Decide how each run-time library reaches a wheel's user: inside the wheel, or in its maker's."""

from __future__ import annotations

import posixpath
import re
from pathlib import Path

from nox_native.base import processes
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.binaries.reader import read_binary
from nox_native.bundle.runtimes import libraries_of, variables_of
from nox_native.host import programs
from nox_native.model import versions
from nox_native.model.tool import Tool
from nox_native.plan.plans import Plan
from nox_native.wheels import dependencies, macos
from nox_native.wheels.dependencies import Dependency
from nox_native.wheels.portable.fitting import Runtime

# ONNX Runtime's providers, and the plugins of what they use, fail unless their owner loads them
# or the machine has their driver. The rest would replace BLAS, FFTW or malloc in the whole process.
_NEVER_PRELOADED = re.compile(
    r"onnxruntime_providers|tensorrt_(plugins|shim)|openvino_\w+_plugin|tbbbind"
    r"|nvblas|cufftw|tbbmalloc"
)


def choose(plan: Plan, bundle: bool | None, *, is_program: bool) -> list[tuple[Tool, bool]]:
    """List each run-time tool, and whether it is bundled. Nothing needs to be installed yet."""
    chosen = []
    for tool in plan.tools:
        if not tool.package.is_runtime:
            continue
        if bundle and tool.package.proprietary:
            raise UsageError(
                f"{tool.label} cannot be bundled: it holds NVIDIA's libraries, which are under NVIDIA's own licences",
                "leave out --bundle, and the wheel will depend on NVIDIA's wheels",
            )
        if tool.locked is None:
            raise UsageError(
                f"{tool.name} is your own copy, and a wheel's users can only get a locked release",
                f"remove the `path` of {tool.name} from {tool.need.setting.file} for this build",
            )
        bundled_by_default = is_program and not tool.package.proprietary
        bundled = bundled_by_default if bundle is None else bundle
        if not bundled and tool.locked.source != "pypi":
            problem = f"{tool.label} comes from no wheel that yours could depend on"
            raise UsageError(problem, "add --bundle")
        chosen.append((tool, bundled))
    return chosen


def describe(
    plan: Plan, tool: Tool, bundled: bool, to_add: list[Dependency], search_path: str, scratch: Path
) -> Runtime:
    """Read from an installed tool what a wheel must do to load it."""
    libraries = libraries_of(tool)
    real_files = [path for path in libraries if not path.is_symlink()]
    links = [path for path in libraries if path.is_symlink()]
    # A linked program asks for a macOS library by its install name, and a wheel has no links.
    must_rename = bundled and plan.host.system == "macos"
    shipped_as = {
        path: macos.install_name(path) if must_rename else path.name for path in real_files
    }
    variables = {name: shipped_as[path] for name, path in variables_of(tool).items()}

    files = {shipped_as[path]: str(path) for path in real_files} if bundled else {}
    licenses = _licenses(tool) if bundled else {}
    msvc = plan.tool("msvc-runtime")  # a clean Windows has no MSVCP140.dll
    if msvc and (imported := _imported_among(libraries_of(msvc), real_files)):
        files |= {path.name: str(path) for path in imported}
        licenses |= _licenses(msvc)

    # Without a variable that holds its path, a library is opened by any of its names.
    opened_by_name = not variables and plan.host.system == "linux"
    needed = [] if bundled else dependencies.needed_for(tool)
    aliases = [_make_alias(link, search_path, scratch) for link in links if opened_by_name]
    return Runtime(
        label=tool.label,
        bundled=bundled,
        requirements=[str(dependency) for dependency in to_add],
        needs=[str(dependency) for dependency in needed],
        any_release=not all(dependency.is_exact for dependency in needed),
        folders=_folders_in_makers_wheels(tool),
        libraries=[name for name in shipped_as.values() if not _NEVER_PRELOADED.search(name)],
        variables=variables,
        imported_by_plugin=[link.resolve().name for link in links] if tool.package.plugin else [],
        links={link.name: link.resolve().name for link in links},
        names=[path.name for path in libraries],
        files=files,
        licenses=licenses,
        aliases=aliases,
        data={},
    )


def _folders_in_makers_wheels(tool: Tool) -> list[str]:
    """Read from the recipe's `files` where the maker's wheels keep the libraries."""
    placeholders = versions.placeholders(tool.version)
    folders = []
    for pattern, destination in tool.need.source.layout.files.items():
        if destination in tool.exports.lib:
            folders.append(posixpath.dirname(versions.fill(pattern, placeholders)))
    return list(dict.fromkeys(folders or tool.exports.lib))


def _licenses(tool: Tool) -> dict[str, str]:
    folder = tool.root / "licenses"
    texts = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): str(path) for path in texts}


def _imported_among(offered: list[Path], importers: list[Path]) -> list[Path]:
    """Pick those of `offered` that `importers` need, directly or through each other."""
    not_yet_needed = {path.name.lower(): path for path in offered}
    needed = []
    pending = list(importers)
    while pending:
        for wanted in read_binary(pending.pop()).imports:
            if path := not_yet_needed.pop(wanted.name.lower(), None):
                needed.append(path)
                pending.append(path)
    return needed


def _make_alias(link: Path, search_path: str, scratch: Path) -> str:
    """Build an empty library that stands in for a link, which a wheel cannot hold.

    It has the link's name as its SONAME, and depends on the real library. Once loaded it answers
    to that name, and dlsym searches its dependencies.
    """
    alias = scratch / link.name
    compiler = programs.require("cc", search_path)
    command = [compiler, "-shared", "-nostdlib", f"-Wl,-soname,{link.name}"]
    linked = processes.capture([*command, "-Wl,--no-as-needed", "-o", alias, link.resolve()])
    if not linked.ok:
        problem = f"cc cannot link {link.name}: {linked.errors.strip()}"
        raise NoxNativeError(problem, "run `nox-native doctor`")
    return str(alias)
