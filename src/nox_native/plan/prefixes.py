"""Give folders to what we supply of the catalogue: one to each program, and one to the libraries.

Such a prefix holds exactly the build's own packages, whatever else the store has.
"""

from __future__ import annotations

import os
import posixpath

from nox_native.base.records import replace
from nox_native.host import platforms
from nox_native.host.platforms import Platform
from nox_native.model import conda_rules, scripts, versions
from nox_native.model.lockfile import LockedTool
from nox_native.model.needs import Build
from nox_native.model.packages import Exports, Layout, Package, Role
from nox_native.model.provisions import Ours, Provision, UsersCopy
from nox_native.model.rules import Variables
from nox_native.model.tool import Prefix, Tool
from nox_native.plan import advice
from nox_native.plan.host import Host
from nox_native.project.config import Config
from nox_native.store import library_caches, locations, migrate
from nox_native.store.library_records import OUR_COPIES

LIBRARIES = "libraries"
PROPRIETARY_LIBRARIES = "proprietary-libraries"
"""The folder's name if any of them is, so that it can be kept out of shared caches."""
_ON_PATH = "on-path"

Pinned = tuple[Build, LockedTool]


def withheld_packages(provisions: list[Provision], config: Config) -> set[str]:
    """Name the conda packages of each library for which the user has ruled our copy out."""
    chosen = [
        config.packages[name] for name, setting in config.tools.items() if not setting.is_for_us
    ]
    chosen += [one.need.package for one in provisions if isinstance(one, UsersCopy)]
    libraries = [package for package in chosen if package.catalogued and package.is_library]
    return conda_rules.read().parts_of(name for one in libraries for name in one.conda_names[:1])


def locate(provisions: list[Provision], withheld: set[str], host: Host) -> list[Tool]:
    tools, always_ours = [], []
    by_platform: dict[Platform, list[Pinned]] = {}
    for one in provisions:
        if not (isinstance(one, Ours) and one.locked and one.need.package.catalogued):
            continue
        if not one.need.package.is_library:
            tools.append(_prefix_of([(one.need, one.locked)], Prefix()))
            continue
        by_platform.setdefault(one.need.platform, []).append((one.need, one.locked))
        # The system's copy must not run where it is known not to suit, or a version was asked for.
        if one.hosts_flaw or one.need.setting.version:
            always_ours.append(one.need.package.conda_names[0])
    for libraries in by_platform.values():
        prefix = _withholding(withheld, libraries, host)
        tools.append(_prefix_of(libraries, replace(prefix, always_ours=tuple(sorted(always_ours)))))
    return tools


def without(withheld: set[str], tool: Tool, host: Host) -> Tool:
    """Make a prefix of a user's conda tool, if it brings along a library that must be withheld."""
    if not (tool.locked and tool.is_users_conda_tool):
        return tool
    prefix = _withholding(withheld, [(tool.need, tool.locked)], host)
    if not prefix.withheld:
        return tool
    root = locations.prefix_folder(tool.locked, tool.need.source.layout, prefix)
    return migrate.in_older_folder(replace(tool, root=root, prefix=prefix))


def _withholding(withheld: set[str], members: list[Pinned], host: Host) -> Prefix:
    named = conda_rules.read().parts_of(
        name for build, _ in members for name in build.package.conda_names
    )
    packages = {archive.package for _, locked in members for archive in locked.archives}
    came_along = (withheld & packages) - named
    if not came_along:
        return Prefix()
    on_loaders_path = host.variable("LD_LIBRARY_PATH").split(os.pathsep)
    return Prefix((), tuple(sorted(came_along)), tuple(filter(os.path.isabs, on_loaders_path)))


def _prefix_of(members: list[Pinned], prefix: Prefix) -> Tool:
    members = sorted(members, key=lambda member: member[0].name)
    builds = [build for build, _ in members]
    first, platform = builds[0], builds[0].platform
    archives = tuple(dict.fromkeys(one for _, locked in members for one in locked.archives))

    package, giving_way = first.package, set[str]()
    if package.is_library:
        is_proprietary = any(build.package.proprietary for build in builds)
        name = PROPRIETARY_LIBRARIES if is_proprietary else LIBRARIES
        package = Package(name, (), Role.LIBRARY, "host", entry=package.entry)
        if first.target.platform == platforms.host():  # no other system's copies are at hand
            giving_way = {archive.package for archive in archives} - set(prefix.always_ours)
    locked = replace(members[0][1], name=package.name, archives=archives)
    layout = _layout(builds, locked, giving_way)
    exports = _exports(members, platform)
    root = locations.prefix_folder(locked, layout, prefix)

    whole = replace(
        first,
        package=package,
        reasons=tuple(reason for build in builds for reason in build.reasons),
        source=replace(first.source, layout=layout, exports=exports),
    )
    parts = tuple(Tool(build, its, its.version, root, exports) for build, its in members)
    tool = Tool(
        whole,
        locked,
        locked.version,
        root,
        exports,
        members=parts if package.is_library else (),
        prefix=prefix,
        host_advice=advice.ways_out(list(builds), platform.system),
    )
    return migrate.in_older_folder(tool)


def _layout(builds: list[Build], locked: LockedTool, giving_way: set[str]) -> Layout:
    """Keep the named programs and no others. Set aside what may give way to the system's copy."""
    rules, platform = conda_rules.read(), builds[0].platform
    files = {"bin/*.dll": "bin"} if platform.windows else {}
    aliases: dict[str, str] = {}
    written: dict[str, str] = {}
    for entry in filter(None, (build.package.entry for build in builds)):
        aliases |= _paths_for(platform, entry.aliases)
        written |= _paths_for(platform, entry.writes)
        files |= entry.keeps
        for program in (*entry.programs, *entry.helpers):
            for folder in _program_folders(platform):
                path = f"{folder}/{program}{platform.exe}"
                files[path] = posixpath.dirname(path)
        for program in entry.programs if entry.helpers else ():
            written[f"{_ON_PATH}/{program}"] = scripts.shipped(_ON_PATH).text
        for program in () if platform.windows else entry.wrapped:
            files[f"bin/{program}"] = "libexec"
            written[f"bin/{program}"] = scripts.shipped(program).text
    for cache in rules.caches_of(locked):
        files.setdefault(f"bin/{cache.program}", library_caches.PROGRAMS)
    for package in sorted(giving_way) if platform.system == "linux" else ():
        for library in rules.system_libraries.get(package, ()):
            files[f"lib/{library}"] = OUR_COPIES
    files |= dict.fromkeys(rules.dropped_files, "")
    return Layout(files={**files, "**": "."}, aliases=aliases, scripts=written)


def _paths_for(platform: Platform, by_path: dict[str, str]) -> dict[str, str]:
    return {
        path: value
        for path, value in by_path.items()
        if platform.windows or not path.startswith("Library/")
    }


def _program_folders(platform: Platform) -> tuple[str, ...]:
    return ("Library/bin", "bin") if platform.windows else ("bin",)


def _exports(members: list[Pinned], platform: Platform) -> Exports:
    variables: Variables = {}
    for build, locked in members:
        values = versions.placeholders(locked.version)
        for name, template in build.source.exports.env.items():
            variables[name] = template and versions.fill(template, values)
    packages = [build.package for build, _ in members]
    is_library = packages[0].is_library
    # On Windows that folder has the DLLs, which are found through PATH.
    is_on_path = platform.windows or any(one.entry and one.entry.programs for one in packages)
    has_helpers = any(one.entry and one.entry.helpers for one in packages)
    folders = (_ON_PATH,) if has_helpers else _program_folders(platform)
    return Exports(
        bin=folders if is_on_path else (),
        env=variables,
        beside_programs=("Library/bin/*.dll",) if is_library and platform.windows else (),
        library=is_library,
    )
