"""Keep cargo's config from overruling a plan's variables, or adding another project's.

cargo applies every config above the working folder, so a project or a git worktree in a subfolder
gets the generated file of the one around it. No setting stops that. But CARGO_ENV_NAME replaces the
entry for NAME under `[env]`, with one that is not forced.
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from nox_native.base.toml_files import dig, read_foreign_toml
from nox_native.env import hermetic
from nox_native.env.edits import DefaultVariable, Edit, PrependPath, SetVariable
from nox_native.plan.plans import Plan
from nox_native.project.cargo_settings import target_variable

PATH_FOR_BUILD_SCRIPTS = "NOX_NATIVE_BUILD_PATH"
"""The folders that plain cargo's build scripts put in front of their PATH."""

# What cargo does without each of the programs that a generated file may name.
_USUAL_PROGRAMS = {"rustc-wrapper": "", "rustdoc": "rustdoc"}
_USUAL_LINKER = "cc"


def others_files(plan: Plan) -> list[Path]:
    """List the files that were generated for other projects, and that cargo applies here."""
    return [
        path
        for path in plan.cargo_settings.generated
        if path != plan.project.generated_cargo_config
    ]


def own_variables(plan: Plan) -> dict[str, Any]:
    """Read the project's own generated file, which may be newer than the plan."""
    path, settings = plan.project.generated_cargo_config, plan.cargo_settings
    is_included = path in settings.generated or path in settings.files
    return _env_table(read_foreign_toml(path)) if is_included else {}


def others_variables(plan: Plan) -> dict[str, Any]:
    tables = [_env_table(read_foreign_toml(path)) for path in others_files(plan)]
    return {name: entry for table in tables for name, entry in table.items()}


def others_programs(plan: Plan) -> dict[tuple[str, str], str]:
    """Give each key that another project's file sets to a program the value it has without that."""
    settings = plan.cargo_settings
    programs = {}
    for values in map(read_foreign_toml, others_files(plan)):
        for key in _USUAL_PROGRAMS.keys() & dig(values, "build", default=dict[str, Any]()):
            programs["build", key] = settings.program("build", key) or _USUAL_PROGRAMS[key]
        triple = plan.host.triple
        if dig(values, "target", triple, "linker", default="") and not settings.names_linker(
            triple
        ):
            programs[f"target.{triple}", "linker"] = _USUAL_LINKER
    return programs


def with_overrides(plan: Plan, edits: list[Edit]) -> list[Edit]:
    """Add to a session's edits those that make them hold for what cargo starts."""
    if plan.cargo is None:
        return edits
    settings = plan.cargo_settings
    edited = {edit.name for edit in edits}
    own = own_variables(plan)
    entries = dict.fromkeys(own.keys() & {*edited, PATH_FOR_BUILD_SCRIPTS}, "")
    for name in others_variables(plan).keys() - own.keys():
        entries[name] = hermetic.cargos_value(plan, name)  # cargo cannot be made to unset one
    for name in {name for values in settings.files.values() for name in _env_table(values)}:
        if (allowed := hermetic.cargos_value(plan, name)) != settings.variable(name):
            entries[name] = allowed

    result: list[Edit] = []
    for edit in edits:
        if isinstance(edit, PrependPath) and edit.folders and settings.forces(edit.name):
            forced = filter(None, hermetic.cargos_value(plan, edit.name).split(os.pathsep))
            edit = PrependPath(edit.name, list(dict.fromkeys([*edit.folders, *forced])))
            entries[edit.name] = ""
        result.append(edit)

    for name, value in sorted(entries.items()):
        result.append(SetVariable(f"CARGO_ENV_{name.upper().replace('-', '_')}", value))
    for (table, key), program in sorted(others_programs(plan).items()):
        name = settings.variable_for(table, key)
        if table != "build":
            name = target_variable(plan.host.triple, key)
        if name and name not in edited:
            result.append(DefaultVariable(name, program))
    return result


def _env_table(values: dict[str, Any]) -> dict[str, Any]:
    return dig(values, "env", default={})
