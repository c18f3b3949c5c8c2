"""Install tools, including the two that planning itself can need: cargo and uv.

The HTTP client takes longer to import than a whole run that downloads nothing, so whatever uses
it is imported only when it is needed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

from nox_native.base import file_locks, report
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.host import platforms, programs
from nox_native.model.packages import RUST, UV
from nox_native.model.provisions import LeftOut, UsersCopy
from nox_native.model.tool import Tool
from nox_native.plan import own_copies, rust
from nox_native.plan.host import Host
from nox_native.plan.provide import Policy, provide
from nox_native.plan.resolve import builds_to_lock
from nox_native.project import config
from nox_native.project.cargo import Cargo
from nox_native.project.discovery import Project
from nox_native.project.selection import Selection
from nox_native.sources.resolve import Indexes
from nox_native.store import folders, locations, marker, moving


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
    is_usable = tool.installed and moving.mend(tool.root, tool.label)
    is_usable = is_usable and marker.looks_whole(tool.root, tool.search_folders)
    return is_usable and not (verify and marker.damaged_files(tool.root))


def unpack_own_archive(tool: Tool) -> Tool:
    """Make the user's own copy of a tool ready for use, if it comes in an archive."""
    if tool.own_copy is None or not own_copies.is_archive(tool.need, tool.own_copy):
        return tool
    from nox_native.store import own_archives

    own_archives.unpack(tool.need, tool.own_copy)
    return own_copies.identify(tool)


def find_cargo(
    project: Project,
    selection: Selection,
    *,
    read_only: bool = False,
    along_with: Callable[[], list[Tool]] = list,
) -> Cargo | None:
    """Return the cargo to ask. Unless `read_only`, install our Rust if the project needs it.

    `along_with` lists tools to download at the same time.
    """
    # These come before any unwanted download.
    report.warn_once(*rust.toolchain_file_warnings(project, selection))
    our_rust = rust.locate(project, selection, indexes(project))
    if our_rust and not read_only:
        install_missing([our_rust] if our_rust.installed else [our_rust, *along_with()], project)
    return rust.cargo_for(project, selection, our_rust)


def require_cargo(project: Project, selection: Selection, problem: str) -> Cargo:
    """Like `find_cargo`, but a project with no Rust is refused with `problem`."""
    cargo = find_cargo(project, selection)
    if cargo is None:
        raise UsageError(problem, "set `manifest` in the config")
    return cargo


def indexes(project: Project, *, read_only: bool = False) -> Indexes:
    """Return the indexes that a plan asks for versions. If `read_only`, they install nothing."""
    return Indexes(
        project.working_folder,
        folders.package_lists(),
        get_uv=lambda: uv_for(project, read_only=read_only),
        get_cargo=lambda: cargo_for_tools(project, read_only=read_only),
    )


def cargo_for_tools(project: Project, *, read_only: bool = False) -> str:
    """Return the cargo that builds tools. A project with no Rust may need the tested one."""
    if cargo := find_cargo(project, Selection(), read_only=read_only):
        return cargo.program
    return programs.host_cargo() or _tested_program(RUST, project, read_only)


def uv_for(project: Project, *, read_only: bool = False) -> str:
    """Return the path of the user's own uv, or else of the tested one."""
    host = Host(project)
    need = project.config.need(UV, "the lock", host.platform)
    provision = provide(need, host, Policy(project.config))
    if isinstance(provision, UsersCopy):
        own = own_copies.locate(provision.need, project.root)
        return "" if read_only and not own.installed else str(unpack_own_archive(own).key_files[0])
    if isinstance(provision, LeftOut) and provision.left_to:
        return programs.require(UV)
    return _tested_program(UV, project, read_only)


def _tested_program(name: str, project: Project, read_only: bool) -> str:
    """Install a tool apart from any lock file, and return its main program.

    If `read_only`, returns "" unless it is there already.
    """
    defaults, host = config.parse(), platforms.host()
    builds = builds_to_lock(defaults.need(name, "the lock", host), defaults)
    if not builds:
        raise NoxNativeError(f"we have no {name} for {host.name}", f"install {name} yourself")
    build = builds[0]
    locked = build.tested_pin() or indexes(project).newest(build)
    tool = rust.folder_of(build, locked, []) if name == RUST else locations.locate(build, locked)
    if not read_only:
        install_missing([tool], project)
    return str(tool.path(tool.exports.provides[0])) if tool.installed else ""
