"""Check a project on this machine. Nothing is installed, and nothing is written but temporary files."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from nox_native.cli.options import means_everything
from nox_native.diagnose.compatibility import Graphics
from nox_native.diagnose.render import Check
from nox_native.doctor import host_checks as host
from nox_native.doctor import runtime_checks as runtimes
from nox_native.doctor import tool_checks as tools
from nox_native.doctor.context import Setting
from nox_native.engine_cache.caches import stale_findings
from nox_native.plan import planner as planning
from nox_native.project.selection import Selection


def check_project(
    selection: Selection,
    *,
    graphics: Graphics | None = None,
    providers: Sequence[str] = (),
    timeout: float = 60,
) -> list[Check]:
    """With no features named, the tools of every feature are checked, but only the plain build's are required."""
    build = planning.plan(selection, read_only=True)
    setting = Setting(build, build, graphics, tuple(providers), timeout)
    with ThreadPoolExecutor(4) as pool:  # each job spends its time waiting for a child
        jobs = [pool.submit(check, setting) for check in (host.rust, host.compiler)]
        jobs += [pool.submit(tools.check, setting, tool) for tool in build.tools]
        if means_everything(selection):  # many questions to cargo, asked while the first jobs run
            setting = replace(
                setting, plan=planning.plan(selection, every_feature=True, read_only=True)
            )
            others = [tool for tool in setting.plan.tools if not setting.required(tool)]
            jobs += [pool.submit(tools.check, setting, tool) for tool in others]
        jobs += [
            pool.submit(check, setting)
            for check in (runtimes.driver, host.variables, _engine_caches)
        ]
    return [check for job in jobs for check in job.result()]


def _engine_caches(setting: Setting) -> list[Check]:
    findings = tuple(stale_findings(setting.plan))
    return [Check("engine caches", "filled under other inputs", findings)] if findings else []
