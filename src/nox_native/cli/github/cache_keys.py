"""Tell the action which folders to cache, and under which keys."""

from __future__ import annotations

import argparse
import hashlib
import re
from pathlib import Path

from nox_native.base.errors import NoxNativeError
from nox_native.cli import here
from nox_native.cli.github import runner
from nox_native.host import platforms
from nox_native.host.programs import cargo_home
from nox_native.model import lockfile
from nox_native.plan.prefixes import PROPRIETARY_LIBRARIES
from nox_native.project.cargo import Cargo
from nox_native.project.discovery import Project
from nox_native.project.selection import Selection
from nox_native.run import provisioning
from nox_native.store import folders


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("caches")
    parser.add_argument("--nvidia", choices=("true", "false"), default="false")
    parser.add_argument(
        "--label", default="", help="what else tells this job's caches from another's"
    )
    given = parser.parse_args(arguments)
    project = here.project()
    if not project.lock_path.is_file():
        fix = "run `nox -s lock`, and commit the result"
        raise NoxNativeError(f"{project.lock_path} is missing", fix)

    job = _digest(given.label.encode(), given.nvidia.encode())
    key = f"{platforms.host().name}-{job}-{_digest(project.lock_path.read_bytes())}"
    outputs = {
        "root": str(project.root),
        "toolchain-key": f"nox-native-tools-{key}",
        "toolchain-paths": "\n".join(_toolchain_patterns(project, nvidia=given.nvidia == "true")),
    }
    if cargo := provisioning.find_cargo(project, Selection(), read_only=True):
        outputs |= _cargo_outputs(cargo, f"nox-native-cargo-{key}")
    runner.set_outputs(outputs)
    return 0


def _toolchain_patterns(project: Project, *, nvidia: bool) -> list[str]:
    """List the tools to cache. NVIDIA's are left out unless asked for.

    Anyone who can open a pull request can read a cache, which amounts to re-hosting the files.
    """
    tools, packages = map(_escape_pattern, (folders.tools_folder(), folders.packages_folder()))
    patterns = [f"{tools}/*", f"{packages}/*"]
    if nvidia:
        return patterns
    proprietary = {name: one for name, one in project.config.packages.items() if one.proprietary}
    names = [name for name, package in proprietary.items() if package.is_runtime]
    patterns += [f"!{tools}/{name}-*" for name in (*names, PROPRIETARY_LIBRARIES)]
    for locked in lockfile.read(project.lock_path) or ():
        if locked.name in proprietary and proprietary[locked.name].catalogued:
            patterns += [f"!{tools}/{locked.name}-*"]
            patterns += [f"!{packages}/{archive.package}-*" for archive in locked.archives]
    return list(dict.fromkeys(patterns))


def _cargo_outputs(cargo: Cargo, key: str) -> dict[str, str]:
    """Describe cargo's cache. One from other dependencies is still of use, so there is a prefix."""
    metadata = cargo.metadata
    version = cargo.version().partition("os:")[0]  # the runner's own version changes weekly
    prefix = f"{key}-{_digest(version.encode())}-"
    manifests = sorted(Path(member["manifest_path"]) for member in metadata["packages"])
    contents = [path.read_bytes() for path in (cargo.lock_path, *manifests) if path.is_file()]
    cached = [Path(cargo_home(), name) for name in ("registry/index", "registry/cache", "git/db")]
    cached += [
        *dict.fromkeys([cargo.target_folder, cargo.build_folder]),
        folders.short_targets_folder(),
    ]
    return {
        "cargo-key": prefix + _digest(*contents),
        "cargo-prefix": prefix,
        "cargo-paths": "\n".join(_escape_pattern(folder) for folder in cached),
    }


def _escape_pattern(path: Path) -> str:
    return re.sub(r"[*?\[]", r"[\g<0>]", path.as_posix())


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]
