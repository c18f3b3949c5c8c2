"""List what an unpacked wheel offers its user: modules to import and programs to run."""

from __future__ import annotations

import mmap
import re
from pathlib import Path

from .wheel_file import files_of, is_native

LIBRARY_ENDING = re.compile(r"\.(dll|dylib|so[.\d]*)$")


def extensions(root: Path, support: str) -> dict[str, Path]:
    """Map each name to import to the native library that importing it loads."""
    found = {}
    for path in files_of(root):
        *packages, file_name = path.relative_to(root).parts
        is_importable = all(package.isidentifier() for package in packages)
        if not is_importable or packages[:1] == [support]:
            continue
        if path.suffix not in (".so", ".pyd", ".dll", ".dylib") or not is_native(path):
            continue
        if is_module(path):
            found[".".join([*packages, file_name.partition(".")[0]])] = path
        elif (path.parent / "__init__.py").exists():  # with cffi and UniFFI, the package opens it
            found[".".join(packages)] = path
    return found


def scripts(root: Path) -> list[Path]:
    """List the native programs that pip would install into the scripts folder."""
    paths = sorted(root.glob("*.data/scripts/*"))
    return [path for path in paths if path.is_file() and is_native(path)]


def programs(root: Path, support: str) -> list[Path]:
    """List every native program, also where auditwheel or our launcher has moved it."""
    moved_by_auditwheel = sorted(root.glob("*.scripts/*"))
    bundled = sorted(root.glob(f"{support}/lib/*"))
    behind_launcher = [path for path in bundled if not LIBRARY_ENDING.search(path.name)]
    return [*scripts(root), *moved_by_auditwheel, *behind_launcher]


def is_module(path: Path) -> bool:
    """Tell whether a library has the entry point that Python would look for under its name."""
    module = path.name.partition(".")[0]
    entry_point = rb"(PyInit|PyModExport)_" + re.escape(module.encode())
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return re.search(entry_point, data) is not None
