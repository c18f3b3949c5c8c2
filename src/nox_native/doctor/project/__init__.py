"""Check a project on this machine. Nothing is installed, and nothing is written but temporary files."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from nox_native import planning
from nox_native.commands.options import means_everything
from nox_native.doctor.gpu import Graphics
from nox_native.doctor.project import host, runtimes, tools
from nox_native.doctor.project.setting import Setting
from nox_native.doctor.render import Check
from nox_native.selection import Selection


def check_project(
    selection: Selection, *, graphics: Graphics | None = None, providers: Sequence[str] = (), timeout: float = 60
) -> list[Check]:
    """With no features named, the tools of every feature are checked, but only the plain build's are required."""
    plan = build = planning.plan(selection, read_only=True)
    if means_everything(selection):
        plan = planning.plan(selection, every_feature=True, read_only=True)
    setting = Setting(plan, build, graphics, tuple(providers), timeout)
    everything = {tool.root: tool for tool in (*plan.tools, *build.tools)}.values()
    jobs: list[Callable[[], list[Check]]] = [
        partial(host.rust, setting),
        partial(host.compiler, setting),
        *(partial(tools.check, setting, tool) for tool in everything),
        partial(runtimes.driver, setting),
        partial(host.variables, setting),
    ]
    with ThreadPoolExecutor(4) as pool:  # each job spends its time waiting for a child
        return [check for checks in pool.map(lambda job: job(), jobs) for check in checks]
