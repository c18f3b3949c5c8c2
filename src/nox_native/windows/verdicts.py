"""Judge a Windows machine: what is fine, and for what is not, the one command that mends it. Pure functions."""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Literal

from nox_native.host.platforms import WINDOWS
from nox_native.model.findings import Finding, Severity
from nox_native.plan.target_folder import LIMIT, TargetChoice
from nox_native.windows.machine import Machine

_WORKLOAD = "--add Microsoft.VisualStudio.Workload.VCTools --includeRecommended"
_BUILD_TOOLS = f'winget install -e --id Microsoft.VisualStudio.2022.BuildTools --override "--passive --wait {_WORKLOAD}"'
_NVIDIA_APP = "winget install --id XP8CLZL93F5Z4P --source msstore"
_BELOW_CARGO_HOME = (
    170  # the registry's folders, a crate's name and version, and a vendored header's path
)


@dataclass(frozen=True)
class Item:
    """One line of the checklist."""

    state: Literal["done", "already fine", "would do", "needs you"]
    subject: str
    detail: str
    fix: str = ""
    code: str = ""
    severity: Severity = "error"

    @property
    def finding(self) -> Finding | None:
        return Finding(self.code, self.severity, self.detail, self.fix) if self.code else None


def host_items(machine: Machine, *, cuda: int | None, target: TargetChoice | None) -> list[Item]:
    """`cuda` is the least CUDA version that the driver must run; None where the project has no use for a GPU."""
    items = [_rust(machine)]
    if not machine.rust_host.endswith("windows-gnu"):
        items += [_build_tools(machine), _sdk(machine), _linker(machine)]
    if cuda is not None:
        items.append(_driver(machine, cuda))
    if target:
        items.append(_target(target))
    if len(machine.cargo_home) + _BELOW_CARGO_HOME > LIMIT:
        detail = f"{machine.cargo_home} is so long that cl.exe may not reach the sources in it"
        items.append(
            Item(
                "needs you",
                "cargo's home",
                detail,
                r"setx CARGO_HOME C:\cargo",
                "path-too-long",
                "warning",
            )
        )
    return items


def _rust(machine: Machine) -> Item:
    if machine.rust_host.startswith("i686"):
        fix = f"rustup set default-host {WINDOWS.triple}"
        if not machine.pinned:
            fix = f"rustup default stable-{WINDOWS.triple}"
        detail = f"the toolchain is 32-bit ({machine.rust_host}) and cannot load the 64-bit libclang or SDKs"
        return Item("needs you", "Rust", detail, fix, "libclang-wrong-arch")
    if machine.rust_host:
        origin = "by rustup" if machine.rustup else "without rustup"
        return Item(
            "already fine", "Rust", f"{machine.rust_version} for {machine.rust_host}, {origin}"
        )
    if not machine.rustup:
        return Item(
            "needs you",
            "Rust",
            "there is no rustup",
            "winget install -e --id Rustlang.Rustup",
            "tool-missing",
        )
    if machine.pinned:
        detail = f"rust-toolchain.toml pins {machine.pinned}, which is not installed"
        return Item(
            "needs you",
            "Rust",
            detail,
            f"rustup toolchain install {machine.pinned}",
            "tool-missing",
        )
    return Item(
        "needs you",
        "Rust",
        "rustup has no default toolchain",
        "rustup default stable",
        "tool-missing",
    )


def _build_tools(machine: Machine) -> Item:
    subject = "C++ Build Tools"
    if machine.msvc_bin:
        return Item("already fine", subject, machine.msvc_bin)
    if _is_microsofts(machine.first_link):
        return Item("already fine", subject, f"{machine.first_link}, on PATH")
    if machine.visual_studio:
        detail = f"{machine.visual_studio} lacks the C++ workload"
        if PureWindowsPath(machine.visual_studio).parts[-2:] == (
            "2022",
            "BuildTools",
        ):  # winget skips what it has
            modify = f'--force --override "modify --passive --wait {_WORKLOAD}"'
            return Item(
                "needs you",
                subject,
                detail,
                _BUILD_TOOLS.partition("--override")[0] + modify,
                "linker-missing",
            )
        return Item("needs you", subject, detail, _BUILD_TOOLS, "linker-missing")
    return Item(
        "needs you",
        subject,
        "Visual Studio's C++ tools are not installed",
        _BUILD_TOOLS,
        "linker-missing",
    )


def _sdk(machine: Machine) -> Item:
    if machine.sdk:
        return Item("already fine", "Windows SDK", machine.sdk)
    fix = "winget install -e --id Microsoft.WindowsSDK.10.0.26100"
    return Item(
        "needs you",
        "Windows SDK",
        "no Windows SDK with kernel32.lib is installed",
        fix,
        "linker-missing",
    )


def _linker(machine: Machine) -> Item:
    """rustc asks Visual Studio for link.exe, and trusts PATH only in a developer prompt or when there is none."""
    link = machine.first_link
    if not link or _is_microsofts(link):
        return Item("already fine", "link.exe", "no other link.exe is in the way")
    if machine.msvc_bin and not machine.developer_prompt:
        return Item(
            "already fine",
            "link.exe",
            f"{link} is first on PATH, but cargo finds Microsoft's without it",
        )
    fix = (
        f'export PATH="$(cygpath {shlex.quote(machine.msvc_bin)}):$PATH"'
        if machine.msvc_bin
        else _BUILD_TOOLS
    )
    return Item(
        "needs you",
        "link.exe",
        f"cargo would run {link}, which is not a linker",
        fix,
        "linker-shadowed",
    )


def _is_microsofts(link: str) -> bool:
    return "msvc" in (part.lower() for part in PureWindowsPath(link).parts)


def _driver(machine: Machine, cuda: int) -> Item:
    driver, subject = machine.driver, "NVIDIA driver"
    how = f"{_NVIDIA_APP} (the NVIDIA app; install the driver from it)"
    if driver is None:
        detail = (
            "none is installed; building and the mock work without one, running on a GPU does not"
        )
        return Item("needs you", subject, detail, how, "driver-missing", "warning")
    if driver.cuda < cuda:
        return Item(
            "needs you", subject, f"{driver.version} cannot run CUDA {cuda}", how, "driver-too-old"
        )
    return Item(
        "already fine", subject, ", ".join([driver.version, *(gpu.name for gpu in driver.gpus)])
    )


def _target(target: TargetChoice) -> Item:
    subject, reach = (
        "build paths",
        f"paths under {target.usual} reach about {target.longest} characters",
    )
    if target.excess > 0:
        detail = f"paths under {target.directory} pass link.exe's limit of {LIMIT} by about {target.excess} characters"
        return Item(
            "needs you", subject, detail, r"setx CARGO_TARGET_DIR C:\t", "path-too-long", "warning"
        )
    if target.short:
        return Item(
            "done", subject, f"{reach}, too long for link.exe, so builds go to {target.short}"
        )
    return Item("already fine", subject, f"{reach}; link.exe takes {LIMIT}")
