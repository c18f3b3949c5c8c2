"""Give folders to what we supply: one to each program, and one to all of a build's libraries."""

from __future__ import annotations

import os
import posixpath
from dataclasses import dataclass, replace
from pathlib import Path

from nox_native.base.errors import UsageError
from nox_native.host.platforms import Platform
from nox_native.model import catalogue_files, scripts, versions
from nox_native.model.catalogue import Need
from nox_native.model.lockfile import LockedTool
from nox_native.model.recipes import Exports, Layout, Recipe, Variables
from nox_native.model.requirements import PlatformRequirement
from nox_native.model.tool import Tool
from nox_native.plan import own_copies
from nox_native.plan.catalogue import advice
from nox_native.store import folders, library_records
from nox_native.store.library_records import OUR_COPIES

LIBRARIES = "libraries"
PROPRIETARY_LIBRARIES = "proprietary-libraries"
"""The folder's name if any of them is, so that it can be kept out of shared caches."""


@dataclass(frozen=True)
class Pinned:
    need: Need
    locked: LockedTool


def locate_program(pinned: Pinned, platform: Platform) -> Tool:
    return _tool_of([pinned], platform, always_ours=set())


def locate_libraries(
    wanted: list[Pinned], spare: list[Pinned], platform: Platform, always_ours: set[str]
) -> Tool:
    """Choose the folder of a build's libraries.

    An installed folder that also has some of the `spare` ones serves too, so that a build uses
    what `setup` installed for every feature. `always_ours` are the packages of which the
    system's copy must not run.
    """
    best = _tool_of(wanted, platform, always_ours)
    for root in sorted(folders.tools_folder().glob(f"*{LIBRARIES}-*")):
        record = library_records.read(root)
        if record is None or len(record.libraries) <= len(best.members):
            continue
        extra = [one for one in spare if library_records.identify(one.locked) in record.libraries]
        candidate = _tool_of([*wanted, *extra], platform, always_ours | set(record.always_ours))
        if candidate.root == root:
            best = candidate
    return best


def locate_own_copy(need: Need, platform: Platform, project_root: Path) -> Tool:
    """Describe the folder or program that `path` names under [tools]."""
    requirement = need.build_for(platform, 0)
    path = own_copies.configured_path(requirement, project_root)
    if not path.exists() or (path.is_file() and not os.access(path, os.X_OK)):
        fix = f"name the folder that has its `bin` or `lib`, or {requirement.remove_path}"
        raise UsageError(f"{need.name}: there is no folder or program at {path}", fix)
    folder = path.parent if path.is_file() else path
    root = folder.parent if folder.name in ("bin", "lib", "include") else folder
    programs = "bin" if (root / "bin").is_dir() else "."
    exports = Exports(
        bin=(programs,) if need.entry.bin else (),
        env=_existing(requirement.source.exports.env, root, platform),
        library=not need.entry.is_program,
    )
    return Tool(requirement, None, "", root, exports, path)


def _existing(variables: Variables, root: Path, platform: Platform) -> Variables:
    """Keep the variables that name something which a user's copy has too."""
    kept: Variables = {}
    for name, template in variables.items():
        value = versions.fill(template or "", {"root": str(root), "exe": platform.exe})
        if os.path.exists(value):
            kept[name] = template
    return kept


def _tool_of(members: list[Pinned], platform: Platform, always_ours: set[str]) -> Tool:
    members = sorted(members, key=lambda pinned: pinned.need.name)
    needs = [pinned.need for pinned in members]
    builds = [pinned.need.build_for(platform, pinned.locked.cuda) for pinned in members]
    archives = tuple(dict.fromkeys(one for pinned in members for one in pinned.locked.archives))
    is_library = not needs[0].entry.is_program
    name = needs[0].name
    if is_library:
        name = PROPRIETARY_LIBRARIES if any(need.entry.proprietary for need in needs) else LIBRARIES

    packages = {archive.package for archive in archives}
    layout = _layout(needs, platform, packages - always_ours if is_library else set())
    root = folders.tool_folder(name, [archive.sha256 for archive in archives], layout)
    exports = _exports(members, builds, is_library)
    tools = []
    for build, pinned in zip(builds, members, strict=True):
        tools.append(Tool(build, pinned.locked, pinned.locked.version, root, exports))

    reasons = tuple(reason for build in builds for reason in build.reasons)
    source = replace(builds[0].source, layout=layout, exports=exports)
    recipe = Recipe(name, (), catalogued=True)
    requirement = PlatformRequirement(recipe, reasons, platform=platform, source=source)
    return Tool(
        requirement,
        replace(members[0].locked, name=name, archives=archives),
        members[0].locked.version,
        root,
        exports,
        members=tuple(tools) if is_library else (),
        always_ours=tuple(sorted(always_ours)),
        host_advice=advice.ways_out(needs, platform),
    )


def _layout(needs: list[Need], platform: Platform, giving_way: set[str]) -> Layout:
    """Keep the named programs and no others. Set aside what may give way to the system's copy."""
    rules = catalogue_files.package_rules()
    files = {"bin/*.dll": "bin"} if platform.windows else {}
    aliases: dict[str, str] = {}
    wrappers = {}
    for entry in (need.entry for need in needs):
        aliases |= entry.aliases
        for program in entry.bin:
            for folder in _program_folders(platform):
                path = f"{folder}/{program}{platform.exe}"
                files[path] = posixpath.dirname(path)
        for program in () if platform.windows else entry.wrapped:
            files[f"bin/{program}"] = "libexec"
            wrappers[f"bin/{program}"] = scripts.shipped(program).text
    for package in sorted(giving_way) if platform.system == "linux" else ():
        for library in rules.system_libraries.get(package, ()):
            files[f"lib/{library}"] = OUR_COPIES
    files |= dict.fromkeys(rules.dropped_files, "")
    return Layout(files={**files, "**": "."}, aliases=aliases, scripts=wrappers)


def _program_folders(platform: Platform) -> tuple[str, ...]:
    return ("Library/bin", "bin") if platform.windows else ("bin",)


def _exports(members: list[Pinned], builds: list[PlatformRequirement], is_library: bool) -> Exports:
    platform = builds[0].platform
    variables: Variables = {}
    for build, pinned in zip(builds, members, strict=True):
        values = versions.placeholders(pinned.locked.version)
        for name, template in build.source.exports.env.items():
            variables[versions.fill(name, values)] = template and versions.fill(template, values)
    # On Windows that folder has the DLLs, which are found through PATH.
    is_on_path = platform.windows or any(pinned.need.entry.bin for pinned in members)
    return Exports(
        bin=_program_folders(platform) if is_on_path else (),
        env=variables,
        beside_programs=("Library/bin/*.dll",) if is_library and platform.windows else (),
        library=is_library,
    )
