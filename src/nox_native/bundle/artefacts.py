"""Run cargo for a bundle, and read from its messages what it has made and linked."""

from __future__ import annotations

import json
import re
import tempfile
from pathlib import Path
from typing import Any

from msgspec import Struct

from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.bundle.linking import Linking
from nox_native.bundle.runtimes import LIBRARY_NAME
from nox_native.run import launch
from nox_native.run.environment import Environment


class Artefacts(Struct):
    programs: list[Path] = []
    libraries: list[Path] = []
    members: set[Path] = set()
    """The folders of the crates that those belong to."""
    link_folders: list[Path] = []
    """What build scripts have named to the linker."""
    static_libraries: set[str] = set()


def build(environment: Environment, linking: Linking, arguments: list[str]) -> list[dict[str, Any]]:
    """Run `cargo build`, and return its messages."""
    command = ["cargo", "build", *arguments, "--message-format=json-render-diagnostics"]
    with tempfile.TemporaryFile() as log:
        code, _ = launch.run(environment, command, extra_env=linking.variables, stdout=log)
        if code:
            raise NoxNativeError("cargo could not build the bundle", "see its message above")
        log.seek(0)
        return [json.loads(line) for line in log if line.startswith(b'{"reason":')]


def collect(messages: list[dict[str, Any]], selected: set[Path]) -> Artefacts:
    """Pick the programs and cdylibs of the `selected` members, by their folders."""
    found = Artefacts()
    for message in messages:
        if message["reason"] == "build-script-executed":
            for path in message["linked_paths"]:
                found.link_folders.append(Path(re.sub(r"^[a-z]+=", "", path)))
            for library in message["linked_libs"]:
                if static := re.fullmatch(r"static[^=]*=([^:]+).*", library):
                    found.static_libraries.add(static[1])
        elif message["reason"] == "compiler-artifact":
            member = Path(message["manifest_path"]).parent
            if member in selected and _add(message, found):
                found.members.add(member)
    if not found.members:
        raise UsageError(
            "this build makes no program and no cdylib, so there is nothing to bundle",
            'name a crate that has one with -p, or set crate-type = ["cdylib"] under [lib]',
        )
    found.programs.sort()
    found.libraries.sort()
    found.link_folders.sort()  # cargo's order is that in which the build scripts ended
    return found


def _add(message: dict[str, Any], found: Artefacts) -> bool:
    if message["executable"]:
        found.programs.append(Path(message["executable"]))
        return True
    if "cdylib" not in message["target"]["crate_types"]:
        return False
    # What is built only for another crate's build script is not put at the top.
    paths = [Path(name) for name in message["filenames"] if LIBRARY_NAME.fullmatch(name)]
    paths = [path for path in paths if path.parent.name not in ("deps", "out")]
    found.libraries += paths
    return bool(paths)
