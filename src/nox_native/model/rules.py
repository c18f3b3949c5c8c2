"""Which crates call for a package, and what they ask of it."""

from __future__ import annotations

import re
from collections.abc import Set
from typing import Literal

from msgspec import Struct

from nox_native.base.toml_files import Record
from nox_native.model import versions
from nox_native.model.crates import Crate

FIRST_REVISION = 1

Variables = dict[str, str | None]
"""Variables to export. None unsets one."""


class Reason(Struct, frozen=True):
    """Why a package is needed: a crate, a config file, a session or another package."""

    who: str
    versions: str = ""
    why: str = ""
    """Why only those versions work."""
    env: Variables = {}
    links: str = ""
    """Set if the crate links the tool: the DLLs that it would link on Windows, as a pattern."""
    host_versions: str = ""
    """The same versions, as the host's pkg-config or program counts them."""
    module: str = ""
    """The pkg-config module, where it is not the package's first. `a|b` means either."""
    variables: tuple[str, ...] = ()
    """Further ones with which the user points this crate at their own copy."""
    release: str = ""
    """The `{n}` of the package's programs and variables."""
    language: str = ""
    """For a compiler: "c" or "cxx"."""
    unless_program: str = ""
    """The reason holds only where the build has no such program."""
    unless_visual_studio: str = ""
    """The reason holds only in a build for Windows that uses no Visual Studio of these versions."""
    asks: tuple[str, ...] = ()
    """The package managers that the crate asks by itself: "brew" and "vcpkg"."""
    not_on_windows: str = ""
    """Why our copy is of no use to the crate there."""
    unless_apple_sdk: bool = False
    """The reason holds only where the build has no SDK of Apple's."""
    opens: tuple[str, ...] = ()
    """Set if the crate does not link the library, but opens these files at run time."""
    embeds_python: bool = False
    """The library must be that of the Python which the crate finds on this machine."""
    vendored_by: tuple[str, str] | None = None
    """A crate, and the feature with which it builds a copy of its own."""
    is_certain: bool = True
    """False if the crate may well build without."""
    is_shared: bool = True
    """False if it comes from this machine's settings, and so has no place in the lock file."""

    def __hash__(self) -> int:
        return hash((self.who, self.versions))  # `env` has no hash

    def __str__(self) -> str:
        text = f"{self.who} needs {self.versions}"
        return f"{text} ({self.why})" if self.why else text


class Rule(Record, frozen=True):
    """A crate that calls for a package. The fields that `Reason` has too may hold placeholders."""

    crate: str
    versions: str = ""
    host_versions: str | None = None
    why: str = ""
    env: Variables = {}
    links: str = ""
    module: str = ""
    unless_program: str = ""
    unless_visual_studio: str = ""
    unless_apple_sdk: bool = False
    asks: tuple[Literal["brew", "vcpkg"], ...] = ()
    not_on_windows: str = ""
    crate_versions: str = ""
    features: tuple[str, ...] = ()
    with_features: tuple[str, ...] = ()
    unless_features: tuple[str, ...] = ()
    unless_crates: tuple[str, ...] = ()
    with_tools: tuple[str, ...] = ()
    unless_tools: tuple[str, ...] = ()
    opens: tuple[str, ...] = ()
    embeds_python: bool = False
    systems: tuple[Literal["linux", "macos", "windows"], ...] = ()
    """Empty for every system."""
    highest_feature: str = ""
    release_from: str = ""
    since: int = FIRST_REVISION
    """The revision of the recipes that brought it. A locked run ignores what its lock predates."""

    def is_about(self, crate: Crate) -> bool:
        return crate.name == self.crate and versions.fits(crate.version, self.crate_versions)

    def reason_for(self, crate: Crate) -> Reason | None:
        """Return what a crate that this rule is about asks for, if its features call for it."""
        if crate.has_any_feature(self.unless_features):
            return None
        if self.features and not crate.has_any_feature(self.features):
            return None
        if not crate.features.issuperset(self.with_features):
            return None
        release = re.fullmatch(self.release_from, crate.version) if self.release_from else None
        number = release[1] if release else ""
        if self.highest_feature:
            number = _highest_number(crate, self.highest_feature)
            if not number:
                return None
        values = {**versions.placeholders(crate.version), "n": number}
        host_versions = self.versions if self.host_versions is None else self.host_versions
        return Reason(
            who=str(crate),
            versions=versions.fill(self.versions, values),
            host_versions=versions.fill(host_versions, values),
            why=versions.fill(self.why, values),
            env=self.env,
            links=self.links,
            module=self.module,
            unless_program=self.unless_program,
            unless_visual_studio=self.unless_visual_studio,
            unless_apple_sdk=self.unless_apple_sdk,
            vendored_by=self._vendored_by(),
            asks=self.asks,
            not_on_windows=self.not_on_windows,
            release=number,
            opens=self.opens,
            embeds_python=self.embeds_python,
            is_certain=not (self.opens or self.embeds_python),
            is_shared=not self.embeds_python,
        )

    def holds_beside(self, tools: Set[str]) -> bool:
        """Tell whether it holds in a build that has these other tools."""
        is_wanted = not self.with_tools or not tools.isdisjoint(self.with_tools)
        return is_wanted and tools.isdisjoint(self.unless_tools)

    def _vendored_by(self) -> tuple[str, str] | None:
        for pattern in self.unless_features:
            if pattern.startswith(("vendored", "bundled")):
                return self.crate, pattern.removesuffix("*")
        return None

    @property
    def features_pick_the_version(self) -> bool:
        return "==" in self.versions and bool(self.features or self.highest_feature)


def _highest_number(crate: Crate, prefix: str) -> str:
    """Return the highest N among the crate's features called `prefix` + N, or ""."""
    endings = [name.removeprefix(prefix) for name in crate.features if name.startswith(prefix)]
    return max((ending for ending in endings if ending.isdigit()), key=int, default="")
