"""The cold path: work out an environment from scratch, and list the files that it depends on."""

from __future__ import annotations

import os
import time
from pathlib import Path

from nox_native.base import report
from nox_native.base.toml_files import read_foreign_toml
from nox_native.model import recipe_files
from nox_native.plan.planner import Plan, Request
from nox_native.project import cargo_settings
from nox_native.project.cargo import Cargo
from nox_native.project.discovery import find_project
from nox_native.project.selection import Selection
from nox_native.run import pipeline, plain_cargo
from nox_native.run.environment import Environment
from nox_native.run.stamps import Stamp, stamp


def prepare(working_folder: str, selection: Selection) -> tuple[Environment, dict[str, Stamp]]:
    """Plan and install. Also returns a stamp of each file that the result depends on.

    There are no stamps if one of those files was edited meanwhile.
    """
    started = time.time_ns()
    project = find_project(Path(working_folder), selection.manifest_path)
    plan = pipeline.plan_and_lock(Request(project, selection))
    environment = pipeline.install(plan)

    stamps = {str(path): stamp(str(path)) for path in _files_that_people_edit(plan)}
    for path, file_stamp in stamps.items():
        if file_stamp and started < file_stamp[0] <= time.time_ns():
            report.detail(f"the result is not saved: {path} changed during this run")
            return environment, {}
    for path_written in _files_that_a_run_writes(plan):
        stamps[str(path_written)] = stamp(str(path_written))
    return environment, stamps


def _files_that_people_edit(plan: Plan) -> set[Path]:
    project = plan.project
    paths = {
        *project.files_that_locate_it(),
        *plan.cargo_settings.files,
        *cargo_settings.toolchain_files(project.working_folder),
        *recipe_files.FOLDER.glob("*.toml"),
        Path(__file__),  # changes when nox-native is upgraded
    }
    paths |= {tool.own_copy for tool in plan.tools if tool.own_copy}
    if plan.cargo:
        paths |= _workspace_files(plan.cargo)
        paths |= {Path(crate.folder, "Cargo.toml") for crate in plan.graph if crate.folder}
        for value in plan.selection.values("--config"):  # a file, or a KEY=VALUE
            if os.path.isfile(project.working_folder / value):
                paths.add(project.working_folder / value)
    return paths


def _workspace_files(cargo: Cargo) -> set[Path]:
    root_manifest = cargo.workspace / "Cargo.toml"
    paths = {root_manifest, cargo.manifest}
    for member in read_foreign_toml(root_manifest).get("workspace", {}).get("members", []):
        if "*" in member:  # a new member changes the time of the folder that the glob is in
            paths.add(cargo.workspace / os.path.dirname(member.partition("*")[0]))
    return paths


def _files_that_a_run_writes(plan: Plan) -> set[Path]:
    paths = {plan.project.lock_path, plain_cargo.generated_path(plan.project.root)}
    for tool in plan.tools:
        paths.update(tool.key_files)
    if plan.cargo:
        paths.add(plan.cargo.lock_path)
    return paths
