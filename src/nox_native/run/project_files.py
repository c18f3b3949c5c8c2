"""Add to one of the user's own files, leaving the rest of it as it was."""

from __future__ import annotations

import re
from pathlib import Path

import tomlkit

from nox_native.base import limits, report
from nox_native.base.errors import UsageError
from nox_native.base.files import write_in_project
from nox_native.base.toml_files import read_text
from nox_native.model.recipe_files import SOURCE_KINDS
from nox_native.project import config
from nox_native.project.cargo_settings import GENERATED_FILE, included_path


def include_generated_config(project_root: Path) -> None:
    """Make cargo read our generated file, and git ignore it."""
    folder = project_root / ".cargo"
    path = folder / "config"  # cargo prefers this old name where it exists
    if not path.is_file():
        path = folder / "config.toml"
    text = read_text(path) if path.exists() else ""
    limits.check_toml(text, path)
    try:
        document = tomlkit.parse(text)
    except tomlkit.exceptions.TOMLKitError as error:
        raise UsageError(f"{path} is not valid TOML: {error}", "correct that line") from None
    includes = document.unwrap().get("include", [])
    if not isinstance(includes, list):
        fix = "write it as one, which is what cargo expects"
        raise UsageError(f"`include` in {path} is not a list", fix)
    add_to_gitignore(project_root, folder / ".gitignore", f"/{GENERATED_FILE}")
    if GENERATED_FILE not in map(included_path, includes):
        write_in_project(project_root, path, _with_include(text, document))
        report.say(
            f"added an include to {path}; it names no path of this machine, so it can be committed"
        )


def _with_include(text: str, document: tomlkit.TOMLDocument) -> str:
    if "include" not in document:
        newline = "\r\n" if "\r\n" in text else "\n"
        return f'include = [{{ path = "{GENERATED_FILE}", optional = true }}]{newline}{text}'
    is_inline = isinstance(document["include"], tomlkit.items.Array)
    entry = tomlkit.inline_table() if is_inline else tomlkit.table()
    entry.update(path=GENERATED_FILE, optional=True)
    document["include"].insert(0, entry)
    return tomlkit.dumps(document)


def config_path(project_root: Path) -> Path:
    """Return the file that has the committed configuration, or that would."""
    shared = config.read_shared(project_root)
    return project_root / config.FILE if shared is None else Path(str(shared.file))


def add_tools(project_root: Path, path: Path, entries: dict[str, dict[str, object]]) -> None:
    """Give tools these keys under [tools]. The other keys of a tool that is listed stay."""
    text = read_text(path) if path.exists() else ""
    newline = "\r\n" if "\r\n" in text else "\n"
    document = tomlkit.parse(re.sub(r"\r\n?", "\n", text))
    top = document if path.name == config.FILE else document["tool"]["nox-native"]
    is_new = "tools" not in top
    has_header = top is document or (
        isinstance(top, tomlkit.items.Table) and not top.is_super_table()
    )
    tools = top.get("tools", tomlkit.table() if has_header else tomlkit.inline_table())
    for name, keys in entries.items():
        if not isinstance(tools.get(name), dict):
            listed_version = tools.get(name)
            tools[name] = tomlkit.inline_table()
            if listed_version:
                tools[name]["version"] = listed_version
        if not keys.keys().isdisjoint(SOURCE_KINDS):
            for key in (*SOURCE_KINDS, "sha256"):
                tools[name].pop(key, None)
        tools[name].update(keys)
    if is_new:
        top["tools"] = tools
    write_in_project(project_root, path, tomlkit.dumps(document).replace("\n", newline))


def add_to_gitignore(project_root: Path, gitignore: Path, pattern: str) -> bool:
    """Add a pattern to a .gitignore. Returns False if it was already there."""
    content = limits.read_bytes(gitignore) if gitignore.exists() else b""
    if pattern.encode() in content.splitlines():
        return False
    newline = b"\r\n" if b"\r\n" in content else b"\n"
    if content and not content.endswith(b"\n"):
        content += newline
    write_in_project(project_root, gitignore, content + pattern.encode() + newline)
    return True
