"""Look for what a build needs and we leave to others, so that `doctor` can say if it is there."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec import Struct

from nox_native.model import catalogue_files
from nox_native.model.crates import Crate
from nox_native.model.needs import Need
from nox_native.model.packages import SYSTEM_DEPS, HostSigns, Package, Role
from nox_native.model.provisions import Found
from nox_native.model.rules import Reason
from nox_native.model.targets import Target
from nox_native.plan.host import flaw_of_version
from nox_native.plan.plans import Plan
from nox_native.project.native_crates import DeclaredLibrary

_MODULE_FOLDERS = ("lib/pkgconfig", "share/pkgconfig", "Library/lib/pkgconfig")


class Expectation(Struct, frozen=True):
    need: Need
    left_to: str
    """Empty for a library that a crate declares, and that the catalogue does not have."""
    found: Found | None = None
    not_checked: str = ""
    """Why there is no telling."""


def of(plan: Plan) -> list[Expectation]:
    expectations = [_look_for(plan, left.need, left.left_to) for left in plan.not_supplied]
    return [*expectations, *(_look_for(plan, need, "") for need in _declared_needs(plan))]


def _look_for(plan: Plan, need: Need, left_to: str) -> Expectation:
    if need.package.prefer == "ours" or need.package.is_toolchain:
        return Expectation(need, left_to, not_checked=f"left to {left_to}")
    if named_by := plan.machine.users_choice(need):
        if left_to:
            return Expectation(need, left_to, Found(named_by))
        return Expectation(need, left_to, not_checked=f"{named_by} decides")
    found = _in_tools(plan, need)
    if found is None and not (plan.is_hermetic and need.package.is_library):
        found = plan.machine.find(need)
    if found is None and not left_to and not all(tool.root.exists() for tool in plan.tools):
        return Expectation(need, "", not_checked="a tool that is not installed yet may bring it")
    return Expectation(need, left_to, found)


def _in_tools(plan: Plan, need: Need) -> Found | None:
    """Look for a library's pkg-config file in the folders of the plan's own tools."""
    modules = [name for names in need.package.signs.modules[:1] for name in names.split("|")]
    files = [f"{folder}/{module}.pc" for module in modules for folder in _MODULE_FOLDERS]
    for tool in (tool for tool in plan.tools if tool.need.target == need.target):
        for path in filter(plan.machine.exists, (tool.root / name for name in files)):
            stated = re.search(r"(?m)^Version:\s*(\d\S*)", path.read_text("utf-8", "replace"))
            if stated:
                return Found(str(path), stated[1], flaw_of_version(need, stated[1]))
            return Found(str(path))
    return None


def _declared_needs(plan: Plan) -> list[Need]:
    """List the libraries that crates ask of system-deps, and that no entry stands for."""
    needs = {}
    for crate, machine in _crates_that_declare(plan):
        for library in plan.manifests.declared_by(crate, machine):
            if not catalogue_files.entry_with_module(library.module):
                needs[crate.name, machine, library] = _need_for(library, crate, machine)
    return list(needs.values())


def _crates_that_declare(plan: Plan) -> Iterator[tuple[Crate, Target]]:
    for graph in plan.graphs:
        if all(crate.name != SYSTEM_DEPS for crate in graph.crates):
            continue
        for machine, crates in graph.by_machine(plan.host).items():
            for crate in crates:
                # A crate whose rules call for nothing is building its own copy.
                rules = plan.project.config.rules_about(crate)
                if not rules or any(rule.reason_for(crate) for _, rule in rules):
                    yield crate, machine


def _need_for(library: DeclaredLibrary, crate: Crate, machine: Target) -> Need:
    prefix = "SYSTEM_DEPS_" + re.sub(r"\W", "_", library.key).upper()
    own = (f"{prefix}_NO_PKG_CONFIG", f"{prefix}_BUILD_INTERNAL")
    modules = "|".join((library.module, *library.fallbacks))
    signs = HostSigns(variables=(*own, "SYSTEM_DEPS_BUILD_INTERNAL"), modules=(modules,))
    package = Package(library.module, (), Role.LIBRARY, "host", signs=signs)
    reason = Reason(str(crate), library.versions, host_versions=library.versions)
    return Need(package, machine, machine.platform, (reason,))
