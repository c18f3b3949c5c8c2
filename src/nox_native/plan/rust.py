"""Decide which cargo a project uses. The machine's own comes first, so rustup's pin rules."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from nox_native.base import settings
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.base.records import replace
from nox_native.host import activation, platforms
from nox_native.host.platforms import Platform
from nox_native.host.programs import find, host_cargo
from nox_native.model import lockfile, rust_channels, versions
from nox_native.model.lockfile import LockedTool
from nox_native.model.needs import Build, Need, ToolSetting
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
from nox_native.model.tool import Prefix, Tool
from nox_native.plan import advice, cues, older_locks, own_copies, resolve
from nox_native.plan.host import Host
from nox_native.plan.provide import Policy, provide
from nox_native.project import rust_toolchain, workspaces
from nox_native.project.cargo import Cargo
from nox_native.project.cargo_settings import CargoSettings
from nox_native.project.config import Config
from nox_native.project.discovery import Project
from nox_native.project.rust_toolchain import RustPin
from nox_native.project.selection import TOOLCHAIN, Selection, last_value
from nox_native.sources.resolve import Indexes
from nox_native.store import locations

_NAME_ANOTHER_RUSTC = ("RUSTC", "CARGO_BUILD_RUSTC")
_IN_EVERY_RUST = ("cargo", "clippy", "rust-std", "rustc", "rustfmt")


def provisions(
    project: Project, config: Config, selection: Selection, targets: Sequence[Target] = ()
) -> list[Provision]:
    """Decide whose Rust a build uses. Ours is followed by the parts that must be added to it."""
    if project.manifest is None:
        return []
    host = Host(project, selection=selection)
    need = need_in(project, project.working_folder, config, host.platform)
    if pinned := pinned_by_rustup(project):
        return [HostsCopy(need, Found(str(pinned)))]
    provided = provide(need, host, Policy(config, hermetic=config.hermetic and bool(need.sources)))
    if isinstance(provided, LeftOut | Missing) and host_cargo() is None:
        if need.setting.left_to_host:
            problem = f"{need.setting.file} leaves {RUST} to this machine, which has no cargo"
            raise UsageError(problem, f"install rustup, or remove `{RUST} = false`")
        problem = f"there is no cargo here, and the lock has no Rust for {host.platform.name}"
        raise NoxNativeError(problem, f"{advice.how_to_lock()}; or install rustup")
    if not isinstance(provided, Ours):
        return [provided]
    if provided.hosts_flaw:  # so it is not for lack of a cargo
        reasons = tuple(reason for reason in need.reasons if reason.versions)
        provided = replace(provided, need=replace(provided.need, reasons=reasons))
    wishes = wishes_in(project, project.working_folder, config)
    return [provided, *map(Ours, parts_of(provided.need, wishes, targets))]


def _whose(project: Project, selection: Selection) -> Provision | None:
    project = older_locks.as_its_lock_knows_it(project)
    return next(iter(provisions(project, project.config, selection)), None)


def uses_our_rust(project: Project, selection: Selection) -> bool:
    """Tell whether Rust is one of the project's tools, ours or at a `path`, and not the host's."""
    return isinstance(_whose(project, selection), Ours | UsersCopy)


class Wishes(Struct, frozen=True):
    """What a project wants at hand for every command."""

    targets: tuple[Target, ...] = ()
    components: tuple[str, ...] = ()


def wishes_in(project: Project, folder: Path, config: Config) -> Wishes:
    """Read the configuration's `targets`, rust-toolchain.toml, and what the tools build for."""
    pin = None if older_locks.predates_targets(project) else rust_toolchain.read_if_valid(folder)
    triples = [*config.targets, *(pin.targets if pin else ())]
    triples += cues.targets_of_tools(project, config)
    return Wishes(tuple(map(Target, dict.fromkeys(triples))), pin.components if pin else ())


def need_in(project: Project, folder: Path, config: Config, platform: Platform) -> Need:
    """Make the need for Rust, at the release that applies in a folder."""
    setting = config.setting(RUST)
    who = "a hermetic build" if config.hermetic else "this machine, which has no cargo"
    need = config.need(RUST, setting.file if setting.always or setting.path else who, platform)
    pin = rust_toolchain.read_if_valid(folder)
    if setting.version or setting.channel or setting.path:
        return need
    if pin is None or (pin.channel in ("", "stable") and not pin.path):
        return replace(need, reasons=(*need.reasons, *_rust_version_of(project)))
    if pin.other_release and not older_locks.predates_targets(project):
        need = replace(need, setting=replace(setting, channel=pin.other_release))
    elif not pin.version:
        return need
    pinned = Reason(pin.file.name, versions.starting_with(pin.version))
    return replace(need, reasons=(*need.reasons, pinned) if setting.always else (pinned,))


def _rust_version_of(project: Project) -> list[Reason]:
    if project.manifest is None or older_locks.predates_targets(project):
        return []
    least = workspaces.rust_version(project.manifest)
    return [Reason("`rust-version`", f">={least}", host_versions=f">={least}")] if least else []


def parts_of(rust: Build, wishes: Wishes, targets: Sequence[Target] = ()) -> list[Build]:
    """List the standard libraries and components that must be added to a Rust."""
    if rust.package.user_defined:
        return []
    parts = [replace(rust, target=target) for target in dict.fromkeys((*targets, *wishes.targets))]
    parts += [
        replace(rust, component=one) for one in wishes.components if one not in _IN_EVERY_RUST
    ]
    return [part for part in parts if part.part_of_rust and not part.target.is_custom]


def pinned_by_rustup(project: Project) -> Path | None:
    """For a hermetic build, find the cargo of the toolchain that rust-toolchain.toml pins."""
    setting = project.config.setting(RUST)
    if not project.config.hermetic or setting.always or setting.path:
        return None
    pin = rust_toolchain.read_if_valid(project.working_folder)
    cargo = pin.rustups_cargo(platforms.host()) if pin else None
    return cargo if cargo and cargo.exists() else None


def toolchain_file_warnings(project: Project, selection: Selection) -> list[str]:
    """Return a warning if rust-toolchain.toml asks for another Rust than our own is."""
    ours = _whose(project, selection)
    pin = rust_toolchain.read(project.working_folder) if isinstance(ours, Ours) else None
    unmet = _unmet_wish(project, pin, ours.need.setting) if ours and pin else ""
    return [f"our own Rust is used, although {pin.file} asks for {unmet}"] if pin and unmet else []


def _unmet_wish(project: Project, pin: RustPin, setting: ToolSetting) -> str:
    name = pin.channel.removesuffix(f"-{platforms.host().triple}")
    if pin.path or name != rust_channels.without_host(name):
        toolchain = f"in {pin.path}" if pin.path else name
        return (
            f"the toolchain {toolchain}, which only rustup can give: {how_to_use_rustup(project)}"
        )
    adds_components = not set(pin.components).issubset(_IN_EVERY_RUST)
    if older_locks.predates_targets(project) and (pin.other_release or adds_components):
        return "more than the lock has: run `nox -s lock`, and commit the result"
    both = versions.all_of(*map(versions.starting_with, (setting.version, pin.version)))
    is_same = pin.other_release == setting.channel and versions.satisfiable(both)
    if name in ("", "stable") or is_same:
        return ""
    return f"Rust {name}, while [tools] chooses {setting.channel or setting.version}"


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
    project = older_locks.as_its_lock_knows_it(project)
    targets = Host(project, selection=selection).targets(selection)
    if project.manifest is None:
        return None
    provided, *parts = provisions(project, project.config, selection, targets)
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
    resolver = resolve.for_project(project, indexes)
    whole = resolver.resolve(provided.need)
    outcomes = resolver.resolve_group([part.need for part in parts if isinstance(part, Ours)])
    return folder_of(provided.need, whole, [one for one in outcomes if isinstance(one, LockedTool)])


def folder_of(build: Build, whole: LockedTool, parts: list[LockedTool]) -> Tool:
    """Make one tool of a Rust and its parts. rustc looks for them only in its own folder.

    It is linked from packages in the store, so one more target downloads only that.
    """
    entries = parts or [whole]
    archives = tuple(dict.fromkeys(archive for entry in entries for archive in entry.archives))
    tool = locations.locate(build, replace(entries[0], archives=archives, target="", component=""))
    if build.package.user_defined:
        return tool
    triples = [build.platform.triple, *(part.target for part in parts if part.target)]
    provides = (*tool.exports.provides, *(f"lib/rustlib/{triple}/lib" for triple in triples))
    return replace(tool, exports=replace(tool.exports, provides=provides), prefix=Prefix())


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

    cargo_settings = CargoSettings(project.working_folder)
    if cargo_settings.generated:
        env.setdefault("RUSTC_WRAPPER", "")  # the one in that file may be what we must restore
    # cargo would fail for lack of a wrapper that we are yet to install.
    for key, (name, weaker_name) in cues.WRAPPERS.items():
        wrapper = env.get(name, env.get(weaker_name, cargo_settings.program("build", key)))
        if wrapper and not find(wrapper, env["PATH"]):
            env[name] = ""

    flags = {"--locked", "--frozen", "--offline"} & set(selection.flags)
    if settings.offline():
        flags.add("--offline")
    return Cargo(program, project.manifest, project.working_folder, env, tuple(sorted(flags)))
