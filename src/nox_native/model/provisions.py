"""Who supplies a need, and why. `plan.provide` decides that."""

from __future__ import annotations

from msgspec import Struct

from nox_native.base.errors import NoxNativeError
from nox_native.model.findings import Finding
from nox_native.model.lockfile import LockedTool
from nox_native.model.needs import Build, Need


class Found(Struct, frozen=True):
    """What the host has of a package."""

    by: str
    """A path, or the program that knows of it."""
    version: str = ""
    flaw: str = ""
    """Why it will not do, if it will not."""
    rpath: str = ""
    """A library's folder, if the loader does not search that by itself."""


class Ours(Struct, frozen=True):
    need: Build
    hosts_flaw: str = ""
    """Set if the host has a copy that will not do."""
    locked: LockedTool | None = None
    """The exact version, once it has been resolved."""


class UsersCopy(Struct, frozen=True):
    need: Need
    named_by: str = ""
    """The user's variable or setting that crates follow. Empty for a `path` under [tools]."""


class HostsCopy(Struct, frozen=True):
    need: Need
    found: Found


class LeftOut(Struct, frozen=True):
    """A need that we do not try to meet. With no field set, this build does not miss it."""

    need: Need
    left_to: str = ""
    """Who must supply it instead, in words."""
    skipped: str = ""
    """Why preparing for every feature passes over it."""
    finding: Finding | None = None

    def __str__(self) -> str:
        what = f"{self.need.package.family} (for {self.need.asked_by})"
        return f"{what} is left to {self.left_to}"


class Missing(Struct, frozen=True):
    """A need that neither the host nor we can meet."""

    need: Need
    cause: NoxNativeError
    finding: Finding

    @property
    def is_essential(self) -> bool:
        """False if only optional features need it, or its crates may build without."""
        return self.finding.severity == "error"

    @property
    def is_failure(self) -> bool:
        """Tell whether something went wrong, as against a thing that we do not have."""
        return not isinstance(self.cause, NotOfferedError)


class NotOfferedError(NoxNativeError):
    """There is no such package, or this run may not ask for it. Trying again would not help."""


Provision = Ours | UsersCopy | HostsCopy | LeftOut | Missing
