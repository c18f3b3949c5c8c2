"""Check that the libraries and programs which stand in for the host's can be used."""

from __future__ import annotations

from nox_native.diagnose.codes import finding
from nox_native.diagnose.probes.commands import Workbench
from nox_native.diagnose.probes.failures import shorten
from nox_native.doctor.context import CheckContext
from nox_native.host import programs
from nox_native.model.findings import Check
from nox_native.model.packages import PKG_CONFIG, Package
from nox_native.model.tool import Tool


def try_out(context: CheckContext, tool: Tool) -> list[Check]:
    bench = context.workbench(tool)
    checks = []
    for part in tool.parts if context.plan.runs_here(tool) else ():
        problem = _missing_program(part.package, bench) or _unusable_module(part.package, bench)
        if not problem:
            checks.append(Check(part.label, f"in {part.root}"))
            continue
        fix = tool.host_advice or f"correct the `path` of `{part.name}`"
        checks.append(Check(part.label, "cannot be used", (finding("tool-broken", problem, fix),)))
    return checks or [Check(tool.label, f"in {tool.root}")]


def _missing_program(package: Package, bench: Workbench) -> str:
    for names in () if package.is_library else package.signs.programs:
        if not any(programs.find(name, bench.env["PATH"]) for name in names.split("|")):
            return f"{package.name} has no program called {names}"
    return ""


def _unusable_module(package: Package, bench: Workbench) -> str:
    """Ask pkg-config about a library that has a module, which also reads all that it requires."""
    program = programs.find(bench.env.get("PKG_CONFIG", PKG_CONFIG), bench.env["PATH"])
    if not (program and package.signs.modules):
        return ""
    for module in package.signs.modules[0].split("|"):
        answer = bench.run([program, "--cflags", "--libs", module])
        if not answer.ok and bench.run([program, "--modversion", module]).ok:
            return f"pkg-config cannot use {module}: {shorten(answer.output)}"
    return ""
