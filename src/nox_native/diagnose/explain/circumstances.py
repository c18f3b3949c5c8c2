"""Read from a log which machine made it, for which target, and whose build script spoke."""

from __future__ import annotations

import bisect
import functools
import re

from msgspec import Struct

from nox_native.base.records import replace
from nox_native.diagnose import knowledge
from nox_native.diagnose.advice import targets
from nox_native.diagnose.advice.setting import Setting
from nox_native.diagnose.explain.text import Block, Passage

SCRIPT_FAILED = b"failedtoruncustombuildcommand"
FINISHED = b"targetsin"  # as in "Finished `dev` profile target(s) in 2s"
VERDICTS = (b"couldnotcompile", SCRIPT_FAILED, FINISHED)
"""Cargo has said how the build ended."""
_WARNINGS_FOLLOW = b"followingwarningswereemitted"
_LINK_FAILED = b"errorlinkingwith"
_SECTION_ENDS = (b"errorcouldnotcompile", b"warningbuildfailed")
_SECTION_BOUNDS = re.compile(
    b"|".join([SCRIPT_FAILED, _WARNINGS_FOLLOW, _LINK_FAILED, *_SECTION_ENDS])
)

_FAILED_CRATE = re.compile(
    r"command\s+for\s+\W(?P<name>[\w-]+)(?:\s+v\S+\s+\((?P<path>(?:\w:|file:|~)?[/\\][^)]*))?"
)
# Where pip, uv and cargo put someone else's source.
_DOWNLOAD_FOLDER = re.compile(r"pip-install-|pip-wheel-|sdists-v\d|git[/\\]checkouts")
_PYTHON_PACKAGE = re.compile(
    r"pip-(?:install|wheel)-\w+[/\\]+([\w.-]+?)_[0-9a-f]{32}|sdists-v\d+[/\\]+pypi[/\\]+([\w.-]+)"
)
_PYTHON_BUILD_FAILED = re.compile(
    r"subprocess-exited-with-error|Failed (?:building wheel|to build)"
)
_SPEAKER = re.compile(r"warning: ([\w-]+)@\d\S*:|\[([\w-]+) \d+\.\d+\.\d\S*\] ")
_CRATE_IN_PATH = re.compile(
    r"[/\\]build[/\\]+([\w-]+)-[0-9a-f]{16}[/\\]|[/\\]([\w-]+?)-\d+\.\d+\.\d[^/\\\s]*[/\\]+build"
)
_CRATE_IN_ARCHIVE = re.compile(r"\blib(\w+)-[0-9a-f]{16}\.rlib[(\[]")
_COMPILING_C = re.compile(r"OPT_LEVEL = |CMAKE_TOOLCHAIN_FILE|running:? \W|cargo:root=")
_LINES_OF_A_SCRIPT = 400

_TRIPLE = r"[a-z]\w+(?:-[a-z]\w+){1,3}"
_HOST = re.compile(
    rf"HOST(?: ?= ?|: )(?:Some\()?\W*({_TRIPLE})|toolchains[/\\]+[a-z\d.]+(?:-\d+-\d+-\d+)?-({_TRIPLE})"
)
_TARGET = re.compile(rf"\bTARGET ?= ?(?:Some\()?\W*({_TRIPLE})")
# Targets on which nobody builds, so that any mention is of a cross build.
_NO_HOST = re.compile(r"\b(\w+-(?:linux-android\w*|apple-ios[\w-]*|none-eabi\w*)|wasm32-[\w-]+)")
_REFUSES_CROSS_BUILD = re.compile(r"support cross.compilation|Cross compilation detected|CrossComp")
_TARGET_ASKED_FOR = re.compile(
    rf"--target\W{{1,4}}({_TRIPLE})|PKG_CONFIG_ALLOW_CROSS_({_TRIPLE})"
    rf"|target[/\\]+(?:(?:hermetic|libs-\w+)[/\\]+){{0,2}}({_TRIPLE})[/\\]+(?:debug|release)"
)


class Speaker(Struct, frozen=True):
    """The crate that a message is about."""

    name: str = ""
    is_local: bool = False
    """It comes from a folder, and so is probably the user's own."""
    only_warned: bool = False
    """The line is one that cargo shows of build scripts that succeed, too."""


class Circumstances:
    """What a block says besides its faults. Each part is read only if a fault is found."""

    def __init__(self, block: Block, here: Setting) -> None:
        self._block = block
        self._here = here

    @functools.cached_property
    def setting(self) -> Setting:
        text = self._block.text
        host = _last(_HOST, text)
        system = self._here.system if self._here.in_session else self._system(host)
        target = _last(_TARGET, text) or _last(_TARGET_ASKED_FOR, text) or _last(_NO_HOST, text)
        is_native = target == host if host else targets.is_native(target, system)
        if not target and _REFUSES_CROSS_BUILD.search(text):
            return replace(self._here, system=system, target="the target")
        return replace(self._here, system=system, target="" if is_native else target)

    def _system(self, host: str) -> str:
        for text in (host, self._block.text):
            for sign in knowledge.load("systems")["sign"]:
                if re.search(sign["pattern"], text):
                    return self._narrowed(sign["system"])
        return self._here.system

    def _narrowed(self, system: str) -> str:
        if system != "unix":
            return system
        return "macos" if self._here.system == "macos" else "linux"

    def failed_crates(self) -> set[str]:
        return {
            self._crate_at(start).name for start, kind in self._sections if kind == SCRIPT_FAILED
        }

    @functools.cached_property
    def python_package(self) -> str:
        """The package that pip or uv failed to build from source, for want of a wheel."""
        text = self._block.text
        return _last(_PYTHON_PACKAGE, text) if _PYTHON_BUILD_FAILED.search(text) else ""

    def heading(self, passage: Passage) -> str:
        """Return cargo's words on the failed build script or link whose output this is."""
        start, kind = self._section_at(passage.position)
        return self._block.text_from(start, 2) if kind in (SCRIPT_FAILED, _LINK_FAILED) else ""

    def speaker(self, passage: Passage) -> Speaker:
        line = self._block.line_at(passage.position)
        section = self._crate_of_section(passage.position, is_warning="warning" in line)
        if name := _last(_SPEAKER, line):
            return Speaker(name, section.is_local and section.name == name, only_warned=True)
        if section.name:
            return section
        if name := _last(_CRATE_IN_ARCHIVE, line):
            return Speaker(name.replace("_", "-"))
        text = "\n".join(passage.lines)
        return Speaker("" if "= note:" in text else _last(_CRATE_IN_PATH, text))

    def went_on(self, passage: Passage) -> bool:
        """Tell whether a build script compiled something after this, so that it did not need it."""
        following = self._block.text_from(passage.position, _LINES_OF_A_SCRIPT)
        own = re.split(r"--- stderr\s+(?!Package)|failed to run custom|panicked at", following)[0]
        return bool(_COMPILING_C.search(own))

    def _crate_of_section(self, position: int, *, is_warning: bool) -> Speaker:
        """Cargo prints a failed script's warnings, then its name, and then its output."""
        start, kind = self._section_at(position)
        if kind == SCRIPT_FAILED:
            return self._crate_at(start)
        if kind == _WARNINGS_FOLLOW or is_warning:
            for later_start, later_kind in self._sections[self._next_section_index(position) :]:
                if later_kind not in _SECTION_ENDS:
                    return self._crate_at(later_start)
        return Speaker()

    def _next_section_index(self, position: int) -> int:
        return bisect.bisect(self._sections, position, key=lambda section: section[0])

    def _section_at(self, position: int) -> tuple[int, bytes]:
        """Return the start and the kind of the section that holds this position."""
        index = self._next_section_index(position)
        return self._sections[index - 1] if index else (0, b"")

    def _crate_at(self, position: int) -> Speaker:
        match = _FAILED_CRATE.search(self._block.text_from(position, 3))
        if match is None:
            return Speaker()
        folder = match["path"] or ""
        is_local = bool(folder) and not _DOWNLOAD_FOLDER.search(folder)
        return Speaker(match["name"], is_local=is_local)

    @functools.cached_property
    def _sections(self) -> list[tuple[int, bytes]]:
        return [
            (match.start(), match[0]) for match in _SECTION_BOUNDS.finditer(self._block.letters)
        ]


def _last(pattern: re.Pattern[str], text: str) -> str:
    """Return the one group that took part in the last match."""
    found = ""
    for match in pattern.finditer(text):
        found = "".join(match.groups(""))
    return found
