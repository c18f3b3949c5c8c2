"""Choose the loader for a file."""

from __future__ import annotations

import os
import platform
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from nox_native.binaries.binary import Binary
from nox_native.diagnose.scan.loaders.linux import LinuxLoader
from nox_native.diagnose.scan.loaders.listings import find_ignoring_case
from nox_native.diagnose.scan.loaders.loader import Loader
from nox_native.diagnose.scan.loaders.macos import MacLoader
from nox_native.diagnose.scan.loaders.windows import WindowsLoader

_LOADERS: dict[str, type[Loader]] = {
    "linux": LinuxLoader,
    "macos": MacLoader,
    "windows": WindowsLoader,
}


def loader_for(
    binary: Binary, search: Sequence[Path], env: Mapping[str, str], root: Path | None
) -> Loader:
    """Choose the loader of the machine under `root`; else this one's; else an unseen one's."""
    loader = _LOADERS[binary.system]
    folders = tuple(folder.absolute() for folder in search)
    if root:
        if binary.system == "windows":
            root = find_ignoring_case(root, "Windows") or root
        return loader(folders, root)
    if not _is_for_this_machine(binary):
        return loader(folders)
    system_root = os.environ.get("SYSTEMROOT", "C:\\Windows") if sys.platform == "win32" else "/"
    return loader(folders, Path(system_root), env, local=True)


def unseen_loader(system: str, search: Sequence[Path] = ()) -> Loader:
    """Make the loader of a machine that has only its system's own libraries."""
    return _LOADERS[system](tuple(search))


def _is_for_this_machine(binary: Binary) -> bool:
    if binary.system == "windows":
        return sys.platform == "win32"
    platform_name = "darwin" if binary.system == "macos" else "linux"
    return sys.platform == platform_name and binary.runs_on(platform.machine())
