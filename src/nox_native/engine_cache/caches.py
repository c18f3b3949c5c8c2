"""Which engine caches a project has, and what their contents depend on."""

from __future__ import annotations

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nox_native.base import settings
from nox_native.base.errors import UsageError
from nox_native.engine_cache import guard
from nox_native.engine_cache.cache_folder import holds
from nox_native.engine_cache.digests import Digests, sha256
from nox_native.engine_cache.fingerprint import Fingerprint, plain
from nox_native.host import hardware
from nox_native.host.driver_stamp import driver_stamp
from nox_native.model.findings import Finding
from nox_native.plan.planner import Plan
from nox_native.project.cargo import Graph
from nox_native.project.cargo_settings import lenient_toml
from nox_native.project.discovery import Project
from nox_native.store.folders import Tool

_MAKERS = ("rustnn", "trtx", "trtx-sys")
_RUSTNN_CACHES = ("trtx", "trtx-jit")
_RUSTNN_SOURCES = ("src/converters/**/*.rs", "src/backends/**/*.rs", "src/executors/trtx.rs")


@dataclass
class Cache:
    path: str
    built_in: bool
    watch: list[tuple[str, str, str]]
    """The crate (empty for a configured pattern), the folder that the pattern starts in, and the pattern."""
    crates: list[str]


def user_cache() -> Path:
    """The folder that Rust's `dirs::cache_dir` gives, which on macOS and Windows no variable moves."""
    if sys.platform == "win32":
        import platformdirs

        return platformdirs.user_cache_path()
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Caches"
    chosen = os.environ.get("XDG_CACHE_HOME", "")
    return Path(chosen) if os.path.isabs(chosen) else Path.home() / ".cache"


def record_folder() -> Path:
    return user_cache() / "nox-native" / "engines"


def places(project: Project) -> dict[str, str]:
    """The folders that no cache may be or hold, by the name that messages use."""
    found = {"home": Path.home(), "project": project.root, "user cache": user_cache()}
    if project.manifest:
        found["crate"] = project.manifest.parent
    return {
        name: str(path)
        for name, path in {**found, "toolchain": settings.home(), "record": record_folder()}.items()
    }


def of_project(project: Project, graph: Graph) -> list[Cache]:
    """rustnn's caches if it is in the graph, and the configured ones. Tables that name the same folder add up."""
    built_in = {os.path.realpath(user_cache() / "rustnn" / name): name for name in _RUSTNN_CACHES}
    caches: dict[str, Cache] = {}

    def cache_at(path: str | Path) -> Cache:
        real = os.path.realpath(path)
        named = user_cache() / "rustnn" / built_in[real] if real in built_in else path
        return caches.setdefault(
            real, Cache(os.path.abspath(named), real in built_in, [], list(_MAKERS))
        )

    for crate in graph:
        if crate.name == "rustnn":
            sources = [
                (crate.name, crate.folder, pattern) for pattern in _RUSTNN_SOURCES if crate.folder
            ]
            for real in built_in:
                cache_at(real).watch += sources
    for table in project.config.engine_caches:
        for folder in table.dirs:
            cache = cache_at(
                project.root / os.path.expanduser(folder.replace("{user-cache}", str(user_cache())))
            )
            cache.watch += [("", str(project.root), pattern) for pattern in table.watch]
            cache.crates += table.crates
    for outer in caches:
        for inner in caches:
            if outer != inner and holds(outer, inner):
                raise UsageError(
                    f"refusing to treat {outer} as an engine cache: it holds another, {inner}",
                    "under `dirs` in [[engine-cache]], name folders that are apart",
                )
    return list(caches.values())


def note(plan: Plan) -> dict[str, Any] | None:
    """All that `guard` needs, in plain values. It stays true for as long as the warm result does."""
    tool = plan.tool("tensorrt-rtx")
    reached = tool and any(
        crate.name == "trtx" and "mock" not in crate.features for crate in plan.graph
    )
    caches = [
        cache for cache in of_project(plan.project, plan.graph) if reached or not cache.built_in
    ]
    if not caches:
        return None
    library = {"TensorRT-RTX": library_build(tool)} if tool else {}
    locked = (
        lenient_toml(plan.cargo.workspace / "Cargo.lock").get("package", []) if plan.cargo else []
    )
    # A driver that is installed but silent, as between an upgrade and the reboot, is asked again at each run.
    silent = driver_stamp() and hardware.detect() is None
    return {
        "places": places(plan.project),
        "machine": None if silent else machine_parts(),
        "caches": [
            {**vars(cache), "parts": library | _crate_parts(cache, plan.graph, locked)}
            for cache in caches
        ],
    }


def machine_parts() -> Fingerprint:
    driver = hardware.detect()
    gpus = ", ".join(plain(f"{gpu.name} (sm {gpu.sm})") for gpu in (driver.gpus if driver else ()))
    return {"the driver": plain(driver.version) if driver else "none", "the GPU": gpus or "none"}


def library_build(tool: Tool) -> str:
    """The name of an SDK of the user's own tells only part of its version, so its contents count too."""
    if tool.entry:
        return f"{tool.version} (CUDA {tool.entry.cuda})"
    return " ".join(
        [tool.version, *(f"({sha256(path)[:12]})" for path in tool.key_files if path.is_file())]
    )


def stale_findings(plan: Plan) -> list[Finding]:
    """The caches that the next run will empty, or will refuse to. Changes nothing."""
    from nox_native.diagnose.codes import finding

    try:
        noted = note(plan)
        caches = (
            guard.survey(noted, Digests(str(record_folder()), str(plan.project.root)))
            if noted
            else []
        )
        for folder, _, _ in caches:
            folder.check_ours()
    except UsageError as error:
        return [finding("engine-stale", error.message, error.fix, "error")]
    fix = "the next `run`, `test`, `gpu` or `exec` empties it; before plain cargo, run `nox -s clean-engines`"
    return [
        finding(
            "engine-stale",
            f"the engine cache {folder.path} is stale: {'; '.join(why)}",
            fix,
            "warning",
        )
        for folder, now, _ in caches
        if not folder.is_empty() and (why := folder.staleness(now))
    ]


def _crate_parts(cache: Cache, graph: Graph, locked: list[dict[str, Any]]) -> Fingerprint:
    """A git dependency moves on without a new version, so its commit counts."""
    used = {(crate.name, crate.version) for crate in graph if crate.name in cache.crates}
    commits = {
        (
            package.get("name"),
            package.get("version"),
        ): f" ({package['source'].rpartition('#')[2][:12]})"
        for package in locked
        if package.get("source", "").startswith("git+")
    }
    return {
        name: ", ".join(each[1] + commits.get(each, "") for each in sorted(used) if each[0] == name)
        for name, _ in sorted(used)
    }
