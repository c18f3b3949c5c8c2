"""Make an editable extension run on our libraries, and leave Python on its own. For Linux.

The loader gives a process one library of a name: the first that anything loaded. So the extension
asks for each of ours by its path. Those that Python's standard library uses too are copied and get
another name, and the libraries that import those are copied to ask for them by path.
"""

from __future__ import annotations

import re
from pathlib import Path

from nox_native.base import file_locks, files, processes
from nox_native.base.errors import NoxNativeError
from nox_native.binaries.reader import read_binary
from nox_native.model.packages import Layout
from nox_native.store import folders, marker, staging
from nox_native.store.library_records import OUR_COPIES, stem_of

_PRINT_LOADED_FILES = """\
import contextlib, ctypes, glob, sys
for folder in filter(lambda folder: folder.endswith("lib-dynload"), sys.path):
    for module in glob.glob(glob.escape(folder) + "/*.so"):
        with contextlib.suppress(OSError):
            ctypes.CDLL(module)
sys.stdout.buffer.write(open("/proc/self/maps", "rb").read())
"""
_ONE_FOR_A_PROCESS = re.compile(r"lib(gcc_s|stdc\+\+|gomp)\.")  # the compiler's


def bind(extension: Path, link_dirs: list[Path], python: str, patchelf: str) -> list[str]:
    """Patch an extension in place. Returns the name of the folder of copies, if it needs one."""
    libraries = _imported_from(link_dirs, extension)
    if not libraries:
        return []
    loaded = processes.capture([python, "-I", "-S", "-c", _PRINT_LOADED_FILES]).output
    pythons = {stem_of(line) for line in loaded.splitlines()}
    clashing = {name for name in libraries if stem_of(name) in pythons}
    to_copy = {
        name: path
        for name, path in libraries.items()
        if name in clashing or clashing.intersection(_imports_of(path))
    }
    root = _copy(to_copy, clashing, patchelf) if to_copy else None
    paths = {
        name: root / name if root and name in to_copy else libraries[name] for name in libraries
    }

    imported = _imports_of(extension)
    options = []
    for name, path in paths.items():  # with all of them named here, ours are searched first
        options += ["--replace-needed", name] if name in imported else ["--add-needed"]
        options.append(str(path))
    scratch = extension.with_name(f".{extension.name}.tmp")  # a running Python may have loaded it
    files.copy_writable(extension, scratch)
    _patch(patchelf, scratch, options)
    files.replace(scratch, extension)
    return [root.name] if root else []


def _imported_from(link_dirs: list[Path], extension: Path) -> dict[str, Path]:
    """Find the libraries of ours that an extension loads, but not those that give way."""
    found: dict[str, Path] = {}
    pending = _imports_of(extension)
    while pending:
        name = pending.pop(0)
        if name in found or "/" in name or _ONE_FOR_A_PROCESS.match(name):
            continue
        folder = next((folder for folder in link_dirs if (folder / name).exists()), None)
        if folder and not (folder.parent / OUR_COPIES / name).exists():
            found[name] = folder / name
            pending += _imports_of(folder / name)
    return found


def _imports_of(path: Path) -> list[str]:
    return [wanted.name for wanted in read_binary(path).imports]


def _copy(libraries: dict[str, Path], clashing: set[str], patchelf: str) -> Path:
    """Make the folder of copies, which is installed and pruned like a tool."""
    originals = [f"{path} {path.stat().st_mtime_ns}" for path in libraries.values()]
    usual = folders.tool_folder("for-python", [*originals, *clashing], Layout())
    root = folders.somewhere_writable(usual)
    if not marker.damaged_files(root):
        return root
    with file_locks.acquire(folders.install_lock(root)), staging.folder_for(root) as staged:
        staged.mkdir(parents=True)
        for name, path in libraries.items():
            files.copy_writable(path, staged / name)
            options = ["--force-rpath", "--set-rpath", str(path.parent)]
            if name in clashing:
                options += ["--set-soname", f"{root.name}-{name}"]
            _patch(patchelf, staged / name, options)
            for other in sorted(clashing.intersection(_imports_of(path))):
                _patch(patchelf, staged / name, ["--replace-needed", other, str(root / other)])
        staging.put_in_place(staged, root, "libraries for an editable extension", {})
    return root


def _patch(patchelf: str, path: Path, options: list[str]) -> None:
    finished = processes.capture_log([patchelf, *options, path])
    if not finished.ok:
        problem = f"patchelf cannot change {path.name}: {finished.output.strip()}"
        raise NoxNativeError(problem, "check `patchelf` under [tools]")
