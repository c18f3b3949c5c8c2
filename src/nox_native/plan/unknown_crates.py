"""Name the crates that look native, and whose needs neither we nor their manifest can tell."""

from __future__ import annotations

from dataclasses import dataclass

from nox_native.model import catalogue_files
from nox_native.model.crates import Crate, Graph
from nox_native.project.config import Config
from nox_native.project.native_crates import Manifests, NativeCrate


@dataclass(frozen=True)
class UnknownCrate:
    crate: Crate
    why: str
    """What makes it look native."""
    uses_pkg_config: bool
    declares_libraries: bool

    def __str__(self) -> str:
        return f"{self.crate} {self.why}, and we do not know what it needs"


def among(graph: Graph, config: Config, manifests: Manifests) -> list[UnknownCrate]:
    unknown = {}
    for crate in graph:
        native = None if config.rules_about(crate) else manifests.native(crate)
        if native and (why := _what_we_do_not_know(native)):
            unknown[str(crate)] = UnknownCrate(
                crate, why, native.uses_pkg_config, native.declares_libraries
            )
    return list(unknown.values())


def _what_we_do_not_know(native: NativeCrate) -> str:
    if native.declares_libraries:
        modules = [library.module for library in native.libraries]
        unknown = [name for name in modules if not catalogue_files.entry_with_module(name)]
        return f"asks pkg-config for {', '.join(unknown)}" if unknown else ""
    if native.links:
        return f"links {native.links}"
    return "runs pkg-config"
