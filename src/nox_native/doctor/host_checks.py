"""Check what belongs to the host: Rust, the linker, the C++ compiler and the shell's variables."""

from __future__ import annotations

import os
import re
import tempfile
from pathlib import Path

from nox_native.base import processes
from nox_native.base.records import replace
from nox_native.diagnose import knowledge
from nox_native.diagnose.advice import targets
from nox_native.diagnose.advice.setting import Setting
from nox_native.diagnose.codes import finding, not_checked
from nox_native.diagnose.probes.commands import Attempt, Workbench
from nox_native.diagnose.probes.failures import explain_or_quote, shorten
from nox_native.doctor.context import CheckContext
from nox_native.env import variables
from nox_native.env.edits import SetVariable, UnsetVariable
from nox_native.model.findings import Check, Finding
from nox_native.model.packages import RUST
from nox_native.model.targets import Target
from nox_native.plan import rust
from nox_native.plan.plans import Plan, Request
from nox_native.windows import checklist, locked_files, verdicts

_EMPTY_MANIFEST = """\
[package]
name = "probe"
version = "0.0.0"
edition = "2018"
[workspace]
"""
_NO_DOWNLOADS = {"RUSTUP_AUTO_INSTALL": "0"}


def check_cargo_starts(request: Request) -> list[Check]:
    """Report a cargo that cannot be asked anything, as when rustup lacks the pinned toolchain."""
    if rust.uses_our_rust(request.project, request.selection):
        return []
    cargo = rust.cargo_for(request.project, request.selection, None)
    if cargo is None:
        return []
    env = cargo.env | _NO_DOWNLOADS
    started = processes.capture_log([cargo.program, "--version"], env=env, cwd=cargo.working_folder)
    if started.ok:
        return []
    message = f"cargo does not start, so no crate's tools were checked: {shorten(started.output)}"
    if absent := re.search(r"toolchain '(\S+)'.* is not installed", started.output):
        missing = finding("tool-missing", message, f"run `rustup toolchain install {absent[1]}`")
        return [Check("Rust", "not installed", (missing,))]
    broken = finding("tool-broken", message, "correct that; `cargo --version` shows it too")
    return [Check("Rust", "does not run", (broken,))]


def check_rust(context: CheckContext) -> list[Check]:
    plan = context.plan
    if plan.project.manifest is None:
        return []
    if plan.cargo is None:
        message = "there is no cargo here, so the crates' needs are not known yet"
        return [Check("Rust", "not installed", (finding("tool-not-installed", message),))]

    bench = context.workbench()
    version = bench.run([bench.env.get("RUSTC", "rustc"), "-vV"], _NO_DOWNLOADS)
    host_line = re.search(r"^host: (\S+)", version.output, re.MULTILINE)
    if not host_line:
        fix = "" if plan.tool(RUST) else "reinstall the Rust toolchain"
        broken = finding("tool-broken", f"rustc fails: {shorten(version.output)}", fix)
        return [Check("Rust", "does not run", (broken,))]
    triple = host_line[1]
    return [
        Check("Rust", f"{version.first_line}, {triple}", _check_processor(plan, triple)),
        _check_linker(plan, plan.cargo.program, bench),
    ]


def _check_processor(plan: Plan, rust_triple: str) -> tuple[Finding, ...]:
    """Check that build scripts are built for the processor of the libclang that they load."""
    probes = [tool.package.probe for tool in plan.tools]
    loads_libclang = any(probe and probe.kind == "libclang" for probe in probes)
    if not loads_libclang or rust_triple.split("-")[0] == plan.host.triple.split("-")[0]:
        return ()
    message = (
        f"build scripts run as {rust_triple}, and cannot load the libclang for {plan.host.arch}"
    )
    fix = f"run `rustup default stable-{plan.host.triple}`"
    return (finding("libclang-wrong-arch", message, fix),)


def _check_linker(plan: Plan, cargo: str, bench: Workbench) -> Check:
    """Build an empty program with cargo, from the user's folder so that their settings apply."""
    if lacking := [replace(one, severity="error") for one in plan.lacking_standard_libraries]:
        return Check("linker", "not tried: the standard library is missing", tuple(lacking))
    if absent := _compilers_to_install(plan):
        return not_checked("linker", f"{absent} is not installed yet")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        Path(scratch, "src").mkdir()
        Path(scratch, "src/main.rs").write_text("fn main() {}")
        Path(scratch, "Cargo.toml").write_text(_EMPTY_MANIFEST)
        command = [cargo, "build", "--offline", "--quiet", f"--manifest-path={scratch}/Cargo.toml"]
        command += [f"--target={triple}" for triple in plan.selection.values("--target")]
        aside = {"CARGO_TARGET_DIR": scratch, "CARGO_BUILD_BUILD_DIR": scratch, "RUSTC_WRAPPER": ""}
        built = bench.run(command, _NO_DOWNLOADS | aside)
    if built.ok:
        return Check("linker", "linked a Rust program")
    findings = explain_or_quote(
        built.output, "linker-missing", "cargo cannot build an empty program"
    )
    return Check("linker", "could not link", findings)


def check_compiler(context: CheckContext) -> list[Check]:
    if context.plan.host.windows:
        return _check_windows(context)
    if absent := _compilers_to_install(context.plan):
        return [not_checked("C++ compiler", f"{absent} is not installed yet")]
    bench = context.workbench()
    compiler = bench.env.get("CXX") or "c++"
    compiled = _compile(bench, compiler, "probe.cpp", "#include <cstdint>\n", "-std=c++17")
    if compiled.ok:
        return [Check("C++ compiler", f"{compiled.first_line} compiled C++17")]
    missing = finding(
        "compiler-missing",
        f"C++17 cannot be compiled: {shorten(compiled.output)}",
        severity="error" if _fails_without_cxx(context.build, bench) else "warning",
    )
    return [Check("C++ compiler", "does not work", (missing,))]


def check_cross_compiler(context: CheckContext) -> list[Check]:
    """Try the C compiler that the cc crate would run for each other target."""
    plan = context.plan
    c_crates = knowledge.load("systems")["compilers"]["c-crates"]
    if all(crate.name not in c_crates for crate in plan.graph) or _compilers_to_install(plan):
        return []
    return [
        check for target in plan.foreign_targets for check in _try_cross_compiler(context, target)
    ]


def _try_cross_compiler(context: CheckContext, target: Target) -> list[Check]:
    plan, triple = context.plan, target.triple
    subject = f"C compiler for {triple}"
    bench = context.workbench()
    variables_to_read = (*target.spellings("CC", plan.host), "CC")
    chosen = [
        bench.env.get(name) or plan.cargo_settings.variable(name) for name in variables_to_read
    ]
    names = [name for name in chosen if name][:1] or targets.usual_compilers(triple)
    if not names:
        return [not_checked(subject, "we do not know its name")]
    attempts = [_compile(bench, name, "probe.c", "int probe;\n") for name in names]
    for attempt in attempts:
        if attempt.ok:
            return [Check(subject, f"{attempt.first_line} compiled C")]
    # The crates that compile C may all be for build scripts, which run here.
    missing = finding(
        "cross-compiler-missing",
        f"C cannot be compiled for {triple}: {shorten(attempts[0].output)}",
        targets.for_compiler(Setting(plan.host.system, target=triple, in_session=True)),
        "warning",
    )
    return [Check(subject, "does not work", (missing,))]


def _compilers_to_install(plan: Plan) -> str:
    absent = [tool for tool in plan.tools if tool.package.is_compiler and not tool.installed]
    return " and ".join(tool.name for tool in absent)


def _fails_without_cxx(build: Plan, bench: Workbench) -> bool:
    """Tell whether a build needs C++, or needs C where that does not compile either."""
    users = knowledge.load("systems")["compilers"]
    crates = {crate.name for crate in build.graph}
    if crates & set(users["cxx-crates"]) or any(build.tool(name) for name in users["cxx-tools"]):
        return True
    if crates & set(users["c-crates"]):
        return not _compile(
            bench, bench.env.get("CC") or "cc", "probe.c", "#include <stdlib.h>\n"
        ).ok
    return False


def _compile(bench: Workbench, compiler: str, file_name: str, source: str, *flags: str) -> Attempt:
    """Compile one file. On success, the output is the compiler's version."""
    # As for build scripts, the compiler is given as a path or as a command line.
    command = [compiler] if os.path.isfile(compiler) else compiler.split() or [compiler]
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, file_name).write_text(source)
        compiled = bench.run(
            [*command, *flags, "-c", f"{scratch}/{file_name}", "-o", f"{scratch}/probe.o"]
        )
    if not compiled.ok:
        return compiled
    return Attempt(True, bench.run([*command, "--version"]).output)


def _check_windows(context: CheckContext) -> list[Check]:
    """Check Microsoft's compiler, linker and SDK, path lengths, and programs still running."""
    checked_elsewhere = (verdicts.RUST_SUBJECT, verdicts.DRIVER_SUBJECT)
    checks = [
        check
        for check in checklist.for_plan(context.plan)
        if check.subject not in checked_elsewhere
    ]
    paths = list(context.output_folder.glob("*.exe"))
    if target := context.plan.target_folder:
        for tests in ("deps/*.exe", "build/*/*/out/*.exe"):  # in cargo's older and newer layouts
            paths += Path(target.build, "debug").glob(tests)
    programs = [str(path) for path in paths]
    programs.sort(key=os.path.getmtime, reverse=True)
    if held := locked_files.findings(programs):
        warnings = tuple(replace(locked, severity="warning") for locked in held)
        checks.append(Check("build output", "in use", warnings))
    return checks


def check_variables(context: CheckContext) -> list[Check]:
    """Name the shell's variables that sessions override. Their values could be secrets."""
    edits = variables.edits_for(context.plan, context.plan.tools)
    replaced = {edit.name for edit in edits if isinstance(edit, SetVariable | UnsetVariable)}
    overridden = []
    for name, value in context.changes().items():
        inherited = os.environ.get(name)
        if inherited and inherited not in (value or "") and name in replaced:
            overridden.append(name)
    if not overridden:
        return []
    names = ", ".join(overridden)
    message = f"this shell sets {names}; sessions override that, but plain cargo does not"
    return [Check("variables", f"{names} overridden", (finding("variable-overridden", message),))]
