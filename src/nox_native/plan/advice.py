"""Word how to get a library or program onto the host."""

from __future__ import annotations

from nox_native.model.needs import Need

_COMMANDS = {
    "linux": {"apt": "apt install", "dnf": "dnf install"},
    "macos": {"brew": "brew install"},
    "windows": {
        "vcpkg": "vcpkg install --triplet x64-windows-static-md",
        "winget": "winget install",
    },
}


def install_commands(packages: dict[str, str], system: str) -> str:
    """Give the command of each of a system's package managers that `packages` has a key for."""
    commands = []
    for manager, command in _COMMANDS[system].items():
        if manager in packages:
            commands.append(f"`{command} {packages[manager]}`")
    return " or ".join(commands)


def install_on_host(needs: list[Need], system: str) -> str:
    by_manager = {}
    for manager in _COMMANDS[system]:
        packages = [need.fill(need.package.signs.host_packages.get(manager, "")) for need in needs]
        if all(packages):
            by_manager[manager] = " ".join(packages)
    commands = install_commands(by_manager, system)
    names = " and ".join(need.name for need in needs)
    how = f" with {commands}" if commands else ""
    return f"install {names} on the host{how}"


def ways_out(needs: list[Need], system: str) -> str:
    """Say how to build without our copy."""
    name = needs[0].name if len(needs) == 1 else "NAME"
    otherwise = f"if the build finds its own, write `{name} = false` under [tools]"
    return f"{install_on_host(needs, system)}; {otherwise}"


def how_to_lock(target: str = "") -> str:
    """Say how to mend a lock file that a run with NOX_NATIVE_LOCKED finds lacking."""
    command = f"nox -s lock -- --target {target}" if target else "nox -s lock"
    return f"run `{command}` without that variable, and commit the result"
