"""Decide where cargo puts its output.

link.exe and cl.exe stop at 259 characters, whatever Windows allows. So a deep checkout is built
in a short folder inside the toolchain directory.

Builds with other libraries or compilers must not share what they compile: cargo would not run
their build scripts again, and CMake or make would reuse what they find.
"""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Collection
from pathlib import Path, PureWindowsPath

from msgspec import Struct

from nox_native.base.records import replace
from nox_native.base.toml_files import read_shipped_toml
from nox_native.host.platforms import WINDOWS, Platform
from nox_native.model import versions
from nox_native.model.crates import Graph
from nox_native.project.cargo import Cargo
from nox_native.project.cargo_settings import CargoSettings
from nox_native.store import folders

PATH_LIMIT = 259
_HERMETIC_FOLDER = "hermetic"
_TARGET_FOLDER_VARIABLES = ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR")
_FOR_LIBRARIES = "libs-[0-9a-f]{8}"
_FIRST_WITH_BUILD_FOLDER = (1, 91)
_FIRST_TO_ASK_THE_WRAPPER = (1, 80)


class TargetFolder(Struct, frozen=True):
    usual: str
    """Where plain cargo would build."""
    longest: int = 0
    """On Windows, about how long paths get under `usual`, or `separate_build`."""
    short: str = ""
    """The folder to build in instead, if one is needed, allowed, and any shorter."""
    separate_build: str = ""
    """Set if `build.build-dir` moves tests and build scripts' output."""
    variables: dict[str, str] = {}
    """What tells cargo of the folders that we have chosen."""
    apart: str = ""
    """Set if all output goes to this subfolder, since cargo is too old to keep it apart."""

    @property
    def path(self) -> str:
        folder = self.short or self.usual
        return os.path.join(folder, self.apart) if self.apart else folder

    @property
    def build(self) -> str:
        """Where tests and build scripts' output go."""
        return self.separate_build or self.path

    @property
    def excess(self) -> int:
        """By how many characters the longest path under `path` passes the limit."""
        return self.longest - len(self.usual) + len(self.path) - PATH_LIMIT


def find(
    cargo: Cargo,
    cargo_settings: CargoSettings,
    graph: Graph,
    host: Platform,
    *,
    hermetic: bool,
    libraries: str,
    to_ship: bool = False,
) -> TargetFolder:
    """Choose the folders. `libraries` is a digest of those that the build may link, or ""."""
    version = cargo.version().partition("\n")[0] if hermetic or libraries else ""
    has_build_folder = versions.numbers(version)[:2] >= _FIRST_WITH_BUILD_FOLDER
    subfolders = [_HERMETIC_FOLDER] if hermetic and has_build_folder and not host.windows else []
    if libraries and not _wrapper_keeps_builds_apart(version, host):
        subfolders.append(f"libs-{libraries}")
    apart = os.path.join(*subfolders) if subfolders else ""

    below = [*subfolders, *([for_bundle("")] if to_ship else [])]
    found = _find_usual(cargo, cargo_settings, graph, host, sum(len(one) + 1 for one in below))
    variables = {}
    if apart and has_build_folder:
        found = replace(found, separate_build=os.path.join(found.build, apart))
        variables["CARGO_BUILD_BUILD_DIR"] = found.build
    else:
        found = replace(found, apart=apart)
    if found.path != found.usual:
        variables["CARGO_TARGET_DIR"] = found.path
    return replace(found, variables=variables)


def for_bundle(ingredients: str) -> str:
    """Name the subfolder in which a bundle is built, after all that cargo would not notice."""
    return f"bundle-{hashlib.sha256(os.fsencode(ingredients)).hexdigest()[:8]}"


def _wrapper_keeps_builds_apart(cargo_version: str, host: Platform) -> bool:
    """Our rustc wrapper adds the libraries to rustc's version, which cargo hashes into file names.

    cargo does not do that for a nightly or a beta, and Windows has no wrapper.
    """
    is_stable = not re.search("nightly|beta", cargo_version)
    is_new_enough = versions.numbers(cargo_version)[:2] >= _FIRST_TO_ASK_THE_WRAPPER
    return is_stable and is_new_enough and not host.windows


def _find_usual(
    cargo: Cargo, cargo_settings: CargoSettings, graph: Graph, host: Platform, extra_length: int
) -> TargetFolder:
    """Ask cargo for its folders, and on Windows swap one that is too deep."""
    usual = build = _without_ours(cargo.target_folder, _FOR_LIBRARIES)
    if cargo.build_folder != cargo.target_folder:
        build = _without_ours(cargo.build_folder, f"{_FOR_LIBRARIES}|{_HERMETIC_FOLDER}")
    short_targets = folders.short_targets_folder()
    is_set = any(cargo.env.get(name) for name in _TARGET_FOLDER_VARIABLES)
    users_choice = is_set or bool(cargo_settings.get("build", "target-dir"))
    separate_build = "" if build == usual or build.is_relative_to(short_targets) else str(build)
    if not host.windows:
        return TargetFolder(str(usual), separate_build=separate_build)
    if usual.is_relative_to(short_targets):  # from our generated config, or from `env --json`
        usual, users_choice = cargo.workspace / "target", False
    # Cargo.lock covers every feature, so the choice does not flip between builds.
    crates = {package["name"] for package in cargo.locked_packages()}
    crates = crates or {crate.name for crate in graph}
    new_layout = cargo.has_folder_for_each_test(cargo_settings)
    below = extra_length + longest_below_target(crates, new_layout=new_layout)
    if separate_build:
        return TargetFolder(str(usual), len(separate_build) + below, separate_build=separate_build)
    return choose(str(usual), below, str(short_targets), users_choice=users_choice)


def _without_ours(folder: Path, our_names: str) -> Path:
    """Undo what the cargo config that we generated says."""
    while re.fullmatch(our_names, folder.name):
        folder = folder.parent
    return folder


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
