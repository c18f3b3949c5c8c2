"""List a tool in the configuration, and lock it.

A program's name stands for the tool of ours that has it. A name that we do not know is looked for
on conda-forge, and then on PyPI and among crates.
"""

from __future__ import annotations

import argparse

from nox_native.base import limits, report, settings
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.base.files import write_in_project
from nox_native.base.toml_files import Table, toml_value
from nox_native.cli import here, options
from nox_native.host import platforms
from nox_native.plan.resolve import builds_to_lock
from nox_native.project import config
from nox_native.project.discovery import Project
from nox_native.run import pipeline, project_files, provisioning
from nox_native.sources.errors import NotPublishedError

_SOURCES = {"conda": "conda-forge", "pypi": "PyPI", "cargo": "cargo's registry"}


def main(arguments: list[str]) -> int:
    given = _parser().parse_args(arguments)
    if settings.locked():
        raise UsageError("`add` writes the lock, and NOX_NATIVE_LOCKED is set", "unset it")
    project = here.project()
    entries = {}
    for word in given.names:
        name, _, version = word.replace("==", "@").partition("@")
        known = project.shared_config
        owner = None if given.source or name in known.packages else known.package_with_program(name)
        name = owner.name if owner else name
        entries[name] = _entry_for(project, name, version, given.source)

    path = project_files.config_path(project.root)
    before = limits.read_bytes(path) if path.exists() else None
    project_files.add_tools(project.root, path, entries)
    try:
        _lock(here.project(), list(entries))
    except BaseException:
        if before is None:
            path.unlink()
        else:
            write_in_project(project.root, path, before)
        raise
    for name, entry in entries.items():
        keys = ", ".join(f"{key} = {toml_value(value)}" for key, value in entry.items())
        report.say(f"{path.name} now has {name} = {{ {keys} }}")
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = options.plain_parser("add", __doc__)
    parser.add_argument("names", nargs="+", metavar="NAME[@VERSION]")
    group = parser.add_mutually_exclusive_group()
    for kind, title in _SOURCES.items():
        help_text = f"take it from {title}"
        group.add_argument(
            f"--{kind}", dest="source", action="store_const", const=kind, help=help_text
        )
    return parser


def _entry_for(project: Project, name: str, version: str, source: str | None) -> dict[str, object]:
    entry: dict[str, object] = {"version": version} if version else {}
    package = project.shared_config.packages.get(name)
    if source:
        return {source: name, **entry}
    if package and package.user_defined:
        return entry
    if package and package.catalogued:
        return entry or {"version": "default"}
    if package:
        return {**entry, "always": True}
    return {_find_source(project, name, entry): name, **entry}


def _find_source(project: Project, name: str, entry: dict[str, object]) -> str:
    """Prefer conda-forge, whose names are reviewed. Elsewhere, anyone can take a name."""
    problems: list[str] = []
    if _offers(project, "conda", name, entry, problems):
        return "conda"
    found = [kind for kind in ("pypi", "cargo") if _offers(project, kind, name, entry, problems)]
    if len(found) == 1:
        return found[0]
    if found:
        fix = "say which one you mean, with --pypi or --cargo"
        raise UsageError(f"both PyPI and cargo's registry have something called {name}", fix)
    reasons = "".join(f"\n  {problem}" for problem in problems)
    raise NoxNativeError(f"no tool called {name} was found:{reasons}", "check its name")


def _offers(
    project: Project, kind: str, name: str, entry: dict[str, object], problems: list[str]
) -> bool:
    trial = config.parse(Table({"tools": {name: {kind: name, **entry}}}, "the command line"))
    (build,) = builds_to_lock(trial.need(name, "you", platforms.host()), trial)
    try:
        provisioning.indexes(project).newest(build)
    except NoxNativeError as error:
        if kind == "conda" and not isinstance(error, NotPublishedError):
            raise  # a failing network is no reason to take a stranger's package
        problems.append(f"{_SOURCES[kind]}: {error.message.splitlines()[0]}")
        return False
    return True


def _lock(project: Project, names: list[str]) -> None:
    update = pipeline.relock(project, renew=())
    for name in names:
        locked = sorted({tool.version for tool in update.after if tool.name == name})
        if not locked:
            raise NoxNativeError(f"{name} could not be locked", "see the warnings above")
        report.say(f"locked {name} {', '.join(locked)}")
