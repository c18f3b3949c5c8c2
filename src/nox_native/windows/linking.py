"""Prepare for programs that link a tool's DLLs, in a build on or for Windows."""

from __future__ import annotations

import contextlib
import filecmp
import os
import re
import tempfile
from collections.abc import Iterable
from fnmatch import fnmatch
from pathlib import Path

from nox_native.base import files, processes, report
from nox_native.host import platforms
from nox_native.model import conda_rules, versions
from nox_native.model.tool import Tool
from nox_native.plan.plans import Plan
from nox_native.project.cargo import Cargo
from nox_native.windows import beside
from nox_native.windows.beside import DllPlacement


def dll_placement(plan: Plan, dlls: list[str]) -> DllPlacement | None:
    if not dlls or plan.target_folder is None:
        return None
    triples = [target.triple for target in plan.targets if target.system == "windows"]
    return dlls, plan.target_folder.path, plan.target_folder.separate_build, triples or [""]


def is_left_to_system(plan: Plan, dll: Path) -> bool:
    """An older Visual C++ runtime beside a program would crash what a newer compiler has built."""
    patterns = conda_rules.read().visual_cpp_runtime
    if not plan.host.windows or not any(fnmatch(dll.name, one) for one in patterns):
        return False
    systems = Path(plan.machine.variable("SYSTEMROOT"), "System32", dll.name)
    return plan.machine.exists(systems) and _version_of(systems) >= _version_of(dll)


def withdraw_copies(plan: Plan, dlls: Iterable[Path]) -> None:
    """Remove our earlier copies of those DLLs that are now left to the system."""
    left = [dll for dll in dlls if is_left_to_system(plan, dll)]
    placement = dll_placement(plan, [str(dll) for dll in left])
    for folder in beside.program_folders(placement, [], "")[1] if placement else ():
        for dll in left:
            copy = Path(folder, dll.name)
            with contextlib.suppress(OSError):  # there is none, or a running program holds it
                if filecmp.cmp(dll, copy):
                    copy.unlink()


def _version_of(dll: Path) -> tuple[int, ...]:
    from nox_native.binaries import binary, reader  # slow to import

    try:
        return versions.numbers(reader.read_binary(dll).version)
    except binary.UnreadableError:
        return ()


def make_import_libraries(tools: Iterable[Tool], cargo: Cargo) -> None:
    """Make the `.lib` that a linker needs for each linked DLL. Wheels ship without them."""
    for tool in tools:
        if not (tool.locked and tool.need.platform.windows):
            continue
        for reason in tool.need.reasons:
            for dll in tool.root.glob(reason.links) if reason.links else ():
                if not dll.with_suffix(".lib").exists():
                    _make_import_library(dll, cargo)


def _make_import_library(dll: Path, cargo: Cargo) -> None:
    """Have rustc compile a `raw-dylib` declaration. The resulting rlib is an import library."""
    lines = ["#![no_std]", f'#[link(name = "{dll.stem}", kind = "raw-dylib")]', 'extern "C" {']
    for index, name in enumerate(_exported_names(dll)):
        lines.append(f'#[link_name = "{name}"] pub fn f{index}();')
    lines.append("}")

    library = dll.with_suffix(".lib")
    rustc = os.path.join(os.path.dirname(cargo.program), "rustc" + platforms.host().exe)
    with tempfile.TemporaryDirectory() as scratch:
        rlib = Path(scratch, "imports.rlib")
        command = [rustc, "-", "--crate-type=rlib", "--crate-name=imports"]
        command += [f"--target={platforms.WINDOWS.triple}", "-o", str(rlib)]
        compiled = processes.capture(
            command, stdin="\n".join(lines), env=cargo.env, cwd=cargo.working_folder
        )
        if compiled.ok:
            files.write_atomically(library, rlib.read_bytes())
        else:
            report.warn(
                f"rustc could not make {library.name}, so linking will fail: {compiled.errors}"
            )


def _exported_names(dll: Path) -> list[str]:
    import pefile  # slow to import, and needed once for each DLL

    with pefile.PE(str(dll), fast_load=True) as image:
        image.parse_data_directories([pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_EXPORT"]])
        symbols = image.DIRECTORY_ENTRY_EXPORT.symbols
        names = [symbol.name.decode() for symbol in symbols if symbol.name]
    return [name for name in names if re.fullmatch(r"[\w?@$]+", name)]
