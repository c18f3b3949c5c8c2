"""Check the libraries that the built programs load, and the GPU that they run on."""

from __future__ import annotations

from pathlib import Path

from nox_native.base.errors import UsageError
from nox_native.base.records import replace
from nox_native.binaries.reader import looks_native
from nox_native.diagnose.catalog import identify
from nox_native.diagnose.codes import finding
from nox_native.diagnose.gpu_setup import GpuSetup
from nox_native.diagnose.probes.load import probe_load
from nox_native.diagnose.probes.ort import OLDEST_RELEASE, probe_ort
from nox_native.diagnose.scan.scanner import Scan, scan
from nox_native.diagnose.scan.shadowing import same_content
from nox_native.diagnose.scan.walk import Load
from nox_native.doctor.context import CheckContext, probe_for
from nox_native.model.findings import Check, Finding, errors_in
from nox_native.model.packages import Probe
from nox_native.model.tool import Tool
from nox_native.model.versions import numbers

_GPU_CODES = ("driver-missing", "driver-too-old", "gpu-missing", "gpu-arch-unsupported")


def describe_gpus(context: CheckContext) -> list[Check]:
    probes = [probe_for(tool) for tool in context.plan.tools]
    if context.providers and not any(probe and probe.kind == "inference" for probe in probes):
        problem = "--provider needs ONNX Runtime, which this build does not use"
        raise UsageError(problem, "name the feature that does")
    if context.stated_gpus:
        return [Check("GPU", f"{context.stated_gpus} (as stated)")]
    return [Check("GPU", str(GpuSetup.of_this_machine()))]


def check_inference(context: CheckContext, tool: Tool, probe: Probe) -> list[Check]:
    """Scan a runtime that programs open by the path in a variable, and compute with it."""
    env = context.workbench(tool).env
    library = Path(env[probe.variable])
    providers = _providers(context, tool)
    lines: list[str] = []
    findings: list[Finding] = []
    if looks_native(library):
        scanned = _scan(context, tool, library, env, providers)
        findings += scanned.findings
        for load in scanned.loads:
            path = load.root.path
            lines.append(f"{probe.variable if path == library else path.name} => {path}")
            lines += _notable_imports(load)

    checks = [_summarise(context, tool, lines, findings)]
    if context.plan.runs_here(tool):
        oldest, plugins = _oldest_acceptable(tool), context.plan.plugins(env)
        for provider in providers:
            checks.append(
                probe_ort(
                    library,
                    provider,
                    plugins=plugins,
                    env=env,
                    oldest=oldest,
                    timeout=context.timeout,
                )
            )
    return checks


def check_libraries(context: CheckContext, tool: Tool) -> list[Check]:
    """Scan libraries that programs load by name, and see which file each name leads to."""
    env = context.workbench(tool).env
    provided = [tool.path(relative) for relative in tool.exports.provides]
    lines: list[str] = []
    findings: list[Finding] = []
    lines_of_faulty: list[str] = []
    libraries = list(filter(looks_native, provided or _every_library(tool)))
    for library in libraries:
        scanned = _scan(context, tool, library, env, providers=[])
        first_line, first_finding = len(lines), len(findings)
        findings += scanned.findings
        for load in scanned.loads:
            ours = load.root.path
            chosen = (
                _file_that_a_program_gets(context, load) if context.plan.runs_here(tool) else ours
            )
            lines += [f"{ours.name} => {chosen}", *_notable_imports(load)]
            # The system's Visual C++ runtime is meant to win. Ours is for machines that have none.
            if identify(ours.name).role != "msvc" and not same_content(ours, chosen):
                message = f"{ours.name} resolves to {chosen}, which hides {ours}"
                fix = f"delete {chosen}: it comes before {load.loader.variable}"
                findings.append(finding("library-shadowed", message, fix, "error"))
        if set(errors_in(findings[first_finding:])) - set(findings[:first_finding]):
            lines_of_faulty += lines[first_line:]

    checks = [_summarise(context, tool, lines_of_faulty or lines, findings)]
    if len(libraries) > 1:
        everything = tuple(lines_of_faulty or lines)
        evidence = f"{len(libraries)} libraries in {tool.root}"
        checks = [replace(checks[0], evidence=evidence, details=everything)]
    if context.plan.runs_here(tool) and tool.package.is_runtime:
        for library in provided:
            checks.append(probe_load(Path(library.name), env=env, timeout=context.timeout))
    return checks


def _scan(
    context: CheckContext, tool: Tool, library: Path, env: dict[str, str], providers: list[str]
) -> Scan:
    gpu_setup = context.stated_gpus
    search = []
    if context.plan.runs_here(tool):
        gpu_setup = gpu_setup or GpuSetup.of_this_machine()
    else:  # another platform's folders are not on our loader's path
        search = [folder for folder in map(tool.path, tool.exports.lib) if folder.is_dir()]
    return scan(library, search, env=env, gpu_setup=gpu_setup, providers=providers)


def _summarise(
    context: CheckContext, tool: Tool, lines: list[str], findings: list[Finding]
) -> Check:
    if not context.is_required(tool):  # the other features work without a GPU
        findings = [
            replace(found, severity="warning") if found.code in _GPU_CODES else found
            for found in findings
        ]
    evidence, *details = lines or [f"in {tool.root}"]
    return Check(tool.label, evidence, tuple(findings), details=tuple(details))


def _providers(context: CheckContext, tool: Tool) -> list[str]:
    """List the providers to try: the CPU, and those that the user or the features name."""
    asked = []
    if context.is_required(tool):
        asked = context.build.providers_asked_for(tool.need.platform)
    return list(dict.fromkeys(["cpu", *(context.providers or asked)]))


def _every_library(tool: Tool) -> list[Path]:
    """List each library in a tool's folders once, whatever links lead to it."""
    by_real_path = {}
    for folder in tool.exports.lib:
        for path in sorted(tool.path(folder).glob("*")):
            if path.suffix == ".dll" or ".so" in path.suffixes:
                by_real_path[path.resolve()] = path
    return list(by_real_path.values())


def _oldest_acceptable(tool: Tool) -> str:
    constraints = [reason.versions for reason in tool.need.reasons]
    floors = [text.removeprefix(">=") for text in constraints if text.startswith(">=")]
    return max(floors, default=OLDEST_RELEASE, key=numbers)


def _file_that_a_program_gets(context: CheckContext, load: Load) -> Path:
    """Look a library up by name, as a program in cargo's output folder would."""
    program = replace(load.root, path=context.output_folder / "program", rpath=(), runpath=())
    candidates = load.loader.candidates(load.root.path.name, [program])
    return candidates[0].path if candidates else load.root.path


def _notable_imports(load: Load) -> list[str]:
    """List the imports that are known products, or that come from outside the system."""
    lines = []
    for edge in load.edges:
        place = edge.found.place
        if not (edge.first and place):
            continue
        if identify(edge.name).role not in ("", "glibc") or place.origin != "system":
            lines.append(f"  {edge.name} => {place.path}")
    return lines
