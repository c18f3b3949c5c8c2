"""Judge a description of a Windows machine, and give the command that corrects each fault."""

from __future__ import annotations

import shlex
from pathlib import PureWindowsPath

from nox_native.host.platforms import WINDOWS
from nox_native.host.visual_studio import (
    CXX_WORKLOAD,
    INSTALL_BUILD_TOOLS,
    WINGET_BUILD_TOOLS,
    is_microsofts,
)
from nox_native.model.findings import Check, Finding, Severity
from nox_native.plan.target_folder import PATH_LIMIT, TargetFolder
from nox_native.windows.machine import Machine

RUST_SUBJECT = "Rust"
COMPILER_SUBJECT = "C++ compiler"
DRIVER_SUBJECT = "NVIDIA driver"

_INSTALL_DRIVER = "winget install --id XP8CLZL93F5Z4P --source msstore (the NVIDIA app; install the driver from it)"
# The registry's folders, a crate's name and version, and a vendored header's path.
_LONGEST_BELOW_CARGO_HOME = 170


def judge(
    machine: Machine, *, cuda: int, target: TargetFolder | None, ours: str = ""
) -> list[Check]:
    """Check a machine. `cuda` is the version that the driver must run, or 0 if no GPU is used.

    `ours` says which compiler of ours builds use in place of Visual Studio's, if one does.
    """
    checks = [_rust(machine)]
    if ours:
        checks.append(Check(COMPILER_SUBJECT, ours))
    elif not machine.rust_host.endswith("windows-gnu"):
        checks += [_build_tools(machine), _sdk(machine), _linker(machine)]
    if cuda:
        checks.append(_driver(machine, cuda))
    if target:
        checks.append(_target_folder(target))
    if len(machine.cargo_home) + _LONGEST_BELOW_CARGO_HOME > PATH_LIMIT:
        problem = f"{machine.cargo_home} is so long that cl.exe may not reach the sources in it"
        fix = r"setx CARGO_HOME C:\cargo"
        checks.append(_failed("cargo's home", "path-too-long", problem, fix, "warning"))
    return checks


def _failed(subject: str, code: str, problem: str, fix: str, severity: Severity = "error") -> Check:
    return Check.failed(subject, Finding(code, severity, problem, fix))


def _rust(machine: Machine) -> Check:
    if machine.rust_host.startswith("i686"):
        problem = f"the toolchain is 32-bit ({machine.rust_host}) and cannot load the 64-bit libclang or SDKs"
        if machine.pinned_channel:
            fix = f"rustup set default-host {WINDOWS.triple}"
        else:
            fix = f"rustup default stable-{WINDOWS.triple}"
        return _failed(RUST_SUBJECT, "libclang-wrong-arch", problem, fix)
    if machine.rust_host:
        origin = "by rustup" if machine.rustup else "without rustup"
        return Check(RUST_SUBJECT, f"{machine.rust_version} for {machine.rust_host}, {origin}")

    if not machine.rustup:
        problem = "there is no rustup"
        fix = "winget install -e --id Rustlang.Rustup"
    elif machine.pinned_channel:
        problem = f"rust-toolchain.toml pins {machine.pinned_channel}, which is not installed"
        fix = f"rustup toolchain install {machine.pinned_channel}"
    else:
        problem = "rustup has no default toolchain"
        fix = "rustup default stable"
    return _failed(RUST_SUBJECT, "tool-missing", problem, fix)


def _build_tools(machine: Machine) -> Check:
    subject = "C++ Build Tools"
    if machine.msvc_bin:
        return Check(subject, machine.msvc_bin)
    if is_microsofts(machine.first_link):
        return Check(subject, f"{machine.first_link}, on PATH")
    problem = "Visual Studio's C++ tools are not installed"
    if machine.visual_studio:
        problem = f"{machine.visual_studio} lacks the C++ workload"
    # winget skips a product that is already installed, so that one must be modified.
    is_installed = PureWindowsPath(machine.visual_studio).parts[-2:] == ("2022", "BuildTools")
    fix = _modify_command(machine.visual_studio) if is_installed else INSTALL_BUILD_TOOLS
    return _failed(subject, "linker-missing", problem, fix)


def _modify_command(folder: str) -> str:
    """Make the command that adds the workload. The installer refuses one with no --installPath."""
    # The path needs quotes inside the quotes. Only after --% does PowerShell pass them on.
    arguments = f'modify --installPath \\"{folder}\\" {CXX_WORKLOAD}'
    options = WINGET_BUILD_TOOLS.removeprefix("winget ")
    return f'in PowerShell: winget --% {options} --force --override "{arguments}"'


def _sdk(machine: Machine) -> Check:
    if machine.sdk:
        return Check("Windows SDK", machine.sdk)
    problem = "no Windows SDK with kernel32.lib is installed"
    fix = "winget install -e --id Microsoft.WindowsSDK.10.0.26100"
    return _failed("Windows SDK", "linker-missing", problem, fix)


def _linker(machine: Machine) -> Check:
    """Check that no other link.exe, such as Git Bash's, would run in place of Microsoft's."""
    link = machine.first_link
    if not link or is_microsofts(link):
        return Check("link.exe", "no other link.exe is in the way")
    # rustc asks Visual Studio for the linker. It uses PATH only in a developer prompt, or if
    # there is no Visual Studio.
    if machine.msvc_bin and not machine.developer_prompt:
        return Check("link.exe", f"{link} is first on PATH, but cargo finds Microsoft's without it")
    fix = INSTALL_BUILD_TOOLS
    if machine.msvc_bin:
        fix = f'export PATH="$(cygpath {shlex.quote(machine.msvc_bin)}):$PATH"'
    problem = f"cargo would run {link}, which is not a linker"
    return _failed("link.exe", "linker-shadowed", problem, fix)


def _driver(machine: Machine, cuda: int) -> Check:
    driver = machine.driver
    if driver is None:
        problem = (
            "none is installed; building and the mock work without one, running on a GPU does not"
        )
        return _failed(DRIVER_SUBJECT, "driver-missing", problem, _INSTALL_DRIVER, "warning")
    if driver.cuda < cuda:
        problem = f"{driver.version} cannot run CUDA {cuda}"
        return _failed(DRIVER_SUBJECT, "driver-too-old", problem, _INSTALL_DRIVER)
    gpu_names = [gpu.name for gpu in driver.gpus]
    return Check(DRIVER_SUBJECT, ", ".join([driver.version, *gpu_names]))


def _target_folder(target: TargetFolder) -> Check:
    subject = "build paths"
    if target.excess > 0:
        limit = f"link.exe's limit of {PATH_LIMIT}"
        problem = f"paths under {target.build} pass {limit} by about {target.excess} characters"
        variable = "CARGO_BUILD_BUILD_DIR" if target.separate_build else "CARGO_TARGET_DIR"
        return _failed(subject, "path-too-long", problem, rf"setx {variable} C:\t", "warning")
    length = f"paths under {target.separate_build or target.usual} reach about {target.longest} characters"
    if target.short:
        evidence = f"{length}, too long for link.exe, so builds go to {target.short}"
        return Check(subject, evidence, change="done")
    return Check(subject, f"{length}; link.exe takes {PATH_LIMIT}")
