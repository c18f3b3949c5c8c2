"""The machines that a build is for."""

from __future__ import annotations

import re
from enum import Enum

from msgspec import Struct

from nox_native.host import platforms
from nox_native.host.platforms import Platform

_SYSTEM_BY_WORD = {"linux": "linux", "windows": "windows", "darwin": "macos"}


class Side(Enum):
    """Which machine a crate is compiled for."""

    BUILD = "build"
    """Build scripts, proc-macros and all that they depend on. These run where cargo does."""
    TARGET = "target"


class Target(Struct, frozen=True):
    """One of Rust's targets."""

    triple: str

    @staticmethod
    def native(platform: Platform) -> Target:
        return Target(platform.triple)

    @property
    def arch(self) -> str:
        return self.triple.partition("-")[0]

    @property
    def is_custom(self) -> bool:
        """Tell whether a file of the user's describes it, so that nothing is published for it."""
        return not re.fullmatch(r"[\w.-]+(?<!\.json)", self.triple)

    @property
    def program_prefix(self) -> str:
        """What distributions put before a program's name, as in aarch64-linux-gnu-gcc."""
        return f"{self.triple.replace('-unknown-', '-')}-"

    @property
    def system(self) -> str:
        """One of `platforms.SYSTEMS`, or "" for any other, such as wasm32's."""
        for word in self.triple.split("-"):
            if word in _SYSTEM_BY_WORD:
                return _SYSTEM_BY_WORD[word]
        return ""

    @property
    def has_glibc(self) -> bool:
        return "-linux-gnu" in self.triple

    @property
    def platform(self) -> Platform | None:
        """Whose packages it can link. None for musl, Android or wasm32."""
        return platforms.for_triple(self.triple)

    def spell(self, variable: str) -> str:
        """Spell a variable so that only the build scripts for this target take it."""
        return f"{variable}_{re.sub('[-.]', '_', self.triple)}"

    def spellings(self, variable: str, host: Platform) -> list[str]:
        """List the spellings of a variable that are meant for this target, strongest first."""
        limited = [f"{variable}_{self.triple}", self.spell(variable)]
        if self.triple == host.triple:
            return [*limited, f"HOST_{variable}", variable]
        return [*limited, f"TARGET_{variable}"]

    def __str__(self) -> str:
        return self.triple
