"""Say what a build lacks and how to get it, given a name from its log."""

from __future__ import annotations

import re

from nox_native.base.records import replace
from nox_native.diagnose.advice import names, sources, targets
from nox_native.diagnose.advice.names import Known
from nox_native.diagnose.codes import finding
from nox_native.diagnose.explain.clues import Cause, Clue
from nox_native.model.packages import PKG_CONFIG


def program(clue: Clue) -> Cause | None:
    of_crate = names.program_of_crate(clue.crate)
    path = clue.name or (of_crate.programs[0] if of_crate else "")
    name = names.program_name(path)
    known = names.program(name)
    message = clue.fill(clue.rule.says or "{who} could not run `{name}`", name=path)
    if target := _target_served_by(name, known, clue):
        return _for_target(clue, "cross-compiler-missing", message, target)
    if known is None:
        if clue.rule.only_known:
            return None
        code = clue.rule.code or "tool-missing"
        fix = clue.fix(code) if clue.rule.code else sources.for_program(name, clue.setting)
        return Cause(finding(code, message, fix), name)

    code = clue.rule.code or known.code or "tool-missing"
    fix = clue.usual_fix(code) if known.code else sources.for_program(name, clue.setting)
    if known.name == PKG_CONFIG and (wanted := _library_asked_for(clue)):
        get = sources.for_library(wanted, wanted.name, clue.setting, clue.crate)
        fix = f"{fix}\nif {wanted.name}, which it is to find, is missing too: {get}"
    return Cause(finding(code, message, fix), known.name)


def _target_served_by(name: str, known: Known | None, clue: Clue) -> str:
    """Return a target if the program is a cross build's compiler or linker."""
    setting = clue.setting
    if prefix := targets.target_of_program(name):
        return "" if targets.is_native(prefix, setting.system) else setting.target or prefix
    if re.search(r"ndk.*toolchains", clue.name, re.IGNORECASE):
        return "android"
    if known is None:
        return ""
    if known.name == "msvc":
        return "" if setting.system == "windows" else "x86_64-pc-windows-msvc"
    # Build scripts need the host's `cc` in any build, but not on Windows.
    is_for_target = known.name == "clang" or (known.toolchain and setting.system == "windows")
    return setting.target if is_for_target else ""


def _library_asked_for(clue: Clue) -> Known | None:
    return names.library(clue.groups.get("module", "")) or names.library_of_crate(clue.crate)


def package(clue: Clue) -> Cause | None:
    """A search for a whole library has failed, by pkg-config, CMake, vcpkg or by hand."""
    known = names.library(clue.name) if clue.name else names.library_of_crate(clue.crate)
    if known is None and clue.rule.only_known and not clue.name:
        return None
    if known is None and (names.program(clue.name) or clue.rule.only_known):
        # CMake and configure scripts look for programs in the same words.
        return program(replace(clue, rule=replace(clue.rule, says="", code="", fix="")))
    if known and known.toolchain:
        return None
    name = clue.name or (known.name if known else "its library")
    file = clue.fill(clue.rule.file, name=name) or name
    message = clue.fill(clue.rule.says or "{who} does not find {name}", name=name)
    return _library_cause(clue, "dev-package-missing", message, known, file)


def header(clue: Clue) -> Cause | None:
    known = names.header(clue.name)
    message = clue.fill("{who} needs the header {name}, and the compiler does not find it")
    if known and known.toolchain:
        return _part_of_toolchain(clue, "compiler-missing", message, known)
    known = known or names.library_of_crate(clue.crate)
    return _library_cause(clue, "header-missing", message, known, clue.name)


def link(clue: Clue) -> Cause | None:
    known = names.library(clue.name)
    message = clue.fill(clue.rule.says or "the linker does not find the library `{name}`")
    if known and known.toolchain:
        return _part_of_toolchain(clue, "linker-missing", message, known)
    file = clue.name.lstrip(":")
    if "." not in file and clue.setting.system == "linux":
        file = clue.fill(clue.rule.file or "lib{name}.so")
    return _library_cause(clue, "library-missing", message, known, file)


def symbol(clue: Clue) -> Cause:
    known = names.symbol(clue.name)
    message = clue.fill(clue.rule.says, of=f" (part of {known.name})" if known else "")
    steps = [clue.setting.choose(known.link_with) if known else "", clue.fix("symbol-missing")]
    # Missing symbols come by the dozen, and the first of each library says enough.
    subject = known.name if known else ""
    return Cause(finding("symbol-missing", message, "\nelse ".join(filter(None, steps))), subject)


def cross_toolchain(clue: Clue) -> Cause:
    """The message itself shows that a tool for this machine was used for another."""
    target = clue.setting.target or clue.name
    return _for_target(clue, clue.rule.code, clue.fill(clue.rule.says), target)


def _library_cause(clue: Clue, code: str, message: str, known: Known | None, file: str) -> Cause:
    fix = sources.for_library(known, file, clue.setting, clue.crate)
    # The rule's further advice is about libraries that this machine's packages install.
    if not (clue.setting.target or (known and known.fix and not known.packages)):
        fix = clue.fill(clue.setting.choose(clue.rule.fix), get=fix) or fix
    return Cause(finding(clue.rule.code or code, message, fix), known.name if known else file)


def _part_of_toolchain(clue: Clue, code: str, message: str, known: Known) -> Cause:
    if clue.setting.target:
        message += f"; it belongs to the C library or SDK of {clue.setting.target}"
        return _for_target(clue, "cross-sysroot-missing", message, clue.setting.target)
    message += "; it comes with the platform's compiler or SDK"
    fix = clue.setting.choose(known.fix)
    if clue.rule.lacks == "header":
        fix += "\nif it is installed and only bindgen misses it, name its folder with `-I` in BINDGEN_EXTRA_CLANG_ARGS"
    return Cause(finding(code, message, fix), known.name)


def _for_target(clue: Clue, code: str, message: str, target: str) -> Cause:
    get = targets.for_compiler(replace(clue.setting, target=target))
    if code == "cross-sysroot-missing":
        get += "\nbindgen needs that `--sysroot` in BINDGEN_EXTRA_CLANG_ARGS"
    elif clue.rule.code == "linker-missing":
        get += "\nif it is installed or not meant to be used, correct `linker` in cargo's config"
    return Cause(finding(code, message, get), "the target's toolchain")
