"""Find the data that shipped libraries read, and the variables that tell them where it is."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from pathlib import Path

from msgspec import Struct

from nox_native.env import linkage
from nox_native.model import conda_rules
from nox_native.model.tool import Tool


class Data(Struct, frozen=True):
    variable: str
    places: tuple[str, ...]
    """Paths from the top of what is shipped, or the system's. The first that exists is meant."""
    packages: tuple[str, ...]
    """It is shipped with a library of any of these."""
    source: Path | None
    is_plugins: bool

    def is_needed_by(self, packages: Collection[str]) -> bool:
        return any(package in packages for package in self.packages)

    def files(self) -> dict[str, Path]:
        """List the files to ship, by their places."""
        if self.source is None:
            return {}
        paths = sorted(self.source.rglob("*")) if self.source.is_dir() else [self.source]
        top = Path(self.places[0])
        return {
            (top / path.relative_to(self.source)).as_posix(): path
            for path in paths
            if path.is_file()
        }


def of_tools(tools: Iterable[Tool]) -> list[Data]:
    """List all that some installed tools' libraries may need."""
    found: dict[str, Data] = {}
    for tool in tools:
        if not (tool.locked and tool.locked.source == "conda"):
            continue
        packages = {archive.package for archive in tool.locked.archives}
        sources = linkage.library_data(tool)
        for name, rule in conda_rules.read().library_data.items():
            systems = () if tool.need.platform.windows else rule.systems
            places = (rule.path,) if name in sources else systems
            data = Data(name, places, rule.packages, sources.get(name), rule.plugins)
            if places and data.is_needed_by(packages):
                found.setdefault(name, data)
    return list(found.values())
