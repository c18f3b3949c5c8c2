"""Refuse an unpacked wheel whose files may not be shipped, or would not work elsewhere."""

from __future__ import annotations

from pathlib import Path

from nox_native.binaries.binary import UnreadableError
from nox_native.binaries.reader import read_binary
from nox_native.env import linkage
from nox_native.model import shipping_rules
from nox_native.plan.plans import Plan
from nox_native.wheels.portable import contents, fitting, wheel_file
from nox_native.wheels.portable.wheel_file import WheelError


def check_files(root: Path, support: str) -> None:
    """Refuse NVIDIA's libraries, and Linux files that send the loader to an absolute path."""
    for path in filter(wheel_file.is_native, wheel_file.files_of(root)):
        name = path.relative_to(root).as_posix()
        is_our_alias = path.parent == root / support / "aliases"
        if (
            shipping_rules.read().is_nvidias(path.name)
            and not is_our_alias
            and not contents.is_module(path)
        ):
            raise WheelError(
                f"it holds {name}, and NVIDIA's libraries are never bundled",
                "open the library at run time rather than link it, and depend on NVIDIA's wheel",
            )
        for entry in _loader_paths(path):
            if not fitting.is_relative(entry):
                fix = "link that library by its SONAME"
                raise WheelError(f"{name} sends the loader to {entry!r}", fix)


def check_not_shadowed(plan: Plan, root: Path, support: str) -> None:
    """Refuse a program that would get a DLL from System32. The user's may have one, if ours not."""
    must_be_beside = {dll.name.lower() for dll in linkage.of_this_machine(plan).copy_beside}
    if not must_be_beside:
        return
    for program in contents.programs(root, support):
        for wanted in read_binary(program).imports:
            name = wanted.name.lower()
            if name in must_be_beside and not (program.parent / name).exists():
                problem = f"{program.name} links {name}, so System32's old one would be loaded"
                raise WheelError(problem, "add --bundle")


def _loader_paths(path: Path) -> list[str]:
    """List a Linux file's search paths, and the libraries that it imports by path."""
    if not wheel_file.is_elf(path):
        return []
    try:
        binary = read_binary(path)
    except UnreadableError:
        return []  # an object file or a GPU kernel, which no loader opens
    by_path = [wanted.name for wanted in binary.imports if "/" in wanted.name]
    return [*binary.rpath, *binary.runpath, *by_path]
