"""Locate a tool that the user already has: `path` under [tools]."""

from __future__ import annotations

import os
import re
from pathlib import Path

from msgspec import Struct

from nox_native.base.errors import UsageError
from nox_native.base.records import replace
from nox_native.host import platforms
from nox_native.model import versions
from nox_native.model.needs import Build, Need
from nox_native.model.packages import Exports
from nox_native.model.rules import Variables
from nox_native.model.tool import Tool
from nox_native.plan import own_sdks
from nox_native.store import locations, marker
from nox_native.store.placement import is_named_like_archive

_NOT_UNPACKED = Exports(provides=(".",))
# Where installers, distributions and Python environments keep what we keep in `{ours}`.
_USUAL_FOLDERS = (
    *("{ours}", ".", "bin", "lib", "lib64", "lib/*-linux-gnu", "Scripts", "Library/{ours}"),
    *("lib/python*/site-packages", "Lib/site-packages", "*/{ours}", "../{ours}", "*"),
)
_FOLDERS_BELOW_A_ROOT = ("bin", "lib", "lib64", "include")


def build_for(need: Need) -> Build:
    """Choose the source that says how the user's copy is used, if need be another platform's."""
    platform = need.platform or platforms.host()
    sources = need.package.sources_like(platform, need.cross_triple)
    if not sources:
        problem = f"we do not know how {need.name} is used on {platform.name}"
        raise UsageError(problem, need.remove_path)
    return replace(need, platform=platform).from_source(sources[0])


def locate(need: Need, project_root: Path) -> Tool:
    """Describe the user's copy. For one in an archive, call `identify` after unpacking it."""
    build = build_for(need)
    path = _configured_path(build, project_root)
    if build.package.catalogued:
        return _locate_catalogued(build, path)
    if not path.exists():
        fix = f"correct it, or {build.remove_path}"
        raise UsageError(f"{build.name}: there is nothing at {path}", fix)

    in_archive = is_archive(build, path)
    root = locations.own_archive_folder(build, path) if in_archive else path
    if build.package.user_defined:
        version = build.setting.version
        return Tool(build, None, version, root, build.source.exports, path)
    unidentified = Tool(build, None, "", root, _NOT_UNPACKED, path)
    if in_archive and not marker.looks_whole(root, [root / "lib", root / "bin"]):
        return unidentified
    return identify(unidentified)


def _locate_catalogued(build: Build, path: Path) -> Tool:
    """Describe a copy that is laid out as its maker meant, with `bin`, `lib` and `include`."""
    if not path.exists() or (path.is_file() and not os.access(path, os.X_OK)):
        fix = f"name the folder that has its `bin` or `lib`, or {build.remove_path}"
        raise UsageError(f"{build.name}: there is no folder or program at {path}", fix)
    folder = path.parent if path.is_file() else path
    root = folder.parent if folder.name in ("bin", "lib", "include") else folder
    variables: Variables = {}
    for name, template in build.source.exports.env.items():
        value = versions.fill(template or "", {"root": str(root), "exe": build.platform.exe})
        if os.path.exists(value):
            variables[name] = template
    has_programs = build.package.entry and build.package.entry.programs
    programs = "bin" if (root / "bin").is_dir() else "."
    exports = Exports(
        bin=(programs,) if has_programs else (), env=variables, library=build.package.is_library
    )
    return Tool(build, None, "", root, exports, path)


def _configured_path(build: Build, project_root: Path) -> Path:
    """Make the tool's `path` absolute. It may have been pasted with quotes, or start with `~`."""
    written = build.setting.path.strip().strip('"')
    return Path(os.path.abspath(project_root / os.path.expanduser(written)))


def is_archive(build: Build, path: Path) -> bool:
    """Tell whether a path must be unpacked. Otherwise it is a folder, or the tool's main file."""
    package = build.package
    always_unpacked = package.user_defined or package.own_sdk is not None
    return path.is_file() and (always_unpacked or is_named_like_archive(path.name))


def identify(tool: Tool) -> Tool:
    """Find the tool's files in the user's copy, and aim the recipe's exports at them."""
    if tool.exports is not _NOT_UNPACKED:
        return tool
    if sdk := tool.package.own_sdk:
        return own_sdks.identify(tool, sdk)

    build, ours = tool.need, tool.need.source.exports
    moved = _find_main_file(tool)
    exports = Exports(
        bin=tuple(moved.path(folder) for folder in ours.bin),
        lib=tuple(moved.path(folder) for folder in ours.lib),
        env=moved.variables(ours.env | tool.package.own_copy.env),
        # A copy that is laid out as its maker meant finds its own files without flags.
        flags={name: kept for name in ours.flags if (kept := _without_root(ours.flags[name]))},
        provides=(moved.file.relative_to(moved.root).as_posix(),),
        beside_programs=tuple(moved.path(pattern) for pattern in ours.beside_programs),
    )
    reasons = tuple(
        replace(reason, env=moved.variables(reason.env), links=moved.path(reason.links))
        for reason in build.reasons
    )
    build = replace(build, reasons=reasons)
    return replace(tool, need=build, root=moved.root, exports=exports)


class _Relocation(Struct, frozen=True):
    """Where the user's copy keeps the folder that holds our copy's main file."""

    our_folder: str
    folder: Path
    file: Path
    exe: str

    @property
    def root(self) -> Path:
        return self.folder.parent if self.folder.name in _FOLDERS_BELOW_A_ROOT else self.folder

    def path(self, ours: str) -> str:
        """Convert a path under our copy's root to one under theirs."""
        top, slash, rest = ours.partition("/")
        if top != self.our_folder:
            return ours
        return self.folder.relative_to(self.root).as_posix() + slash + rest

    def variables(self, templates: Variables) -> Variables:
        """Convert variables, leaving out those that name something which this copy lacks."""
        variables: Variables = {}
        for name, template in templates.items():
            if template == "{file}":
                variables[name] = f"{{root}}/{self.file.relative_to(self.root).as_posix()}"
            elif template and template.startswith("{root}/"):
                relative = self.path(versions.fill(template, {"exe": self.exe})[len("{root}/") :])
                if (self.root / relative).exists():
                    variables[name] = f"{{root}}/{relative}".replace("/./", "/").removesuffix("/.")
            else:
                variables[name] = template
        return variables


def _find_main_file(tool: Tool) -> _Relocation:
    build = tool.need
    platform = build.platform
    our_folder, _, name = build.source.exports.provides[0].partition("/")
    if not name:
        our_folder, name = ".", our_folder
    if our_folder in build.source.exports.bin:  # the source may be another platform's
        name = name.removesuffix(".exe").removesuffix("{exe}") + "{exe}"
    name = versions.fill(name, {"exe": platform.exe})
    subfolder, _, file_name = name.rpartition("/")
    pattern = tool.package.own_copy.file.get(platform.system) or re.escape(file_name)

    if tool.root.is_file():
        candidates = [tool.root]
    else:
        places = [folder.format(ours=our_folder) for folder in _USUAL_FOLDERS]
        candidates = []
        for place in places:
            files = tool.root.glob(os.path.join(place, subfolder, "*"))
            candidates += sorted(files, key=lambda file: (len(file.name), file))
    for candidate in candidates:
        if re.fullmatch(pattern, candidate.name, re.IGNORECASE) and candidate.is_file():
            file = Path(os.path.normpath(candidate))
            return _Relocation(our_folder, file.parents[name.count("/")], file, platform.exe)
    raise UsageError(
        f"{tool.own_copy} does not hold {name}, which {tool.name} for {platform.name} has",
        f"name that file or its folder, or {build.remove_path}",
    )


def _without_root(flags: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(flag for flag in flags if "{root}" not in flag)
