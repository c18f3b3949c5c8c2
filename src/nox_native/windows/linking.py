"""What a plan needs on top of its variables when it builds on or for Windows."""

from __future__ import annotations

import os
from pathlib import Path

from nox_native.plan import target_folder as path_length
from nox_native.plan.planner import Plan
from nox_native.plan.target_folder import TargetChoice
from nox_native.project.cargo import Cargo
from nox_native.windows import import_libraries


def target_choice(plan: Plan, cargo: Cargo) -> TargetChoice:
    variable = os.environ.get("CARGO_TARGET_DIR") or os.environ.get("CARGO_BUILD_TARGET_DIR") or ""
    if Path(variable).is_relative_to(
        plan.home / "t"
    ):  # from an earlier activation, not from the user
        variable = ""
    chosen = os.path.abspath(variable) if variable else plan.user_config.path("build", "target-dir")
    lock = cargo.workspace / "Cargo.lock"
    crates = (
        path_length.locked_crates(lock.read_text("utf-8"))
        if lock.exists()
        else {each.name for each in plan.graph}
    )
    usual = chosen or str(cargo.workspace / "target")
    return path_length.choose(
        usual, crates, str(plan.home), users_choice=bool(chosen) or not plan.host.windows
    )


def beside_note(plan: Plan, cargo: Cargo) -> tuple[list[str], str, str] | None:
    """The first arguments of `beside.place`, if any DLL must sit beside the programs."""
    libraries = [
        str(path)
        for tool in plan.tools
        for glob in tool.exports.beside_programs
        for path in tool.root.glob(glob)
    ]
    triple = next(iter(plan.selection.values("--target") or plan.user_config.targets()), "")
    triple = plan.host.triple if triple == "host-tuple" else triple
    return (libraries, target_choice(plan, cargo).directory, triple) if libraries else None


def make_linkable(plan: Plan, cargo: Cargo) -> None:
    for tool in plan.tools:
        patterns = [
            reason.links for reason in tool.want.need.reasons if reason.links and tool.entry
        ]
        for dll in (path for pattern in patterns for path in tool.root.glob(pattern)):
            import_libraries.ensure(dll, cargo)
