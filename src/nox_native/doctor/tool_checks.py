"""Whether each tool is installed, whole, and really works."""

from __future__ import annotations

import os
import shlex
import tempfile
from dataclasses import replace
from pathlib import Path

from nox_native.diagnose.binaries.reader import looks_native
from nox_native.diagnose.codes import finding
from nox_native.diagnose.probes import probe_libclang
from nox_native.diagnose.probes.failures import explained
from nox_native.diagnose.render import Check
from nox_native.diagnose.scan.scanner import scan
from nox_native.doctor import runtime_checks as runtimes
from nox_native.doctor.context import Setting
from nox_native.model.findings import has_error
from nox_native.plan.variables import CLANG_ARGUMENTS
from nox_native.store import folders as store
from nox_native.store.folders import Tool

_ABSENT = {"llvm": "libclang-missing", "protoc": "protoc-missing"}
_PROTO = 'syntax = "proto3";\nimport "google/protobuf/any.proto";\nmessage A { google.protobuf.Any a = 1; }\n'


def check(setting: Setting, tool: Tool) -> list[Check]:
    if not tool.root.exists():
        message = f"{tool.label} is not installed; it is needed by {tool.want.need.asked_by}"
        fix = "run `nox-native setup` with the same features"
        absent = finding(
            _ABSENT.get(tool.name, "tool-not-installed"),
            message,
            fix,
            "error" if setting.required(tool) else "warning",
        )
        return [Check(tool.label, "not installed", (absent,))]
    checks = _use(setting, tool)
    damaged = (
        store.damaged(tool.root)
        if tool.entry
        else [str(each) for each in tool.key_files if not each.exists()]
    )
    if not damaged:
        return checks
    more = f" and {len(damaged) - 1} more" if damaged[1:] else ""
    fix = "" if tool.entry else f"restore the files, or correct the `path` of `{tool.name}`"
    broken = finding(
        "tool-broken", f"in {tool.root}, {damaged[0]}{more} is missing or has changed", fix
    )
    effects = [
        replace(each, fix=broken.fix)
        for check in checks
        for each in check.findings
        if each.severity == "error"
    ]
    return [Check(tool.label, "damaged", (broken, *effects))]


def _use(setting: Setting, tool: Tool) -> list[Check]:
    env = setting.env(tool)
    if tool.exports.lib or "ORT_DYLIB_PATH" in tool.exports.env:
        return runtimes.check(setting, tool, env)
    if "LIBCLANG_PATH" in tool.exports.env:
        file = _libclang_in(Path(env["LIBCLANG_PATH"]), setting.plan.host.system)
        result = _libclang(setting, file, env)
    elif "PROTOC" in tool.exports.env:
        file = Path(env["PROTOC"])
        result = _protoc(setting, file, env)
    elif (
        tool.exports.provides and not tool.want.need.recipe.own
    ):  # a user's own program may not know --version
        file = tool.path(tool.exports.provides[0])
        ran = setting.run([str(file), "--version"], env)
        result = Check(
            "",
            ran.first_line if ran.ok else "does not run",
            () if ran.ok else explained(ran.output, "tool-broken", f"{file} fails"),
        )
    else:
        return [Check(tool.label, f"in {tool.root}")]
    findings = result.findings
    if has_error(findings) and looks_native(file):  # the loader's own message seldom says why
        findings += tuple(each for each in scan(file, env=env).findings if each.severity == "error")
    return [Check(tool.label, f"{result.evidence}\n{file}", findings)]


def _libclang_in(path: Path, system: str) -> Path:
    if path.is_file():
        return path
    name = {"linux": "libclang.so", "windows": "libclang.dll", "macos": "libclang.dylib"}[system]
    return (
        path / name
        if (path / name).exists()
        else max(path.glob("libclang[.-]*so*"), default=path / name)
    )


def _libclang(setting: Setting, library: Path, env: dict[str, str]) -> Check:
    try:
        flags = shlex.split(env.get(CLANG_ARGUMENTS, ""))
    except ValueError:
        message = f"{CLANG_ARGUMENTS} has an open quote, so bindgen takes all of it as one argument"
        return Check(
            "", "not tried", (finding("libclang-headers-missing", message, "close the quote"),)
        )
    if (
        setting.plan.host.system == "macos"
        and (sdk := setting.run(["xcrun", "--show-sdk-path"], env)).ok
    ):
        flags = ["-isysroot", sdk.first_line, *flags]  # bindgen learns this from Apple's clang
    cxx = any(crate.name.startswith("autocxx") for crate in setting.build.graph)
    return probe_libclang(library, flags, cxx=cxx, env=env, timeout=setting.timeout)


def _protoc(setting: Setting, program: Path, env: dict[str, str]) -> Check:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "a.proto").write_text(_PROTO)
        includes = [f"-I{each}" for each in (scratch, env.get("PROTOC_INCLUDE")) if each]
        ran = setting.run(
            [str(program), *includes, "-o", os.path.join(scratch, "a.bin"), "a.proto"], env
        )
    if ran.ok:
        return Check("", "compiled a file that imports a well-known type")
    return Check(
        "", "could not compile a file", explained(ran.output, "protoc-missing", f"{program} fails")
    )
