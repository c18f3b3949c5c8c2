"""Find programs on a search path.

Imported on a cache hit, where importing shutil costs too much.
"""

import os
import sys

from nox_native.base.errors import NoxNativeError

MARKER = ".nox-native.json"
"""The file that marks a folder as a tool that we installed."""


class ProgramNotFoundError(NoxNativeError):
    exit_code = 127


def find(name: str, search_path: "str | None" = None) -> "str | None":
    """Return a program's absolute path, searching PATH by default.

    Unlike Windows itself, this never looks for a bare name in the current folder.
    """
    if search_path is None:
        search_path = os.environ.get("PATH", "")
    if os.path.dirname(name):
        folders = [""]
    else:
        folders = [folder.strip('"') for folder in search_path.split(os.pathsep) if folder]
    file_names = _file_names(name)
    for folder in folders:
        for file_name in file_names:
            path = os.path.join(folder, file_name)
            if os.access(path, os.X_OK) and os.path.isfile(path):
                return os.path.abspath(path)
    return None


def require(name: str, search_path: "str | None" = None) -> str:
    """Like `find`, but a missing program is an error."""
    path = find(name, search_path)
    if path is None and os.path.dirname(name):
        raise ProgramNotFoundError(f"there is no program at {name}", "check its path and its mode")
    if path is None:
        raise ProgramNotFoundError(
            f"there is no program called {name} in the toolchain or on PATH",
            f"check its name, or install it with `nox-native add {name}`",
        )
    return path


def host_cargo() -> "str | None":
    """Find the machine's own cargo, on PATH or where rustup puts it.

    A cargo that we installed does not count, although an activated shell has it on PATH.
    """
    for folder in (
        *os.environ.get("PATH", "").split(os.pathsep),
        os.path.join(cargo_home(), "bin"),
    ):
        path = find("cargo", folder)
        if path and not os.path.exists(os.path.join(os.path.dirname(folder), MARKER)):
            return path
    return None


def cargo_home() -> str:
    return os.environ.get("CARGO_HOME") or os.path.join(os.path.expanduser("~"), ".cargo")


def _file_names(name: str) -> list[str]:
    """List the file names that a command's name can stand for."""
    if sys.platform == "win32":
        endings = os.environ.get("PATHEXT", ".COM;.EXE;.BAT;.CMD").lower().split(";")
        if os.path.splitext(name)[1].lower() not in endings:
            return [name + ending for ending in endings]
    return [name]
