"""The libraries and programs that crates expect of the host. We supply those that it lacks.

`catalogue_files` reads these values from `toolchains/catalogue/`. docs/catalogue.md describes
every key.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace

from nox_native.host.platforms import Platform
from nox_native.model import versions
from nox_native.model.crates import Crate
from nox_native.model.recipes import Exports, Layout, Recipe, Source, Variables
from nox_native.model.requirements import PlatformRequirement, Reason, Requirement, ToolSetting

# The two crates through which other crates look for libraries. The first is also a program.
PKG_CONFIG = "pkg-config"
SYSTEM_DEPS = "system-deps"


@dataclass(frozen=True)
class Claim:
    """What one crate, or the configuration, asks of an entry."""

    who: str
    versions: str = ""
    """Of the conda package."""
    host_versions: str = ""
    """As the host's pkg-config or program counts them."""
    module: str = ""
    """The pkg-config module, where it is not the entry's first."""
    systems: tuple[str, ...] = ()
    """Empty for every system."""
    release: str = ""
    """The `{n}` of the entry's programs and variables."""
    is_certain: bool = True
    """False if the crate may well build without."""


@dataclass(frozen=True)
class CatalogueRule:
    """A crate that calls for an entry."""

    crate: str
    crate_versions: str
    features: tuple[str, ...]
    with_features: tuple[str, ...]
    unless_features: tuple[str, ...]
    release_from: str
    claim: Claim
    """With placeholders for the crate's version."""

    def is_cancelled_by(self, crate: Crate) -> bool:
        return crate.has_any_feature(self.unless_features)

    def claim_of(self, crate: Crate) -> Claim | None:
        """Return what a crate of this name and version asks for, if its features call for it."""
        if self.is_cancelled_by(crate):
            return None
        if self.features and not crate.has_any_feature(self.features):
            return None
        if not crate.features.issuperset(self.with_features):
            return None
        values = versions.placeholders(crate.version)
        release = re.fullmatch(self.release_from, crate.version) if self.release_from else None
        values["n"] = release[1] if release else ""
        return replace(
            self.claim,
            who=str(crate),
            versions=versions.fill(self.claim.versions, values),
            host_versions=versions.fill(self.claim.host_versions, values),
            release=values["n"],
        )


@dataclass(frozen=True)
class HostSigns:
    """How to tell that the host has an entry. In each, `a|b` means either."""

    modules: tuple[str, ...]
    """Those that the library has for pkg-config."""
    link: str
    """Set if it is enough that the linker finds a library of this name."""
    programs: tuple[str, ...]
    try_with: tuple[str, ...]
    """Arguments with which the first program must succeed."""
    files: tuple[str, ...]
    variables: tuple[str, ...]
    """With one of these, the user points a crate at their own copy."""


@dataclass(frozen=True)
class Entry:
    name: str
    area: str
    is_program: bool
    rules: tuple[CatalogueRule, ...]
    signs: HostSigns
    conda: tuple[str, ...]
    """Empty if conda-forge does not have it."""
    bin: tuple[str, ...]
    """The programs to keep, as patterns. They go on PATH."""
    wrapped: tuple[str, ...]
    """Those that move to `libexec`, behind the script of their name in `toolchains/scripts/`."""
    aliases: dict[str, str]
    """Further names for files."""
    env: Variables
    host_packages: dict[str, str]
    """By package manager."""
    large: bool = False
    proprietary: bool = False
    glibc: str = ""
    """Set if no build exists for the oldest glibc that we serve."""
    own_numbering: bool = False
    """pkg-config's versions are not the package's."""
    env_on: dict[str, Variables] = field(default_factory=dict)
    """Further variables, by system or platform."""

    @property
    def has_cuda_builds(self) -> bool:
        return any("{cuda}" in spec for spec in self.conda)


@dataclass(frozen=True)
class PackageRules:
    """What holds for conda-forge's packages, whichever entry brings them."""

    constraints: tuple[str, ...]
    left_out: tuple[str, ...]
    headers: dict[str, tuple[str, ...]]
    dropped_files: tuple[str, ...]
    system_libraries: dict[str, tuple[str, ...]]
    """By package, the libraries of which the system's copy runs."""
    compilers_libraries: tuple[str, ...]
    """Those of them that the host's compiler also has headers for."""
    env: dict[str, Variables]
    """By system, the variables through which builds find a folder of libraries."""

    def headers_of(self, package: str, *, is_named: bool) -> list[str]:
        """List the packages that may have another's headers. Not all of them exist."""
        by_custom = [f"{package}-dev", f"{package}-devel"] if is_named else []
        return [*self.headers.get(package, ()), *by_custom]


@dataclass(frozen=True)
class Need:
    """An entry that a build calls for, with every claim on it."""

    entry: Entry
    claims: tuple[Claim, ...]
    setting: ToolSetting = field(default_factory=ToolSetting)

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def requirement(self) -> Requirement:
        """The same, as the lock and the installer know it."""
        recipe = Recipe(self.name, (), proprietary=self.entry.proprietary, catalogued=True)
        reasons = [Reason(claim.who, claim.versions) for claim in self.claims]
        return Requirement(recipe, tuple(reasons), self.setting)

    @property
    def is_certain(self) -> bool:
        return any(claim.is_certain for claim in self.claims)

    def fill(self, template: str) -> str:
        """Fill in the release that the crates ask for."""
        return versions.fill(template, {"n": max(claim.release for claim in self.claims)})

    def build_for(self, platform: Platform, cuda: int) -> PlatformRequirement:
        entry = self.entry
        variables = entry.env | entry.env_on.get(platform.system, {})
        variables |= entry.env_on.get(platform.name, {})
        source = Source(
            platforms=(platform.name,),
            kind="conda",
            specs=tuple(versions.fill(spec, {"cuda": str(cuda)}) for spec in entry.conda),
            cuda=cuda if entry.has_cuda_builds else 0,
            glibc=entry.glibc,
            publisher="conda-forge",
            layout=Layout(),
            exports=Exports(env={self.fill(name): value for name, value in variables.items()}),
        )
        return PlatformRequirement.of(self.requirement, platform, source)

    def __str__(self) -> str:
        return f"{self.name} (for {self.requirement.asked_by})"
