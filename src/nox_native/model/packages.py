"""What we know about a tool or library: who needs it, where it comes from, and how it is used.

`recipe_files`, `catalogue_files` and `user_recipes` read these values. docs/recipes.md describes
every key.
"""

from __future__ import annotations

import re
from enum import Enum
from fnmatch import fnmatchcase
from typing import Literal

from msgspec import Struct

from nox_native.base.records import replace
from nox_native.base.toml_files import Record
from nox_native.host.platforms import PLATFORMS, Platform
from nox_native.model import versions
from nox_native.model.crates import Crate, Graph
from nox_native.model.providers import ProviderFeatures
from nox_native.model.rules import FIRST_REVISION, Rule, Variables

CUDA_VERSIONS = (12, 13)
USUAL_GLIBC = "2.28"  # manylinux_2_28's
OLDEST_GLIBC = "2.17"  # that of Rust's standard library
CONDA_ENDINGS = (".conda", ".tar.bz2")
RUST_SERVER = "rustup"
"""The kind of source that Rust's own release server is."""

# The tools that nox-native runs itself. Every other tool is known only through its recipe.
GCC = "gcc"
RUST = "rust"
SCCACHE = "sccache"
UV = "uv"
# The two crates through which other crates look for libraries. The first is also a program.
PKG_CONFIG = "pkg-config"
SYSTEM_DEPS = "system-deps"


class Role(Enum):
    PROGRAM = "program"
    """Runs on the build machine."""
    COMPILER = "compiler"
    """Runs on the build machine, and makes code for one target."""
    LIBRARY = "library"
    """Is linked, so it goes with its crate's side."""
    RUNTIME = "runtime"
    """Is opened by name where the crate runs."""


class HostSigns(Struct, frozen=True):
    """How to tell that the host has a package. In each, `a|b` means either."""

    variables: tuple[str, ...] = ()
    """With one of these, the user points a crate at their own copy."""
    modules: tuple[str, ...] = ()
    """Those that the library has for pkg-config."""
    link: str = ""
    """Set if it is enough that the linker finds a library of this name."""
    programs: tuple[str, ...] = ()
    try_with: tuple[str, ...] = ()
    """Arguments with which the first program must succeed."""
    files: tuple[str, ...] = ()
    host_packages: dict[str, str] = {}
    """Its name in each of the hosts' package managers."""


class CatalogueEntry(Struct, frozen=True):
    """What only the catalogue says of a package."""

    area: str
    programs: tuple[str, ...]
    """The programs to keep, as patterns. They go on PATH."""
    helpers: tuple[str, ...]
    """Programs to keep for those, which stay off PATH."""
    keeps: dict[str, str]
    """Files that prefixes usually drop, as in a recipe's `files`."""
    start_up: str
    """A C file in `toolchains/scripts/` that every program is linked with."""
    wrapped: tuple[str, ...]
    """Those that move to `libexec`, behind the script of their name in `toolchains/scripts/`."""
    aliases: dict[str, str]
    writes: dict[str, str]
    """Here and in `aliases`, paths under `Library/` are only for Windows."""
    own_numbering: bool
    """pkg-config's versions are not the package's."""


class Layout(Struct, frozen=True):
    """How archives become a tool's folder.

    These values are hashed into the folder's name. Changing one makes every user install the tool
    again.
    """

    files: dict[str, str] = {}
    aliases: dict[str, str] = {}
    scripts: dict[str, str] = {}
    """Files to write, by path: a recipe's `writes`."""
    anchors: tuple[str, ...] = ()
    """Without `files`, a lone top folder is dropped unless it has one of these names."""


class Exports(Struct, frozen=True):
    """What an installed tool adds to the environment. Paths are relative to its folder."""

    bin: tuple[str, ...] = ()
    lib: tuple[str, ...] = ()
    env: Variables = {}
    flags: dict[str, tuple[str, ...]] = {}
    provides: tuple[str, ...] = ()
    beside_programs: tuple[str, ...] = ()
    scripts: dict[str, str] = {}
    """Variables that name a script, each with its file in `toolchains/scripts/`."""
    library: bool | None = None
    """Whether builds may link what the folder holds. None leaves that to its files."""


class Source(Struct, frozen=True):
    """Where one build of a tool comes from: one `[[source]]` table."""

    platforms: tuple[str, ...]
    kind: str
    specs: tuple[str, ...]
    """One address, or packages, of which the first gives the tool its version."""
    layout: Layout
    exports: Exports
    cuda: int = 0
    targets: tuple[str, ...] = ()
    """Set if this build is only for making programs for other machines: patterns for triples."""
    sha256: str = ""
    conda_alone: tuple[str, ...] = ()
    conda_without: tuple[str, ...] = ()
    dependencies: tuple[str, ...] = ()
    per_python: tuple[str, ...] = ()
    version_from: str = ""
    publisher: str = ""
    license: str = ""
    requires: tuple[str, ...] = ()
    max_unpacked_mb: int = 0
    glibc: str = ""
    """Set if no build exists for the oldest glibc that we serve."""
    providers: tuple[str, ...] = ()
    """The execution providers that this build has, apart from the CPU."""
    since: int = FIRST_REVISION
    """The revision of the recipes that brought it, as for a rule."""
    may_be_python: bool = False
    """If its packages turn out to be Python's, they get their dependencies and launchers."""
    components: tuple[str, ...] = ()
    """For Rust, those of rustup's components that the packages hold."""

    def serves(self, target: str) -> bool:
        """Tell whether it builds for a triple, or with "", for the machine on which it runs."""
        if not self.targets:
            return not target or bool(self.components)  # Rust takes any target's standard library
        return any(fnmatchcase(target, pattern) for pattern in self.targets)

    @property
    def kinds(self) -> tuple[str, ...]:
        """Its own kind, and that of the source which has whatever this one lacks."""
        return (self.kind, RUST_SERVER) if self.components else (self.kind,)

    def kind_of(self, file: str) -> str:
        """Tell from which of `kinds` a locked archive comes."""
        return self.kind if file.endswith(CONDA_ENDINGS) else self.kinds[-1]

    @property
    def has_glibc(self) -> bool:
        """Tell whether its packages hold glibc's headers and libraries, at a version of choice."""
        return "{glibc}" in "".join((*self.specs, *self.conda_alone))

    @property
    def limit(self) -> str:
        """The versions that the first wheel is limited to."""
        limit = re.search(r"[<>=!~].*", self.specs[0]) if self.kind == "pypi" else None
        return limit[0] if limit else ""

    def offers(self, constraint: str) -> bool:
        return not self.limit or versions.satisfiable(versions.all_of(constraint, self.limit))

    def tool_version(self, package_version: str) -> str:
        """Convert a package's version to the tool's own. Returns "" for a release to ignore."""
        match = re.fullmatch(self.version_from or "(.*)", package_version)
        return match[1] if match else ""


class Mock(Record, frozen=True):
    """How a crate is built without the real tool, or run without a GPU."""

    crate: str
    feature: str
    """Replaces the tool with a stand-in."""
    gpu_free_features: tuple[str, ...] = ()
    """Use the real tool, but no GPU."""

    def is_on(self, crate: Crate) -> bool:
        return crate.name == self.crate and self.feature in crate.features

    def features_that_avoid_the_gpu(self, crate: Crate) -> list[str]:
        if crate.name != self.crate:
            return []
        return sorted(crate.features & {self.feature, *self.gpu_free_features})


class Probe(Record, frozen=True):
    """How `doctor` proves that the tool works."""

    kind: str
    variable: str
    """Names the file to try. Any tool that sets this variable gets the probe."""
    missing_code: str = ""
    cxx_crates: tuple[str, ...] = ()


class CrateCache(Record, frozen=True):
    """The folders in which a crate caches engines for itself."""

    crate: str
    dirs: tuple[str, ...]
    """Relative to the user's cache folder."""
    watch: tuple[str, ...]
    """Relative to the crate, where it is a workspace member or a path dependency."""


class EngineSupport(Record, frozen=True):
    """What the engines of a tool depend on, and where crates cache them."""

    title: str
    """The tool's name in a cache's record. Changing it would empty every cache."""
    crates: tuple[str, ...]
    cache: tuple[CrateCache, ...]


class OwnSdk(Record, frozen=True):
    """How to recognise the user's own copy of the tool."""

    library: dict[str, str]
    """For each system, a pattern for the library's file name. Its groups are the version."""
    header: str
    """A file that only a full SDK has."""
    env: Variables
    """Variables to add for a full SDK."""


class OwnCopy(Record, frozen=True):
    """Where the user's own copy of a tool differs from ours."""

    file: dict[str, str] = {}
    """For each system, a pattern for the main file's name, in place of the first `provides`."""
    env: Variables = {}
    """Replaces these variables. `{file}` is the main file."""


class Plugin(Record, frozen=True):
    """How a tool adds a provider to another tool, the runtime."""

    runtime: str
    runtime_versions: str
    crate_versions: str
    """The versions of the runtime's crate that can register a plugin."""
    variable: str
    """Holds the plugin's path."""
    how_to_register: str


class Package(Record, frozen=True, eq=False):
    """A recipe, an entry of the catalogue, or a tool that the project defines."""

    name: str
    sources: tuple[Source, ...]
    role: Role = Role.PROGRAM
    prefer: Literal["ours", "host"] = "ours"
    """With "host", ours only stands in for a copy that the host lacks."""
    rules: tuple[Rule, ...] = ()
    project_files: dict[str, str] = {}
    """The files of a project that call for it, each with a pattern that it must hold."""
    builds_for: str = ""
    """The target for which it runs cargo."""
    signs: HostSigns = HostSigns()
    tested: tuple[str, ...] = ()
    proprietary: bool = False
    large: bool = False
    on_request: bool = False
    interchangeable: bool = False
    """A program that opens it at run time works with any release that suits the crates."""
    replaces: str = ""
    based_on: str = ""
    """The recipe whose keys this one starts from."""
    only_tested: bool = False
    """Its releases lag behind, so it is chosen unasked only where a tested one fits."""
    no_flags_with: tuple[str, ...] = ()
    """The crates that break if the variables of `flags` are set."""
    plugin: Plugin | None = None
    provider_features: ProviderFeatures | None = None
    unless: dict[str, tuple[str, ...]] = {}
    gpu_crates: dict[str, tuple[str, ...]] = {}
    mock: Mock | None = None
    probe: Probe | None = None
    engines: EngineSupport | None = None
    own_sdk: OwnSdk | None = None
    own_copy: OwnCopy = OwnCopy()
    user_defined: bool = False
    """True if the project's configuration gives the sources."""
    entry: CatalogueEntry | None = None

    @property
    def catalogued(self) -> bool:
        return self.entry is not None

    @property
    def is_compiler(self) -> bool:
        return self.role is Role.COMPILER

    @property
    def is_library(self) -> bool:
        return self.role is Role.LIBRARY

    @property
    def is_runtime(self) -> bool:
        return self.role is Role.RUNTIME

    @property
    def is_toolchain(self) -> bool:
        """Tell whether this is Rust or a compiler. The host's copy of those goes unmentioned."""
        return self.on_request and self.prefer == "host"

    @property
    def conda_names(self) -> list[str]:
        """Name the conda packages that are asked for, the main one first."""
        specs = [spec for one in self.sources if one.kind == "conda" for spec in one.specs]
        return list(dict.fromkeys(map(versions.name_in, specs)))

    @property
    def programs(self) -> list[str]:
        """Name the programs that it puts on PATH, if that is all that it is for."""
        if self.role is not Role.PROGRAM or self.is_toolchain:
            return []
        if self.entry:
            return [name for names in self.entry.programs for name in names.split("|")]
        paths = [path for source in self.sources for path in source.exports.provides]
        names = [re.fullmatch(r"bin/([\w.+-]+?)(\.exe|\{exe\})?", path) for path in paths]
        return list(dict.fromkeys(name[1] for name in names if name))

    @property
    def revision(self) -> int:
        """The revision of the recipes that last added to this one."""
        features = self.provider_features
        parts: tuple[Rule | Source, ...] = (*self.rules, *self.sources)
        return max(
            [features.since if features else FIRST_REVISION, *(part.since for part in parts)]
        )

    def as_of(self, revision: int) -> Package:
        """Leave out the rules and sources that came after a revision."""
        if self.revision <= revision:
            return self
        features = self.provider_features
        return replace(
            self,
            rules=tuple(rule for rule in self.rules if rule.since <= revision),
            sources=tuple(source for source in self.sources if source.since <= revision),
            provider_features=features if features and features.since <= revision else None,
        )

    @property
    def family(self) -> str:
        """The runtime that this tool replaces or adds to, or else its own name."""
        return self.plugin.runtime if self.plugin else self.replaces or self.name

    @property
    def variables(self) -> list[str]:
        """Name every variable that this tool may set."""
        names = [name for rule in self.rules for name in rule.env]
        for source in self.sources:
            names += [*source.exports.env, *source.exports.scripts]
        return list(dict.fromkeys(names))

    def sources_for(self, platform: Platform, target: str = "") -> list[Source]:
        sources = [source for source in self.sources if platform.name in source.platforms]
        return [source for source in sources if source.serves(target)]

    def sources_like(self, platform: Platform, target: str = "") -> list[Source]:
        """Return the sources that say how the user's own copy is used, if need be another's."""
        similar = [other for other in PLATFORMS.values() if other.windows == platform.windows]
        for other in (platform, *similar):
            if sources := self.sources_for(other, target):
                return sources
        return []

    def providers_on(self, platform: Platform | None) -> set[str]:
        """Name the execution providers that this tool has on a platform, or on any."""
        sources = self.sources_for(platform) if platform else self.sources
        return {name for source in sources for name in source.providers}

    def is_cancelled_by(self, crate: Crate) -> bool:
        """Tell whether a crate's features let it do without the tool."""
        if self.mock and self.mock.is_on(crate):
            return True
        return crate.has_any_feature(self.unless.get(crate.name, ()))

    def is_mocked_in(self, graph: Graph) -> bool:
        return self.mock is not None and any(self.mock.is_on(crate) for crate in graph)

    def runs_on_gpu(self, crate: Crate) -> bool:
        """Tell whether a crate, with its features, uses this tool to compute on a GPU."""
        if crate.name not in self.gpu_crates:
            return False
        if self.mock and self.mock.features_that_avoid_the_gpu(crate):
            return False
        features = self.gpu_crates[crate.name]
        return not features or crate.has_any_feature(features)
