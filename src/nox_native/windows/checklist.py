"""The host checks for this machine and plan, as `setup-windows` and `doctor` both show them."""

from __future__ import annotations

from pathlib import Path

from nox_native.plan.planner import Plan
from nox_native.windows import linking as build
from nox_native.windows import machine
from nox_native.windows import verdicts as checks
from nox_native.windows.verdicts import Item

_OLDEST_CUDA = 12


def host_items(plan: Plan | None) -> list[Item]:
    """With no plan, everything that a project might need is checked."""
    if plan is None:
        return checks.host_items(machine.inspect(Path.cwd()), cuda=_OLDEST_CUDA, target=None)
    rust = plan.tool("rust")
    seen = machine.inspect(plan.project.root, str(rust.root / "bin" / "rustc.exe") if rust else "")
    cuda = max(
        (tool.want.source.cuda for tool in plan.tools if tool.want.source.cuda), default=None
    )
    items = checks.host_items(
        seen, cuda=cuda, target=build.target_choice(plan, plan.cargo) if plan.cargo else None
    )
    rust_is_ours_to_install = rust and not rust.installed
    return [
        item
        for item in items
        if item.subject != "Rust" or (plan.project.manifest and not rust_is_ours_to_install)
    ]


def render(items: list[Item]) -> str:
    width = max(len(item.subject) for item in items)
    lines = []
    for item in items:
        lines.append(f"{item.state:<12}  {item.subject:<{width}}  {item.detail}")
        if item.fix:
            lines.append(f"{'':<14}fix: {item.fix}")
    return "\n".join(lines)
