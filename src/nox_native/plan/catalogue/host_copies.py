"""Look for a library or program on the host, as the crates' build scripts would.

Everything that decides an answer is noted, so that a later command can tell whether the answer
still holds without running anything.
"""

from __future__ import annotations

import functools
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from nox_native.base import processes
from nox_native.host import activation, programs
from nox_native.host.platforms import Platform
from nox_native.model import versions
from nox_native.model.catalogue import PKG_CONFIG, Claim, Need
from nox_native.project.cargo_settings import CargoSettings

_SECONDS_TO_ANSWER = 20
_HOMEBREW = Path("/opt/homebrew/opt")
_LIBRARY_NAMES = {
    "linux": ("lib{}.so", "lib{}.a"),
    "macos": ("lib{}.dylib", "lib{}.a"),
    "windows": ("{}.lib", "lib{}.lib"),
}


@dataclass(frozen=True)
class HostCopy:
    need: Need
    found_by: str
    version: str = ""
    unsuitable_for: Claim | None = None
    is_users_choice: bool = False
    """A variable of the user's names it."""


@dataclass
class Observations:
    """What was looked at on this machine."""

    files: set[Path] = field(default_factory=set)
    programs: dict[str, str] = field(default_factory=dict)
    """Where each was on PATH, or ""."""
    variables: dict[str, str] = field(default_factory=dict)


@dataclass
class HostSearch:
    host: Platform
    cargo_settings: CargoSettings
    project_root: Path
    projects_variables: dict[str, str | None] = field(default_factory=dict)
    seen: Observations = field(default_factory=Observations)
    shell: dict[str, str] = field(default_factory=activation.users_variables)
    """The variables that cargo is started with."""
    target: str = ""
    """Set to look for another Rust target's libraries, which only pkg-config can show."""
    trials: dict[tuple[str, str], bool] = field(default_factory=dict)
    """Whether each compiler that has been tried works, by its path and the language."""

    def find(self, need: Need) -> HostCopy | None:
        """Return the host's copy, which may be of an unsuitable version."""
        for name in self._variables_of(need):
            if self.variable(name):
                return HostCopy(need, f"your {name}", is_users_choice=True)
        if self.target:
            return self._ask_pkg_config(need)
        copy = self._ask_pkg_config(need) or self._ask_programs(need)
        if copy:
            return copy
        path = next(filter(self.exists, self._telltale_files(need)), None)
        return HostCopy(need, str(path)) if path else None

    def variable(self, name: str) -> str:
        """Read a variable as a build script of plain cargo would get it."""
        self.seen.variables[name] = self.shell.get(name, "")
        value = self.projects_variables.get(name, self.seen.variables[name])
        return value or self.cargo_settings.variable(name)

    def _variables_of(self, need: Need) -> list[str]:
        names = [need.fill(name) for name in need.entry.signs.variables]
        for module in need.entry.signs.modules[:1]:
            prefix = re.sub(r"\W", "_", module.partition("|")[0]).upper()
            names += [f"{prefix}_NO_PKG_CONFIG", f"SYSTEM_DEPS_{prefix}_NO_PKG_CONFIG"]
            names.append(f"SYSTEM_DEPS_{prefix}_BUILD_INTERNAL")
        return names

    def _ask_pkg_config(self, need: Need) -> HostCopy | None:
        if not (need.entry.signs.modules and self.pkg_config):
            return None
        found = {}
        for claim in need.claims:
            modules = claim.module or need.entry.signs.modules[0]
            if modules not in found:
                answers = map(self.version_of_module, modules.split("|"))
                found[modules] = next(filter(None, answers), "")
            if not found[modules]:
                return None
            if not versions.fits(found[modules], claim.host_versions):
                return HostCopy(need, PKG_CONFIG, found[modules], claim)
        return HostCopy(need, PKG_CONFIG, next(iter(found.values())))

    def version_of_module(self, module: str) -> str:
        if not self.pkg_config:
            return ""
        for folder in self._module_folders:
            self.exists(folder / f"{module}.pc")
        return self._ask([self.pkg_config, "--modversion", module])

    @functools.cached_property
    def pkg_config(self) -> str:
        """The program's path. Empty if there is none, or if crates would refuse to use it."""
        if self.target and not self._is_set_up_for_target():
            return ""
        return self.program(self._targeted("PKG_CONFIG") or f"{PKG_CONFIG}|pkgconf")

    def _is_set_up_for_target(self) -> bool:
        if choice := self._targeted("PKG_CONFIG_ALLOW_CROSS"):
            return choice != "0"
        return bool(self._targeted("PKG_CONFIG") or self._targeted("PKG_CONFIG_SYSROOT_DIR"))

    @functools.cached_property
    def _pkg_config_variables(self) -> dict[str, str]:
        names = ("PKG_CONFIG_PATH", "PKG_CONFIG_LIBDIR", "PKG_CONFIG_SYSROOT_DIR")
        return {name: value for name in names if (value := self._targeted(name))}

    @functools.cached_property
    def _module_folders(self) -> list[Path]:
        usual = self._ask([self.pkg_config, "--variable=pc_path", PKG_CONFIG])
        folders = os.pathsep.join([usual, *self._pkg_config_variables.values()]).split(os.pathsep)
        return [Path(folder) for folder in folders if folder]

    def _targeted(self, name: str) -> str:
        """Read a variable in each spelling that the pkg-config crate takes, strongest first."""
        triple = self.target or self.host.triple
        by_role = f"TARGET_{name}" if self.target else f"HOST_{name}"
        spellings = (f"{name}_{triple}", f"{name}_{triple.replace('-', '_')}", by_role, name)
        return next(filter(None, map(self.variable, spellings)), "")

    def _ask_programs(self, need: Need) -> HostCopy | None:
        paths = [self.program(need.fill(names)) for names in need.entry.signs.programs]
        if not paths or not all(paths):
            return None
        if (arguments := need.entry.signs.try_with) and not self.run([paths[0], *arguments]).ok:
            return None
        limited = [claim for claim in need.claims if claim.host_versions]
        if not limited:
            return HostCopy(need, paths[0])
        stated = re.search(r"\d+(\.\d+)+", self._ask([paths[0], "--version"]))
        version = stated[0] if stated else ""
        for claim in limited:
            if version and not versions.fits(version, claim.host_versions):
                return HostCopy(need, paths[0], version, claim)
        return HostCopy(need, paths[0], version)

    def _telltale_files(self, need: Need) -> list[Path]:
        """List the files of which any one shows that a crate will find the host's copy."""
        signs, packages = need.entry.signs, need.entry.host_packages
        paths = [Path(need.fill(path)) for path in signs.files]
        for name in _LIBRARY_NAMES[self.host.system] if signs.link else ():
            paths += [folder / name.format(signs.link) for folder in self._linkers_folders]
        # Some crates ask Homebrew and vcpkg directly. For Homebrew, those have a variable too.
        if self.host.system == "macos" and "brew" in packages and signs.variables:
            paths.append(_HOMEBREW / need.fill(packages["brew"]))
        if self.host.windows and "vcpkg" in packages:
            for root in self._vcpkg_roots:
                for triplet in ("x64-windows-static-md", "x64-windows-static", "x64-windows"):
                    paths.append(root / "installed" / triplet / "share" / packages["vcpkg"])
        return paths

    @functools.cached_property
    def _linkers_folders(self) -> list[Path]:
        folders = self.variable("LIB" if self.host.windows else "LIBRARY_PATH").split(os.pathsep)
        flags = [self.variable("RUSTFLAGS"), *self.cargo_settings.rustflags()]
        folders += re.findall(r"(?<!\S)-L\s*(?:\w+=)?(\S+)", " ".join(flags))
        compiler = "" if self.host.windows else self.program("cc")
        answer = self._ask([compiler, "-print-search-dirs"]) if compiler else ""
        if listed := re.search(r"(?m)^libraries: =?(.*)", answer):
            folders += [*listed[1].split(":"), "/usr/local/lib"]
        return list(dict.fromkeys(Path(os.path.realpath(name)) for name in folders if name))

    @functools.cached_property
    def _vcpkg_roots(self) -> list[Path]:
        """List where the vcpkg crate looks: a variable, `vcpkg integrate`, and cargo-vcpkg."""
        roots = [self.variable("VCPKG_ROOT"), str(self.project_root / "target" / "vcpkg")]
        integrated = Path(self.variable("LOCALAPPDATA"), "vcpkg", "vcpkg.path.txt")
        if self.exists(integrated):
            roots.append(integrated.read_text("utf-8", "replace").strip())
        return [Path(root) for root in roots if root]

    def exists(self, path: Path) -> bool:
        """Look for a file. If it is absent, note its folder, whose time moves when it comes."""
        exists = os.path.exists(path)
        self.seen.files.add(path if exists else path.parent)
        return exists

    def program(self, names: str) -> str:
        for name in names.split("|"):
            path = programs.find(name, self.shell.get("PATH", "")) or ""
            self.seen.programs[name] = path
            if path:
                self.seen.files.add(Path(path))
                return path
        return ""

    def _ask(self, command: list[str]) -> str:
        """Return what a command prints, or "" if it fails."""
        finished = self.run(command)
        return finished.output.strip() if finished.ok else ""

    def run(self, command: list[str]) -> processes.Finished:
        env = self.shell | self._pkg_config_variables
        try:
            return processes.capture(command, env=env, timeout=_SECONDS_TO_ANSWER)
        except OSError:
            return processes.Finished(None, "")
