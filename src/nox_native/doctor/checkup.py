"""Check a project on this machine. Nothing is installed, and only temporary files are written."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from nox_native.base.records import replace
from nox_native.diagnose.gpu_setup import GpuSetup
from nox_native.doctor import cache_checks, host_checks, need_checks, runtime_checks, tool_checks
from nox_native.doctor.context import CheckContext
from nox_native.model.findings import Check
from nox_native.plan.plans import Request
from nox_native.run import pipeline

_CHECKS_AT_ONCE = 4  # each spends its time waiting for a child process


def check_project(
    request: Request, stated_gpus: GpuSetup | None, providers: Sequence[str], timeout: float
) -> list[Check]:
    """Run every check.

    If no features are named, the tools of every feature are checked, but only those of the
    plain build are required.
    """
    rust_failure = host_checks.check_cargo_starts(request)
    build = pipeline.preview(request, ask_cargo=not rust_failure, say_findings=False)
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        ThreadPoolExecutor(_CHECKS_AT_ONCE) as pool,
    ):
        context = CheckContext(build, build, stated_gpus, tuple(providers), timeout, Path(scratch))
        jobs = [] if rust_failure else [pool.submit(host_checks.check_rust, context)]
        jobs.append(pool.submit(host_checks.check_compiler, context))
        jobs.append(pool.submit(host_checks.check_cross_compiler, context))
        for tool in build.tools:
            jobs.append(pool.submit(tool_checks.check_tool, context, tool))

        if request.selection.is_open and not rust_failure:
            # This asks cargo many questions, while the first jobs run.
            wide = pipeline.preview(replace(request, every_feature=True), say_findings=False)
            context = replace(context, plan=wide)
            for tool in context.plan.tools:
                if not context.is_required(tool):
                    jobs.append(pool.submit(tool_checks.check_tool, context, tool))

        jobs.append(pool.submit(tool_checks.name_unavailable_tools, context))
        jobs.append(pool.submit(need_checks.check_needs, context))
        jobs.append(pool.submit(tool_checks.report_plan, context))
        jobs.append(pool.submit(runtime_checks.describe_gpus, context))
        jobs.append(pool.submit(host_checks.check_variables, context))
        jobs.append(pool.submit(cache_checks.check_engine_caches, context))

    checks = list(rust_failure)
    for job in jobs:
        checks += job.result()
    return checks
