"""Which crate becomes the wheel, and with which features. The toolchain must be planned for what maturin builds."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nox_native.base import report
from nox_native.base.errors import UsageError
from nox_native.base.toml_files import Table, read_toml, suggest
from nox_native.plan import planner as planning
from nox_native.project.cargo import Cargo, Graph
from nox_native.project.discovery import Project
from nox_native.project.selection import Selection

_BINDING_CRATES = {"pyo3", "pyo3-ffi", "uniffi"}
_SWITCHES = ("all-features", "no-default-features", "locked", "frozen")


@dataclass(frozen=True)
class Subject:
    manifest: Path
    kinds: frozenset[str]
    """Its targets' crate types."""
    pyproject: Path | None
    settings: Table
    """All of pyproject.toml; empty without one."""
    selection: Selection
    target_folder: Path

    @property
    def maturin(self) -> Table:
        return _maturin(self.settings)

    def is_program(self, graph: Graph) -> bool:
        if bindings := self.maturin.get("bindings", ""):
            return bindings == "bin"
        extension = "cdylib" in self.kinds and any(crate.name in _BINDING_CRATES for crate in graph)
        return "bin" in self.kinds and not extension


def find(chosen: Selection) -> Subject:
    project, cargo = planning.require_cargo(
        chosen, "a wheel is built from a Cargo project, and this is none"
    )
    if (
        "--workspace" in chosen.flags
        or chosen.values("--exclude")
        or len(chosen.values("--package")) > 1
    ):
        raise UsageError("a wheel is built from one crate", "name it with -p NAME")
    pointed = _pointed_at(project.root / "pyproject.toml")
    member = _member(cargo, chosen, pointed)
    manifest = Path(member["manifest_path"])
    pyproject = (
        project.root / "pyproject.toml"
        if pointed == manifest.resolve()
        else _nearest_pyproject(cargo, manifest)
    )
    settings = Table(read_toml(pyproject) if pyproject else {}, pyproject)
    if pyproject and "build-system" not in settings.values:
        raise UsageError(
            f"maturin reads {pyproject}, and refuses one with no [build-system]",
            'add [build-system] with requires = ["maturin"] and build-backend = "maturin"',
        )
    selection = _with_defaults(
        chosen.without("--package", "--manifest-path"), project, _maturin(settings)
    )
    selection = Selection(
        [*selection.flags, f"--package={member['name']}@{member['version']}"], dev=False
    )
    selection = selection.plus(
        *(f"--manifest-path={each}" for each in chosen.values("--manifest-path"))
    )
    target_folder = Path(cargo.metadata()["target_directory"])
    return Subject(manifest, _kinds(member), pyproject, settings, selection, target_folder)


def _maturin(settings: Table) -> Table:
    return settings.table("tool").table("maturin")


def _pointed_at(pyproject: Path) -> Path | None:
    path = (
        _maturin(Table(read_toml(pyproject), pyproject)).get("manifest-path", "")
        if pyproject.is_file()
        else ""
    )
    return (pyproject.parent / path).resolve() if path else None


def _kinds(member: dict[str, Any]) -> frozenset[str]:
    return frozenset(kind for target in member["targets"] for kind in target["kind"]) & {
        "bin",
        "cdylib",
    }


def _member(cargo: Cargo, chosen: Selection, pointed: Path | None) -> dict[str, Any]:
    metadata = cargo.metadata()
    members: dict[str, dict[str, Any]] = {member["name"]: member for member in metadata["packages"]}
    for name in (each.partition("@")[0] for each in chosen.values("--package")):
        if name not in members:
            raise UsageError(f"the workspace has no crate called {name}", suggest(name, members))
        members = {name: members[name]}
    able = [member for member in members.values() if _kinds(member)]
    if not able:
        raise UsageError(
            f"there is no program or extension in {', '.join(members)} to make a wheel of",
            'for an extension, set crate-type = ["cdylib"] under [lib]',
        )
    meant = [each for each in able if Path(each["manifest_path"]).resolve() == pointed]
    defaults = [
        each for each in able if each["id"] in metadata.get("workspace_default_members", ())
    ]
    candidates = (not chosen.values("--manifest-path") and meant) or defaults or able
    if len(candidates) > 1:
        names = sorted(each["name"] for each in candidates)
        raise UsageError(
            f"several crates could become a wheel: {', '.join(names)}",
            f"name one, as in `-p {names[0]}`",
        )
    return candidates[0]


def _nearest_pyproject(cargo: Cargo, manifest: Path) -> Path | None:
    """maturin looks as far as the folder above the workspace."""
    top = Path(cargo.metadata()["workspace_root"]).parent
    files = (folder / "pyproject.toml" for folder in manifest.parents if folder.is_relative_to(top))
    return next((path for path in files if path.is_file()), None)


def _with_defaults(chosen: Selection, project: Project, maturin: Table) -> Selection:
    """maturin drops its configured features when any are named. Those make the crate an extension, so they stay."""
    if project.config.features and not chosen.names_features:
        chosen = chosen.plus(f"--features={','.join(project.config.features)}")
    listed = maturin.get("features", list[object]())
    if chosen.values("--features") and not all(isinstance(each, str) for each in listed):
        report.warn(
            "maturin ignores the conditional features of [tool.maturin] when others are named"
        )
    switches = [
        f"--{name}"
        for name in _SWITCHES
        if maturin.get(name, False) and f"--{name}" not in chosen.flags
    ]
    return chosen.plus(
        *(f"--features={each}" for each in listed if isinstance(each, str)), *switches
    )
