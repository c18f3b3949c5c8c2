"""Platforms as values, so that planning for one runs on any other."""

from __future__ import annotations

import os
import sys
from dataclasses import dataclass

from nox_native.base.errors import UsageError


@dataclass(frozen=True)
class Platform:
    system: str
    arch: str
    triple: str
    conda_subdir: str

    @property
    def name(self) -> str:
        return f"{self.system}-{self.arch}"

    @property
    def windows(self) -> bool:
        return self.system == "windows"

    @property
    def exe(self) -> str:
        return ".exe" if self.windows else ""

    @property
    def pathsep(self) -> str:
        return ";" if self.windows else ":"

    @property
    def loader_variable(self) -> str:
        return {"windows": "PATH", "linux": "LD_LIBRARY_PATH", "macos": "DYLD_LIBRARY_PATH"}[
            self.system
        ]


LINUX = Platform("linux", "x86_64", "x86_64-unknown-linux-gnu", "linux-64")
LINUX_ARM = Platform("linux", "aarch64", "aarch64-unknown-linux-gnu", "linux-aarch64")
WINDOWS = Platform("windows", "x86_64", "x86_64-pc-windows-msvc", "win-64")
MACOS = Platform("macos", "arm64", "aarch64-apple-darwin", "osx-arm64")
PLATFORMS = {each.name: each for each in (LINUX, LINUX_ARM, WINDOWS, MACOS)}


def host() -> Platform:
    system = {"win32": "windows", "darwin": "macos"}.get(sys.platform, sys.platform)
    if sys.platform == "win32":  # platform.machine() would ask WMI, which is slow
        arch = os.environ.get("PROCESSOR_ARCHITEW6432") or os.environ.get(
            "PROCESSOR_ARCHITECTURE", "AMD64"
        )
    else:
        arch = os.uname().machine
    arch = arch.lower().replace("amd64", "x86_64")
    try:
        return PLATFORMS[f"{system}-{arch}"]
    except KeyError:
        raise UsageError(
            f"nox-native has no tools for {system}-{arch}",
            f"run it on one of: {', '.join(PLATFORMS)}",
        ) from None


def for_triple(triple: str) -> Platform | None:
    """The platform whose libraries a Rust target can load, if we know one."""
    return next(
        (
            each
            for each in PLATFORMS.values()
            if triple.replace("windows-gnu", "windows-msvc") == each.triple
        ),
        None,
    )
