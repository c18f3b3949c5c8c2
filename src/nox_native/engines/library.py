"""Choose the TensorRT-RTX that builds a project's engines, and install it only when needed."""

from __future__ import annotations

import sys
from pathlib import Path

from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.base.records import replace
from nox_native.engine_cache import caches
from nox_native.engines.builder import Builder
from nox_native.env import wrappers
from nox_native.model.tool import Tool
from nox_native.plan.plans import Plan, Request
from nox_native.project.discovery import Project
from nox_native.project.selection import Selection
from nox_native.run import pipeline, provisioning

_TOOL = "tensorrt-rtx"


class Library:
    """The release that the project's programs load. An engine suits no other."""

    def __init__(self, project: Project, selection: Selection, timeout: float) -> None:
        self._plan = _plan_for_library(project, selection)
        self._timeout = timeout
        self._builder: Builder | None = None
        self.tool = self._plan.tools[0]
        self.description = caches.describe_library(self.tool)

    def builder(self) -> Builder:
        if self._builder is None:
            provisioning.install_missing(self._plan.tools, self._plan.project)
            bindings = _bindings_folder(self.tool)
            env = pipeline.describe(self._plan, wrappers.for_sessions(self._plan)).variables()
            self._builder = Builder(self.tool.label, bindings, env, self._timeout)
        return self._builder


def _plan_for_library(project: Project, selection: Selection) -> Plan:
    """Plan for TensorRT-RTX, which comes first, and the tools that it requires."""
    plan = pipeline.plan_and_lock(Request(project, selection, (_TOOL,), selection.is_open))
    releases = sorted({tool.version for tool in plan.tools if tool.name == _TOOL})
    if not releases:  # asking for it in a plain build raises the reason why
        plan = pipeline.plan_and_lock(Request(project, selection, (_TOOL,)))
    elif len(releases) > 1:  # the default features may settle it
        plan = pipeline.plan_and_lock(Request(project, selection))

    library = plan.tool(_TOOL)
    if library is None and releases:
        raise UsageError(
            f"this project's features call for TensorRT-RTX {' and '.join(releases)}, and an engine suits only one",
            "name the features that will load the engine, with --features",
        )
    if library is None or library.need.platform != plan.host:
        raise UsageError(
            f"engines are built with this machine's TensorRT-RTX, and this selection has none for {plan.host.name}",
            f"leave out --target, and check `platforms` under [tools.{_TOOL}]",
        )
    required = [tool for tool in plan.tools if tool.name in library.need.source.requires]
    return replace(plan, tools=(library, *required))


def _bindings_folder(tool: Tool) -> Path:
    """Find NVIDIA's bindings for this Python in the installed tool."""
    if tool.locked is None:
        raise UsageError(
            f"engines are built with NVIDIA's Python bindings, which are not taken from your own SDK at {tool.root}",
            f"remove the `path` of `{tool.name}` from {tool.need.setting.file}, or use that SDK's tensorrt_rtx",
        )
    minor = sys.version_info.minor
    folder = tool.root / "python" / f"cp3{minor}"
    if folder.is_dir():
        return folder
    others = [f"3.{path.name.removeprefix('cp3')}" for path in sorted(folder.parent.glob("cp3*"))]
    fix = f"run `nox -s lock -- --update {_TOOL}`"
    if others:
        fix = f"run nox with one of: Python {', '.join(others)}"
    raise NoxNativeError(f"{tool.label} has no bindings for Python 3.{minor}", fix)
