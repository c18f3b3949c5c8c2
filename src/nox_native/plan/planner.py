"""From a project and a selection to a plan: which tool, at which version, in which folder."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from nox_native.base import mutex as locks
from nox_native.base import settings
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.host import platforms
from nox_native.host.platforms import Platform
from nox_native.host.programs import host_cargo
from nox_native.model.lockfile import Entry, Want
from nox_native.plan import pinning as locking
from nox_native.plan import survey
from nox_native.plan.choosing import Chooser
from nox_native.project import discovery as projects
from nox_native.project.cargo import Cargo, Graph
from nox_native.project.cargo_settings import UserConfig
from nox_native.project.config import Config
from nox_native.project.discovery import Project
from nox_native.project.selection import Selection
from nox_native.store import folders as store
from nox_native.store.folders import Tool


@dataclass(frozen=True)
class Plan:
    project: Project
    selection: Selection
    host: Platform
    home: Path
    user_config: UserConfig
    cargo: Cargo | None
    """None for a project with no Rust; and, read-only, on a machine whose Rust is not installed yet."""
    graph: Graph
    tools: tuple[Tool, ...]
    left_out: tuple[str, ...] = ()
    """What preparing for every feature did not install, and why."""

    def tool(self, name: str) -> Tool | None:
        return next((tool for tool in self.tools if tool.name == name), None)


def find_project(selection: Selection) -> Project:
    return projects.find(Path.cwd(), "".join(selection.values("--manifest-path")[-1:]))


def plan(
    selection: Selection,
    extra: tuple[str, ...] = (),
    *,
    every_feature: bool = False,
    read_only: bool = False,
) -> Plan:
    """Plan for a selection, or for `every_feature`, plus the `extra` tools.

    Unless `read_only`, this extends the lock where it must, and installs Rust if cargo is needed and missing.
    """
    project, host = find_project(selection), platforms.host()
    config = project.config
    if host.name not in project.shared.platforms and settings.locked():
        raise UsageError(
            f"`platforms` leaves out {host.name}, which this machine is",
            "add it, and run `nox -s lock`",
        )
    if config.features and not (selection.names_features or every_feature):
        selection = selection.plus(f"--features={','.join(config.features)}")
    cargo, own_rust = find_cargo(project, selection, read_only=read_only)
    graphs: list[Graph] | None = [()] if project.manifest else None
    if cargo:
        graphs = (survey.graphs_of_every_feature if every_feature else survey.graphs_of)(
            cargo, selection, config
        )
    user_config = UserConfig(Path.cwd())
    target = _target(selection, user_config, host)
    requests = (*extra, *(["rust"] if own_rust else []), *(["sccache"] if config.sccache else []))

    def choose(under: Config) -> tuple[list[Want], list[str]]:
        chooser = Chooser(project, under, host, target, every_feature)
        asked = [locking.on_request(project, under, name) for name in requests]
        return chooser.wants([*survey.needs_of(graphs, under), *asked]), chooser.left_out

    wanted, left_out = choose(config)
    shared = wanted
    if config is not project.shared:
        try:
            shared = choose(project.shared)[0]
        except UsageError:  # the local file may be what makes this machine work
            shared = []
    own = {want.need.name for want in wanted if want.need.setting.path}
    locked = [want for want in wanted if not want.need.setting.path]
    shared = [want for want in shared if want.need.name not in own]
    entries = iter(locking.answer(project, locked, shared, cargo, read_only=read_only))
    home = settings.home()
    tools = [
        _tool(home, project, want, None if want.need.setting.path else next(entries), read_only)
        for want in wanted
    ]
    graph = tuple(dict.fromkeys(crate for each in graphs or () for crate in each))
    return Plan(
        project, selection, host, home, user_config, cargo, graph, tuple(tools), tuple(left_out)
    )


def find_cargo(
    project: Project, selection: Selection, *, read_only: bool = False
) -> tuple[Cargo | None, bool]:
    """The cargo to ask, and whether it is ours. The machine's own comes first, so rustup's pin rules."""
    if project.manifest is None:
        return None, False
    env, program = dict(os.environ), host_cargo()
    setting = project.config.tools.get("rust")
    own = program is None or bool(setting and setting.always)
    if program is None or own:
        rust = _rust(project)
        if not read_only:
            install([rust])
        elif not rust.installed:
            return None, True
        program = str(rust.root / rust.exports.bin[0] / f"cargo{platforms.host().exe}")
    env["PATH"] = os.pathsep.join([os.path.dirname(program), env.get("PATH", "")])
    flags = {flag for flag in selection.flags if flag in ("--locked", "--frozen", "--offline")}
    common = (*sorted(flags | ({"--offline"} if settings.offline() else set())),)
    return Cargo(program, project.manifest, env, common, read_only), own


def require_cargo(selection: Selection, problem: str) -> tuple[Project, Cargo]:
    """For work that only a Cargo project allows. `problem` is the error for any other."""
    project = find_project(selection)
    cargo, _ = find_cargo(project, selection)
    if cargo is None:
        raise UsageError(problem, "set `manifest` in the config")
    return project, cargo


def install(tools: list[Tool] | tuple[Tool, ...], *, verify: bool = False) -> list[Tool]:
    """Lease each tool, and install those that are missing or, with `verify`, damaged. Returns those."""
    ours = [tool for tool in tools if tool.entry]
    for tool in ours:
        locks.lease(str(tool.root))
    missing = {
        tool.root: tool
        for tool in ours
        if not tool.installed or (verify and store.damaged(tool.root))
    }
    if missing:
        from nox_native.store import install as installer

        installer.install(list(missing.values()))
    return list(missing.values())


def _rust(project: Project) -> Tool:
    """Rust comes before the graph, and so before the lock can be extended; the plan locks it afterwards."""
    host = platforms.host()
    wants = locking.wants_on(
        host, locking.on_request(project, project.config, "rust"), project.config
    )
    if not wants:
        raise NoxNativeError(
            f"there is no cargo here, and we have no Rust for {host.name}", "install rustup"
        )
    shared = wants if settings.locked() and project.config is project.shared else []
    entry = locking.answer(project, wants[:1], shared[:1], None, read_only=True)[0]
    return store.locate(settings.home(), wants[0], entry)


def _tool(home: Path, project: Project, want: Want, entry: Entry | None, read_only: bool) -> Tool:
    if entry:
        return store.locate(home, want, entry)
    from nox_native.plan import own_copies as own_sdk

    return own_sdk.locate(home, want, project.root, read_only=read_only)


def _target(selection: Selection, user_config: UserConfig, host: Platform) -> Platform | str:
    """The platform that the built programs run on; or the triple, if we have nothing for it."""
    triple = next(iter(selection.values("--target") or user_config.targets()), "host-tuple")
    return host if triple == "host-tuple" else platforms.for_triple(triple) or triple
