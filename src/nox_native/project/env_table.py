"""Read the `[env]` table: the project's own variables."""

from __future__ import annotations

import os
import re
from pathlib import Path

from msgspec import Struct

from nox_native.base.toml_files import Table
from nox_native.model import versions

_PROJECT = "{project}"


class ProjectVariable(Struct, frozen=True):
    name: str
    template: str | None
    """None unsets it."""
    is_default: bool = False
    """The shell's value wins."""

    def value(self, project_root: Path) -> str | None:
        if self.template is None:
            return None
        return versions.fill(self.template, {"project": str(project_root)})


def parse(tables: list[Table]) -> tuple[ProjectVariable, ...]:
    """Combine the tables of several files. A later one wins, variable by variable."""
    variables = {}
    for table in tables:
        for name in table.values:
            variable = _parse_variable(table, name)
            variables[variable.name] = variable
    return tuple(variables.values())


def _parse_variable(table: Table, name: str) -> ProjectVariable:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        table.fail(name, "is not a variable's name", "use letters, digits and underscores")
    if name.upper().startswith("NOX_NATIVE_"):
        table.fail(name, "belongs to the machine, not the project", "set it in your shell")
    spelling = name.upper() if os.name == "nt" else name
    if isinstance(table.values[name], dict):
        keys = table.table(name)
        keys.allow_only(["default"])
        return ProjectVariable(spelling, _parse_text(keys, "default", name), is_default=True)
    if table.values[name] is False:
        if spelling == "PATH":
            table.fail(name, "cannot be unset", "list the folders to add")
        return ProjectVariable(spelling, None)
    return ProjectVariable(spelling, _parse_text(table, name, name))


def _parse_text(table: Table, key: str, name: str) -> str:
    if key not in table.values:
        table.fail(key, "is missing", f'add {key} = "..."')
    if type(table.values[key]) is int:
        return str(table.values[key])
    text = table.get(key, "")
    if "\0" in text:
        table.fail(key, "holds a NUL, which no variable can", "remove it")
    if name.upper().endswith("PATH") and re.search(rf"(?i)(\$\{{?|\$env:|%){name}\b", text):
        fix = "list only the folders to add; they go before those that the variable has"
        table.fail(key, "names itself, but variables are not expanded here", fix)
    return table.check_path(key, text) if text.startswith(_PROJECT) else text
