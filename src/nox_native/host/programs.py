"""Find programs on a PATH. On the warm path, where importing shutil costs too much."""

import os
import sys

from nox_native.base.errors import NoxNativeError

MARKER = ".nox-native.json"
"""The file that makes a folder an installed tool."""


class ProgramNotFoundError(NoxNativeError):
    exit_code = 127


def find(name: str, search_path: str) -> "str | None":
    """Unlike Windows itself, this never looks in the current folder for a bare name."""
    suffixes = [""]
    if sys.platform == "win32":
        known = os.environ.get("PATHEXT", ".COM;.EXE;.BAT;.CMD").lower().split(";")
        suffixes = suffixes if os.path.splitext(name)[1].lower() in known else known
    folders = (
        [""]
        if os.path.dirname(name)
        else [each.strip('"') for each in search_path.split(os.pathsep) if each]
    )
    for folder in folders:
        for suffix in suffixes:
            path = os.path.join(folder, name + suffix)
            if os.access(path, os.X_OK) and os.path.isfile(path):
                return os.path.abspath(path)
    return None


def require(name: str, search_path: str) -> str:
    path = find(name, search_path)
    if path is None:
        raise ProgramNotFoundError(
            f"there is no program called {name} in the toolchain or on PATH",
            "check its name; a tool that no crate calls for needs `always = true` under [tools]",
        )
    return path


def host_cargo() -> "str | None":
    """The machine's own cargo: not one that an activated shell has from us, but also rustup's when it is off PATH."""
    rustup = os.path.join(os.environ.get("CARGO_HOME") or os.path.expanduser("~/.cargo"), "bin")
    for folder in (*os.environ.get("PATH", "").split(os.pathsep), rustup):
        path = find("cargo", folder)
        if path and not os.path.exists(os.path.join(os.path.dirname(folder), MARKER)):
            return path
    return None
