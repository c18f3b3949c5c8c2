"""Copy DLLs into the folders of cargo's programs. Imported on a cache hit.

A program's own folder is the only place that Windows searches before System32.
"""

import itertools
import os

from nox_native.base.errors import NoxNativeError
from nox_native.project import selection

DllPlacement = tuple[list[str], str, str, list[str]]
"""The DLLs; cargo's target folder; its build folder, if that is another; and the triples."""

_CACHE_TAG = "Signature: 8a477f597d28d172789f06886806bc55\n"


def place(placement: DllPlacement, command: list[str], working_folder: str) -> None:
    """Bring the copies up to date, in every folder that `command` is known to put programs in.

    The others, which cargo names as it goes, are left to `cargo_runner`.
    """
    dlls = placement[0]
    target_folder, folders = program_folders(placement, command, working_folder)
    if not os.path.isdir(target_folder):  # cargo marks the folder only if it is the one to make it
        os.makedirs(target_folder, exist_ok=True)
        with open(os.path.join(target_folder, "CACHEDIR.TAG"), "w") as tag:
            tag.write(_CACHE_TAG)
    for dll in dlls:
        original = _size_and_time(dll)
        for folder in folders:
            copy = os.path.join(folder, os.path.basename(dll))
            if _size_and_time(copy) != original:
                _replace_copy(dll, copy)


def program_folders(
    placement: DllPlacement, command: list[str], working_folder: str
) -> tuple[str, list[str]]:
    """Return the target folder of `command`, and the folders that may get programs."""
    _, target_folder, build_folder, triples = placement
    profiles = ["debug", "release"]
    if command[:1] == ["cargo"]:
        arguments = selection.Arguments(command[2:], stop_at_word=command[1:2] == ["run"])
        if chosen := selection.last_value(arguments.other_options, "--target-dir"):
            target_folder = os.path.normpath(os.path.join(working_folder, chosen))
        if profile := selection.last_value(arguments.other_options, "--profile"):
            profiles.append(selection.profile_folder(profile))
    folders = []
    for triple, profile in itertools.product(triples, dict.fromkeys(profiles)):
        for inner in ("", "examples"):
            folders.append(os.path.join(target_folder, triple, profile, inner))
        folders.append(os.path.join(build_folder or target_folder, triple, profile, "deps"))
    return target_folder, folders


def _size_and_time(path: str) -> "tuple[int, int] | None":
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, int(status.st_mtime) // 2  # FAT keeps only even seconds


def _replace_copy(dll: str, copy: str) -> None:
    from pathlib import Path

    from nox_native.base import files
    from nox_native.windows import locked_files

    scratch = Path(f"{copy}.{os.getpid()}.tmp")
    scratch.parent.mkdir(parents=True, exist_ok=True)
    try:
        files.link_or_copy(dll, scratch)
        files.replace(scratch, Path(copy))
    except PermissionError:
        held = locked_files.findings([copy]) if os.name == "nt" else []
        if not held:
            raise
        problem = f"an outdated DLL cannot be replaced: {held[0].message}"
        raise NoxNativeError(problem, held[0].fix) from None
    finally:
        scratch.unlink(missing_ok=True)
