"""The platforms that we serve, as values, so that a plan for one can be made on any other."""

from __future__ import annotations

import os
import sys
from platform import libc_ver

from msgspec import Struct
from packaging.version import Version

from nox_native.base.errors import UsageError

_LOADER_VARIABLES = {"windows": "PATH", "linux": "LD_LIBRARY_PATH", "macos": "DYLD_LIBRARY_PATH"}


class Platform(Struct, frozen=True):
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
        """The ending of a program's file name."""
        return ".exe" if self.windows else ""

    @property
    def loader_variable(self) -> str:
        """The variable that lists the folders in which libraries are searched for."""
        return _LOADER_VARIABLES[self.system]


LINUX = Platform("linux", "x86_64", "x86_64-unknown-linux-gnu", "linux-64")
LINUX_ARM = Platform("linux", "aarch64", "aarch64-unknown-linux-gnu", "linux-aarch64")
WINDOWS = Platform("windows", "x86_64", "x86_64-pc-windows-msvc", "win-64")
MACOS = Platform("macos", "arm64", "aarch64-apple-darwin", "osx-arm64")
PLATFORMS = {platform.name: platform for platform in (LINUX, LINUX_ARM, WINDOWS, MACOS)}
SYSTEMS = ("linux", "macos", "windows")


def system() -> str:
    """Name this machine's system. Any other Unix counts as Linux."""
    return {"win32": "windows", "darwin": "macos"}.get(sys.platform, "linux")


def host() -> Platform:
    """Return this machine's platform."""
    if sys.platform == "win32":
        system = "windows"
        # platform.machine() would ask WMI, which is slow.
        arch = os.environ.get("PROCESSOR_ARCHITEW6432")
        arch = arch or os.environ.get("PROCESSOR_ARCHITECTURE", "AMD64")
    else:
        system = "macos" if sys.platform == "darwin" else sys.platform
        arch = os.uname().machine
    name = f"{system}-{arch.lower().replace('amd64', 'x86_64')}"
    if name not in PLATFORMS:
        fix = f"run it on one of: {', '.join(PLATFORMS)}"
        raise UsageError(f"nox-native has no tools for {name}", fix)
    return PLATFORMS[name]


def for_triple(triple: str) -> Platform | None:
    """Return the platform whose libraries a Rust target can load, if we serve one."""
    for platform in PLATFORMS.values():
        if triple.replace("windows-gnu", "windows-msvc") == platform.triple:
            return platform
    return None


def has_glibc(least: str) -> bool:
    """Tell whether this machine's glibc is new enough. Without a limit or Linux, it is."""
    if sys.platform != "linux" or not least:
        return True
    _, version = libc_ver()
    return bool(version) and Version(version) >= Version(least)
