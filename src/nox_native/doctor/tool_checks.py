"""Check that each tool is installed, is whole, and really works."""

from __future__ import annotations

from fnmatch import fnmatchcase
from pathlib import Path

from nox_native.base.records import replace
from nox_native.binaries.reader import looks_native
from nox_native.diagnose.codes import finding, not_checked
from nox_native.diagnose.probes import clang
from nox_native.diagnose.probes.commands import Workbench
from nox_native.diagnose.probes.failures import explain_or_quote
from nox_native.diagnose.probes.protoc import probe_protoc
from nox_native.diagnose.scan.scanner import scan
from nox_native.doctor import catalogue_checks, need_checks, runtime_checks
from nox_native.doctor.context import CheckContext, probe_for
from nox_native.env import hermetic
from nox_native.model.findings import Check, errors_in
from nox_native.model.packages import SYSTEM_DEPS, Probe
from nox_native.model.tool import Tool
from nox_native.store import locations, marker


def check_tool(context: CheckContext, tool: Tool) -> list[Check]:
    if not tool.root.exists():
        return [_not_installed(context, tool)]
    if tool.locked and locations.has_moved(tool.root):
        message = f"{tool.root} was installed at another path, which its files still name"
        return [Check(tool.label, "moved", (finding("tool-broken", message),))]
    checks = _try_tool(context, tool)
    if tool.locked:
        damaged = marker.damaged_files(tool.root, read_all=True)
    else:
        damaged = [str(path) for path in tool.key_files if not path.exists()]
    return [_damaged(tool, damaged, checks)] if damaged else checks


def name_unavailable_tools(context: CheckContext) -> list[Check]:
    checks = []
    for error in context.plan.request.unavailable:
        message = f"{error.tool}, which only some features need, cannot be had: {error.message}"
        missing = finding("tool-not-installed", message, error.fix, "warning")
        checks.append(Check(error.tool, "not available", (missing,)))
    return checks


def report_plan(context: CheckContext) -> list[Check]:
    """Show what the host supplies, and what planning the build has found."""
    checks = [need_checks.of_hosts_copy(one.need, one.found) for one in context.plan.from_host]
    if parts := hermetic.still_the_hosts(context.plan):
        checks.append(Check("hermetic", "\n".join(f"still the host's: {part}" for part in parts)))
    findings = [*context.build.findings, *context.plan.findings]
    reads_declarations = any(crate.name == SYSTEM_DEPS for crate in context.plan.graph)
    for unknown in context.plan.unknown_crates:
        if not (unknown.declares_libraries and reads_declarations):  # those have their own checks
            findings.append(finding("crate-not-known", str(unknown)))
    if unread := context.plan.note_on_unread_crates:
        findings.append(finding("crate-not-known", unread))
    if below := context.plan.project.note_on_crates_below:
        checks.append(not_checked("crates", below))
    if findings:
        checks.append(Check("crates", "see below", tuple(dict.fromkeys(findings))))
    return checks


def _not_installed(context: CheckContext, tool: Tool) -> Check:
    own_code = tool.package.probe.missing_code if tool.package.probe else ""
    absent = finding(
        own_code or "tool-not-installed",
        f"{tool.label} is not installed; it is needed by {tool.need.asked_by}",
        "run `nox-native setup` with the same features",
        "error" if context.is_required(tool) else "warning",
    )
    return Check(tool.label, "not installed", (absent,))


def _damaged(tool: Tool, files: list[str], checks: list[Check]) -> Check:
    """Report the damage first. The errors that it causes get the same fix."""
    first, *others = files
    which = f"{first} and {len(others)} more" if others else first
    fix = "" if tool.locked else f"restore the files, or correct the `path` of `{tool.name}`"
    if tool.locked and not marker.damaged_files(tool.root):  # so `setup` would not see it
        fix = f"its mtime is unchanged, so check the disk; delete {tool.root}, and run `nox-native setup`"
    damage = finding("tool-broken", f"in {tool.root}, {which} is missing or has changed", fix)
    findings = [damage]
    for check in checks:
        findings += [replace(effect, fix=damage.fix) for effect in errors_in(check.findings)]
    return Check(tool.label, "damaged", tuple(findings))


def _try_tool(context: CheckContext, tool: Tool) -> list[Check]:
    if tool.package.catalogued:
        return catalogue_checks.try_out(context, tool)
    probe = probe_for(tool)
    if probe and probe.kind == "inference":
        return runtime_checks.check_inference(context, tool, probe)
    if tool.exports.lib:
        return runtime_checks.check_libraries(context, tool)

    bench = context.workbench(tool)
    if probe and probe.kind == "libclang":
        file = clang.find_libclang(Path(bench.env[probe.variable]))
        result = clang.probe_as_bindgen(file, bench, cxx=_parses_cxx(context, probe))
    elif probe and probe.kind == "protobuf-compiler":
        file = Path(bench.env[probe.variable])
        result = probe_protoc(file, bench)
    elif tool.exports.bin and tool.exports.provides and not tool.package.user_defined:
        file = tool.path(tool.exports.provides[0])
        result = _ask_for_version(file, bench)
    else:
        return [Check(tool.label, f"in {tool.root}")]

    findings = list(result.findings)
    if errors_in(findings) and looks_native(file):  # the loader's own message seldom says why
        findings += errors_in(scan(file, env=bench.env).findings)
    return [Check(tool.label, result.evidence, tuple(findings), details=(str(file),))]


def _parses_cxx(context: CheckContext, probe: Probe) -> bool:
    names = {crate.name for crate in context.build.graph}
    return any(fnmatchcase(name, pattern) for pattern in probe.cxx_crates for name in names)


def _ask_for_version(program: Path, bench: Workbench) -> Check:
    version = bench.run([str(program), "--version"])
    if version.ok:
        return Check(program.name, version.first_line)
    findings = explain_or_quote(version.output, "tool-broken", f"{program} fails")
    return Check(program.name, "does not run", findings)
