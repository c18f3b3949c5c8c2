"""The cold path: plan, install, and work out the environment and what it depends on."""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import Any

from nox_native.base import report, settings
from nox_native.base.errors import NoxNativeError
from nox_native.model import recipes
from nox_native.model.edits import Edit
from nox_native.plan import planner as planning
from nox_native.plan import variables as environment
from nox_native.plan.planner import Plan
from nox_native.project import cargo_settings as user_config
from nox_native.project import discovery as projects
from nox_native.project.selection import Selection
from nox_native.run import plain_cargo as plain
from nox_native.run import saved_result as warm
from nox_native.run.saved_result import Ready
from nox_native.store import folders as store


def prepare(selection: Selection, extra: tuple[str, ...]) -> tuple[Ready, dict[str, object]]:
    """The toolchain, and a stamp of each file that it depends on. No stamps if one of them changed meanwhile."""
    started = time.time_ns()
    plan = planning.plan(selection, extra)
    ready = realise(plan, selection)
    stamps = {str(path): warm.stamp(str(path)) for path in _inputs(plan)}
    if any(stamp and started < stamp[0] <= time.time_ns() for stamp in stamps.values()):
        return ready, {}
    return ready, {**stamps, **{str(path): warm.stamp(str(path)) for path in _outputs(plan)}}


def realise(plan: Plan, asked: Selection, *, verify: bool = False) -> Ready:
    """Install a plan's tools. `asked` is the selection before the configuration added to it."""
    planning.install(plan.tools, verify=verify)
    ready = describe(plan, asked)
    if plan.cargo and _involves_windows(plan):
        from nox_native.windows import linking as build

        build.make_linkable(plan, plan.cargo)
        if short := build.target_choice(plan, plan.cargo).short:
            report.say(
                f"paths under this project are too long for link.exe, so cargo builds in {short}"
            )
    if plain.generated_path(plan.project.root).exists():
        refresh_plain_cargo(plan)
    return ready


def describe(plan: Plan, asked: Selection) -> Ready:
    """How to use a plan's tools. Installs nothing."""
    notes: dict[str, Any] = {}
    if plan.project.config.engine_caches or plan.tool("tensorrt-rtx"):
        from nox_native.engine_cache import caches

        notes["engines"] = caches.note(plan)
    if plan.cargo and _involves_windows(plan):
        from nox_native.windows import linking as build

        notes["beside"] = build.beside_note(plan, plan.cargo)
    arguments = [flag for flag in plan.selection.flags if flag not in asked.flags]
    manifest = plan.project.manifest
    if manifest and manifest.parent != Path.cwd() and not asked.values("--manifest-path"):
        arguments.append(f"--manifest-path={manifest}")
    return Ready(
        root=str(plan.project.root),
        store=str(store.tools_folder(plan.home)),
        edits=edits_of(plan),
        tools={tool.name: str(tool.root) for tool in plan.tools},
        cargo_arguments=arguments,
        notes=notes,
    )


def edits_of(plan: Plan) -> list[Edit]:
    edits = environment.for_tools(
        plan.tools, plan.host, plan.user_config.variable(environment.CLANG_ARGUMENTS)
    )
    if plan.cargo:
        folder = os.path.dirname(plan.cargo.program)
        on_path = [os.path.abspath(each) for each in os.environ.get("PATH", "").split(os.pathsep)]
        if (
            not plan.tool("rust") and folder not in on_path
        ):  # rustup is installed, but this shell predates it
            edits[0][2].append(folder)
        if settings.offline():
            edits.append(("set", "CARGO_NET_OFFLINE", ["true"]))
        if plan.host.windows:
            from nox_native.windows import linking as build

            if short := build.target_choice(plan, plan.cargo).short:
                edits.append(("set", "CARGO_TARGET_DIR", [short]))
    return edits


def _involves_windows(plan: Plan) -> bool:
    return plan.host.windows or any(tool.want.platform.windows for tool in plan.tools)


def refresh_plain_cargo(plan: Plan) -> None:
    """Plain cargo gets every installed tool of the project. Where tools compete for a variable, this run's win."""
    from dataclasses import replace

    try:
        wide = planning.plan(
            Selection(plan.selection.without(*_NARROWING).flags), every_feature=True, read_only=True
        )
        others = [tool for tool in wide.tools if tool.installed]
    except NoxNativeError:
        others = []
    plain.write_generated(
        plan.project.root, plan.home, edits_of(replace(plan, tools=(*others, *plan.tools)))
    )


_NARROWING = (
    "--features",
    "--all-features",
    "--no-default-features",
    "--package",
    "--workspace",
    "--exclude",
)


def _inputs(plan: Plan) -> set[Path]:
    """What people edit."""
    here = Path.cwd()
    paths = {
        *projects.inputs(here, plan.project.root),
        *plan.user_config.inputs,
        *user_config.toolchain_files(here),
    }
    paths |= {Path(__file__), *recipes.FOLDER.glob("*.toml")}
    for tool in plan.tools:
        if tool.want.need.setting.path:
            from nox_native.plan.own_copies import given_path

            paths.add(given_path(tool.want, plan.project.root))
    if plan.cargo:
        workspace = plan.cargo.workspace
        paths |= {workspace / "Cargo.toml", plan.cargo.manifest}
        paths |= {Path(crate.folder, "Cargo.toml") for crate in plan.graph if crate.folder}
        paths |= {
            Path(value) for value in plan.selection.values("--config") if os.path.isfile(value)
        }
        members = (
            user_config.lenient_toml(workspace / "Cargo.toml")
            .get("workspace", {})
            .get("members", [])
        )
        paths |= {
            workspace / os.path.dirname(member.partition("*")[0])
            for member in members
            if "*" in member
        }
    return paths


def _outputs(plan: Plan) -> set[Path]:
    """What this run may itself have written."""
    paths = {plan.project.lock_path, plain.generated_path(plan.project.root)}
    paths |= {path for tool in plan.tools for path in tool.key_files}
    return paths | ({plan.cargo.workspace / "Cargo.lock"} if plan.cargo else set())
