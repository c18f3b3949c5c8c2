"""Decide which cargo a project uses. The machine's own comes first, so rustup's pin rules."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from nox_native.base import settings
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.host import activation, platforms
from nox_native.host.platforms import Platform
from nox_native.host.programs import host_cargo
from nox_native.model import lockfile, versions
from nox_native.model.needs import Need
from nox_native.model.packages import RUST
from nox_native.model.provisions import (
    Found,
    HostsCopy,
    LeftOut,
    Missing,
    Ours,
    Provision,
    UsersCopy,
)
from nox_native.model.rules import Reason
from nox_native.model.targets import Target
from nox_native.model.tool import Tool
from nox_native.plan import own_copies, resolve
from nox_native.plan.host import Host
from nox_native.plan.provide import Policy, lock_lacks, provide
from nox_native.project import rust_toolchain
from nox_native.project.cargo import Cargo
from nox_native.project.cargo_settings import CargoSettings
from nox_native.project.config import Config
from nox_native.project.discovery import Project
from nox_native.project.selection import TOOLCHAIN, Selection, last_value
from nox_native.sources.resolve import Indexes
from nox_native.store import locations

_NAME_ANOTHER_RUSTC = ("RUSTC", "CARGO_BUILD_RUSTC")
_OUR_COMPONENTS = ("cargo", "clippy", "llvm-tools", "rust-analyzer", "rust-std", "rustc", "rustfmt")


def provision(project: Project, config: Config, targets: Sequence[Target] = ()) -> Provision | None:
    """Decide whose Rust a build uses. Returns None for a project with no Rust."""
    if project.manifest is None:
        return None
    host = Host(project)
    need = _with_standard_library(
        need_in(project.working_folder, config, host.platform), targets, project
    )
    if pinned := pinned_by_rustup(project):
        return HostsCopy(need, Found(str(pinned)))
    provided = provide(need, host, Policy(config, hermetic=config.hermetic and bool(need.sources)))
    if isinstance(provided, LeftOut | Missing) and host_cargo() is None:
        if need.setting.left_to_host:
            problem = f"{need.setting.file} leaves {RUST} to this machine, which has no cargo"
            raise UsageError(problem, f"install rustup, or remove `{RUST} = false`")
        problem = f"there is no cargo here, and we have no Rust for {host.platform.name}"
        raise NoxNativeError(problem, "install rustup")
    return provided


def uses_our_rust(project: Project) -> bool:
    """Tell whether Rust is one of the project's tools, ours or at a `path`, and not the host's."""
    return isinstance(provision(project, project.config), Ours | UsersCopy)


def need_in(folder: Path, config: Config, platform: Platform) -> Need:
    """Make the need for Rust, at the version that applies in a folder."""
    setting = config.setting(RUST)
    who = "a hermetic build" if config.hermetic else "this machine, which has no cargo"
    need = config.need(RUST, setting.file if setting.always or setting.path else who, platform)
    pin = rust_toolchain.read_if_valid(folder)
    if not (pin and pin.version) or setting.version or setting.path:
        return need
    pinned = Reason("rust-toolchain.toml", versions.starting_with(pin.version))
    return replace(need, reasons=(*need.reasons, pinned) if setting.always else (pinned,))


def _with_standard_library(need: Need, targets: Sequence[Target], project: Project) -> Need:
    """Ask for the first other target's standard library that we have, and that this run may get."""
    for target in () if need.setting.path else targets:
        for_target = replace(need, target=target)
        if for_target.cross_triple and for_target.sources:
            build = for_target.from_source(for_target.sources[0])
            must_be_locked = project.config.hermetic and target == targets[0]
            if must_be_locked or not lock_lacks(build, lockfile.read(project.lock_path)):
                return for_target
    return need


def pinned_by_rustup(project: Project) -> Path | None:
    """For a hermetic build, find the cargo of the toolchain that rust-toolchain.toml pins."""
    setting = project.config.setting(RUST)
    if not project.config.hermetic or setting.always or setting.path:
        return None
    pin = rust_toolchain.read_if_valid(project.working_folder)
    cargo = pin.rustups_cargo(platforms.host()) if pin else None
    return cargo if cargo and cargo.exists() else None


def toolchain_file_warnings(project: Project) -> list[str]:
    """Return a warning if rust-toolchain.toml asks for anything that our own Rust lacks."""
    setting = project.config.setting(RUST)
    is_ours = isinstance(provision(project, project.config), Ours)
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
        if target != host.triple and not project.config.packages[RUST].sources_for(host, target):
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


def locate(project: Project, selection: Selection, indexes: Indexes) -> Tool | None:
    """Choose the Rust to install. Returns None if the host's is used, or none.

    This comes before any plan, which needs cargo's answers. The plan then locks the same Rust.
    """
    targets = Host(project, selection=selection).targets(selection)
    provided = provision(project, project.config, targets)
    if isinstance(provided, UsersCopy):
        rust = own_copies.locate(provided.need, project.root)
        if rust.own_copy and own_copies.is_archive(rust.need, rust.own_copy):
            problem = f"{rust.own_copy} is an archive, and Rust works only once it is installed"
            raise UsageError(problem, "install it, and name the folder that has bin/cargo")
        return rust
    if not isinstance(provided, Ours):
        return None
    is_locked = provided.need.find_in(lockfile.read(project.lock_path) or ())
    if settings.locked() and not (is_locked or project.has_local_config):
        raise resolve.out_of_date_error(project, [provided.need])
    return locations.locate(
        provided.need, resolve.for_project(project, indexes).resolve(provided.need)
    )


def cargo_for(project: Project, selection: Selection, our_rust: Tool | None) -> Cargo | None:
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

    if CargoSettings(project.working_folder).generated:
        env.setdefault("RUSTC_WRAPPER", "")  # the one in that file may be what we must restore

    flags = {"--locked", "--frozen", "--offline"} & set(selection.flags)
    if settings.offline():
        flags.add("--offline")
    return Cargo(program, project.manifest, project.working_folder, env, tuple(sorted(flags)))
