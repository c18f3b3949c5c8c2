"""Find Visual Studio's C++ tools and the Windows SDK, as rustc and the cc crate do."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path, PureWindowsPath

from msgspec import Struct

from nox_native.base import processes
from nox_native.host import registry

_CXX_COMPONENT = "Microsoft.VisualStudio.Component.VC.Tools.x86.x64"
_SDK_KEY = r"SOFTWARE\Microsoft\Windows Kits\Installed Roots"
WINGET_BUILD_TOOLS = "winget install -e --id Microsoft.VisualStudio.2022.BuildTools"
CXX_WORKLOAD = "--passive --wait --add Microsoft.VisualStudio.Workload.VCTools --includeRecommended"
INSTALL_BUILD_TOOLS = f'{WINGET_BUILD_TOOLS} --override "{CXX_WORKLOAD}"'


class VisualStudio(Struct, frozen=True):
    folder: str = ""
    """That of the newest installation, with the C++ tools if any has them."""
    version: str = ""
    msvc_bin: str = ""
    sdk: str = ""
    """The version of the newest Windows SDK."""
    looked_at: tuple[Path, ...] = ()
    """One of these changes when any of the above does."""


def find() -> VisualStudio:
    if sys.platform != "win32":
        return VisualStudio()
    installer = Path(os.environ.get("PROGRAMFILES(X86)", ""), "Microsoft Visual Studio/Installer")
    vswhere = installer / "vswhere.exe"
    kits = [Path(root, "Lib") for root in _sdk_roots()]
    libraries = [path for kit in kits for path in sorted(kit.glob("*/um/x64/kernel32.lib"))[-1:]]
    sdk = libraries[0].parents[2].name if libraries else ""
    instances = Path(
        os.environ.get("PROGRAMDATA", ""), "Microsoft/VisualStudio/Packages/_Instances"
    )
    looked_at = [vswhere, instances, *instances.glob("*/state.json"), *kits]
    looked_at.append(installer.parents[1] / "Windows Kits/10/Lib")

    for folder, version in _installations(vswhere, "-requires", _CXX_COMPONENT):
        if linkers := sorted(Path(folder).glob("VC/Tools/MSVC/*/bin/Hostx64/x64/link.exe")):
            msvc_bin = str(linkers[-1].parent)
            return VisualStudio(folder, version, msvc_bin, sdk, (*looked_at, linkers[-1]))
    folder, version = next(iter(_installations(vswhere)), ("", ""))
    return VisualStudio(folder, version, "", sdk, tuple(looked_at))


def is_microsofts(program: str) -> bool:
    return "msvc" in PureWindowsPath(program.lower()).parts


def _installations(vswhere: Path, *filters: str) -> list[tuple[str, str]]:
    """List the folder and version of each, newest first."""
    command = [str(vswhere), "-products", "*", "-prerelease", "-sort", "-format", "json", "-utf8"]
    try:
        found = json.loads(processes.capture([*command, *filters], timeout=60).output)
    except (OSError, ValueError):
        return []
    return [(one["installationPath"], one.get("installationVersion", "")) for one in found]


def _sdk_roots() -> list[str]:
    roots = [
        os.environ.get("WINDOWSSDKDIR"),
        registry.read_machine_value(_SDK_KEY, "KitsRoot10", view_32=True),
        registry.read_machine_value(_SDK_KEY, "KitsRoot10"),
    ]
    return [root for root in roots if root]
