"""List a project's engine caches, and what their contents depend on."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from msgspec import Struct

from nox_native.base.errors import UsageError
from nox_native.base.files import sha256_of
from nox_native.engine_cache import machine_parts
from nox_native.engine_cache.cache_folder import contains
from nox_native.engine_cache.fingerprint import Fingerprint
from nox_native.engine_cache.inputs import CacheInputs, CacheSpec, Watch
from nox_native.model.crates import Graph
from nox_native.model.packages import CrateCache, EngineSupport
from nox_native.model.tool import Tool
from nox_native.plan.plans import Plan
from nox_native.project.discovery import Project
from nox_native.store import folders

if sys.platform == "win32":
    import platformdirs


class Cache(Struct):
    path: str
    built_in: bool
    """True if a package names it, and not just the configuration."""
    crates: list[str]
    """The crates whose versions shape its engines."""
    watch: list[Watch] = []


def user_cache() -> Path:
    """Return the folder that Rust's `dirs::cache_dir` gives. A variable moves it only on Linux."""
    if sys.platform == "win32":
        return platformdirs.user_cache_path()
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Caches"
    chosen = os.environ.get("XDG_CACHE_HOME", "")
    return Path(chosen) if os.path.isabs(chosen) else Path.home() / ".cache"


def record_folder() -> Path:
    return user_cache() / "nox-native" / "engines"


def protected_folders(project: Project) -> dict[str, str]:
    """List the folders that no cache may be or contain, by the name that messages use."""
    protected = {"home": Path.home(), "project": project.root, "user cache": user_cache()}
    if project.manifest:
        protected["crate"] = project.manifest.parent
    protected["toolchain"] = folders.home()
    protected["record"] = record_folder()
    return {name: str(path) for name, path in protected.items()}


def of_project(project: Project, graph: Graph) -> list[Cache]:
    """List the caches of the graph's crates, and the configured ones.

    Settings that lead to the same folder add up.
    """
    supports = [package.engines for package in project.config.packages.values() if package.engines]
    engine_crates = [name for support in supports for name in support.crates]
    built_in = _built_in_folders(supports)
    caches: dict[str, Cache] = {}

    def cache_at(path: Path) -> Cache:
        real_path = os.path.realpath(path)
        if real_path in built_in:
            path, _ = built_in[real_path]
        new = Cache(os.path.abspath(path), real_path in built_in, list(engine_crates))
        return caches.setdefault(real_path, new)

    for path, known in built_in.values():
        for crate in graph:
            if crate.name != known.crate:
                continue
            cache = cache_at(path)
            if crate.folder:  # only a local crate can change without a new version
                cache.watch += [(crate.name, crate.folder, pattern) for pattern in known.watch]

    for setting in project.config.engine_caches:
        for written in setting.dirs:
            expanded = os.path.expanduser(written.replace("{user-cache}", str(user_cache())))
            cache = cache_at(project.root / expanded)
            cache.watch += [("", str(project.root), pattern) for pattern in setting.watch]
            cache.crates += setting.crates

    _refuse_nested(list(caches))
    return list(caches.values())


def inputs_of(plan: Plan) -> CacheInputs | None:
    """Gather what the check before each run needs. Returns None if there is no cache to check."""
    library_parts: Fingerprint = {}
    reaches_library = False
    for tool in plan.tools:
        if tool.package.engines:
            library_parts.setdefault(tool.package.engines.title, describe_library(tool))
            reaches_library = reaches_library or _is_used_unmocked(tool, plan.graph)
    if not library_parts and not plan.project.config.engine_caches:
        return None

    specs: list[CacheSpec] = []
    for cache in of_project(plan.project, plan.graph):
        if cache.built_in and not reaches_library:
            continue
        parts = library_parts | _crate_parts(cache, plan)
        specs.append(
            {"path": cache.path, "built_in": cache.built_in, "watch": cache.watch, "parts": parts}
        )
    if not specs:
        return None
    return {
        "protected": protected_folders(plan.project),
        "machine": None if machine_parts.driver_is_silent() else machine_parts.read(),
        "caches": specs,
    }


def describe_library(tool: Tool) -> str:
    """Name the exact build of the library that compiles engines."""
    if tool.locked:
        return f"{tool.version} (CUDA {tool.locked.cuda})"
    # The file names of the user's own SDK tell only part of its version, so contents count too.
    digests = [f"({sha256_of(path)[:12]})" for path in tool.key_files if path.is_file()]
    return " ".join([tool.version, *digests])


def _built_in_folders(supports: list[EngineSupport]) -> dict[str, tuple[Path, CrateCache]]:
    """Map the real path of each cache that a package names to its written path and its table."""
    built_in = {}
    for support in supports:
        for known in support.cache:
            for name in known.dirs:
                path = user_cache() / name
                built_in[os.path.realpath(path)] = (path, known)
    return built_in


def _is_used_unmocked(tool: Tool, graph: Graph) -> bool:
    mock = tool.package.mock
    return not mock or any(crate.name == mock.crate and not mock.is_on(crate) for crate in graph)


def _refuse_nested(real_paths: list[str]) -> None:
    for outer in real_paths:
        for inner in real_paths:
            if outer != inner and contains(outer, inner):
                raise UsageError(
                    f"refusing to treat {outer} as an engine cache: it holds another, {inner}",
                    "under `dirs` in [[engine-cache]], name folders that are apart",
                )


def _crate_parts(cache: Cache, plan: Plan) -> Fingerprint:
    """Describe the version of each crate that shapes a cache's engines."""
    # A git dependency moves on without a new version, so its commit counts too.
    commits = {}
    for package in plan.cargo.locked_packages() if plan.cargo else ():
        source = package.get("source", "")
        if source.startswith("git+"):
            commits[package.get("name"), package.get("version")] = source.rpartition("#")[2][:12]

    used = {(crate.name, crate.version) for crate in plan.graph if crate.name in cache.crates}
    versions: dict[str, list[str]] = {}
    for name, version in sorted(used):
        commit = commits.get((name, version))
        versions.setdefault(name, []).append(f"{version} ({commit})" if commit else version)
    return {name: ", ".join(texts) for name, texts in versions.items()}
