"""Decide which cargo a project uses. The machine's own comes first, so rustup's pin rules."""

from __future__ import annotations

import os
from pathlib import Path

from nox_native.base import settings
from nox_native.base.errors import NoxNativeError
from nox_native.host import platforms
from nox_native.host.programs import host_cargo
from nox_native.model.recipes import RUST
from nox_native.model.tool import Tool
from nox_native.plan import coverage, matching
from nox_native.plan.pinning import FindNewest, Pinner
from nox_native.project.cargo import Cargo
from nox_native.project.discovery import Project
from nox_native.project.selection import Selection
from nox_native.store import folders

TARGET_FOLDER_VARIABLES = ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR")


def uses_our_rust(project: Project) -> bool:
    if project.manifest is None:
        return False
    setting = project.config.tools.get(RUST)
    return bool(setting and setting.always) or host_cargo() is None


def locate_our_rust(project: Project, find_newest: FindNewest) -> Tool:
    """Choose the Rust to install.

    This comes before any plan, which needs cargo's answers. The plan then locks the same Rust.
    """
    host = platforms.host()
    requirement = coverage.on_request(RUST, project, project.config)
    builds = matching.every_build_on(host, requirement, project.config)
    if not builds:
        problem = f"there is no cargo here, and we have no Rust for {host.name}"
        raise NoxNativeError(problem, "install rustup")
    rust = builds[0]
    must_be_locked = [rust] if settings.locked() and not project.has_local_config else []
    pins = Pinner(project, None, find_newest).pin([rust], must_be_locked, extend_lock=False)
    return folders.locate(rust, pins.tools[0])


def cargo_for(
    project: Project, selection: Selection, our_rust: Tool | None, *, read_only: bool
) -> Cargo | None:
    """Set up the cargo to ask. Returns None if the project has no Rust, or ours is not there."""
    program = host_cargo()
    if our_rust:
        path = our_rust.root / our_rust.exports.bin[0] / f"cargo{platforms.host().exe}"
        program = str(path) if our_rust.installed else None
    if project.manifest is None or program is None:
        return None

    env = dict(os.environ)
    env["PATH"] = os.pathsep.join([os.path.dirname(program), env.get("PATH", "")])
    for name in TARGET_FOLDER_VARIABLES:
        if name in env and Path(env[name]).is_relative_to(folders.short_targets_folder()):
            del env[name]  # an earlier activation set it, not the user

    flags = {"--locked", "--frozen", "--offline"} & set(selection.flags)
    if settings.offline():
        flags.add("--offline")
    common_flags = tuple(sorted(flags))
    return Cargo(program, project.manifest, project.working_folder, env, common_flags, read_only)
