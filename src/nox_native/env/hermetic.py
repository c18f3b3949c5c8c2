"""Keep the host out of a hermetic build, and say what is still the host's."""

from __future__ import annotations

import functools
import os
import re
from pathlib import Path
from typing import Any

from nox_native.base.toml_files import dig, read_shipped_toml
from nox_native.env.edits import Edit, SetVariable, Withhold, plain_spelling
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
    return [
        withhold,
        *(SetVariable(name, text.format(nowhere=os.devnull)) for name, text in variables),
    ]


def withholding(plan: Plan) -> Withhold | None:
    """Make the edit that keeps the user's variables from a build, if that is hermetic."""
    if not plan.is_hermetic:
        return None
    names = list(_rules()["withheld"])
    if plan.compilers.our_programs:
        names += _rules()["withheld-with-our-compiler"]
    for part in (part for tool in plan.tools for part in tool.parts):
        names += map(part.need.fill, part.package.signs.variables)
    host_flag = _rules()["host-flag"].replace("{project}", re.escape(str(plan.project.root)))
    return Withhold(names, _rules()["flags"], host_flag)


def users_value(plan: Plan, target: Target, name: str) -> str:
    """Read what the user gives one target in a variable, as far as this build may see it."""
    value = plan.machine.variable_for(target, name)
    withhold = withholding(plan)
    if withhold is None or plan.machine.projects_variables.get(name):
        return value
    return "" if name in withhold.names else withhold.without_hosts(value)


def still_the_hosts(plan: Plan) -> list[str]:
    """List what a hermetic build takes from the host. Empty for any other build."""
    withhold = withholding(plan)
    if withhold is None:
        return []
    parts = list(_rules()["the-hosts"][plan.host.system])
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
    """Name the flags that are kept, and what cargo's config adds after we have had our say."""
    parts = []
    for name, value in activation.users_variables().items():
        if plain_spelling(name) in withhold.flag_names and withhold.without_hosts(value):
            parts.append(f"the flags in your {name}")
    for path, values in plan.cargo_settings.files.items():
        if path.is_relative_to(plan.project.root):
            continue  # it is the project's
        names = dig(values, "env", default=dict[str, Any]())
        watched = (*withhold.names, *withhold.flag_names)
        keys = [name for name in names if plain_spelling(name) in watched]
        if dig(values, "build", "rustc", default=""):
            keys.append("rustc")
        if rustflags_of_config(values):
            keys.append("rustflags")
        if keys:
            parts.append(f"{', '.join(keys)} in {path}")
    return parts


@functools.cache
def _rules() -> dict[str, Any]:
    return read_shipped_toml(Path(__file__).with_name("hermetic.toml"))
