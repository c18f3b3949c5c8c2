"""What an unpacked wheel offers its user: modules to import and programs to run."""

from __future__ import annotations

import mmap
import re
from pathlib import Path

from .wheel_file import files_of, is_native

LIBRARY = re.compile(r"\.(dll|dylib|so[.\d]*)$")


def extensions(root: Path, support: str) -> dict[str, Path]:
    """What must be imported to load each native library that Python code reaches, and that library."""
    found = {}
    for path in files_of(root):
        *packages, name = path.relative_to(root).parts
        stem = name.partition(".")[0]
        importable = all(each.isidentifier() for each in packages) and packages[:1] != [support]
        if importable and path.suffix in (".so", ".pyd", ".dll", ".dylib") and is_native(path):
            if is_module(path):
                found[".".join([*packages, stem])] = path
            elif (path.parent / "__init__.py").exists():  # cffi and UniFFI: the package opens it
                found[".".join(packages)] = path
    return found


def scripts(root: Path) -> list[Path]:
    return [
        path for path in sorted(root.glob("*.data/scripts/*")) if path.is_file() and is_native(path)
    ]


def programs(root: Path, support: str) -> list[Path]:
    """Wherever the launcher or auditwheel has moved them."""
    launched = [
        path for path in sorted(root.glob(f"{support}/lib/*")) if not LIBRARY.search(path.name)
    ]
    return [*scripts(root), *sorted(root.glob("*.scripts/*")), *launched]


def is_module(path: Path) -> bool:
    pattern = rb"(PyInit|PyModExport)_" + re.escape(path.name.partition(".")[0].encode())
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return re.search(pattern, data) is not None
