"""Find the project in the current folder. The layers below `cli` are always handed theirs."""

from __future__ import annotations

from pathlib import Path

from nox_native.plan.plans import Request
from nox_native.project.discovery import Project, find_project
from nox_native.project.selection import Selection


def project(selection: Selection | None = None) -> Project:
    return find_project(Path.cwd(), selection.manifest_path if selection else "")


def wide_request(selection: Selection) -> Request:
    """Ask for every feature, unless the selection names some features or packages."""
    return Request(
        project(selection), selection, every_feature=selection.is_open, every_target=True
    )
