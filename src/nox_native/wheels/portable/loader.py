"""Find and load the libraries that this distribution opens at run time.

nox-native added this file to the wheel. It needs only the standard library.
"""

from __future__ import annotations

import ctypes
import glob
import json
import os
import re
import signal
import sys
from typing import Any

_HERE = os.path.dirname(os.path.abspath(__file__))
# Programs are here too, since on Windows only their own folder comes before System32.
_BUNDLED = os.path.join(_HERE, "lib")
_ALIASES = os.path.join(_HERE, "aliases")
_handles: list[object] = []


def locate() -> tuple[list[str], dict[str, str]]:
    """Return the libraries' absolute paths, and the variables that must name them or their data."""
    paths: dict[str, str] = {}
    variables = {}
    for runtime in _runtimes():
        folders = [_BUNDLED] if runtime["bundled"] else _installed_folders(runtime["folders"])
        for name in runtime["libraries"]:
            if path := _find_library(name, folders, runtime):
                paths[name] = path
        for variable, name in runtime["variables"].items():
            variables[variable] = _find_library(name, folders, runtime)
        for variable, places in runtime["data"].items():
            candidates = [os.path.normpath(os.path.join(_HERE, place)) for place in places]
            found = list(filter(os.path.exists, candidates))
            if found and variable not in os.environ:
                variables[variable] = found[0]
    return list(paths.values()), variables


def load() -> None:
    """Load each library by its path. A later request by name then gets that very copy."""
    if _handles:
        return
    pending, variables = locate()
    os.environ.update(variables)
    handles: list[object] = []
    if sys.platform == "win32":
        handles += [os.add_dll_directory(folder) for folder in _library_folders(pending)]
    pending += glob.glob(os.path.join(glob.escape(_ALIASES), "*"))
    while pending:  # one may need another, so go round until nothing more loads
        errors = {}
        for path in pending:
            try:
                handles.append(ctypes.CDLL(path))
            except OSError as error:
                errors[path] = error
        if len(errors) == len(pending):
            raise ImportError(f"cannot load {pending[0]}: {errors[pending[0]]}")
        pending = list(errors)
    _handles.extend(handles)


def launch(name: str) -> int:
    """Run one of the distribution's programs, with this process's arguments."""
    try:
        env = _program_environment()
    except ImportError as error:
        sys.exit(f"{name}: {error}")
    command = [os.path.join(_BUNDLED, name), *sys.argv[1:]]
    if sys.platform == "win32":
        import subprocess  # slow to import, and only Windows lacks exec

        signal.signal(signal.SIGINT, lambda *_: None)  # the program gets Ctrl-C too, and decides
        return ctypes.c_int32(subprocess.call(command, env=env)).value  # a status is signed
    # Python ignores these two signals, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    return os.execve(command[0], command, env)


def _program_environment() -> dict[str, str]:
    paths, variables = locate()
    env = {**os.environ, **variables}
    folders = _library_folders(paths)
    if sys.platform == "win32":
        search_path = "PATH"
        with open(os.path.join(_HERE, "vendored.txt"), encoding="utf-8") as file:
            folders.append(os.path.join(os.path.dirname(_HERE), file.read()))  # delvewheel's
        folders.append(sys.base_prefix)  # where Python has vcruntime140.dll
    elif sys.platform == "darwin":
        search_path = "DYLD_LIBRARY_PATH"
    else:
        search_path = "LD_LIBRARY_PATH"
        # Once loaded, a library answers to the name that no file has.
        if names := [name for runtime in _runtimes() for name in runtime["imported_by_plugin"]]:
            env["LD_PRELOAD"] = " ".join([env.get("LD_PRELOAD", ""), *names]).strip()
    if env.get(search_path):
        folders.append(env[search_path])
    if folders:
        env[search_path] = os.pathsep.join(folders)
    return env


def _runtimes() -> list[dict[str, Any]]:
    with open(os.path.join(_HERE, "libraries.json"), encoding="utf-8") as file:
        return list(json.load(file))


def _find_library(name: str, folders: list[str], runtime: dict[str, Any]) -> str:
    """Return a library's path, or "" if it is one that some releases do without."""
    pattern = glob.escape(name)
    if runtime["any_release"]:  # as in libonnxruntime.so.1.29.0
        pattern = re.sub(r"(\.\d+)(\.\d+)+", r"\1.*", pattern)
    for folder in folders:
        if os.path.isfile(os.path.join(folder, name)):
            return os.path.join(folder, name)
        if others := glob.glob(os.path.join(glob.escape(folder), pattern)):
            return max(others)
    if runtime["any_release"] and name not in runtime["variables"].values():
        return ""
    fix = "reinstall it"
    if runtime["needs"]:
        fix = "pip install " + " ".join(f'"{need}"' for need in runtime["needs"])
    raise ImportError(
        f"this package needs {name} of {runtime['label']}, which is not installed: {fix}"
    )


def _installed_folders(patterns: list[str]) -> list[str]:
    """Find the folders of other distributions, beside this one or anywhere on sys.path."""
    roots = [os.path.abspath(root) for root in (os.path.dirname(_HERE), *sys.path) if root]
    folders = []
    for root in dict.fromkeys(roots):
        for pattern in patterns:
            matches = glob.glob(os.path.join(glob.escape(root), pattern, ""), recursive=True)
            folders += [os.path.normpath(match) for match in sorted(matches)]
    return folders


def _library_folders(paths: list[str]) -> list[str]:
    folders = [*(os.path.dirname(path) for path in paths), _BUNDLED, _ALIASES]
    return [folder for folder in dict.fromkeys(folders) if os.path.isdir(folder)]
