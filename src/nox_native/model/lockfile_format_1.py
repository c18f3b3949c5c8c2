"""Read a lock file of format 1, in which each tool holds its archives and names no target."""

from __future__ import annotations

from nox_native.base.toml_files import Table
from nox_native.host.platforms import LINUX_ARM, PLATFORMS

_STANDARD_LIBRARY = "rust-std-"
_CROSS_COMPILERS = {"gcc-aarch64": LINUX_ARM.triple}


def as_format_2(lock: Table) -> Table:
    """Move the archives into tables of their own. Their licences and dependencies stay unknown."""
    tools: list[dict[str, object]] = []
    archives: list[dict[str, object]] = []
    for tool in lock.tables("tool"):
        ids = []
        for archive in tool.tables("archives"):
            ids.append(str(len(archives)))
            archives.append({**archive.values, "id": ids[-1]})
        tools.append({**tool.values, "archives": ids, "target": _target_of(tool)})
    return Table({"tool": tools, "archive": archives}, lock.file)


def _target_of(tool: Table) -> str:
    platform = PLATFORMS.get(tool.get("platform", ""))
    if platform is None or tool.get("definition", ""):
        return ""
    for archive in tool.tables("archives"):
        package = archive.get("package", "")
        if package.startswith(_STANDARD_LIBRARY) and not package.endswith(platform.triple):
            return package.removeprefix(_STANDARD_LIBRARY)
    return _CROSS_COMPILERS.get(tool.get("name", ""), "")
