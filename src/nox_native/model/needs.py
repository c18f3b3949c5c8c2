"""What a build needs of a package, and which locked version satisfies that."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable
from urllib.parse import unquote, urlsplit

from msgspec import Struct, field
from msgspec.structs import asdict

from nox_native.base.errors import NoxNativeError, UnavailableError, UsageError
from nox_native.base.records import replace
from nox_native.host.platforms import Platform
from nox_native.model import lockfile, versions
from nox_native.model.lockfile import Archive, LockedTool
from nox_native.model.packages import OLDEST_GLIBC, USUAL_GLIBC, Layout, Package, Source
from nox_native.model.providers import Shortfall
from nox_native.model.rules import Reason
from nox_native.model.targets import Target


class ToolSetting(Struct, frozen=True):
    """A tool's entry under [tools] in the configuration."""

    version: str = ""
    """A version or its start. Empty for the default."""
    always: bool = False
    platforms: tuple[str, ...] = ()
    path: str = ""
    file: str = ""
    """The name of the file that has the entry, for messages."""
    left_to_host: bool = False
    """The entry is `false`."""
    cuda: int = 0
    """For a tool that the project defines, its `cuda` setting."""
    channel: str = ""
    """For Rust: a beta, a nightly or a date, in place of a version."""
    glibc: str = ""
    """The project's `glibc` setting."""

    @property
    def is_for_us(self) -> bool:
        """Tell whether the entry leaves it to us to supply the tool."""
        return not (self.path or self.left_to_host)

    def applies_to(self, platform: Platform) -> bool:
        return not self.platforms or platform.name in self.platforms


def ways_out(name: str) -> str:
    """Say how to do without our copy of a tool."""
    own_copy = f'{name} = {{ path = "..." }}'
    return f"under [tools], name your own copy with `{own_copy}`, or write `{name} = false`"


class Need(Struct, frozen=True):
    """A package that is needed for one target, with every reason for it."""

    package: Package
    target: Target
    """Where a library is loaded or a program runs; for Rust or a compiler, what it compiles for."""
    platform: Platform | None
    """Whose packages would serve. None for a library of a target that has none."""
    reasons: tuple[Reason, ...]
    setting: ToolSetting = field(default_factory=ToolSetting)
    shortfall: Shortfall | None = None
    component: str = ""
    """For Rust, one of rustup's components."""

    @property
    def name(self) -> str:
        return self.package.name

    @property
    def cross_triple(self) -> str:
        """For Rust or a compiler, the target, unless that is the machine on which it runs."""
        is_native = self.platform is None or self.target.triple == self.platform.triple
        return self.target.triple if self.package.is_toolchain and not is_native else ""

    @property
    def part_of_rust(self) -> str:
        """For what is added to Rust, its package's name: a standard library or a component."""
        if self.cross_triple and not self.package.is_compiler:
            return f"rust-std-{self.cross_triple}"
        return self.component

    @property
    def is_solved_with_others(self) -> bool:
        """Tell whether its version must agree with those of others that share a folder."""
        return self.package.catalogued or bool(self.part_of_rust)

    @property
    def sources(self) -> list[Source]:
        """Where we could get it. There are several for several CUDA versions."""
        found = self.package.sources_for(self.platform, self.cross_triple) if self.platform else []
        return [source for source in found if source.kind]

    @property
    def why_ours_is_useless(self) -> str:
        whys = [one.not_on_windows for one in self.reasons if self.target.system == "windows"]
        return whys[0] if whys and all(whys) else ""

    @property
    def is_certain(self) -> bool:
        return any(reason.is_certain for reason in self.reasons)

    @property
    def is_shared(self) -> bool:
        """Tell whether everyone who builds the project has this need, and not just this machine."""
        return bool(self.setting.file) or any(reason.is_shared for reason in self.reasons)

    @property
    def is_only_opened(self) -> bool:
        """Tell whether it is a library that no crate links, so that a build does not miss it."""
        return all(reason.opens for reason in self.reasons)

    @property
    def is_linked(self) -> bool:
        """Tell whether it is a library for which the compiler looks in its own folders."""
        return self.package.is_library and not (self.is_only_opened or self.embeds_python)

    @property
    def embeds_python(self) -> bool:
        return any(reason.embeds_python for reason in self.reasons)

    @property
    def is_asked_for_by_name(self) -> bool:
        """Tell whether `[tools]` asks for our copy, and does not just limit its version."""
        listing_is_enough = self.package.prefer == "host" and not self.package.is_toolchain
        return bool(self.setting.file) and (listing_is_enough or self.setting.file in self.askers)

    @property
    def is_for_us_to_supply(self) -> bool:
        """Tell whether the configuration lets some machine of the platform take ours."""
        applies = self.platform is not None and self.setting.applies_to(self.platform)
        return applies and self.setting.is_for_us

    def on(self, platform: Platform) -> Need:
        """Make the same need on another platform."""
        target = self.target if self.cross_triple else Target.native(platform)
        return Need(self.package, target, platform, self.reasons, self.setting)

    def fill(self, template: str) -> str:
        """Fill in the release that the crates ask for, and the target as variables spell it."""
        values = {
            "n": max((reason.release for reason in self.reasons), default=""),
            "TRIPLE": self.target.triple.upper().replace("-", "_"),
        }
        return versions.fill(template, values)

    def from_source(self, source: Source) -> Build:
        assert self.platform
        return Build(**{**asdict(self), "source": source})

    @property
    def reasons_constraint(self) -> str:
        """The versions that suit every reason."""
        return versions.all_of(*(reason.versions for reason in self.reasons))

    @property
    def constraint(self) -> str:
        """The versions that suit every reason and the configuration."""
        configured = versions.starting_with(self.setting.version)
        return versions.all_of(configured, self.reasons_constraint)

    @property
    def release(self) -> str:
        """The start of the version, if the configuration or a reason fixes one; else ""."""
        return max(re.findall(r"==([\d.]+)\.\*", self.constraint), key=len, default="")

    @property
    def askers(self) -> list[str]:
        return list(dict.fromkeys(reason.who for reason in self.reasons))

    @property
    def asked_by(self) -> str:
        return ", ".join(self.askers)

    @property
    def with_askers(self) -> str:
        """The name, the versions and who asks, for messages."""
        tool = f"{self.name} {self.constraint}".strip()
        return f"{tool} (for {self.asked_by})"

    @property
    def ways_out(self) -> str:
        return ways_out(self.name)

    @property
    def remove_path(self) -> str:
        """Say how to go back from the user's own copy to ours."""
        return f"remove the `path` of `{self.name}` from {self.setting.file}"

    def unavailable(self, cause: NoxNativeError) -> UnavailableError:
        return UnavailableError(cause, self.name, self.constraint)

    def check_satisfiable(self) -> None:
        """Refuse a configured version, or a pair of crates, that no release can satisfy."""
        if versions.satisfiable(self.constraint):
            return
        limits = [reason for reason in self.reasons if reason.versions]
        configured = versions.starting_with(self.setting.version)
        file = self.setting.file
        for reason in limits:
            if not versions.satisfiable(versions.all_of(configured, reason.versions)):
                raise UsageError(
                    f"{file} asks for {self.name} {self.setting.version}, but {reason}",
                    f"remove the version of `{self.name}` from {file}, and one that works is chosen",
                )
        raise UsageError(
            f"no one version of {self.name} suits this build: {'; '.join(map(str, limits))}",
            "update the older crate, or build the two apart",
        )


class Build(Need, frozen=True, kw_only=True):
    """A need, and the one source that is to meet it. One entry of the lock file satisfies it."""

    platform: Platform
    source: Source

    @property
    def older_glibc(self) -> str:
        """The glibc for which it must be chosen, if that is older than usual."""
        floor = self.setting.glibc
        is_linked = self.package.catalogued and self.package.is_library
        applies = self.source.has_glibc or (is_linked and self.platform.system == "linux")
        is_older = floor and versions.numbers(floor) < versions.numbers(USUAL_GLIBC)
        return OLDEST_GLIBC if applies and is_older else ""

    @property
    def definition(self) -> str:
        """A digest of a user-defined tool's origin, so that the lock notices when it changes."""
        if not self.package.user_defined:
            return ""
        origin = self.source.sha256 if self.source.kind == "url" else " ".join(self.source.specs)
        return hashlib.sha256(f"{self.source.kind} {origin}".encode()).hexdigest()[:12]

    @property
    def own_copy_layout(self) -> Layout:
        """How to unpack the user's own archive. A shipped layout suits only our packages."""
        return self.source.layout if self.package.user_defined else Layout()

    @property
    def whole_rust(self) -> Build:
        """For a part of Rust, the Rust that it is added to."""
        return replace(self, target=Target.native(self.platform), component="")

    @property
    def is_pinned(self) -> bool:
        return bool(self.release or self.setting.channel)

    def fits(self, version: str) -> bool:
        return versions.fits(version, self.constraint)

    def accepts(self, locked: LockedTool) -> bool:
        return (
            locked.name == self.name
            and locked.platform == self.platform.name
            and locked.target == self.cross_triple
            and locked.component == self.component
            and locked.channel == self.setting.channel
            and locked.glibc == self.older_glibc
            and locked.cuda in (self.source.cuda, self.setting.cuda or self.source.cuda)
            and locked.source in self.source.kinds
            and locked.definition == self.definition
            and (not locked.version or self.fits(locked.version))
            and self._has_configured_hash(locked)
        )

    def _has_configured_hash(self, locked: LockedTool) -> bool:
        hashes = [archive.sha256 for archive in locked.archives]
        return self.source.kind != "url" or hashes == [self.source.sha256]

    @property
    def file_name_in_url(self) -> str:
        last_part = unquote(urlsplit(self.source.specs[0]).path).rpartition("/")[2]
        return re.sub(r"[\\:\x00-\x1f\x7f]", "_", last_part).strip(".") or self.name

    def with_current_file_name(self, locked: LockedTool) -> LockedTool:
        """Follow a changed `url` to the same bytes. For a bare program, the name matters."""
        if self.source.kind != "url":
            return locked
        return replace(locked, archives=(replace(locked.archives[0], file=self.file_name_in_url),))

    def locked_as(
        self, version: str, archives: Iterable[Archive], stated_license: str = ""
    ) -> LockedTool:
        """Make the lock's entry for a release that an index has offered."""
        return LockedTool(
            name=self.name,
            version=version,
            platform=self.platform.name,
            cuda=self.source.cuda,
            source=self.source.kind,
            publisher=self.source.publisher or "unknown",
            license=self.source.license or stated_license or "unknown",
            definition=self.definition,
            archives=tuple(archives),
            target=self.cross_triple,
            component=self.component,
            channel=self.setting.channel,
            glibc=self.older_glibc,
        )

    def find_in(self, lock: Iterable[LockedTool]) -> LockedTool | None:
        """Return the first locked tool that satisfies this need."""
        return next(filter(self.accepts, lock), None)

    def tested_pin(self) -> LockedTool | None:
        """Return the first of the recipe's tested versions that satisfies this need."""
        for prefix in self.package.tested:
            for pin in lockfile.read_pins(self.name):
                if self.package.is_compiler:  # its packages are the same for each of its targets
                    pin = replace(pin, target=self.cross_triple)
                if versions.fits(pin.version, versions.starting_with(prefix)) and self.accepts(pin):
                    return pin
        return None

    def __str__(self) -> str:
        text = f"{self.name} {self.setting.channel or self.constraint}".strip()
        if self.source.cuda:
            text += f" (CUDA {self.source.cuda})"
        if self.cross_triple:
            text += f" (--target {self.cross_triple})"
        if self.component:
            text += f" (component {self.component})"
        if self.older_glibc:
            text += f" (glibc {self.older_glibc})"
        return f"{text} for {self.platform.name}"
