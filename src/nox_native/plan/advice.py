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
_HOSTS_COMPILER = {"apt": "build-essential", "dnf": "gcc-c++ make"}


def install_commands(packages: dict[str, str], system: str) -> str:
    """Give the command of each of a system's package managers that `packages` has a key for."""
    commands = []
    for manager, command in _COMMANDS[system].items():
        if manager in packages:
            commands.append(f"`{command} {packages[manager]}`")
    return " or ".join(commands)


def install_on_host(needs: list[Need], system: str) -> str:
    commands = install_commands(host_packages(needs, system), system)
    names = " and ".join(need.name for need in needs)
    how = f" with {commands}" if commands else ""
    return f"install {names} on the host{how}"


def host_packages(needs: list[Need], system: str) -> dict[str, str]:
    """Name the packages for some needs, for each of a system's managers that has them all."""
    by_manager = {}
    for manager in _COMMANDS[system]:
        packages = [need.fill(need.package.signs.host_packages.get(manager, "")) for need in needs]
        if all(packages):
            by_manager[manager] = " ".join(packages)
    return by_manager


def ways_out(needs: list[Need], system: str) -> str:
    """Say how to build without our copy."""
    name = needs[0].name if len(needs) == 1 else "NAME"
    otherwise = f"if the build finds its own, write `{name} = false` under [tools]"
    return f"{install_on_host(needs, system)}; {otherwise}"


def beside_installed_package(need: Need) -> str:
    """Say how to go on where the host's usual package is installed, and will not do."""
    return f"the host's package is installed and does not suit, so {need.ways_out}"


def with_hosts_compiler(need: Need, *, hermetic: bool) -> str:
    """Say how to link a library of the host's, in a build whose compiler does not see those."""
    if hermetic:
        return f"{need.ways_out}; or do not build hermetically"
    commands = commands_with_compiler(host_packages([need], "linux")) or "take its package manager"
    both = f"install {need.name} and a compiler on the host, since ours cannot link its libraries"
    return f"{both}: {commands}; or, {need.ways_out}"


def commands_with_compiler(packages: dict[str, str]) -> str:
    """Give the commands that install a library together with the host's own compiler."""
    managers = _HOSTS_COMPILER.keys() & packages
    return install_commands(
        {one: f"{_HOSTS_COMPILER[one]} {packages[one]}" for one in managers}, "linux"
    )


def how_to_lock(target: str = "") -> str:
    """Say how to mend a lock file that a run with NOX_NATIVE_LOCKED finds lacking."""
    command = f"nox -s lock -- --target {target}" if target else "nox -s lock"
    return f"run `{command}` without that variable, and commit the result"
