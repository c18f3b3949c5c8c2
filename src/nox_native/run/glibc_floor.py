"""Check that the libraries of a build run on the glibc that the configuration names.

A package's metadata cannot be trusted with that, and a wheel or the user's own copy has none.
"""

from __future__ import annotations

from pathlib import Path

from nox_native.base.errors import NoxNativeError
from nox_native.env import linkage
from nox_native.model import versions
from nox_native.model.tool import Tool
from nox_native.plan.plans import Plan
from nox_native.store import library_records


def check(plan: Plan) -> None:
    floor = plan.project.config.glibc
    if not floor:
        return
    from nox_native.binaries import elf  # slow to import

    # In a cross build, this machine's libraries serve only build scripts.
    is_shipped = not plan.targets or any(map(plan.machine.is_native, plan.targets))
    for tool in plan.tools:
        target = tool.need.target
        if not target.has_glibc or (plan.machine.is_native(target) and not is_shipped):
            continue
        for path in _libraries_of(tool):
            needed = elf.glibc_needed_by(path)
            if versions.numbers(needed) > versions.numbers(floor):
                raise NoxNativeError(
                    f"{path.name} of {tool.label} (for {tool.need.asked_by}) needs glibc {needed}, "
                    f"but `glibc` is {floor}",
                    "raise `glibc` in the configuration, or choose an older version under [tools]",
                )


def _libraries_of(tool: Tool) -> list[Path]:
    """List the shared libraries that programs may link or open."""
    if tool.own_copy and tool.package.catalogued:  # its folder may be /usr
        link = tool.package.signs.link
        return sorted((tool.root / "lib").glob(f"lib{link}.so")) if link else []
    is_used = tool.package.is_library or tool.package.is_runtime
    if not (is_used or library_records.may_be_linked(tool)):
        return []
    lib = linkage.prefix_of(tool) / "lib"
    folders = [lib, tool.root / library_records.OUR_COPIES, *map(tool.path, tool.exports.lib)]
    paths = {path for folder in folders for path in folder.glob("*.so*")}
    return sorted(path for path in paths if path.is_file() and not path.is_symlink())
