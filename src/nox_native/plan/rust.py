"""Decide which cargo a project uses. The machine's own comes first, so rustup's pin rules."""

from __future__ import annotations

import os
from pathlib import Path

from nox_native.base import settings
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.host import activation, platforms
from nox_native.host.programs import host_cargo
from nox_native.model import versions
from nox_native.model.recipes import RUST
from nox_native.model.requirements import PlatformRequirement, Requirement, ToolSetting
from nox_native.model.tool import Tool
from nox_native.plan import coverage, matching, own_copies
from nox_native.plan.pinning import Pinner, group_pinner
from nox_native.project import rust_toolchain
from nox_native.project.cargo import Cargo
from nox_native.project.cargo_settings import GENERATED_FILE, is_generated
from nox_native.project.discovery import Project
from nox_native.project.selection import TOOLCHAIN, Selection, last_value
from nox_native.sources.resolve import Indexes
from nox_native.store import folders

TARGET_FOLDER_VARIABLES = ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR")
_OUR_COMPONENTS = ("cargo", "clippy", "llvm-tools", "rust-analyzer", "rust-std", "rustc", "rustfmt")


def uses_our_rust(project: Project) -> bool:
    """Tell whether Rust is one of the project's tools, ours or at a `path`, and not the host's."""
    if project.manifest is None:
        return False
    setting = project.config.tools.get(RUST, ToolSetting())
    if not setting.left_to_host:
        return bool(setting.always or setting.path) or host_cargo() is None
    if host_cargo() is None:
        problem = f"{setting.file} leaves {RUST} to this machine, which has no cargo"
        raise UsageError(problem, f"install rustup, or remove `{RUST} = false`")
    return False


def toolchain_file_warnings(project: Project) -> list[str]:
    """Return a warning if rust-toolchain.toml asks for anything that our own Rust lacks."""
    setting = project.config.tools.get(RUST, ToolSetting())
    is_ours = uses_our_rust(project) and not setting.path
    pin = rust_toolchain.read(project.working_folder) if is_ours else None
    if pin is None:
        return []
    triple = platforms.host().triple
    configured = setting.version
    unmet = []
    if pin.path:
        unmet.append(f"the toolchain in {pin.path}")
    elif pin.channel.removesuffix(f"-{triple}") not in ("", "stable", pin.version):
        unmet.append(f"the toolchain {pin.channel}")
    elif not versions.satisfiable(
        versions.all_of(versions.starting_with(configured), versions.starting_with(pin.version))
    ):
        unmet.append(f"Rust {pin.version}, while [tools] chooses {configured}")
    for component in pin.components:
        if component.removesuffix("-preview") not in _OUR_COMPONENTS:
            unmet.append(f"the component {component}")
    unmet += [f"the target {target}" for target in pin.targets if target != triple]

    ours = f"our own Rust is a stable release for {triple}, and is used all the same"
    fix = "install rustup" if host_cargo() is None else f"remove `{RUST}` from [tools]"
    return [f"{pin.file} asks for {', '.join(unmet)}; {ours}. For those, {fix}"] if unmet else []


def locate_our_rust(project: Project, indexes: Indexes) -> Tool:
    """Choose the Rust to install.

    This comes before any plan, which needs cargo's answers. The plan then locks the same Rust.
    """
    host = platforms.host()
    requirement = coverage.on_request(RUST, project.working_folder, project.config)
    if requirement.setting.path:
        return _locate_own_rust(requirement, project)
    builds = matching.every_build_on(host, requirement, project.config)
    if not builds:
        problem = f"there is no cargo here, and we have no Rust for {host.name}"
        raise NoxNativeError(problem, "install rustup")
    rust = builds[0]
    must_be_locked = [rust] if settings.locked() and not project.has_local_config else []
    pins = Pinner(project, None, group_pinner(project, indexes)).pin(
        [rust], must_be_locked, extend_lock=False
    )
    return folders.locate(rust, pins.tools[0])


def _locate_own_rust(requirement: Requirement, project: Project) -> Tool:
    host = platforms.host()
    source = requirement.recipe.sources_like(host)[0]
    rust = own_copies.locate(PlatformRequirement.of(requirement, host, source), project.root)
    if rust.own_copy and own_copies.is_archive(rust.requirement, rust.own_copy):
        problem = f"{rust.own_copy} is an archive, and Rust works only once it is installed"
        raise UsageError(problem, "install it, and name the folder that has bin/cargo")
    return rust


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

    env = activation.users_variables()
    if toolchain := last_value(selection.flags, TOOLCHAIN):
        env["RUSTUP_TOOLCHAIN"] = toolchain
    env["PATH"] = os.pathsep.join([os.path.dirname(program), env.get("PATH", "")])
    for name in TARGET_FOLDER_VARIABLES:
        if name in env and Path(env[name]).is_relative_to(folders.short_targets_folder()):
            del env[name]  # set by a release that kept no record of its activation

    if is_generated(project.root / ".cargo" / GENERATED_FILE):
        env.setdefault("RUSTC_WRAPPER", "")  # the one in that file may be what we must restore

    flags = {"--locked", "--frozen", "--offline"} & set(selection.flags)
    if settings.offline():
        flags.add("--offline")
    common_flags = tuple(sorted(flags))
    return Cargo(program, project.manifest, project.working_folder, env, common_flags, read_only)
