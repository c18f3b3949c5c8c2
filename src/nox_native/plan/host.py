"""Look at this machine as the crates' build scripts would.

Every look is noted, so that a later command can tell whether its cached environment still holds
without running anything.
"""

from __future__ import annotations

import functools
import os
import re
import tempfile
from pathlib import Path

from msgspec import Struct

from nox_native.base import processes
from nox_native.base.records import replace
from nox_native.host import activation, linux_libraries, platforms, programs, visual_studio
from nox_native.host.stamps import Trial, stamp
from nox_native.host.visual_studio import VisualStudio
from nox_native.model import families, versions
from nox_native.model.needs import Need
from nox_native.model.packages import PKG_CONFIG, RUST
from nox_native.model.provisions import Found
from nox_native.model.targets import Target
from nox_native.project.cargo import Cargo
from nox_native.project.cargo_settings import CargoSettings
from nox_native.project.discovery import Project
from nox_native.project.selection import TOOLCHAIN, Selection

_SECONDS_TO_ANSWER = 20
_HOMEBREW = Path("/opt/homebrew/opt")
_HEADERS = Path("/usr/include")
_LIBRARY_NAMES = {
    "linux": ("lib{}.so", "lib{}.a"),
    "macos": ("lib{}.dylib", "lib{}.a"),
    "windows": ("{}.lib", "lib{}.lib"),
}
_NATIVE_COMPILERS = {"c": "cc", "cxx": "c++"}
_LANGUAGES = {"c": "-xc", "cxx": "-xc++"}
APPLE_SDK = "SDKROOT"
# Each includes a header and links, since a compiler can be installed without either.
_TRIALS = {"c": ("-include", "stdlib.h"), "cxx": ("-include", "cstdlib")}
_CHOSEN_PYTHON = "PYO3_PYTHON"
_PYTHON_HOMES = ("VIRTUAL_ENV", "CONDA_PREFIX")
_DESCRIBE_PYTHON = """\
import sys, sysconfig
if sys.implementation.name == "cpython" and not sysconfig.get_config_var("Py_GIL_DISABLED"):
    print(*sysconfig.get_config_vars("py_version_short", "LIBDIR", "LDLIBRARY"), sep="\\n")
"""


class Python(Struct, frozen=True):
    version: str
    """Its first two numbers."""
    library: Found | None
    """None if a program cannot be linked with it, as without its development package."""


class Observations(Struct):
    """What was looked at on this machine."""

    files: set[Path] = set()
    programs: dict[str, str] = {}
    """Where each was on PATH, or ""."""
    variables: dict[str, str] = {}
    passed_trials: set[Trial] = set()


class Host:
    """This machine, as plain cargo would see it in one project."""

    def __init__(
        self,
        project: Project,
        cargo: Cargo | None = None,
        selection: Selection | None = None,
        *,
        is_bare: bool = False,
        passed_trials: frozenset[Trial] = frozenset(),
    ) -> None:
        """With `is_bare`, the user's shell sets no variable. `passed_trials` are not run again."""
        self.platform = platforms.host()
        cfg_of = cargo.cfg if cargo else None
        self.cargo_settings = CargoSettings(project.working_folder, cfg_of, selection)
        self.seen = Observations()
        self._cargo = cargo
        self._project_root = project.root
        self._working_folder = project.working_folder
        self._selection = selection or Selection()
        self._shell = {} if is_bare else activation.users_variables()
        self.projects_variables = project.variables_over(self._shell)
        self._answers: dict[tuple[object, ...], processes.Finished] = {}
        self._trials = dict.fromkeys(passed_trials, True)

    def targets(self, selection: Selection) -> tuple[Target, ...]:
        """List the targets that cargo builds for. Empty for a plain build for this machine."""
        name = self.cargo_settings.variable_for("build", "target")
        triples = (
            selection.values("--target")
            or self.projects_variables.get(name, self._shell.get(name))
            or self.cargo_settings.get("build", "target")
            or []
        )
        if isinstance(triples, str):
            triples = [triples]
        triples = [self.platform.triple if one == "host-tuple" else one for one in triples]
        return tuple(map(Target, dict.fromkeys(triples)))

    def is_native(self, target: Target) -> bool:
        return target.platform == self.platform

    def users_choice(self, need: Need) -> str:
        """Name what the user has set to point the crates at a copy, or return ""."""
        if need.package.is_compiler:
            return "" if any(reason.language for reason in need.reasons) else "your settings"
        names = [need.fill(name) for name in need.package.signs.variables]
        names += [name for reason in need.reasons for name in reason.variables]
        for modules in need.package.signs.modules[:1]:
            prefix = re.sub(r"\W", "_", modules.partition("|")[0]).upper()
            names += [f"{prefix}_NO_PKG_CONFIG", f"SYSTEM_DEPS_{prefix}_NO_PKG_CONFIG"]
            names.append(f"SYSTEM_DEPS_{prefix}_BUILD_INTERNAL")
        for name in names:
            if self.variable(name) not in ("", "never"):  # as system-deps says "do not build it"
                return f"your {name}"
        return ""

    def find(self, need: Need) -> Found | None:
        """Look for the host's copy. One that will not do has a flaw."""
        if need.package.is_compiler and need.target.system == "windows":
            return self._look_for_visual_studio()
        if need.package.is_compiler:
            return self._try_compilers(need)
        if need.name == RUST:
            return self._look_for_rust(need)
        if need.embeds_python:
            return self.python.library if self.python else None
        opened = [self._on_loaders_path(name) for one in need.reasons for name in one.opens]
        if opened and not (all(opened) and self.is_native(need.target)):
            return None
        if opened and need.is_only_opened:
            return Found(opened[0])
        need = replace(need, reasons=tuple(one for one in need.reasons if not one.opens))
        found = self._ask_pkg_config(need)
        if found or not self.is_native(need.target):  # only pkg-config knows another target's
            return found
        return self._ask_programs(need) or self._look_for_files(need)

    # Variables, files and programs

    def variable(self, name: str) -> str:
        """Read a variable as a build script of plain cargo would get it."""
        self.seen.variables[name] = self._shell.get(name, "")
        value = self.projects_variables.get(name, self.seen.variables[name])
        return value or self.cargo_settings.variable(name)

    def variable_for(self, target: Target, name: str) -> str:
        """Read a variable in the strongest spelling that build scripts take for a target."""
        spellings = (*target.spellings(name, self.platform), name)
        return next(filter(None, map(self.variable, spellings)), "")

    def exists(self, path: Path) -> bool:
        """Look for a file. If it is absent, note its folder, whose time moves when it comes."""
        exists = os.path.exists(path)
        self.seen.files.add(path if exists else path.parent)
        return exists

    def program(self, names: str) -> str:
        """Find a program on PATH, or return "". `a|b` means either."""
        for name in names.split("|"):
            path = programs.find(name, self._shell.get("PATH", "")) or ""
            self.seen.programs[name] = path
            if path:
                self.seen.files.add(Path(path))
                return path
        return ""

    def run(self, *command: str, **variables: str) -> processes.Finished:
        key = (command, *variables.items())
        if key not in self._answers:
            env = self._shell | variables
            try:
                self._answers[key] = processes.capture(command, env=env, timeout=_SECONDS_TO_ANSWER)
            except OSError:
                self._answers[key] = processes.Finished(None, "")
        return self._answers[key]

    def _ask(self, *command: str, **variables: str) -> str:
        """Return what a command prints, or "" if it fails."""
        finished = self.run(*command, **variables)
        return finished.output.strip() if finished.ok else ""

    # pkg-config

    def pkg_config(self, target: Target) -> str:
        """Find the program. Returns "" if there is none, or if crates would refuse to use it."""
        if not (self.is_native(target) or self.has_pkg_config_set_up_for(target)):
            return ""
        return self.program(self.variable_for(target, "PKG_CONFIG") or f"{PKG_CONFIG}|pkgconf")

    def has_pkg_config_set_up_for(self, target: Target) -> bool:
        if choice := self.variable_for(target, "PKG_CONFIG_ALLOW_CROSS"):
            return choice != "0"
        names = ("PKG_CONFIG", "PKG_CONFIG_SYSROOT_DIR")
        return any(self.variable_for(target, name) for name in names)

    def _ask_pkg_config(self, need: Need) -> Found | None:
        usual = need.package.signs.modules[:1]
        if not (usual and self.pkg_config(need.target)):
            return None
        found = []
        for reason in need.reasons:
            modules = (reason.module or usual[0]).split("|")
            answers = (self._version_of_module(module, need.target) for module in modules)
            version = next(filter(None, answers), "")
            if not version:
                return None
            if not versions.fits(version, reason.host_versions):
                return Found(PKG_CONFIG, version, flaw_of_version(need, version))
            found.append(version)
        return Found(PKG_CONFIG, found[0])

    def _version_of_module(self, module: str, target: Target) -> str:
        program = self.pkg_config(target)
        names = ("PKG_CONFIG_PATH", "PKG_CONFIG_LIBDIR", "PKG_CONFIG_SYSROOT_DIR")
        variables = {name: value for name in names if (value := self.variable_for(target, name))}
        usual = self._ask(program, "--variable=pc_path", PKG_CONFIG, **variables)
        for folder in filter(None, os.pathsep.join([usual, *variables.values()]).split(os.pathsep)):
            self.exists(Path(folder, f"{module}.pc"))
        return self._ask(program, "--modversion", module, **variables)

    # Other signs

    def _ask_programs(self, need: Need) -> Found | None:
        signs = need.package.signs
        paths = [self.program(need.fill(names)) for names in signs.programs]
        if not paths or not all(paths):
            return None
        if signs.try_with and not self.run(paths[0], *signs.try_with).ok:
            return None
        if not any(reason.host_versions for reason in need.reasons):
            return Found(paths[0])
        stated = re.search(r"\d+(\.\d+)+", self._ask(paths[0], "--version"))
        if stated is None:
            return Found(paths[0])
        return Found(paths[0], stated[0], flaw_of_version(need, stated[0]))

    def _look_for_files(self, need: Need) -> Found | None:
        """Look for any one file that shows that a crate will find the host's copy."""
        signs, system = need.package.signs, self.platform.system
        paths = [Path(need.fill(path)) for path in signs.files]
        for name in _LIBRARY_NAMES[system] if signs.link else ():
            paths += [folder / name.format(signs.link) for folder in self._linkers_folders]
        if system == "macos" and all("brew" in reason.asks for reason in need.reasons):
            paths.append(_HOMEBREW / need.fill(signs.host_packages["brew"]))
        if system == "windows" and all("vcpkg" in reason.asks for reason in need.reasons):
            port = f"installed/{self.vcpkg_triplet}/share/{signs.host_packages['vcpkg']}"
            paths += [root / port for root in self._vcpkg_roots]
        path = next(filter(self.exists, paths), None)
        return Found(str(path)) if path else None

    def _on_loaders_path(self, name: str) -> str:
        """Find a library as dlopen would, or return ""."""
        folders = filter(os.path.isabs, self.variable("LD_LIBRARY_PATH").split(os.pathsep))
        paths = [path for folder in folders if self.exists(path := Path(folder, name))]
        paths += linux_libraries.system_paths(name, self.platform.arch)
        self.seen.files.add(Path("/", linux_libraries.LOADERS_CACHE))
        found = next(filter(linux_libraries.is_64_bit, paths), None)
        return str(found) if found and self.exists(found) else ""

    @functools.cached_property
    def python(self) -> Python | None:
        """The one that a program embeds: that of the crates' usual variables, or else of PATH."""
        homes = [home for home in map(self.variable, _PYTHON_HOMES) if home]
        in_home = os.path.join(homes[0], "bin", "python") if len(homes) == 1 else ""
        program = self.program(self.variable(_CHOSEN_PYTHON) or in_home or "python|python3")
        answer = self._ask(program, "-I", "-S", "-c", _DESCRIBE_PYTHON) if program else ""
        if len(answer.splitlines()) != 3:
            return None
        version, folder, file = answer.splitlines()
        if file.endswith(".a"):  # it was built without a shared library
            return Python(version, Found(program, version))
        if not self.exists(Path(folder, file)):
            return Python(version, None)
        is_searched = folder[1:] in linux_libraries.usual_folders(self.platform.arch)
        return Python(version, Found(program, version, rpath="" if is_searched else folder))

    def _look_for_rust(self, need: Need) -> Found | None:
        cargo = programs.host_cargo()
        if cargo is None or not any(reason.host_versions for reason in need.reasons):
            return Found(cargo) if cargo else None
        if self._selection.values(TOOLCHAIN) or self.variable("RUSTUP_TOOLCHAIN"):
            return Found(cargo)  # the user has chosen
        version = _version_of_cargo(cargo, self._working_folder)
        return Found(cargo, version, version and flaw_of_version(need, version))

    @functools.cached_property
    def _linkers_folders(self) -> list[Path]:
        windows = self.platform.windows
        folders = self.variable("LIB" if windows else "LIBRARY_PATH").split(os.pathsep)
        folders += re.findall(r"(?<!\S)-L\s*(?:\w+=)?(\S+)", self.rustflags)
        compiler = "" if windows else self.program("cc")
        answer = self._ask(compiler, "-print-search-dirs") if compiler else ""
        if listed := re.search(r"(?m)^libraries: =?(.*)", answer):
            folders += [*listed[1].split(":"), "/usr/local/lib"]
        return list(dict.fromkeys(Path(os.path.realpath(name)) for name in folders if name))

    @property
    def rustflags(self) -> str:
        return " ".join([self.variable("RUSTFLAGS"), *self.cargo_settings.rustflags()])

    @property
    def vcpkg_triplet(self) -> str:
        """The only one that the vcpkg crate looks in."""
        if chosen := self.variable("VCPKGRS_TRIPLET"):
            return chosen
        if "+crt-static" in self.rustflags:
            return "x64-windows-static"
        return "x64-windows" if self.variable("VCPKGRS_DYNAMIC") else "x64-windows-static-md"

    @functools.cached_property
    def _vcpkg_roots(self) -> list[Path]:
        """List where the vcpkg crate looks: a variable, `vcpkg integrate`, and cargo-vcpkg."""
        roots = [self.variable("VCPKG_ROOT"), str(self._project_root / "target" / "vcpkg")]
        integrated = Path(self.variable("LOCALAPPDATA"), "vcpkg", "vcpkg.path.txt")
        if self.exists(integrated):
            roots.append(integrated.read_text("utf-8", "replace").strip())
        return [Path(root) for root in roots if root]

    # Compilers

    @property
    def rust_triple(self) -> str:
        """The target of a plain build. On Windows, the user's Rust may be for another ABI."""
        return self._rustc_states("host") or self.platform.triple

    @property
    def rust_version(self) -> str:
        return self._rustc_states("release")

    def _rustc_states(self, field: str) -> str:
        """Read one line of `rustc -vV`, or return ""."""
        answer = self._cargo.ask_rustc("-vV") if self._cargo else ""
        stated = re.search(rf"(?m)^{field}: (\S+)", answer)
        return stated[1] if stated else ""

    @functools.cached_property
    def visual_studio(self) -> VisualStudio:
        found = visual_studio.find()
        self.seen.files.update(found.looked_at)
        return found

    def _look_for_visual_studio(self) -> Found | None:
        if not self.platform.windows:
            return None
        found, linker = self.visual_studio, self.program("link")
        if visual_studio.is_microsofts(linker) and self.variable("LIB"):  # a developer's prompt
            return Found(linker, self.variable("VISUALSTUDIOVERSION") or found.version)
        if found.msvc_bin and found.sdk:
            return Found(found.msvc_bin, found.version)
        lack = "Windows SDK" if found.msvc_bin else "Visual Studio with C++"
        return Found("", flaw=f"this machine, which has no {lack}")

    @property
    def has_apple_sdk(self) -> bool:
        return self.platform.system == "macos" or bool(self.apple_sdk)

    @property
    def apple_sdk(self) -> str:
        """The folder that the user names for it, or ""."""
        folder = self.variable(APPLE_SDK)
        return folder if folder and self.exists(Path(folder)) else ""

    def working_compiler(self, language: str, target: Target) -> str:
        """Find the compiler that the cc crate would run, if it works. Else return ""."""
        flags = (_LANGUAGES[language], *(families.of(target).trial or _TRIALS[language]))
        programs_found = filter(None, map(self.program, self._compiler_names(language, target)))
        return next((path for path in programs_found if self._compiles(path, language, flags)), "")

    def _compiler_names(self, language: str, target: Target) -> list[str]:
        if self.is_native(target):
            return [_NATIVE_COMPILERS[language]]
        return families.of(target).compilers_on(self.platform, language)

    def _try_compilers(self, need: Need) -> Found:
        paths = []
        for language in dict.fromkeys(reason.language for reason in need.reasons):
            paths.append(self.working_compiler(language, need.target))
            if not paths[-1]:
                names = self._compiler_names(language, need.target)
                lack = f"working {names[0]}" if names else f"compiler for {need.target}"
                return Found("", flaw=f"this machine, which has no {lack}")
        return Found(", ".join(paths))

    def _compiles(self, program: str, language: str, flags: tuple[str, ...]) -> bool:
        # These change when the answer does.
        header = _HEADERS / ("stdlib.h" if language == "c" else "c++")
        self.exists(header)
        files = (program, self.program("ld"), str(header))
        trial = (files, tuple(map(stamp, files)), flags)
        if trial not in self._trials:
            with tempfile.TemporaryDirectory() as scratch:
                source = Path(scratch, "empty")
                source.write_text("int main() { return 0; }\n")
                self._trials[trial] = self.run(program, *flags, str(source), f"-o{source}.out").ok
        if self._trials[trial]:
            self.seen.passed_trials.add(trial)
        return self._trials[trial]

    def sysroot_of(self, compiler: str) -> str:
        """Find the folder in whose `lib` a cross compiler has glibc, or return ""."""
        libc = self._ask(compiler, "-print-file-name=libc.so.6")
        return str(Path(os.path.normpath(libc)).parents[1]) if os.path.isabs(libc) else ""


@functools.cache
def _version_of_cargo(cargo: str, folder: Path) -> str:
    """Several plans of one run ask this. The folder decides what rustup's proxy starts."""
    env = activation.users_variables() | {"RUSTUP_AUTO_INSTALL": "0"}
    answer = processes.capture([cargo, "--version"], env=env, cwd=folder)
    stated = re.match(r"cargo (\d+\.\d+\.\d+)", answer.output)
    return stated[1] if stated else ""


def flaw_of_version(need: Need, version: str) -> str:
    """Say which crate a version of the host's copy does not suit, or return ""."""
    for reason in need.reasons:
        if not versions.fits(version, reason.host_versions):
            return f"{need.name} is {version}, but {reason.who} needs {reason.host_versions}"
    return ""
