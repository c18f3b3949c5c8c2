"""Describe this Windows machine. `verdicts` judges the description, and so runs anywhere."""

from __future__ import annotations

import os
import re
from pathlib import Path

from msgspec import Struct

from nox_native.base import processes
from nox_native.host import hardware, programs, visual_studio
from nox_native.project import rust_toolchain


class Machine(Struct, frozen=True):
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
    found = visual_studio.find()
    pin = rust_toolchain.read_if_valid(folder)
    return Machine(
        visual_studio=found.folder,
        msvc_bin=found.msvc_bin,
        sdk=found.sdk,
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
