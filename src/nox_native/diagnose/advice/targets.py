"""Know the C compiler of a cross build's target, and how to get it."""

from __future__ import annotations

import re

from nox_native.base.records import replace
from nox_native.diagnose import knowledge
from nox_native.diagnose.advice.setting import Setting
from nox_native.host.platforms import PLATFORMS
from nox_native.model import recipe_files

_TOOL = r"(?:gcc|g\+\+|cc|c\+\+|clang|clang\+\+|ar|ranlib|ld|as|windres|dlltool)(?:-[\w.]+)?"
_NATIVE = {"linux": "^x86_64-.*linux-gnu", "macos": "-apple-darwin", "windows": "-windows-"}
_FOR_A_TARGET = re.compile(rf"(\w+(?:-[\w.]+){{1,3}}|musl)-{_TOOL}")
# A wrapper such as `my-own-cc` has the same form, but its prefix names no system.
_SYSTEM_IN_TARGET = re.compile(
    r"linux|musl|android|apple|windows|mingw|bsd|solaris|illumos|wasi|-(?:none|elf|unknown|nto)\b"
)


def usual_compilers(target: str) -> list[str]:
    """List the programs that the cc crate tries for a target, when no variable names one."""
    for family in knowledge.load("targets")["family"]:
        if match := re.search(family["pattern"], target):
            return [match.expand(name) for name in family.get("compilers", [])]
    return []


def target_of_program(name: str) -> str:
    """Return the target in a name such as `aarch64-linux-gnu-gcc`. Empty for other programs."""
    match = _FOR_A_TARGET.fullmatch(name)
    return match[1] if match and _SYSTEM_IN_TARGET.search(match[1]) else ""


def is_native(target: str, system: str) -> bool:
    """Guess whether a target is the machine's own, where a log does not name the host."""
    return bool(re.search(_NATIVE[system], target))


def _has_ours(setting: Setting) -> bool:
    hosts = [platform for platform in PLATFORMS.values() if platform.system == setting.system]
    compilers = [package for package in recipe_files.shipped().values() if package.is_compiler]
    return any(one.sources_for(host, setting.target) for one in compilers for host in hosts[:1])


def _ours(setting: Setting) -> str:
    return setting.choose(knowledge.load("advice")["our-compiler"]).format(target=setting.target)


def for_compiler(setting: Setting) -> str:
    """Say how to get the compiler, linker and C library of the setting's target."""
    for family in knowledge.load("targets")["family"]:
        if match := re.search(family["pattern"], setting.target):
            fix = match.expand(replace(setting, target="").choose(family["fix"]))
            return f"{_ours(setting)}; or {fix}" if _has_ours(setting) else fix
    raise AssertionError("the last family matches every target")
