"""Prepare what every way of building a wheel works from: one crate and its toolchain."""

from __future__ import annotations

import contextlib
import importlib.util
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from nox_native.base import report
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.env import wrappers
from nox_native.host import platforms, programs
from nox_native.model.tool import Tool
from nox_native.plan.host import Host
from nox_native.plan.plans import Plan, Request
from nox_native.project.discovery import Project
from nox_native.project.selection import Selection
from nox_native.run import pipeline
from nox_native.run.environment import Environment
from nox_native.wheels import dependencies, linked_libraries, runtimes
from nox_native.wheels.dependencies import Dependency
from nox_native.wheels.portable.fitting import Runtime
from nox_native.wheels.portable.wheel_file import WheelError
from nox_native.wheels.subject import Subject, find_subject

REPAIR_TOOLS = {"linux": "auditwheel", "windows": "delvewheel", "macos": "delocate"}
# Only the locked packages are importable, and their folder gets no bytecode.
ISOLATED_PYTHON = (sys.executable, "-I", "-S", "-B", "-X", "utf8")
_RUN_MODULE = """\
import runpy, sys
sys.path.insert(0, sys.argv.pop(1))
runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
"""


class WheelRequest(Struct, frozen=True):
    project: Project
    selection: Selection
    bundle: bool | None = None
    """Whether run-time libraries go inside the wheel. None means only for a program."""
    try_with: list[str] | None = None
    out: Path | None = None
    pyproject: Path | None = None
    """Set if a build front end has named it. The lock is then left as it is."""
    editable: bool = False

    @property
    def dist(self) -> Path:
        return self.project.dist(self.out)


class WheelJob(Struct, frozen=True):
    request: WheelRequest
    subject: Subject
    plan: Plan
    environment: Environment
    runtimes: list[Runtime]
    scratch: Path

    @property
    def try_with(self) -> list[str] | None:
        return self.request.try_with

    @property
    def dist(self) -> Path:
        return self.request.dist

    @property
    def is_program(self) -> bool:
        return self.subject.is_program(self.plan.graph)

    @property
    def target_folder(self) -> Path:
        assert self.plan.target_folder  # a wheel always comes from a Cargo project
        return Path(self.plan.target_folder.path)

    @property
    def maturin_arguments(self) -> list[str]:
        return self.subject.maturin_arguments(self.plan.graph)

    def program(self, name: str) -> str:
        """Return the path of a tool's program: ours, the user's own, or this machine's."""
        return self.environment.programs.get(name) or programs.require(name)

    def packages_of(self, name: str) -> str:
        """Return the folder to import from, for a tool that is written in Python."""
        tool = self.plan.tool(name)
        if tool:
            return str(tool.key_files[0].parents[1] if tool.own_copy else tool.root / "python")
        module = importlib.util.find_spec(name)
        if module is None or module.origin is None:
            problem = f"{name} is left to this machine, but {sys.executable} cannot import it"
            raise UsageError(problem, f"install it there, or remove `{name} = false`")
        return str(Path(module.origin).parents[1])

    def python_command(self, tool: str, module: str) -> list[str]:
        """Make the command that runs a tool's module with this Python."""
        return [*ISOLATED_PYTHON, "-c", _RUN_MODULE, self.packages_of(tool), module]


class WheelPlan(Struct, frozen=True):
    """All that is known about a wheel before any tool but Rust is installed."""

    request: WheelRequest
    subject: Subject
    plan: Plan
    runtimes: list[tuple[Tool, bool]]
    """Each run-time tool, and whether it is bundled."""
    added: dict[str, list[Dependency]]
    """The dependencies that the wheel gains, by tool."""


def plan_wheel(request: WheelRequest, extra_tools: tuple[str, ...] = ()) -> WheelPlan:
    """Plan a wheel. Whatever can be refused is refused here, before any download."""
    project, host = request.project, platforms.host()
    subject = find_subject(project, request.selection, request.pyproject)
    _refuse_other_platforms(project, subject)
    repair_tool = REPAIR_TOOLS[host.system]
    tools = ("maturin", repair_tool, *extra_tools)
    in_container = "cibuildwheel" in tools and host.system == "linux"
    wanted = Request(project, subject.selection, tools, in_container=in_container)
    plan = pipeline.plan_and_lock(wanted, write_lock=request.pyproject is None)
    if in_container and project.config.hermetic:
        report.warn("this is not hermetic, since cibuildwheel uses its container's compiler")
    names_features = any(
        word.startswith("--features") for word in subject.maturin_arguments(plan.graph)
    )
    if "cibuildwheel" in tools and subject.conditional_features and names_features:
        raise UsageError(
            "maturin would drop the conditional features of [tool.maturin], since others are named",
            "list every feature there, and name none here or in the configuration",
        )
    for left in plan.not_supplied:
        if left.need.package.catalogued:
            report.say(str(left))
    if "cibuildwheel" not in tools:  # cibuildwheel may use a container's programs
        _require_hosts_programs(plan)

    shipped = runtimes.choose(plan, request.bundle, is_program=subject.is_program(plan.graph))
    declared = subject.settings.table("project").list_of("dependencies", str)
    added = {}
    for tool, bundled in shipped:
        added[tool.name] = [] if bundled else dependencies.to_add(tool, declared, subject.pyproject)
        for dependency in added[tool.name]:
            report.say_once(f"adding the dependency {dependency}, since {dependency.why}")
    return WheelPlan(request, subject, plan, shipped, added)


@contextlib.contextmanager
def prepare(request: WheelRequest, extra_tools: tuple[str, ...] = ()) -> Iterator[WheelJob]:
    """Install the toolchain for a wheel."""
    if not request.editable:
        request.project.dist(request.out)  # so that it is refused before the build
    planned = plan_wheel(request, extra_tools)
    plan = planned.plan
    environment = pipeline.install(plan)
    if "cibuildwheel" in extra_tools:  # a container lacks this machine's wrappers
        environment = pipeline.describe(plan, wrappers.of_tools(plan, plan.tools))
    elif plan.host.system == "macos" and not request.editable:  # delocate would leave rpaths in
        setup = wrappers.without_rpaths(plan)
        setup.write_scripts()
        environment = pipeline.describe(plan, setup)
    with tempfile.TemporaryDirectory(prefix="nn-", ignore_cleanup_errors=True) as folder:
        scratch = Path(folder).resolve()
        path = environment.variables()["PATH"]  # which leads to the build's own compiler
        described = [
            runtimes.describe(plan, tool, bundled, planned.added[tool.name], path, scratch)
            for tool, bundled in planned.runtimes
        ]
        if not request.editable and (data := linked_libraries.data_runtime(plan)):
            described.append(data)
        try:
            yield WheelJob(request, planned.subject, plan, environment, described, scratch)
        except WheelError as error:
            raise NoxNativeError(error.problem, error.fix) from None


def _require_hosts_programs(plan: Plan) -> None:
    """Check that this machine has each of the wheel's tools that is left to it."""
    names = ["maturin", "uv", REPAIR_TOOLS[plan.host.system]]
    if plan.host.system == "linux":
        names.append("patchelf")
    for name in names:
        program = program_name(name)
        if plan.tool(name) is None and programs.find(program) is None:
            problem = f"{name} is left to this machine, which has no {program} on PATH"
            raise UsageError(problem, f"install it, or remove `{name} = false`")


def program_name(tool: str) -> str:
    """Return the name that a tool's program has on PATH."""
    return "delocate-wheel" if tool == "delocate" else tool


def _refuse_other_platforms(project: Project, subject: Subject) -> None:
    host = platforms.host()
    selection = subject.selection
    maturins_target = subject.maturin.get("target", "")
    if maturins_target and not selection.values("--target"):
        selection = selection.plus(f"--target={maturins_target}")
    for target in Host(project, selection=selection).targets(selection):
        if target.platform != host:
            problem = f"a wheel for {target} cannot be verified on {host.name}"
            raise UsageError(problem, "build it on such a machine")
