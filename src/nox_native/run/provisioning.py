"""Install tools, including the two that planning itself can need: cargo and uv.

The HTTP client takes longer to import than a whole run that downloads nothing, so whatever uses
it is imported only when it is needed.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from nox_native.base import file_locks, report
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.host import platforms, programs
from nox_native.model.recipes import RUST, UV
from nox_native.model.requirements import PlatformRequirement
from nox_native.model.tool import Tool
from nox_native.plan import matching, own_copies, rust
from nox_native.project import config
from nox_native.project.cargo import Cargo
from nox_native.project.discovery import Project
from nox_native.project.selection import Selection
from nox_native.sources.resolve import Indexes
from nox_native.store import folders, marker


def install_missing(tools: Iterable[Tool], project: Project, *, verify: bool = False) -> list[Tool]:
    """Keep `prune` off each tool, and install those that are missing or, with `verify`, damaged.

    Returns the tools that had to be installed. Those that cargo builds are left to `cargo_tools`.
    """
    missing = {}
    for tool in tools:
        if tool.locked and not tool.is_built_by_cargo and not hold_and_check(tool, verify=verify):
            missing[tool.root] = tool
    if missing:
        from nox_native.store import install

        install.install(list(missing.values()), project.working_folder)
    return list(missing.values())


def hold_and_check(tool: Tool, *, verify: bool) -> bool:
    """Keep `prune` off a tool, and tell whether it can be used as it is."""
    file_locks.hold_shared(str(folders.usage_lock(tool.root)))
    is_usable = tool.installed and marker.looks_whole(tool.root, tool.search_folders)
    return is_usable and not (verify and marker.damaged_files(tool.root))


def unpack_own_archive(tool: Tool) -> Tool:
    """Make the user's own copy of a tool ready for use, if it comes in an archive."""
    if tool.own_copy is None or not own_copies.is_archive(tool.requirement, tool.own_copy):
        return tool
    from nox_native.store import own_archives

    own_archives.unpack(tool.requirement, tool.own_copy)
    return own_copies.identify(tool)


def find_cargo(project: Project, selection: Selection, *, read_only: bool = False) -> Cargo | None:
    """Return the cargo to ask. Unless `read_only`, install our Rust if the project needs it."""
    our_rust = None
    if rust.uses_our_rust(project):
        # Warn before a download that may be unwanted.
        report.warn_once(*rust.toolchain_file_warnings(project))
        our_rust = rust.locate_our_rust(project, selection, indexes(project))
        if not read_only:
            install_missing([our_rust], project)
    return rust.cargo_for(project, selection, our_rust, read_only=read_only)


def require_cargo(project: Project, selection: Selection, problem: str) -> Cargo:
    """Like `find_cargo`, but a project with no Rust is refused with `problem`."""
    cargo = find_cargo(project, selection)
    if cargo is None:
        raise UsageError(problem, "set `manifest` in the config")
    return cargo


def indexes(project: Project) -> Indexes:
    """Return the indexes that a plan asks for versions."""
    return Indexes(
        project.working_folder,
        folders.package_lists(),
        get_uv=lambda: install_uv(project),
        get_cargo=lambda: cargo_for_tools(project),
    )


def cargo_for_tools(project: Project) -> str:
    """Return the cargo that builds tools. A project with no Rust may need the tested one."""
    if cargo := find_cargo(project, Selection()):
        return cargo.program
    return programs.host_cargo() or _install_tested(RUST, project)


def install_uv(project: Project) -> str:
    """Return the path of the user's own uv, or else install the tested one."""
    setting = project.config.setting(UV)
    if setting.left_to_host:
        return programs.require(UV)
    if setting.path:
        own = own_copies.locate(replace(_default_build(UV), setting=setting), project.root)
        return str(unpack_own_archive(own).key_files[0])
    return _install_tested(UV, project)


def _install_tested(name: str, project: Project) -> str:
    """Install a tool apart from any lock, and return its main program."""
    build = _default_build(name)
    tool = folders.locate(build, build.tested_pin() or indexes(project).newest(build))
    install_missing([tool], project)
    return str(tool.path(tool.exports.provides[0]))


def _default_build(name: str) -> PlatformRequirement:
    defaults, host = config.parse(), platforms.host()
    builds = matching.every_build_on(host, defaults.require(name, "the lock"), defaults)
    if not builds:
        raise NoxNativeError(f"we have no {name} for {host.name}", f"install {name} yourself")
    return builds[0]
