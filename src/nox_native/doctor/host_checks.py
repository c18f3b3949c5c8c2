"""What belongs to the host: Rust, the linker and the C++ compiler."""

from __future__ import annotations

import os
import re
import tempfile
from dataclasses import replace
from pathlib import Path

from nox_native.diagnose.codes import finding
from nox_native.diagnose.probes.failures import brief, explained
from nox_native.diagnose.render import Check
from nox_native.doctor.context import Ran, Setting

_MANIFEST = '[package]\nname = "probe"\nversion = "0.0.0"\nedition = "2018"\n[workspace]\n'
_CXX_CRATES = {"cxx", "link-cplusplus", "cmake"}


def rust(setting: Setting) -> list[Check]:
    plan = setting.plan
    if plan.project.manifest is None:
        return []
    if plan.cargo is None:
        message = "there is no cargo here, so the crates' needs are not known yet"
        return [Check("Rust", "not installed", (finding("tool-not-installed", message),))]
    env = {**setting.env(), "RUSTUP_AUTO_INSTALL": "0"}
    version = setting.run([env.get("RUSTC", "rustc"), "-vV"], env)
    triple = "".join(re.findall(r"^host: (\S+)", version.output, re.MULTILINE))
    if not triple:
        fix = "reinstall the Rust toolchain" if plan.tool("rust") is None else ""
        return [
            Check(
                "Rust",
                "does not run",
                (finding("tool-broken", f"rustc fails: {brief(version.output)}", fix),),
            )
        ]
    findings = []
    if plan.tool("llvm") and triple.split("-")[0] != plan.host.triple.split("-")[0]:
        message = (
            f"build scripts run as {triple}, and cannot load the libclang for {plan.host.arch}"
        )
        findings.append(
            finding(
                "libclang-wrong-arch", message, f"run `rustup default stable-{plan.host.triple}`"
            )
        )
    return [
        Check("Rust", f"{version.first_line}, {triple}", tuple(findings)),
        _linker(setting, plan.cargo.program, env),
    ]


def _linker(setting: Setting, cargo: str, env: dict[str, str]) -> Check:
    """Through cargo, in this folder, so that the user's own linker settings apply."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        Path(scratch, "src").mkdir()
        Path(scratch, "src/main.rs").write_text("fn main() {}")
        Path(scratch, "Cargo.toml").write_text(_MANIFEST)
        targets = [f"--target={each}" for each in setting.plan.selection.values("--target")]
        command = [
            cargo,
            "build",
            "--offline",
            "--quiet",
            f"--manifest-path={scratch}/Cargo.toml",
            *targets,
        ]
        aside = {"CARGO_TARGET_DIR": scratch, "CARGO_BUILD_BUILD_DIR": scratch, "RUSTC_WRAPPER": ""}
        built = setting.run(command, {**env, **aside})
    if built.ok:
        return Check("linker", "linked a Rust program")
    if "target may not be installed" in built.output:
        missing = finding(
            "tool-missing",
            "Rust has no standard library for this target",
            "run `rustup target add` for it",
        )
        return Check("linker", "not tried", (missing,))
    return Check(
        "linker",
        "could not link",
        explained(built.output, "linker-missing", "cargo cannot build an empty program"),
    )


def compiler(setting: Setting) -> list[Check]:
    if setting.plan.host.windows:
        return _windows(setting)
    env = setting.env()
    compiled = _compile(
        setting, env.get("CXX") or "c++", env, "probe.cpp", "#include <cstdint>\n", "-std=c++17"
    )
    if compiled.ok:
        return [Check("C++ compiler", f"{compiled.first_line} compiled C++17")]
    crates = {crate.name for crate in setting.build.graph}
    needed = bool(crates & _CXX_CRATES or setting.build.tool("cmake"))
    if not needed and "cc" in crates:
        needed = not _compile(
            setting, env.get("CC") or "cc", env, "probe.c", "#include <stdlib.h>\n"
        ).ok
    message = f"C++17 cannot be compiled: {brief(compiled.output)}"
    return [
        Check(
            "C++ compiler",
            "does not work",
            (finding("compiler-missing", message, "", "error" if needed else "warning"),),
        )
    ]


def _windows(setting: Setting) -> list[Check]:
    """Microsoft's compiler, linker and SDK, long paths, and programs that are still running."""
    from nox_native.windows import checklist, locked_files

    checks = [
        Check(item.subject, item.detail, (item.finding,) if item.finding else ())
        for item in checklist.host_items(setting.plan)
        if item.subject not in ("Rust", "NVIDIA driver")  # those have checks of their own here
    ]
    programs = [*setting.output_folder.glob("*.exe"), *setting.output_folder.glob("deps/*.exe")]
    newest = sorted(programs, key=os.path.getmtime, reverse=True)
    if held := locked_files.findings([str(each) for each in newest]):
        checks.append(
            Check(
                "build output", "in use", tuple(replace(each, severity="warning") for each in held)
            )
        )
    return checks


def _compile(
    setting: Setting, program: str, env: dict[str, str], name: str, source: str, *flags: str
) -> Ran:
    """On success, the compiler's version. As for the cc crate, `program` is a path or a command line."""
    command = [program] if os.path.isfile(program) else program.split() or [program]
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, name).write_text(source)
        compiled = setting.run(
            [*command, *flags, "-c", f"{scratch}/{name}", "-o", f"{scratch}/probe.o"], env
        )
    return Ran(True, setting.run([*command, "--version"], env).output) if compiled.ok else compiled


def variables(setting: Setting) -> list[Check]:
    """Only names are shown: a value can be anything."""
    replaced = [
        name
        for name, value in setting.changes().items()
        if os.environ.get(name)
        and os.environ[name] not in (value or "")
        and name not in ("PATH", setting.plan.host.loader_variable)
    ]
    if not replaced:
        return []
    message = (
        f"this shell sets {', '.join(replaced)}; sessions override that, but plain cargo does not"
    )
    return [
        Check(
            "variables",
            f"{', '.join(replaced)} overridden",
            (finding("variable-overridden", message),),
        )
    ]
