"""Decide where cargo puts its output.

link.exe and cl.exe stop at 259 characters, whatever Windows allows. So a deep checkout is built
in a short folder inside the toolchain directory.
"""

from __future__ import annotations

import hashlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

from nox_native.base.toml_files import read_shipped_toml
from nox_native.host.platforms import WINDOWS, Platform
from nox_native.model import versions
from nox_native.model.crates import Graph
from nox_native.plan.rust import TARGET_FOLDER_VARIABLES
from nox_native.project.cargo import Cargo
from nox_native.project.cargo_settings import CargoSettings
from nox_native.store import folders

PATH_LIMIT = 259
_HERMETIC_FOLDER = "hermetic"
_FIRST_WITH_BUILD_FOLDER = (1, 91)


@dataclass(frozen=True)
class TargetFolder:
    usual: str
    """Where plain cargo would build."""
    longest: int = 0
    """On Windows, about how long paths get under `usual`, or `separate_build`."""
    short: str = ""
    """The folder to build in instead, if one is needed, allowed, and any shorter."""
    separate_build: str = ""
    """Set if `build.build-dir` moves tests and build scripts' output."""
    is_hermetic: bool = False

    @property
    def path(self) -> str:
        return self.short or self.usual

    @property
    def build(self) -> str:
        """Where tests and build scripts' output go."""
        return self.separate_build or self.path

    @property
    def excess(self) -> int:
        """By how many characters the longest path under `path` passes the limit."""
        return self.longest - len(self.usual) + len(self.path) - PATH_LIMIT


def find(cargo: Cargo, cargo_settings: CargoSettings, graph: Graph, host: Platform) -> TargetFolder:
    """Ask cargo for its target folder, and on Windows swap one that is too deep."""
    usual = cargo.target_folder
    separate_build = "" if cargo.build_folder == usual else str(cargo.build_folder)
    if not host.windows:
        return TargetFolder(str(usual), separate_build=separate_build)
    short_targets = folders.short_targets_folder()
    if usual.is_relative_to(short_targets):  # from the cargo config that we generated
        usual = cargo.workspace / "target"
    is_set = any(cargo.env.get(name) for name in TARGET_FOLDER_VARIABLES)
    users_choice = is_set or bool(cargo_settings.get("build", "target-dir"))
    # Cargo.lock covers every feature, so the choice does not flip between builds.
    crates = {package["name"] for package in cargo.locked_packages()}
    crates = crates or {crate.name for crate in graph}
    below = longest_below_target(crates, new_layout=cargo.has_folder_for_each_test(cargo_settings))
    if separate_build:
        return TargetFolder(str(usual), len(separate_build) + below, separate_build=separate_build)
    return choose(str(usual), below, str(short_targets), users_choice=users_choice)


def for_hermetic_build(found: TargetFolder, cargo: Cargo) -> TargetFolder:
    """Give a hermetic build its own folder for all but the final files.

    CMake and make, run by a build script, would reuse what the host's compiler has left.
    """
    if versions.numbers(cargo.version())[:2] < _FIRST_WITH_BUILD_FOLDER:
        return found
    usual = Path(found.build)
    is_ours = usual.name == _HERMETIC_FOLDER  # from the cargo config that we generated
    folder = usual if is_ours else usual / _HERMETIC_FOLDER
    return replace(found, separate_build=str(folder), is_hermetic=True)


def choose(
    usual: str, longest_below: int, short_targets: str, *, users_choice: bool
) -> TargetFolder:
    longest = len(usual) + longest_below
    name = hashlib.sha256(usual.lower().encode()).hexdigest()[:6]
    short = str(PureWindowsPath(short_targets, name))
    if longest > PATH_LIMIT and not users_choice and len(short) < len(usual):
        return TargetFolder(usual, longest, short)
    return TargetFolder(usual, longest)


def longest_below_target(crates: Collection[str], *, new_layout: bool = False) -> int:
    """Estimate the length of the longest path below the target folder."""
    known = read_shipped_toml(Path(__file__).with_name("deepest_paths.toml"))
    templates = list(known["new-layout" if new_layout else "old-layout"])
    for crate in crates:
        templates += known["with-crate"].get(crate, [])
    longest_crate = max(crates, key=len, default="")
    paths = [path.format(crate=longest_crate, hash="h" * 16, unit="u" * 25) for path in templates]
    return len(f"\\{WINDOWS.triple}\\release\\") + max(len(path) for path in paths)
