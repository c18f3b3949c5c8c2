"""Plan a build whose programs are for other machines."""

from __future__ import annotations

import functools

from msgspec import Struct, field

from nox_native.base.errors import UsageError
from nox_native.base.records import replace
from nox_native.diagnose.scan.walk import BinaryCache
from nox_native.model import shipping_rules
from nox_native.model.packages import USUAL_GLIBC
from nox_native.model.shipping_rules import LeftOutRule
from nox_native.model.targets import Target
from nox_native.model.tool import Tool
from nox_native.plan.host import Host
from nox_native.plan.plans import Plan, Request
from nox_native.project.cargo import Cargo
from nox_native.project.discovery import Project
from nox_native.project.selection import Selection
from nox_native.run import provisioning


class Job(Struct, frozen=True, dict=True):
    """A plan for one target."""

    plan: Plan
    binaries: BinaryCache = field(default_factory=BinaryCache)

    @property
    def target(self) -> Target:
        return self.plan.targets[0] if self.plan.targets else Target(self.plan.machine.rust_triple)

    @property
    def cargo(self) -> Cargo:
        assert self.plan.cargo  # `requests` has refused a project with no Rust
        return self.plan.cargo

    @functools.cached_property
    def tools(self) -> list[Tool]:
        """The tools whose libraries the target's programs may link or open."""
        machine = self.target if self.plan.is_cross else Target.native(self.plan.host)
        tools = [tool for tool in self.plan.tools if tool.need.target == machine]
        used = [
            tool
            for tool in tools
            if tool.package.is_library or tool.package.is_runtime or tool.package.user_defined
        ]
        wanted = {name for tool in used for name in tool.need.source.requires}
        wanted.update(self.plan.project.config.bundle.redistribute)
        return [tool for tool in tools if tool in used or tool.name in wanted]

    @property
    def is_for_windows(self) -> bool:
        return self.target.system == "windows"

    def in_bin(self, name: str) -> str:
        return name if self.is_for_windows else f"bin/{name}"

    def in_lib(self, name: str) -> str:
        return name if self.is_for_windows else f"lib/{name}"

    def rule_that_leaves_out(self, library: str) -> LeftOutRule | None:
        redistribute = self.plan.project.config.bundle.redistribute
        return shipping_rules.read().that_leaves_out(library, redistribute)


def requests(project: Project, selection: Selection) -> list[Request]:
    """Make one request for each target, since their variables may clash."""
    problem = "only a Cargo project has programs to ship, and this is none"
    cargo = provisioning.require_cargo(project, selection, problem)
    host = Host(project, cargo, selection)
    named = host.targets(selection)
    made = []
    for target in named or [Target.native(host.platform)]:
        its_selection = selection.without("--target")
        if named:
            its_selection = its_selection.plus(f"--target={target}")
        its_project = _with_glibc_floor(project) if target.has_glibc else project
        made.append(Request(its_project, its_selection, to_ship=True))
    return made


def _with_glibc_floor(project: Project) -> Project:
    """Set the usual floor if there is none. That brings our compiler, and changes no lock."""
    shared = replace(project.shared_config, glibc=project.shared_config.glibc or USUAL_GLIBC)
    config = replace(project.config, glibc=project.config.glibc or USUAL_GLIBC)
    return replace(
        project, shared_config=shared, config=config if project.has_local_config else shared
    )


def check_can_be_bundled(request: Request) -> None:
    for target in map(Target, request.selection.values("--target")):
        is_static = "-linux-musl" in target.triple
        if not (target.platform or is_static):
            raise UsageError(
                f"we have no libraries for {target}, so there is nothing to bundle",
                f"ship what `nox -s build -- --release --target {target}` makes",
            )
