"""Decide which cargo a project uses. The machine's own comes first, so rustup's pin rules."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from nox_native.base import settings
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.host import activation, platforms
from nox_native.host.programs import host_cargo
from nox_native.model import versions
from nox_native.model.recipes import RUST
from nox_native.model.requirements import PlatformRequirement, Requirement
from nox_native.model.tool import Tool
from nox_native.plan import coverage, matching, older_locks, own_copies
from nox_native.plan.pinning import Pinner, group_pinner
from nox_native.project import rust_toolchain
from nox_native.project.cargo import Cargo
from nox_native.project.cargo_settings import GENERATED_FILE, CargoSettings, is_generated
from nox_native.project.config import Config
from nox_native.project.discovery import Project
from nox_native.project.selection import TOOLCHAIN, Selection, last_value
from nox_native.project.spare_lock import SpareLock
from nox_native.sources.resolve import Indexes
from nox_native.store import folders

TARGET_FOLDER_VARIABLES = ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR")
_NAME_ANOTHER_RUSTC = ("RUSTC", "CARGO_BUILD_RUSTC")
_OUR_COMPONENTS = ("cargo", "clippy", "llvm-tools", "rust-analyzer", "rust-std", "rustc", "rustfmt")


def uses_our_rust(project: Project) -> bool:
    """Tell whether Rust is one of the project's tools, ours or at a `path`, and not the host's."""
    if project.manifest is None:
        return False
    setting = project.config.setting(RUST)
    if setting.left_to_host and host_cargo() is None:
        problem = f"{setting.file} leaves {RUST} to this machine, which has no cargo"
        raise UsageError(problem, f"install rustup, or remove `{RUST} = false`")
    if setting.left_to_host or pinned_by_rustup(project):
        return False
    if project.config.hermetic and project.config.recipes[RUST].sources_for(platforms.host()):
        return True
    return bool(setting.always or setting.path) or host_cargo() is None


def pinned_by_rustup(project: Project) -> Path | None:
    """For a hermetic build, find the cargo of the toolchain that rust-toolchain.toml pins."""
    setting = project.config.setting(RUST)
    if not project.config.hermetic or setting.always or setting.path:
        return None
    pin = rust_toolchain.read_if_valid(project.working_folder)
    cargo = pin.rustups_cargo(platforms.host()) if pin else None
    return cargo if cargo and cargo.exists() else None


def requirement_for(project: Project, config: Config, target_triple: str) -> Requirement:
    """Ask for our Rust, with a target's standard library if we have that."""
    plain = coverage.on_request(RUST, project.working_folder, config)
    if plain.setting.path or not plain.recipe.sources_for(platforms.host(), target_triple):
        return plain
    for_target = replace(plain, target=target_triple)
    return plain if older_locks.lacks(project, for_target) and not config.hermetic else for_target


def toolchain_file_warnings(project: Project) -> list[str]:
    """Return a warning if rust-toolchain.toml asks for anything that our own Rust lacks."""
    setting = project.config.setting(RUST)
    is_ours = uses_our_rust(project) and not setting.path
    pin = rust_toolchain.read(project.working_folder) if is_ours else None
    if pin is None:
        return []
    host = platforms.host()
    configured = setting.version
    unmet = []
    if pin.path:
        unmet.append(f"the toolchain in {pin.path}")
    elif pin.channel.removesuffix(f"-{host.triple}") not in ("", "stable", pin.version):
        unmet.append(f"the toolchain {pin.channel}")
    elif not versions.satisfiable(
        versions.all_of(versions.starting_with(configured), versions.starting_with(pin.version))
    ):
        unmet.append(f"Rust {pin.version}, while [tools] chooses {configured}")
    for component in pin.components:
        if component.removesuffix("-preview") not in _OUR_COMPONENTS:
            unmet.append(f"the component {component}")
    for target in pin.targets:
        if target != host.triple and not project.config.recipes[RUST].sources_for(host, target):
            unmet.append(f"the target {target}")

    ours = f"our own Rust is a stable release for {host.triple}, and is used all the same"
    fix = how_to_use_rustup(project)
    return [f"{pin.file} asks for {', '.join(unmet)}; {ours}. For those, {fix}"] if unmet else []


def how_to_use_rustup(project: Project) -> str:
    """Say how to get rustup's Rust in place of ours."""
    if host_cargo() is None:
        return "install rustup"
    if project.config.setting(RUST).always or not project.config.hermetic:
        return f"remove `{RUST}` from [tools]"
    return "pin a version or a date in rust-toolchain.toml, and run `rustup toolchain install`"


def locate_our_rust(project: Project, selection: Selection, indexes: Indexes) -> Tool:
    """Choose the Rust to install.

    This comes before any plan, which needs cargo's answers. The plan then locks the same Rust.
    """
    host = platforms.host()
    triples = CargoSettings(project.working_folder).target_triples(selection, host)
    requirement = requirement_for(project, project.config, triples[0] if triples else "")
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
    if pinned := pinned_by_rustup(project):
        program = str(pinned)
    if our_rust:
        path = our_rust.root / our_rust.exports.bin[0] / f"cargo{platforms.host().exe}"
        program = str(path) if our_rust.installed else None
    if project.manifest is None or program is None:
        return None

    env = activation.users_variables()
    if project.config.hermetic:
        env = {name: value for name, value in env.items() if name not in _NAME_ANOTHER_RUSTC}
    for name, value in project.variables_over(env).items():
        if name.startswith(("CARGO_", "RUST")):  # these can change cargo's answers
            env.pop(name, None)
            if value is not None:
                env[name] = value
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
    cargo = Cargo(program, project.manifest, project.working_folder, env, common_flags)
    if not read_only:
        return cargo
    kept = folders.spare_cargo_lock(cargo.workspace)
    return replace(cargo, spare_lock=SpareLock(cargo.lock_path, kept))
