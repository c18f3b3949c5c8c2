"""Report whether the build will find what we do not supply."""

from __future__ import annotations

from nox_native.diagnose.advice import names, sources
from nox_native.diagnose.advice.setting import Setting
from nox_native.diagnose.codes import finding, not_checked
from nox_native.doctor.context import CheckContext
from nox_native.model.findings import Check, Severity
from nox_native.model.needs import Need
from nox_native.model.provisions import Found
from nox_native.plan import advice, expectations
from nox_native.plan.expectations import Expectation
from nox_native.plan.plans import Plan


def check_needs(context: CheckContext) -> list[Check]:
    required = {(one.need.name, one.need.target) for one in expectations.of(context.build)}
    checks = []
    for expected in expectations.of(context.plan):
        is_required = (expected.need.name, expected.need.target) in required
        checks.append(_check(context.plan, expected, is_required))
    return checks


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
        setting = Setting(system, target=target, in_session=True)
        return sources.for_library(names.library(need.name), f"{need.name}.pc", setting)
    if target:
        return sources.for_library(names.library(need.name), need.name, Setting(system, target))
    return f"{advice.install_on_host([need], system)}, or run `nox-native add {need.name}`"


def _severity(plan: Plan, expected: Expectation, is_required: bool) -> Severity:
    """Call it an error only if no crate can have another way to it."""
    need = expected.need
    # Any build script can point the linker at a library, and Windows and macOS have many homes.
    may_be_elsewhere = expected.left_to and (need.package.signs.link or plan.host.system != "linux")
    return "error" if is_required and need.is_certain and not may_be_elsewhere else "warning"
