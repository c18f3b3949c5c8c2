"""Describe this Windows machine. `verdicts` judges the description, and so runs anywhere."""

from __future__ import annotations

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from nox_native.base import processes
from nox_native.host import hardware, programs
from nox_native.project import rust_toolchain
from nox_native.windows import system

_CXX_COMPONENT = "Microsoft.VisualStudio.Component.VC.Tools.x86.x64"
_SDK_KEY = r"SOFTWARE\Microsoft\Windows Kits\Installed Roots"


@dataclass(frozen=True)
class Machine:
    visual_studio: str = ""
    """The newest installation's folder, with or without the C++ tools."""
    msvc_bin: str = ""
    sdk: str = ""
    first_link: str = ""
    """The link.exe that PATH finds."""
    developer_prompt: bool = False
    rustup: bool = False
    pinned_channel: str = ""
    rust_host: str = ""
    """Empty if rustc does not run."""
    rust_version: str = ""
    cargo_home: str = ""
    driver: hardware.Driver | None = None


def inspect(folder: Path, our_rustc: str = "") -> Machine:
    """Look at this machine. `folder` decides which toolchain rustup picks."""
    cargo_folder = os.path.dirname(programs.host_cargo() or "")
    rust_path = os.pathsep.join([cargo_folder, os.environ.get("PATH", "")])
    rustc = our_rustc or programs.find("rustc", rust_path) or "rustc"
    rust = dict(re.findall(r"(?m)^(host|release): (\S+)", _output_of([rustc, "-vV"], folder)))
    with_cxx = _visual_studios("-requires", _CXX_COMPONENT)
    installations = with_cxx or _visual_studios()
    pin = rust_toolchain.read_if_valid(folder)
    return Machine(
        visual_studio=installations[0] if installations else "",
        msvc_bin=_msvc_bin(with_cxx),
        sdk=_sdk_version(),
        first_link=programs.find("link") or "",
        developer_prompt="VCINSTALLDIR" in os.environ,
        rustup=bool(programs.find("rustup", rust_path)),
        pinned_channel=pin.channel if pin else "",
        rust_host=rust.get("host", ""),
        rust_version=rust.get("release", ""),
        cargo_home=programs.cargo_home(),
        driver=hardware.detect(),
    )


def _output_of(command: list[str], folder: Path | None = None) -> str:
    """Return what a program prints, or "" if it is missing or fails."""
    env = {**os.environ, "RUSTUP_AUTO_INSTALL": "0"}
    try:
        finished = processes.capture(command, cwd=folder, env=env, timeout=60)
    except OSError:
        return ""
    return finished.output if finished.ok else ""


def _visual_studios(*filters: str) -> list[str]:
    """List the folders of Visual Studio's installations, newest first."""
    program_files = os.environ.get("PROGRAMFILES(X86)", "")
    vswhere = os.path.join(program_files, "Microsoft Visual Studio", "Installer", "vswhere.exe")
    command = [vswhere, "-products", "*", "-prerelease", "-sort", "-format", "json", "-utf8"]
    try:
        installations = json.loads(_output_of([*command, *filters]))
    except ValueError:
        return []
    return [installation["installationPath"] for installation in installations]


def _msvc_bin(installations: list[str]) -> str:
    for installation in installations:
        if linkers := sorted(Path(installation).glob("VC/Tools/MSVC/*/bin/Hostx64/x64/link.exe")):
            return str(linkers[-1].parent)
    return ""


def _sdk_version() -> str:
    roots = [
        os.environ.get("WINDOWSSDKDIR"),
        system.read_machine_value(_SDK_KEY, "KitsRoot10", view_32=True),
        system.read_machine_value(_SDK_KEY, "KitsRoot10"),
    ]
    for root in roots:
        if root and (libraries := sorted(Path(root).glob("Lib/*/um/x64/kernel32.lib"))):
            return libraries[-1].parents[2].name
    return ""
