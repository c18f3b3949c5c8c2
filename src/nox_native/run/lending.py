"""Offer a saved result to the project's twins, unless the project's place could matter to it."""

from __future__ import annotations

import marshal
import os
import re
from pathlib import Path

from nox_native.base import report
from nox_native.base.toml_files import read_foreign_toml
from nox_native.plan.plans import Plan
from nox_native.project import rust_toolchain
from nox_native.run import dependencies, plain_cargo, saved_result, twins
from nox_native.run.saved_result import SavedResult
from nox_native.store import folders


def offer(plan: Plan, saved: SavedResult) -> None:
    root = plan.project.root
    if obstacle := _obstacle(plan, saved):
        report.detail(f"other checkouts cannot borrow this result: {obstacle}")
    elif record := twins.record_of(saved, dependencies.names_sought_above(root)):
        saved_result.write(twins.path_for(saved.key, str(root)), record)


def _obstacle(plan: Plan, saved: SavedResult) -> str:
    root = plan.project.root
    if plan.project.working_folder != root:
        return "the command did not start in the project's folder"
    if plan.host.windows or plan.is_hermetic:
        return "the build's folder depends on the project's"
    if plan.request.unavailable:
        return "some tools could not be had"
    if os.path.lexists(plain_cargo.generated_path(root)):
        return "each checkout has its own generated cargo config"
    if folders.local_lock(root).exists() or any(tool.own_copy for tool in plan.tools):
        return "it has tools that the lock does not hold"
    if read_foreign_toml(rust_toolchain.rustup_home() / "settings.toml").get("overrides"):
        return "rustup has an override for some folder"
    if neighbour := _file_beside_project(plan):
        return f"it depends on {neighbour}"
    if _mentions_project(saved, root):
        return "a variable or a script holds the project's path"
    return ""


def _file_beside_project(plan: Plan) -> Path | None:
    """Find a file outside the project that a relative path may have led to."""
    root = plan.project.root
    above = {
        folder / name for folder in root.parents for name in dependencies.names_sought_above(root)
    }
    for path in above:
        if path.name == "Cargo.toml" and path.exists():  # it may list its members by their paths
            return path
    same_for_all = {*above, *dependencies.of_every_project(), *plan.seen.files}
    for path in (*plan.cargo_settings.files, *dependencies.read_by_planning(plan)):
        if path not in same_for_all and not Path(os.path.normpath(path)).is_relative_to(root):
            return path
    return None


def _mentions_project(saved: SavedResult, root: Path) -> bool:
    if re.search(r"""['"\\]""", str(root)):
        return True  # quoting would hide it
    environment = {**saved.environment.to_record(), "project_root": "", "working_folder": ""}
    key = {**saved.key, "the folder": ""}
    texts = [marshal.dumps((key, environment, saved.summary))]
    texts += [Path(script).read_bytes() for script in saved.environment.scripts]
    spellings = (os.fsencode(root), str(root).encode(errors="surrogatepass"))
    return any(spelling in text for spelling in spellings for text in texts)
