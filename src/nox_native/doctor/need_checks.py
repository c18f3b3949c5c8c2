"""Report whether the build will find what we do not supply."""

from __future__ import annotations

from nox_native.diagnose.advice import names, sources
from nox_native.diagnose.advice.setting import Setting
from nox_native.diagnose.codes import finding, not_checked
from nox_native.doctor.context import CheckContext
from nox_native.host import programs
from nox_native.model.findings import Check, Severity
from nox_native.model.needs import Need
from nox_native.model.provisions import Found
from nox_native.plan import advice, expectations
from nox_native.plan.cues import RUNNER, WRAPPER
from nox_native.plan.expectations import Expectation
from nox_native.plan.plans import Plan


def check_needs(context: CheckContext) -> list[Check]:
    required = {(one.need.name, one.need.target) for one in expectations.of(context.build)}
    checks = []
    for expected in expectations.of(context.plan):
        is_required = (expected.need.name, expected.need.target) in required
        checks.append(_check(context.plan, expected, is_required))
    return [*checks, *_check_named_programs(context)]


def _check_named_programs(context: CheckContext) -> list[Check]:
    """Look for the wrappers and runners of cargo's settings that no tool of ours has."""
    plan, checks = context.build, {}
    if not all(tool.installed for tool in plan.tools):
        return []
    path = context.workbench().env["PATH"]
    for program in plan.compilers.named_programs:
        is_known = plan.project.config.package_with_program(program.name)
        if (
            program.purpose not in (WRAPPER, RUNNER)
            or is_known
            or programs.find(program.name, path)
        ):
            continue
        lack = (
            f"{program.named_in} names the {program.purpose} {program.name}, which is not on PATH"
        )
        fix = sources.for_program(program.name, _setting(plan))
        missing = finding(
            "tool-missing", lack, fix, "error" if program.purpose == WRAPPER else "warning"
        )
        checks[program.name] = Check(program.name, "not found", (missing,))
    return list(checks.values())


def _setting(plan: Plan, target: str = "") -> Setting:
    ours = frozenset(part.name for tool in plan.tools for part in tool.parts)
    return Setting(plan.host.system, target, in_session=True, our_tools=ours)


def of_hosts_copy(need: Need, found: Found) -> Check:
    return Check(f"{need.name} {found.version}".strip(), f"the host's, by {found.by}")


def _check(plan: Plan, expected: Expectation, is_required: bool) -> Check:
    need, found = expected.need, expected.found
    if expected.not_checked:
        return not_checked(need.package.family, expected.not_checked)
    if found and not found.flaw:
        return of_hosts_copy(need, found)
    code = "dev-package-missing" if need.package.is_library else "tool-missing"
    lack = found.flaw if found else _why_not_found(plan, expected)
    missing = finding(code, lack, _fix(plan, expected), _severity(plan, expected, is_required))
    return Check(need.name, "does not suit" if found else "not found", (missing,))


def _why_not_found(plan: Plan, expected: Expectation) -> str:
    need = expected.need
    if not plan.machine.is_native(need.target) and not plan.machine.pkg_config(need.target):
        return f"{need.with_askers} cannot be found: pkg-config is not set up for {need.target}"
    if expected.left_to:
        return f"{need.with_askers} was not found; it is left to {expected.left_to}"
    if plan.machine.pkg_config(need.target):
        return f"pkg-config does not find {need.with_askers}"
    return f"{need.with_askers} cannot be found: there is no pkg-config"


def _fix(plan: Plan, expected: Expectation) -> str:
    need, system = expected.need, plan.host.system
    target = "" if plan.machine.is_native(need.target) else need.target.triple
    if not expected.left_to:
        return sources.for_library(
            names.library(need.name), f"{need.name}.pc", _setting(plan, target)
        )
    if target:
        return sources.for_library(names.library(need.name), need.name, Setting(system, target))
    on_host = advice.install_on_host([need], system)
    if need.package.is_library and plan.compilers.our_programs:
        on_host = advice.with_hosts_compiler(need, hermetic=plan.is_hermetic)
    return f"run `nox-native add {need.name}`, or {on_host}" if need.sources else on_host


def _severity(plan: Plan, expected: Expectation, is_required: bool) -> Severity:
    """Call it an error only if no crate can have another way to it."""
    need = expected.need
    # Any build script can point the linker at a library, and Windows and macOS have many homes.
    may_be_elsewhere = expected.left_to and (need.package.signs.link or plan.host.system != "linux")
    return "error" if is_required and need.is_certain and not may_be_elsewhere else "warning"
