"""How long the paths of a build get. link.exe and cl.exe stop at 259 characters, whatever Windows allows."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PureWindowsPath

from nox_native.host.platforms import WINDOWS

LIMIT = 259
_HASH, _UNIT = "h" * 16, "u" * 25
# The deepest files that Microsoft's tools are handed, below a profile's folder, by the crate that brings them about.
_SHAPES = {
    "": (
        rf"build\{{crate}}-{_HASH}\build_script_build-{_HASH}.build_script_build.{_HASH}-cgu.00.rcgu.o",
        rf"build\{{crate}}-{_HASH}\build_script_build-{_HASH}.{_UNIT}.0000000.rcgu.o",
        rf"deps\{{crate}}-{_HASH}.{{crate}}.{_HASH}-cgu.00.rcgu.o",
    ),
    "cxx-build": (
        rf"build\{{crate}}-{_HASH}\out\cxxbridge\sources\{{crate}}\src\bindings\module.rs.cc",
    ),
    "cmake": (
        rf"build\{{crate}}-{_HASH}\out\build\CMakeFiles\CMakeScratch\TryCompile-000000"
        r"\cmTC_00000.dir\Debug\cmTC_00000.tlog\cmTC_00000.lastbuildstate",
    ),
}


@dataclass(frozen=True)
class TargetChoice:
    usual: str
    longest: int
    """The length of the longest path under `usual`."""
    short: str
    """The directory to build in instead, if one is needed, allowed and any shorter."""

    @property
    def directory(self) -> str:
        return self.short or self.usual

    @property
    def excess(self) -> int:
        return self.longest - len(self.usual) + len(self.directory) - LIMIT


def locked_crates(cargo_lock: str) -> set[str]:
    """Cargo.lock covers every feature, so the choice does not flip between builds."""
    return set(re.findall(r'(?m)^name = "([^"]+)"', cargo_lock))


def longest_below_target(crates: Iterable[str]) -> int:
    names = {"", *crates}
    crate = max(names, key=len)
    deepest = max(
        len(shape.format(crate=crate)) for cause in names & set(_SHAPES) for shape in _SHAPES[cause]
    )
    return len(rf"\{WINDOWS.triple}\release") + 1 + deepest


def choose(usual: str, crates: Iterable[str], home: str, *, users_choice: bool) -> TargetChoice:
    longest = len(usual) + longest_below_target(crates)
    short = str(PureWindowsPath(home, "t", hashlib.sha256(usual.lower().encode()).hexdigest()[:6]))
    helps = longest > LIMIT and not users_choice and len(short) < len(usual)
    return TargetChoice(usual, longest, short if helps else "")
