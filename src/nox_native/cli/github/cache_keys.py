"""What the action caches, and under which keys."""

from __future__ import annotations

import argparse
import hashlib
import re
import subprocess
from pathlib import Path

from nox_native.base import settings
from nox_native.base.errors import NoxNativeError
from nox_native.cli.github import runner
from nox_native.host import platforms
from nox_native.plan import planner as planning
from nox_native.project.cargo import Cargo
from nox_native.project.cargo_settings import cargo_home
from nox_native.project.discovery import Project
from nox_native.project.selection import Selection
from nox_native.store import folders as store


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("caches")
    parser.add_argument("--nvidia", choices=("true", "false"), default="false")
    parser.add_argument(
        "--label", default="", help="what else tells this job's caches from another's"
    )
    given = parser.parse_args(arguments)
    project = planning.find_project(Selection())
    if not project.lock_path.is_file():
        raise NoxNativeError(
            f"{project.lock_path} is missing", "run `nox -s lock`, and commit the result"
        )
    label = _digest(given.label.encode(), given.nvidia.encode())
    stem, lock = f"{platforms.host().name}-{label}", _digest(project.lock_path.read_bytes())
    outputs = {
        "root": str(project.root),
        "toolchain-key": f"nox-native-tools-{stem}-{lock}",
        "toolchain-paths": "\n".join(
            toolchain_paths(project, settings.home(), nvidia=given.nvidia == "true")
        ),
    }
    cargo, _ = planning.find_cargo(project, Selection(), read_only=True)
    if cargo:
        outputs |= _of_cargo(cargo, f"nox-native-cargo-{stem}-{lock}")
    runner.set_outputs(outputs)
    return 0


def toolchain_paths(project: Project, home: Path, *, nvidia: bool) -> list[str]:
    """A cache can be read by anyone who can open a pull request, which would be re-hosting NVIDIA's files."""
    tools = _literal(store.tools_folder(home))
    recipes = project.config.recipes.values()
    theirs = [each.name for each in recipes if each.proprietary and each.runtime and not nvidia]
    return [f"{tools}/*", *(f"!{tools}/{name}-*" for name in theirs)]


def _of_cargo(cargo: Cargo, stem: str) -> dict[str, str]:
    """Output of another compiler or toolchain is of no use; that of other dependencies mostly is."""
    metadata = cargo.metadata()
    version = subprocess.run(
        [cargo.program, "--version", "--verbose"], env=cargo.env, capture_output=True
    ).stdout
    files = [
        cargo.workspace / "Cargo.lock",
        *sorted(Path(each["manifest_path"]) for each in metadata["packages"]),
    ]
    prefix = f"{stem}-{_digest(version.partition(b'os:')[0])}-"  # the system's own version changes weekly
    folders = [cargo_home() / each for each in ("registry/index", "registry/cache", "git/db")]
    folders += [
        Path(metadata["target_directory"]),
        settings.home() / "t",
    ]  # the second is for deep Windows checkouts
    return {
        "cargo-key": prefix + _digest(*(path.read_bytes() for path in files if path.is_file())),
        "cargo-prefix": prefix,
        "cargo-paths": "\n".join(map(_literal, folders)),
    }


def _literal(path: Path) -> str:
    return re.sub(r"[*?\[]", r"[\g<0>]", path.as_posix())


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]
