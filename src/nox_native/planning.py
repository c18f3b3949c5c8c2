"""From a project and a selection to a plan: which tool, at which version, in which folder."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from pathlib import Path

from nox_native import locks, platforms, report, settings, versions
from nox_native.cargo.query import Cargo, Graph
from nox_native.cargo.user_config import UserConfig
from nox_native.config import Config
from nox_native.config import project as projects
from nox_native.config.project import Project
from nox_native.errors import NoxNativeError, UsageError
from nox_native.platforms import Platform
from nox_native.programs import host_cargo
from nox_native.provision import lockfile, locking, needs, store, survey
from nox_native.provision.lockfile import Entry, Want
from nox_native.provision.needs import Need
from nox_native.provision.store import Tool
from nox_native.selection import Selection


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
    selection: Selection, extra: tuple[str, ...] = (), *, every_feature: bool = False, read_only: bool = False
) -> Plan:
    """Plan for a selection, or for `every_feature`, plus the `extra` tools.

    Unless `read_only`, this extends the lock where it must, and installs Rust if cargo is needed and missing.
    """
    project, host = find_project(selection), platforms.host()
    config = project.config
    if host.name not in project.shared.platforms and settings.locked():
        raise UsageError(f"`platforms` leaves out {host.name}, which this machine is", "add it, and run `nox -s lock`")
    if config.features and not (selection.names_features or every_feature):
        selection = selection.plus(f"--features={','.join(config.features)}")
    cargo, own_rust = find_cargo(project, selection, read_only=read_only)
    graphs: list[Graph] | None = [()] if project.manifest else None
    if cargo:
        graphs = (survey.graphs_of_every_feature if every_feature else survey.graphs_of)(cargo, selection, config)
    user_config = UserConfig(Path.cwd())
    chooser = _Chooser(project, host, _target(selection, user_config, host), every_feature)
    requests = (*extra, *(["rust"] if own_rust else []), *(["sccache"] if config.sccache else []))
    wanted = chooser.wants(graphs, requests, config)
    shared = wanted if config is project.shared else chooser.shared_wants(graphs, requests, wanted)
    locked = [want for want in wanted if not want.need.setting.path]
    shared = [want for want in shared if not want.need.setting.path]
    entries = iter(locking.answer(project, locked, shared, lambda: cargo, read_only=read_only))
    home = settings.home()
    tools = [
        _tool(home, project, want, None if want.need.setting.path else next(entries), read_only) for want in wanted
    ]
    graph = tuple(dict.fromkeys(crate for each in graphs or () for crate in each))
    return Plan(project, selection, host, home, user_config, cargo, graph, tuple(tools), tuple(chooser.left_out))


def find_cargo(project: Project, selection: Selection, *, read_only: bool = False) -> tuple[Cargo | None, bool]:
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


def install(tools: list[Tool] | tuple[Tool, ...], *, verify: bool = False) -> list[Tool]:
    """Lease each tool, and install those that are missing or, with `verify`, damaged. Returns those."""
    ours = [tool for tool in tools if tool.entry]
    for tool in ours:
        locks.lease(str(tool.root))
    missing = {tool.root: tool for tool in ours if not tool.installed or (verify and store.damaged(tool.root))}
    if missing:
        from nox_native.provision import install as installer

        installer.install(list(missing.values()))
    return list(missing.values())


def _rust(project: Project) -> Tool:
    """Rust comes before the graph, and so before the lock can be extended; the plan locks it afterwards."""
    host = platforms.host()
    wants = locking.wants_on(host, locking.on_request(project, project.config, "rust"), project.config)
    if not wants:
        raise NoxNativeError(f"there is no cargo here, and we have no Rust for {host.name}", "install rustup")
    shared = wants if settings.locked() and project.config is project.shared else []
    entry = locking.answer(project, wants[:1], shared[:1], lambda: None, read_only=True)[0]
    return store.locate(settings.home(), wants[0], entry)


def _tool(home: Path, project: Project, want: Want, entry: Entry | None, read_only: bool) -> Tool:
    if entry:
        return store.locate(home, want, entry)
    from nox_native.provision import own_sdk

    return own_sdk.locate(home, want, project.root, read_only=read_only)


def _target(selection: Selection, user_config: UserConfig, host: Platform) -> Platform | str:
    """The platform that the built programs run on; or the triple, if we have nothing for it."""
    triple = next(iter(selection.values("--target") or user_config.targets()), "host-tuple")
    return host if triple == "host-tuple" else platforms.for_triple(triple) or triple


class _Chooser:
    """Picks the platform and the build of each needed tool."""

    def __init__(self, project: Project, host: Platform, target: Platform | str, lenient: bool) -> None:
        self.project = project
        self.host = host
        self.target = target
        self.lenient = lenient
        self.left_out: list[str] = []

    def wants(self, graphs: list[Graph] | None, requests: tuple[str, ...], config: Config) -> list[Want]:
        found = survey.needs_of(graphs, config)
        found = needs.merge([*found, *(locking.on_request(self.project, config, name) for name in requests)])
        wants = []
        while found:
            want = self._want(found.pop(0), config)
            if want:
                wants.append(want)
                taken = {each.need.name for each in wants} | {each.name for each in found}
                required = [name for name in want.source.requires if name not in taken and want.platform == self.host]
                found += [needs.requested(config, name, want.need.name) for name in required]
        return wants

    def shared_wants(self, graphs: list[Graph] | None, requests: tuple[str, ...], wanted: list[Want]) -> list[Want]:
        """What the committed configuration alone asks for, less what the local file has replaced with a path."""
        quiet = _Chooser(self.project, self.host, self.target, lenient=True)
        own = {want.need.name for want in wanted if want.need.setting.path}
        return [want for want in quiet.wants(graphs, requests, self.project.shared) if want.need.name not in own]

    def _want(self, need: Need, config: Config) -> Want | None:
        platform = self.target if need.recipe.runtime else self.host
        if isinstance(platform, str):
            report.warn(f"there is no {need.name} for the target {platform}; the build goes on without it")
            return None
        if not need.applies_to(platform):
            return None
        crates_disagree = not versions.satisfiable(replace(need, setting=replace(need.setting, version="")).constraint)
        if self.lenient and crates_disagree:
            self.left_out.append(f"{need.name}: its version depends on the features; it is installed when needed")
            return None
        need.check()
        sources = need.recipe.sources_for(platform)
        if self.lenient and not need.setting.always and (need.recipe.large or (need.recipe.rules and not sources)):
            why = "is a download of about a gigabyte; name its feature to get it" if sources else "does not exist here"
            self.left_out.append(f"{need.name} (for {need.asked_by}) {why}")
            return None
        if not sources:
            where = ", ".join(dict.fromkeys(name for source in need.recipe.sources for name in source.platforms))
            raise UsageError(
                f"{need.name} does not exist for {platform.name} (only for {where}), but {need.asked_by} needs it",
                f"build without it, or limit it with `platforms` under [tools.{need.name}]",
            )
        return _build_for_driver([Want(need, platform, source) for source in sources], config, self.project)


def _build_for_driver(wants: list[Want], config: Config, project: Project) -> Want:
    """Of a tool's CUDA builds: the configured one, else the newest that the driver runs, preferring locked ones."""
    if not wants[0].source.cuda or wants[0].need.setting.path:
        return wants[0]
    if config.cuda:
        for want in wants:
            if want.source.cuda == config.cuda:
                return want
        raise UsageError(f"{wants[0].need.name} has no CUDA {config.cuda} build for this platform", "remove `cuda`")
    from nox_native import hardware

    driver = hardware.detect()
    entries = lockfile.read(project.lock_path) or []
    newest_first = sorted(wants, key=lambda want: -want.source.cuda)
    usable = [want for want in newest_first if driver is None or want.source.cuda <= driver.cuda] or newest_first[-1:]
    return next((want for want in usable if want.find(entries) or lockfile.tested_pin(want)), usable[0])
