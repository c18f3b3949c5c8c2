"""Keep the host out of a hermetic build, and say what is still the host's."""

from __future__ import annotations

import functools
import os
from pathlib import Path
from typing import Any

from nox_native.base.toml_files import read_shipped_toml
from nox_native.env import hermetic_flags
from nox_native.env.edits import Edit, SetVariable, Withhold
from nox_native.host import activation
from nox_native.model.packages import GCC, RUST
from nox_native.model.targets import Target
from nox_native.plan import rust
from nox_native.plan.plans import Plan
from nox_native.project.cargo_settings import rustflags_of_config


def edits(plan: Plan) -> list[Edit]:
    withhold = withholding(plan)
    if withhold is None:
        return []
    variables = _rules()["variables"].items()
    settings = [SetVariable(name, text.format(nowhere=os.devnull)) for name, text in variables]
    if not _is_projects(plan, plan.cargo_settings.file_that_sets("build", "rustc")):
        settings.append(SetVariable("CARGO_BUILD_RUSTC", "rustc"))
    return [withhold, *settings]


def withholding(plan: Plan) -> Withhold | None:
    """Make the edit that keeps the user's variables from a build, if that is hermetic."""
    if not plan.is_hermetic:
        return None
    names = list(_rules()["withheld"])
    if plan.compilers.our_programs:
        names += _rules()["withheld-with-our-compiler"]
    for part in (part for tool in plan.tools for part in tool.parts):
        names += map(part.need.fill, part.package.signs.variables)
    return Withhold(names, _rules()["flags"], str(plan.project.root))


def users_value(plan: Plan, target: Target, name: str) -> str:
    """Read what the user gives one target in a variable, as far as this build may see it."""
    value = plan.machine.variable_for(target, name)
    withhold = withholding(plan)
    if withhold is None or plan.machine.projects_variables.get(name):
        return value
    return withhold.allowed(name, value) or ""


def cargos_value(plan: Plan, name: str) -> str:
    """Read what the `[env]` table of cargo's config gives a variable, as far as it may."""
    value = plan.cargo_settings.variable(name)
    withhold = withholding(plan)
    if withhold is None or _is_projects(plan, plan.cargo_settings.file_that_sets("env", name)):
        return value
    return withhold.allowed(name, value) or ""


def rustflags_to_replace(plan: Plan) -> list[tuple[list[str], list[str]]]:
    """Pair each list of flags in a cargo config outside the project with what is allowed of it."""
    pairs = []
    for path, values in plan.cargo_settings.files.items():
        for flags in () if _is_projects(plan, path) else rustflags_of_config(values):
            pairs.append((flags, hermetic_flags.allowed(flags, str(plan.project.root))))
    return [(flags, allowed) for flags, allowed in pairs if flags != allowed]


def _is_projects(plan: Plan, cargo_config: Path | None) -> bool:
    return cargo_config is None or cargo_config.is_relative_to(plan.project.root)


def still_the_hosts(plan: Plan) -> list[str]:
    """List what a hermetic build takes from the host. Empty for any other build."""
    withhold = withholding(plan)
    if withhold is None:
        return []
    parts = list(_rules()["the-hosts"][plan.host.system])
    if plan.host.windows and not plan.compilers.our_programs:
        parts.insert(0, "Microsoft's C and C++ compiler, linker and SDK")
    if plan.project.manifest and not (plan.tool(RUST) or rust.pinned_by_rustup(plan.project)):
        parts.append("Rust, since rustup has no toolchain that rust-toolchain.toml pins")
    if plan.host.system == "linux" and not plan.tool(GCC):
        parts.append("the C and C++ compiler, and the linker")
    served = [tool.need.target for tool in plan.tools if tool.package.is_compiler]
    parts += [f"any C compiler for {one}" for one in plan.foreign_targets if one not in served]
    parts += [f"your own {tool.name}" for tool in plan.tools if tool.own_copy]
    parts += [left.need.package.family for left in plan.not_supplied]
    return [*dict.fromkeys(parts), *_users_settings(plan, withhold)]


def _users_settings(plan: Plan, withhold: Withhold) -> list[str]:
    """Say where the flags come from that the build still gets from outside the project."""
    parts = []
    for name, value in activation.users_variables().items():
        if withhold.holds_flags(name) and withhold.allowed(name, value):
            parts.append(f"the flags in your {name}")
    for path, values in plan.cargo_settings.files.items():
        if not _is_projects(plan, path) and rustflags_of_config(values):
            parts.append(f"rustflags in {path}")
    return parts


@functools.cache
def _rules() -> dict[str, Any]:
    return read_shipped_toml(Path(__file__).with_name("hermetic.toml"))
