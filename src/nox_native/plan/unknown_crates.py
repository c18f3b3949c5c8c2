"""Work out what a crate that no rule is about needs, and name those for which we cannot tell."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from nox_native.model import catalogue_files
from nox_native.model.crates import Crate, Graph
from nox_native.model.packages import Package
from nox_native.model.rules import Reason
from nox_native.plan import cues
from nox_native.project.config import Config
from nox_native.project.native_crates import Manifests, NativeCrate

_ENDINGS_OF_BINDINGS = ("-sys", "_sys", "-ffi", "_ffi")
_ENDINGS_OF_FOLDER_VARIABLES = ("DIR", "_PATH", "_ROOT", "_PREFIX", "_HOME", "_SOURCE")


class UnknownCrate(Struct, frozen=True):
    crate: Crate
    why: str
    """What makes it look native."""
    uses_pkg_config: bool
    declares_libraries: bool

    def __str__(self) -> str:
        return f"{self.crate} {self.why}, and we do not know what it needs"


def named_by_script(
    crate: Crate, config: Config, manifests: Manifests
) -> Iterator[tuple[Package, Reason]]:
    """Yield what we have of the libraries and programs that a crate's build script names."""
    native = manifests.native(crate)
    if native is None:
        return
    for package, module in _libraries_of(crate, native).values():
        variables = _variables_for(package, native.script.words)
        yield package, Reason(str(crate), module=module, variables=variables, is_certain=False)
    for name in native.script.programs:
        tool = config.package_with_program(name)
        # A script runs many programs only in some builds, so a large one takes a surer sign.
        if tool and not tool.on_request and (crate.folder or not tool.large):
            yield tool, cues.reason_for_program(tool, name, str(crate), is_certain=False)


def among(graph: Graph, config: Config, manifests: Manifests) -> list[UnknownCrate]:
    unknown = {}
    for crate in graph:
        native = None if config.rules_about(crate) else manifests.native(crate)
        if native and (why := _what_we_do_not_know(crate, native)):
            unknown[str(crate)] = UnknownCrate(
                crate, why, native.uses_pkg_config, native.declares_libraries
            )
    return list(unknown.values())


def _libraries_of(crate: Crate, native: NativeCrate) -> dict[str, tuple[Package, str]]:
    """Find the catalogue's libraries that a crate names, each with the module that it asks for."""
    script = native.script
    modules = _modules_asked_for(crate, native)
    linked = []
    has_own_copy = native.carries_source or (crate.folder and script.names_a_folder)
    if not (native.declares_libraries or has_own_copy):
        if (native.links or native.uses_pkg_config) and not modules:
            modules += script.words  # it may hand the name on in a variable
        if native.links or crate.folder or crate.name.endswith(_ENDINGS_OF_BINDINGS):
            linked = [*filter(None, [native.links]), *script.libraries]
    found = [(catalogue_files.entry_with_module(module), module) for module in modules]
    found += [(catalogue_files.entry_linked_as(name), "") for name in linked]
    return {one.name: (one, module) for one, module in reversed(found) if one and not one.large}


def _variables_for(package: Package, words: tuple[str, ...]) -> tuple[str, ...]:
    """Pick the variables through which a script seems to take the user's copy of a library."""
    names = {name.upper().replace("-", "_") for name in (package.name, package.signs.link) if name}
    variables = [word for word in words if word.endswith(_ENDINGS_OF_FOLDER_VARIABLES)]
    return tuple(word for word in variables if any(name in word for name in names))


def _modules_asked_for(crate: Crate, native: NativeCrate) -> list[str]:
    """A published crate that carries the source falls back on that, and is left to do so."""
    has_fallback = native.carries_source and not crate.folder
    return list(native.script.modules) if native.uses_pkg_config and not has_fallback else []


def _what_we_do_not_know(crate: Crate, native: NativeCrate) -> str:
    modules = [library.module for library in native.libraries] or _modules_asked_for(crate, native)
    if unknown := [name for name in modules if not catalogue_files.entry_with_module(name)]:
        return f"asks pkg-config for {', '.join(unknown)}"
    if native.declares_libraries or native.carries_source or _libraries_of(crate, native):
        return ""
    # Other crates have `links` only to keep a second version out, or to pass data on.
    is_binding = crate.name.endswith(_ENDINGS_OF_BINDINGS) or native.script.libraries
    if native.links and (is_binding or native.uses_pkg_config):
        return f"links {native.links}"
    return "runs pkg-config" if native.uses_pkg_config else ""
