"""Work out what a bundle is called, and which crates its programs hold."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from nox_native.bundle import origins
from nox_native.bundle.job import Job
from nox_native.bundle.origins import Origin
from nox_native.project.crate_trees import LinkedCrate


def selected_members(job: Job) -> dict[Path, LinkedCrate]:
    """List the crates that cargo is asked to build, by their folders."""
    roots = job.cargo.linked_crates(job.plan.selection)
    return {Path(root.crate.folder): root for root in roots}


def members_with_programs(job: Job) -> list[Path]:
    """Tell, without building, which members would be shipped."""
    found = []
    for member in job.cargo.metadata["packages"]:
        if any({"bin", "cdylib"}.intersection(target["kind"]) for target in member["targets"]):
            found.append(Path(member["manifest_path"]).parent)
    return found


def describe(job: Job, members: Collection[Path]) -> tuple[Origin, list[Origin]]:
    """Return what some members make up together, and every crate that they hold."""
    selected = selected_members(job)
    folders = sorted(set(members) & selected.keys()) or sorted(selected)
    folders.sort(key=lambda folder: folder != job.cargo.workspace)
    crates = origins.of_crates(job.plan, [selected[folder] for folder in folders])
    if len(folders) == 1 or folders[0] == job.cargo.workspace:
        return crates[0], crates
    name, version = job.cargo.workspace.name, crates[0].version
    workspace = Origin(name, version, dependencies=crates[: len(folders)], is_users=True)
    return workspace, crates
