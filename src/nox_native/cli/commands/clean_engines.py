"""Empty the project's engine caches: those under [[engine-cache]], and those of its crates."""

import os

from nox_native.base import report
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.cli import here, options
from nox_native.engine_cache import caches, emptying
from nox_native.engine_cache.cache_folder import CacheFolder
from nox_native.project.discovery import Project
from nox_native.project.selection import Selection
from nox_native.run import provisioning


def main(arguments: list[str]) -> int:
    parser = options.plain_parser("clean-engines", __doc__)
    parser.add_argument("--dry-run", action="store_true", help="only say what would go")
    parser.add_argument(
        "--adopt",
        action="append",
        default=[],
        metavar="DIR",
        help="from now on, also empty this configured cache, which had files in it when it was first seen",
    )
    given = parser.parse_args(arguments)
    folders = _cache_folders(here.project())
    to_adopt = [_find_cache(path, folders) for path in given.adopt]
    if not folders:
        report.say(
            "this project has no engine cache: no crate has one, and there is no [[engine-cache]]"
        )
    code = 0
    for folder in folders:
        try:
            report.show(_clean(folder, adopt=folder in to_adopt, dry_run=given.dry_run))
        except NoxNativeError as error:
            report.say(f"error: {error}")
            code = max(code, error.exit_code)
    return code


def _cache_folders(project: Project) -> list[CacheFolder]:
    everything = Selection(["--workspace", "--all-features"])
    cargo = provisioning.find_cargo(project, everything, read_only=True)
    protected = caches.protected_folders(project)
    return [
        CacheFolder(cache.path, protected, built_in=cache.built_in)
        for cache in caches.of_project(project, cargo.graph(everything) if cargo else ())
    ]


def _find_cache(path: str, folders: list[CacheFolder]) -> CacheFolder:
    real_path = os.path.normcase(os.path.realpath(os.path.expanduser(path)))
    for folder in folders:
        if os.path.normcase(folder.path) == real_path:
            return folder
    fix = "list it under `dirs` in [[engine-cache]] first"
    if folders:
        fix = f"name one of: {', '.join(folder.path for folder in folders)}"
    raise UsageError(f"{path} is not an engine cache of this project", fix)


def _clean(folder: CacheFolder, *, adopt: bool, dry_run: bool) -> str:
    if not adopt:
        folder.check_ours()
    if dry_run:
        verb, contents = "would empty", emptying.describe_contents(folder)
    else:
        verb, contents = "emptied", emptying.empty_on_request(folder, adopt=adopt)
    return f"{verb} {folder.path}: {contents}" if contents else f"{folder.path} is empty"
