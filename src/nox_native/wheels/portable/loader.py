"""Finds the libraries that this distribution opens at run time. Added by nox-native, which it does not need."""

from __future__ import annotations

import glob
import json
import os
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))
_OWN = os.path.join(
    _HERE, "lib"
)  # programs too, since on Windows only their own folder comes before System32
_ALIASES = os.path.join(_HERE, "aliases")
_kept: list[object] = []


def locate() -> tuple[list[str], dict[str, str]]:
    """The libraries' absolute paths, and the variables that must name them."""
    with open(os.path.join(_HERE, "libraries.json"), encoding="utf-8") as file:
        runtimes = json.load(file)
    paths: dict[str, str] = {}
    variables = {}
    for runtime in runtimes:
        folders = [_OWN] if runtime["bundled"] else _installed(runtime["folders"])
        for name in runtime["libraries"]:
            found = [
                os.path.join(each, name)
                for each in folders
                if os.path.isfile(os.path.join(each, name))
            ]
            if not found:
                fix = (
                    " ".join(["pip install", *runtime["requirements"]])
                    if runtime["requirements"]
                    else "reinstall it"
                )
                raise ImportError(
                    f"this package needs {name} of {runtime['label']}, which is not installed: {fix}"
                )
            paths[name] = found[0]
        variables.update({variable: paths[name] for variable, name in runtime["variables"].items()})
    return list(paths.values()), variables


def load() -> None:
    """Load each library by its path. A later request by name then gets that copy, whatever the search order."""
    if _kept:
        return
    import ctypes

    pending, variables = locate()
    os.environ.update(variables)
    held: list[object] = []
    if sys.platform == "win32":
        held += [os.add_dll_directory(folder) for folder in _folders(pending)]
    pending += glob.glob(os.path.join(glob.escape(_ALIASES), "*"))
    while pending:  # one may need another, so go round until nothing more loads
        errors = {}
        for path in pending:
            try:
                held.append(ctypes.CDLL(path))
            except OSError as error:
                errors[path] = error
        if len(errors) == len(pending):
            raise ImportError(f"cannot load {pending[0]}: {errors[pending[0]]}")
        pending = list(errors)
    _kept.extend(held)


def launch(name: str) -> int:
    """Run one of the distribution's programs, with this process's arguments."""
    import signal

    try:
        paths, variables = locate()
    except ImportError as error:
        sys.exit(f"{name}: {error}")
    program, folders = os.path.join(_OWN, name), _folders(paths)
    variable = {"win32": "PATH", "darwin": "DYLD_LIBRARY_PATH"}.get(sys.platform, "LD_LIBRARY_PATH")
    if (
        sys.platform == "win32"
    ):  # where delvewheel puts libraries, and where Python has vcruntime140.dll
        with open(os.path.join(_HERE, "vendored.txt"), encoding="utf-8") as file:
            folders += [os.path.join(os.path.dirname(_HERE), file.read()), sys.base_prefix]
    env = {**os.environ, **variables}
    if folders:
        env[variable] = os.pathsep.join(filter(None, [*folders, env.get(variable)]))
    if sys.platform == "win32":
        import subprocess

        signal.signal(signal.SIGINT, lambda *_: None)  # the program gets Ctrl-C too, and decides
        code = subprocess.call([program, *sys.argv[1:]], env=env)
        return code - (code >> 31 << 32)  # an exit status is a signed number
    for number in (
        signal.SIGPIPE,
        signal.SIGXFSZ,
    ):  # Python ignores these, and the program would inherit that
        signal.signal(number, signal.SIG_DFL)
    return os.execve(program, [program, *sys.argv[1:]], env)


def _installed(patterns: list[str]) -> list[str]:
    roots = dict.fromkeys(
        os.path.abspath(each) for each in (os.path.dirname(_HERE), *sys.path) if each
    )
    wanted = [
        os.path.join(glob.escape(root), pattern, "") for root in roots for pattern in patterns
    ]
    return [
        os.path.normpath(folder)
        for each in wanted
        for folder in sorted(glob.glob(each, recursive=True))
    ]


def _folders(paths: list[str]) -> list[str]:
    return [
        each
        for each in dict.fromkeys([*map(os.path.dirname, paths), _OWN, _ALIASES])
        if os.path.isdir(each)
    ]
