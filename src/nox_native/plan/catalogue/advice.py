"""Word how to get a library or program onto the host."""

from __future__ import annotations

from nox_native.host.platforms import Platform
from nox_native.model.catalogue import Need

_COMMANDS = {
    "linux": {"apt": "apt install", "dnf": "dnf install"},
    "macos": {"brew": "brew install"},
    "windows": {"vcpkg": "vcpkg install --triplet x64-windows-static-md"},
}


def install_on_host(needs: list[Need], platform: Platform) -> str:
    commands = []
    for manager, command in _COMMANDS[platform.system].items():
        packages = [need.fill(need.entry.host_packages.get(manager, "")) for need in needs]
        if all(packages):
            commands.append(f"`{command} {' '.join(packages)}`")
    names = " and ".join(need.name for need in needs)
    how = f" with {' or '.join(commands)}" if commands else ""
    return f"install {names} on the host{how}"


def ways_out(needs: list[Need], platform: Platform) -> str:
    """Say how to build without our copy."""
    name = needs[0].name if len(needs) == 1 else "NAME"
    otherwise = f"if the build finds its own, write `{name} = false` under [tools]"
    return f"{install_on_host(needs, platform)}; {otherwise}"
