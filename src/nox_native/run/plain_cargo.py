"""Write the toolchain's variables to a file that cargo's config includes.

That lets plain cargo and rust-analyzer use the toolchain.
"""

from __future__ import annotations

import os

from nox_native.base import files, report
from nox_native.base.errors import UsageError
from nox_native.base.toml_files import toml_value
from nox_native.env import cargo_env
from nox_native.env.edits import AppendFlags, DefaultVariable, Edit, PrependPath, SetVariable
from nox_native.host import platforms
from nox_native.plan.plans import Plan
from nox_native.project.cargo_settings import GENERATED_MARK, is_generated
from nox_native.project.discovery import Project
from nox_native.store import cargo_configs

_HEADER = f"{GENERATED_MARK} for this machine, and renewed by every set-up and build."
_NOT_IN_ENV_TABLE = ("CARGO_", "RUSTUP_")  # cargo ignores these there, or refuses them
_READ_BY_CARGO_ITSELF = ("RUSTFLAGS", "RUSTDOCFLAGS", "RUSTC", "RUSTDOC", "RUSTC_WRAPPER")


def check_may_write(project: Project) -> None:
    """Refuse to replace a file of the user's, or to follow a link out of the project."""
    path = project.generated_cargo_config
    files.refuse_link_out_of(project.root, path)
    if os.path.lexists(path) and not is_generated(path):
        raise UsageError(
            f"{path} is not the file that `cargo-config` generates, so it is left alone",
            "rename it; nox-native's own configuration belongs beside Cargo.toml",
        )


def is_in_use(plan: Plan) -> bool:
    """Tell whether the project has a generated file to keep up to date, or must get one.

    A git worktree includes one, and until it has that, gets the one of the checkout around it.
    """
    path = plan.project.generated_cargo_config
    gets_anothers = path in plan.cargo_settings.files and cargo_env.others_files(plan)
    if not (os.path.lexists(path) or gets_anothers):
        return False
    try:
        check_may_write(plan.project)
    except UsageError as error:
        report.warn(str(error))
        return False
    return True


def is_passed_to_cargo(edit: PrependPath) -> bool:
    """Tell whether cargo's config can supply a search path to a shell that lacks it."""
    return edit.name not in ("PATH", platforms.host().loader_variable)


def not_passed_on(project_variables: dict[str, str | None]) -> list[str]:
    """Name those of the project's variables that cargo's config cannot give to plain cargo."""
    names = []
    for name, value in project_variables.items():
        is_cargos = name.startswith(_NOT_IN_ENV_TABLE) or name in _READ_BY_CARGO_ITSELF
        cannot_be_extended = name in ("PATH", platforms.host().loader_variable)
        if value is None or cannot_be_extended or (is_cargos and name != "CARGO_TARGET_DIR"):
            names.append(name)
    return names


def write_generated(
    plan: Plan, edits: list[Edit], more_tables: dict[str, dict[str, object]]
) -> None:
    """Write the edits that cargo's config can express. It cannot extend a search path."""
    others = cargo_env.others_variables(plan)
    variables = dict.fromkeys(others, ("", False))  # each one's value, and whether it is forced
    tables = {name: dict(table) for name, table in more_tables.items()}
    for edit in edits:
        if isinstance(edit, SetVariable) and edit.name == "CARGO_TARGET_DIR":
            tables.setdefault("build", {})["target-dir"] = edit.value
        elif isinstance(edit, SetVariable) and not edit.name.startswith(_NOT_IN_ENV_TABLE):
            # Forced, so that a stale variable in the shell changes nothing.
            variables[edit.name] = (edit.value, True)
        elif isinstance(edit, DefaultVariable) and not edit.name.startswith(_NOT_IN_ENV_TABLE):
            variables[edit.name] = (edit.value, False)
        elif isinstance(edit, AppendFlags) and not edit.cargo_value:
            # Not forced, so that the user's own flags survive.
            variables[edit.name] = (edit.quoted, False)
        elif isinstance(edit, PrependPath) and is_passed_to_cargo(edit):
            variables[edit.name] = (os.pathsep.join(edit.folders), False)  # not forced either
    lines = [_HEADER, "[env]"]
    for name, (value, is_forced) in sorted(variables.items()):
        # cargo merges the entries of one name, and fails if only one of them is a table.
        if plan.cargo_settings.get("env", name) is not None:
            continue
        if isinstance(others[name], dict) if name in others else is_forced:
            lines.append(
                f"{name} = {{ value = {toml_value(value)}, force = {toml_value(is_forced)} }}"
            )
        else:
            lines.append(f"{name} = {toml_value(value)}")
    for name, table in tables.items():
        lines += ["", f"[{name}]", *(f"{key} = {toml_value(table[key])}" for key in table)]
    project = plan.project
    path = project.generated_cargo_config
    text = "\n".join(lines) + "\n"
    try:
        files.write_in_project(project.root, path, text, private=project.has_local_config)
    except UnicodeEncodeError:
        raise UsageError(
            "a tool's path is not valid UTF-8, so cargo's config cannot hold it",
            "rename that folder, or set NOX_NATIVE_HOME to another",
        ) from None
    try:
        cargo_configs.register(path)
    except OSError as error:
        report.warn(f"`prune` will not know that {path} uses these tools: {error}")
