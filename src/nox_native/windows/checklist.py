"""Check this Windows machine against a plan, for `setup-windows` and `doctor`."""

from __future__ import annotations

from pathlib import Path

from nox_native.model.findings import Check
from nox_native.model.packages import CUDA_VERSIONS, RUST
from nox_native.plan.plans import Plan
from nox_native.windows import machine, verdicts


def without_project(folder: Path) -> list[Check]:
    """Check everything that some project might need."""
    found = machine.inspect(folder)
    ours = (
        "" if found.msvc_bin and found.sdk else "a project gets ours, for lack of Visual Studio's"
    )
    return verdicts.judge(found, cuda=min(CUDA_VERSIONS), target=None, ours=ours)


def for_plan(plan: Plan) -> list[Check]:
    our_rust = plan.tool(RUST)
    our_rustc = str(our_rust.search_folders[0] / "rustc.exe") if our_rust else ""
    cuda = max((tool.need.source.cuda for tool in plan.tools), default=0)
    compilers = [tool.label for tool in plan.tools if tool.package.is_compiler]
    ours = f"{compilers[0]}, in place of Visual Studio's" if compilers else ""
    found = machine.inspect(plan.project.root, our_rustc)
    checks = verdicts.judge(found, cuda=cuda, target=plan.target_folder, ours=ours)
    checks += [Check.failed("C++ Build Tools", one) for one in plan.compilers.findings]
    we_will_install_rust = our_rust and not our_rust.installed
    if plan.project.manifest is None or we_will_install_rust:
        return [check for check in checks if check.subject != verdicts.RUST_SUBJECT]
    return checks
