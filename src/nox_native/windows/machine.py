"""Look at a Windows machine once, so that judging it can be a pure function."""

from __future__ import annotations

import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nox_native.host import hardware, programs
from nox_native.project.cargo_settings import cargo_home, pinned_channel
from nox_native.windows import system

_CXX_COMPONENT = "Microsoft.VisualStudio.Component.VC.Tools.x86.x64"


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
    pinned: str = ""
    rust_host: str = ""
    """Empty where rustc does not run."""
    rust_version: str = ""
    cargo_home: str = ""
    driver: hardware.Driver | None = None


def inspect(folder: Path, own_rustc: str = "") -> Machine:
    """`folder` decides which toolchain rustup picks. `own_rustc` is the one we installed, where we did."""
    path = os.environ.get("PATH", "")
    rust_path = os.pathsep.join([os.path.dirname(programs.host_cargo() or ""), path])
    said = _output([own_rustc or programs.find("rustc", rust_path) or "rustc", "-vV"], folder)
    rust = dict(re.findall(r"(?m)^(host|release): (\S+)", said))
    with_cxx = _installations("-requires", _CXX_COMPONENT)
    return Machine(
        visual_studio=next(iter(with_cxx or _installations()), ""),
        msvc_bin=_msvc_bin(with_cxx),
        sdk=_sdk(),
        first_link=programs.find("link", path) or "",
        developer_prompt="VCINSTALLDIR" in os.environ,
        rustup=bool(programs.find("rustup", rust_path)),
        pinned=pinned_channel(folder),
        rust_host=rust.get("host", ""),
        rust_version=rust.get("release", ""),
        cargo_home=str(cargo_home()),
        driver=hardware.detect(),
    )


def _output(command: list[str], folder: Path | None = None) -> str:
    try:
        env = {**os.environ, "RUSTUP_AUTO_INSTALL": "0"}
        done = subprocess.run(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=60
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode(errors="replace") if done.returncode == 0 else ""


def _installations(*requirements: str) -> list[str]:
    vswhere = Path(
        os.environ.get("PROGRAMFILES(X86)", ""),
        "Microsoft Visual Studio",
        "Installer",
        "vswhere.exe",
    )
    said = _output(
        [
            str(vswhere),
            "-products",
            "*",
            "-prerelease",
            "-sort",
            "-format",
            "json",
            "-utf8",
            *requirements,
        ]
    )
    try:
        found: list[dict[str, Any]] = json.loads(said)
    except ValueError:
        return []
    return [each["installationPath"] for each in found]


def _msvc_bin(installations: list[str]) -> str:
    for installation in installations:
        if linkers := sorted(Path(installation).glob("VC/Tools/MSVC/*/bin/Hostx64/x64/link.exe")):
            return str(linkers[-1].parent)
    return ""


def _sdk() -> str:
    key = r"SOFTWARE\Microsoft\Windows Kits\Installed Roots"
    roots = [system.read_machine_value(key, "KitsRoot10", view_32=view) for view in (True, False)]
    for root in filter(None, (os.environ.get("WINDOWSSDKDIR"), *roots)):
        if libraries := sorted(Path(root).glob("Lib/*/um/x64/kernel32.lib")):
            return libraries[-1].parents[2].name
    return ""
