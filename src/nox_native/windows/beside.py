"""Put DLLs in the folders of cargo's programs: the only place that Windows searches before System32."""

from __future__ import annotations

import os
from collections.abc import Sequence

from nox_native.base.errors import NoxNativeError
from nox_native.project.selection import scan

_CACHE_TAG = "Signature: 8a477f597d28d172789f06886806bc55\n"
_PROFILE_FOLDERS = {"dev": "debug", "test": "debug", "bench": "release"}


def program_folders(target_dir: str, triple: str, command: Sequence[str]) -> tuple[str, list[str]]:
    """The target directory, and the folders in it where `command` may put programs."""
    profiles = ["debug", "release"]
    if command and command[0] == "cargo":
        _, options, _ = scan(list(command[2:]), stop_at_word=list(command[1:2]) == ["run"])
        values = dict(option.partition("=")[::2] for option in options)
        target_dir = (
            os.path.abspath(values["--target-dir"]) if "--target-dir" in values else target_dir
        )
        if "--profile" in values:
            profiles.append(_PROFILE_FOLDERS.get(values["--profile"], values["--profile"]))
    inner = ("", "deps", "examples")
    return target_dir, [
        os.path.join(target_dir, triple, each, sub)
        for each in dict.fromkeys(profiles)
        for sub in inner
    ]


def place(libraries: list[str], target_dir: str, triple: str, command: Sequence[str]) -> None:
    target_dir, folders = program_folders(target_dir, triple, command)
    if not os.path.isdir(
        target_dir
    ):  # cargo marks a target directory only when it is the one to make it
        os.makedirs(target_dir, exist_ok=True)
        with open(os.path.join(target_dir, "CACHEDIR.TAG"), "w") as tag:
            tag.write(_CACHE_TAG)
    for library in libraries:
        wanted = _identity(library)
        for copy in (os.path.join(folder, os.path.basename(library)) for folder in folders):
            if _identity(copy) != wanted:
                _renew(library, copy)


def _identity(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, int(status.st_mtime) // 2  # FAT keeps even seconds


def _renew(library: str, copy: str) -> None:
    from pathlib import Path

    from nox_native.base import files

    fresh = Path(f"{copy}.{os.getpid()}.tmp")
    fresh.parent.mkdir(parents=True, exist_ok=True)
    try:
        files.link_or_copy(Path(library), fresh)
        files.replace(fresh, Path(copy))
    except PermissionError:
        from nox_native.windows import locked_files

        for held in locked_files.findings([copy]) if os.name == "nt" else ():
            raise NoxNativeError(
                f"an outdated DLL cannot be replaced: {held.message}", held.fix
            ) from None
        raise
    finally:
        fresh.unlink(missing_ok=True)
