"""Empty the project's engine caches: those under [[engine-cache]], and rustnn's if the project uses it."""

import os

from nox_native.base import mutex as locks
from nox_native.base import report
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.cli import options
from nox_native.engine_cache import caches, emptying
from nox_native.engine_cache.cache_folder import Folder
from nox_native.plan import planner as planning
from nox_native.project.selection import Selection


def main(arguments: list[str]) -> int:
    parser = options.parser("clean-engines", __doc__, selects=False)
    parser.add_argument("--dry-run", action="store_true", help="only say what would go")
    parser.add_argument(
        "--adopt",
        action="append",
        default=[],
        metavar="DIR",
        help="from now on, also empty this configured cache, which had files in it when it was first seen",
    )
    given = parser.parse_args(arguments)
    folders = _folders()
    adopted = [_named(path, folders) for path in given.adopt]
    if not folders:
        report.say(
            "this project has no engine cache: it does not use rustnn, and has no [[engine-cache]]"
        )
    code = 0
    for folder in folders:
        try:
            if folder not in adopted:
                folder.check_ours()
            report.show(
                _describe(folder, "would empty")
                if given.dry_run
                else _clean(folder, folder in adopted)
            )
        except NoxNativeError as error:
            report.say(f"error: {error}")
            code = max(code, error.exit_code)
    return code


def _folders() -> list[Folder]:
    everything = Selection(["--workspace", "--all-features"])
    project = planning.find_project(everything)
    cargo, _ = planning.find_cargo(project, everything, read_only=True)
    found = caches.of_project(project, cargo.graph(everything) if cargo else ())
    return [Folder(cache.path, caches.places(project), built_in=cache.built_in) for cache in found]


def _named(path: str, folders: list[Folder]) -> Folder:
    real = os.path.normcase(os.path.realpath(os.path.expanduser(path)))
    for folder in folders:
        if os.path.normcase(folder.path) == real:
            return folder
    known = ", ".join(folder.path for folder in folders)
    fix = f"name one of: {known}" if known else "list it under `dirs` in [[engine-cache]] first"
    raise UsageError(f"{path} is not an engine cache of this project", fix)


def _describe(folder: Folder, verb: str) -> str:
    if folder.is_empty():
        return f"{folder.path} is empty"
    return f"{verb} {folder.path}: {emptying.contents(folder)}"


def _clean(folder: Folder, adopted: bool) -> str:
    waiting = emptying.Waiting(folder, "as asked")
    while not (exclusive := locks.try_lock(folder.lock_path)):
        waiting.pause()
    with exclusive:
        if not adopted:
            folder.check_ours()
        folder.adopt()
        done = _describe(folder, "emptied")
        emptying.empty(folder)
        folder.record({})
    return done
